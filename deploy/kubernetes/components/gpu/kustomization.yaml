# One ingest worker to a GPU, on which it batches all its cameras. It needs NVIDIA's device plugin.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: ingest}
      spec:
        # A new pod would wait for ever for a GPU that an old one holds.
        strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
        template:
          spec:
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            containers:
              - name: dave
                image: dave-cuda
                # Tracking stays on the CPU.
                resources:
                  requests: {cpu: 14, memory: 16Gi}
                  limits: {cpu: 14, memory: 16Gi, nvidia.com/gpu: 1}
