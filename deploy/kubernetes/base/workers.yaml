# Each takes cameras by the cores of its CPU limit. docs/capacity.md says how many you need.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ingest}
spec:
  replicas: 2
  selector: {matchLabels: &labels {app.kubernetes.io/name: dave, app.kubernetes.io/component: ingest}}
  template:
    metadata: {labels: *labels}
    spec:
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: *labels}}
      containers:
        - name: dave
          args: [worker, ingest]
          resources: {requests: {cpu: 8, memory: 4Gi}, limits: {cpu: 8, memory: 4Gi}}
---
# No `replicas`, so that applying this again does not undo the autoscaler's work.
apiVersion: apps/v1
kind: Deployment
metadata: {name: aln}
spec:
  selector: {matchLabels: &labels {app.kubernetes.io/name: dave, app.kubernetes.io/component: aln}}
  template:
    metadata: {labels: *labels}
    spec:
      containers:
        - name: dave
          args: [worker, aln]
          resources: {requests: {cpu: 1, memory: 512Mi}, limits: {memory: 1Gi}}
---
# One works, and one stands by.
apiVersion: apps/v1
kind: Deployment
metadata: {name: recorder}
spec:
  replicas: 2
  selector: {matchLabels: &labels {app.kubernetes.io/name: dave, app.kubernetes.io/component: recorder}}
  template:
    metadata: {labels: *labels}
    spec:
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: *labels}}
      containers:
        - name: dave
          args: [worker, recorder]
          resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 2Gi}}
---
# One works, and one stands by.
apiVersion: apps/v1
kind: Deployment
metadata: {name: notifier}
spec:
  replicas: 2
  selector: {matchLabels: &labels {app.kubernetes.io/name: dave, app.kubernetes.io/component: notifier}}
  template:
    metadata: {labels: *labels}
    spec:
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: *labels}}
      containers:
        - name: dave
          args: [worker, notifier]
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
---
# Adapting to a camera loads torch.
apiVersion: apps/v1
kind: Deployment
metadata: {name: jobs}
spec:
  replicas: 1
  selector: {matchLabels: &labels {app.kubernetes.io/name: dave, app.kubernetes.io/component: jobs}}
  template:
    metadata: {labels: *labels}
    spec:
      containers:
        - name: dave
          args: [worker, jobs]
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: 4, memory: 8Gi}}
