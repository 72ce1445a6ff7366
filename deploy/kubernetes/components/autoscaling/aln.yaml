apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: valkey}
spec:
  secretTargetRef: [{parameter: password, name: dave, key: VALKEY_PASSWORD}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: aln}
spec:
  scaleTargetRef: {name: aln}
  minReplicaCount: 1
  maxReplicaCount: 16
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Enough workers leave the queue empty, just as too many do, so they are taken away one at a time.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    - type: redis-streams
      authenticationRef: {name: valkey}
      metadata:
        address: valkey.dave.svc:6379
        stream: dave:candidates
        # Entries are deleted when they are acknowledged, so the length is the lag. This is two batches a worker.
        streamLength: "128"
