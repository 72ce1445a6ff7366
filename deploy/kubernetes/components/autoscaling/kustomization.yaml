# ALN workers follow the queue. It needs KEDA in the cluster.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [aln.yaml]
