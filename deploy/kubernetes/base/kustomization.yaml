apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [api.yaml, workers.yaml, media.yaml]
configMapGenerator:
  - name: dave
    literals:
      - DAVE_HEALTH_PORT=8001
patches:
  - path: pod.yaml
    target: {kind: Deployment}
  - path: worker.yaml
    target: {kind: Deployment, name: ingest|aln|recorder|notifier|jobs}
