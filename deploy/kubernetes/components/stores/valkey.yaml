apiVersion: v1
kind: Service
metadata: {name: valkey}
spec:
  selector: {app.kubernetes.io/name: valkey}
  ports: [{name: valkey, port: 6379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: valkey}
spec:
  serviceName: valkey
  selector: {matchLabels: {app.kubernetes.io/name: valkey}}
  template:
    metadata: {labels: {app.kubernetes.io/name: valkey}}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:9.1
          args: [valkey-server, --requirepass, $(REDISCLI_AUTH), --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
          env:
            - {name: REDISCLI_AUTH, valueFrom: {secretKeyRef: {name: dave, key: VALKEY_PASSWORD}}}
          ports: [{containerPort: 6379}]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          # No liveness probe, which could kill it again and again in a long recovery.
          readinessProbe: {exec: {command: [valkey-cli, -e, ping]}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 4Gi}}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
