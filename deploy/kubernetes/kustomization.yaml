# A site. Name your image here, and keep the components that you want. See docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: dave
resources: [base]
components:
  - components/stores
  - components/autoscaling
  # - components/gpu
images:
  - {name: dave, newName: registry.example.org/dave, newTag: cpu}
  - {name: dave-cuda, newName: registry.example.org/dave, newTag: cuda}
