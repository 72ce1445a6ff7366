# GET /v1/system reports the same conditions under the same names. Test with: promtool test rules alerts.test.yml
groups:
  - name: dave
    rules:
      - alert: DaveDown
        expr: up{job="dave"} == 0 or dave_backend_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ or $labels.backend "The API" }} does not answer.'

      - alert: DaveWorkerDown
        expr: dave_worker_up{worker=~"ingest|aln|recorder"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: &no-worker
          summary: No {{ $labels.worker }} worker is working.

      - alert: DaveWorkerDown
        expr: dave_worker_up{worker!~"ingest|aln|recorder"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: *no-worker

      - alert: DaveWorkerRestarting
        expr: increase(dave_worker_restarts_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.worker }} worker keeps dying. Its log says why.

      - alert: DaveCameraDown
        expr: dave_camera_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} is offline. Its last error says why.

      - alert: DaveCamerasUnplaced
        expr: dave_cameras_unplaced > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Cameras that no ingest worker can take: {{ $value }}."

      - alert: DaveCameraFlapping
        expr: increase(dave_camera_reconnects_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} keeps losing its connection.

      - alert: DaveCameraDegraded
        expr: dave_camera_degraded == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} is frozen, black or moved, and that time is not counted.

      - alert: DaveFramesDropped
        expr: >-
          rate(dave_frames_dropped_total[5m])
          / (rate(dave_frames_dropped_total[5m]) + rate(dave_frames_analysed_total[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} drops {{ $value | humanizePercentage }} of its frames.

      - alert: DaveQueueBehind
        expr: dave_queue_age_seconds > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The queue of {{ $labels.queue }} is {{ $value | humanizeDuration }} behind.

      - alert: DaveEntriesSetAside
        expr: delta(dave_entries_set_aside[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Queue entries could not be processed in the last hour. The workers' logs say why.

      - alert: DaveDiskFull
        expr: dave_disk_state{state!="ok"} == 1
        labels: {severity: critical}
        annotations:
          summary: 'The disk is full, so {{ if eq $labels.state "low" }}crops are not{{ else }}nothing is{{ end }} being stored.'

      - alert: DaveDiskFilling
        expr: dave_disk_full_in_seconds < 14 * 86400 unless ignoring (state) dave_disk_state{state="ok"} == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The disk will be full in {{ $value | humanizeDuration }}.

      - alert: DaveWebhookFailing
        expr: dave_webhook_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Events are waiting for webhook {{ $labels.webhook }}.
