# One Valkey and one PostgreSQL, neither with a replica.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [valkey.yaml, postgres.yaml]
configMapGenerator:
  - name: dave
    behavior: merge
    literals:
      # A little under the size of the claim in postgres.yaml.
      - DAVE_DATABASE_DISK=480GiB
patches:
  - target: {kind: Deployment}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec:
        template:
          spec:
            containers:
              - name: dave
                env:
                  - {name: VALKEY_PASSWORD, valueFrom: {secretKeyRef: {name: dave, key: VALKEY_PASSWORD}}}
                  - {name: POSTGRES_PASSWORD, valueFrom: {secretKeyRef: {name: dave, key: POSTGRES_PASSWORD}}}
                  - {name: DAVE_REDIS_URL, value: "redis://:$(VALKEY_PASSWORD)@valkey:6379/0"}
                  - {name: DAVE_DATABASE_URL, value: "postgresql://dave:$(POSTGRES_PASSWORD)@postgres:5432/dave"}
