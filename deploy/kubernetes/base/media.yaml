# Uploaded recordings, which the API writes and ingest reads.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: media}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 200Gi}}
