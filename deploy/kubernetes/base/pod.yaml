# What the API and the workers have in common.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # A Service called `dave` would set DAVE_PORT.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: dave
          image: dave
          envFrom:
            - configMapRef: {name: dave}
            # For servers of your own: DAVE_REDIS_URL and DAVE_DATABASE_URL.
            - secretRef: {name: dave-servers, optional: true}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: media, mountPath: /media}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 10, failureThreshold: 6}
      volumes:
        - {name: media, persistentVolumeClaim: {claimName: media}}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
