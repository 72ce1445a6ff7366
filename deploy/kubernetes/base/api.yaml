# Every replica answers for the whole service.
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 2
  selector: {matchLabels: &labels {app.kubernetes.io/name: dave, app.kubernetes.io/component: api}}
  template:
    metadata: {labels: *labels}
    spec:
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: *labels}}
      containers:
        - name: dave
          args: [api]
          resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 2Gi}}
          env:
            - {name: DAVE_API_TOKEN, valueFrom: {secretKeyRef: {name: dave, key: DAVE_API_TOKEN}}}
            - {name: DAVE_VIEWER_TOKEN, valueFrom: {secretKeyRef: {name: dave, key: DAVE_VIEWER_TOKEN}}}
          ports: [{name: http, containerPort: 8000}]
          # Not /readyz: while a worker or a server is away, the API must stay reachable to say so.
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          # Requests keep coming until every node has heard that this pod is going.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
---
apiVersion: v1
kind: Service
metadata: {name: api}
spec:
  selector: {app.kubernetes.io/name: dave, app.kubernetes.io/component: api}
  ports: [{name: http, port: 8000, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: dave, app.kubernetes.io/component: api}}
