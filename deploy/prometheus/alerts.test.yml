# Each test has a series that must fire and one that must not. A value stands for a minute.
rule_files: [alerts.yml]

tests:
  - name: outages fire after a minute, and only DAVE's
    input_series:
      - {series: 'up{job="dave"}', values: 1 0 0 1 1 1}
      - {series: 'up{job="other"}', values: 0x5}
      - {series: 'dave_backend_up{backend="redis"}', values: 1 stale stale 1 0 0}
      - {series: 'dave_backend_up{backend="database"}', values: 1 stale stale 1 1 1}
    interval: 1m
    alert_rule_test:
      - {alertname: DaveDown, eval_time: 1m}
      - alertname: DaveDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: dave}
            exp_annotations: {summary: The API does not answer.}
      - alertname: DaveDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, backend: redis}
            exp_annotations: {summary: redis does not answer.}

  - name: a missing recorder is more urgent than a missing notifier, and a restart is neither
    input_series:
      - {series: 'dave_worker_up{worker="recorder"}', values: 0 0 1x4}
      - {series: 'dave_worker_up{worker="notifier"}', values: 0x6}
      - {series: 'dave_worker_up{worker="aln"}', values: 0 1x5}
    interval: 1m
    alert_rule_test:
      - alertname: DaveWorkerDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, worker: recorder}
            exp_annotations: {summary: No recorder worker is working.}
      - alertname: DaveWorkerDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, worker: notifier}
            exp_annotations: {summary: No notifier worker is working.}

  - name: what keeps failing fires, though it is up whenever it is scraped
    input_series:
      - {series: 'dave_worker_restarts_total{worker="aln"}', values: 0+1x15}
      - {series: 'dave_worker_restarts_total{worker="jobs"}', values: 40x7 41x7}
      - {series: 'dave_camera_reconnects_total{camera="gate"}', values: 0+1x15}
      - {series: 'dave_camera_reconnects_total{camera="north"}', values: 90x7 92x7}
    interval: 1m
    alert_rule_test:
      - alertname: DaveWorkerRestarting
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, worker: aln}
            exp_annotations: {summary: The aln worker keeps dying. Its log says why.}
      - alertname: DaveCameraFlapping
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, camera: gate}
            exp_annotations: {summary: Camera gate keeps losing its connection.}

  - name: a camera must stay down or degraded, and a deleted one stops firing
    input_series:
      - {series: 'dave_camera_up{camera="gate"}', values: 0 0 0 stale}
      - {series: 'dave_camera_up{camera="north"}', values: 1 0 0 1}
      - {series: 'dave_camera_degraded{camera="south"}', values: 1 1 1}
      - {series: 'dave_camera_degraded{camera="north"}', values: 0 0 1}
    interval: 1m
    alert_rule_test:
      - alertname: DaveCameraDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, camera: gate}
            exp_annotations: {summary: Camera gate is offline. Its last error says why.}
      - {alertname: DaveCameraDown, eval_time: 3m}
      - alertname: DaveCameraDegraded
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, camera: south}
            exp_annotations: {summary: "Camera south is frozen, black or moved, and that time is not counted."}

  - name: cameras may be without a worker while one is replaced
    input_series:
      - {series: dave_cameras_unplaced, values: 8 8 0 3 3 3}
    interval: 1m
    alert_rule_test:
      - {alertname: DaveCamerasUnplaced, eval_time: 4m}
      - alertname: DaveCamerasUnplaced
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Cameras that no ingest worker can take: 3."}

  - name: dropped frames count as a share, and a camera without frames has none
    input_series:
      - {series: 'dave_frames_dropped_total{camera="gate"}', values: 0+300x10}
      - {series: 'dave_frames_analysed_total{camera="gate"}', values: 0+1200x10}
      - {series: 'dave_frames_dropped_total{camera="north"}', values: 0+75x10}
      - {series: 'dave_frames_analysed_total{camera="north"}', values: 0+1425x10}
      - {series: 'dave_frames_dropped_total{camera="south"}', values: 900x10}
      - {series: 'dave_frames_analysed_total{camera="south"}', values: 100x10}
    interval: 1m
    alert_rule_test:
      - alertname: DaveFramesDropped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, camera: gate}
            exp_annotations: {summary: Camera gate drops 20% of its frames.}

  - name: a queue must stay behind
    input_series:
      - {series: 'dave_queue_age_seconds{queue="candidates"}', values: 70 100 130}
      - {series: 'dave_queue_age_seconds{queue="observations"}', values: 0 20 80}
    interval: 1m
    alert_rule_test:
      - alertname: DaveQueueBehind
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, queue: candidates}
            exp_annotations: {summary: The queue of candidates is 2m 10s behind.}

  - name: an entry that is set aside fires for an hour
    input_series:
      - {series: dave_entries_set_aside, values: 2x4 3x70}
    interval: 1m
    alert_rule_test:
      - {alertname: DaveEntriesSetAside, eval_time: 4m}
      - alertname: DaveEntriesSetAside
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Queue entries could not be processed in the last hour. The workers' logs say why.}
      - {alertname: DaveEntriesSetAside, eval_time: 70m}

  - name: a disk warns while it fills, and then only says that it is full
    input_series:
      - {series: dave_disk_full_in_seconds, values: 2000000x39 864000x39 0x5}
      - {series: 'dave_disk_state{state="ok"}', values: 1x79 0x5}
      - {series: 'dave_disk_state{state="low"}', values: 0x79 1 1 0 0}
      - {series: 'dave_disk_state{state="full"}', values: 0x79 0 0 1 1}
    interval: 1m
    alert_rule_test:
      - {alertname: DaveDiskFilling, eval_time: 39m}
      - alertname: DaveDiskFilling
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The disk will be full in 10d 0h 0m 0s.}
      - {alertname: DaveDiskFull, eval_time: 75m}
      - {alertname: DaveDiskFilling, eval_time: 80m}
      - alertname: DaveDiskFull
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: critical, state: low}
            exp_annotations: {summary: "The disk is full, so crops are not being stored."}
      - alertname: DaveDiskFull
        eval_time: 82m
        exp_alerts:
          - exp_labels: {severity: critical, state: full}
            exp_annotations: {summary: "The disk is full, so nothing is being stored."}

  - name: a webhook must keep failing
    input_series:
      - {series: 'dave_webhook_up{webhook="crm"}', values: 0x10}
      - {series: 'dave_webhook_up{webhook="sign"}', values: 1x4 0x5}
    interval: 1m
    alert_rule_test:
      - alertname: DaveWebhookFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, webhook: crm}
            exp_annotations: {summary: Events are waiting for webhook crm.}
