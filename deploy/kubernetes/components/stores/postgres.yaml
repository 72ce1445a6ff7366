apiVersion: v1
kind: Service
metadata: {name: postgres}
spec:
  selector: {app.kubernetes.io/name: postgres}
  ports: [{name: postgres, port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  serviceName: postgres
  selector: {matchLabels: {app.kubernetes.io/name: postgres}}
  template:
    metadata: {labels: {app.kubernetes.io/name: postgres}}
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
        - name: postgres
          image: pgvector/pgvector:pg18
          args: [postgres, --max_connections=300, --shared_buffers=1GB]
          env:
            - {name: POSTGRES_USER, value: dave}
            - {name: POSTGRES_PASSWORD, valueFrom: {secretKeyRef: {name: dave, key: POSTGRES_PASSWORD}}}
          ports: [{containerPort: 5432}]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          # No liveness probe, which could kill it again and again in a long recovery.
          readinessProbe: {exec: {command: [pg_isready, --host=127.0.0.1, --username=dave]}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {requests: {cpu: 1, memory: 4Gi}, limits: {memory: 8Gi}}
          volumeMounts: [{name: data, mountPath: /var/lib/postgresql}, {name: shm, mountPath: /dev/shm}]
      volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 500Gi}}}
