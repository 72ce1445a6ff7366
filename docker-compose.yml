# deploy/new-secrets.sh && docker compose up --detach --wait
# See docs/deploying.md.
name: dave

x-server: &server
  restart: unless-stopped
  logging: {driver: local}  # It rotates, which the default does not.

x-check: &check
  interval: 10s
  timeout: 5s
  start_period: 2m
  start_interval: 1s

x-settings: &settings
  DAVE_REDIS_URL: redis://:${VALKEY_PASSWORD:?run deploy/new-secrets.sh}@valkey:6379/0
  DAVE_DATABASE_URL: postgresql://dave:${POSTGRES_PASSWORD:?run deploy/new-secrets.sh}@postgres:5432/dave
  DAVE_DATABASE_DISK: /database
  DAVE_HEALTH_PORT: "8001"

x-dave: &dave
  <<: *server
  image: dave:cpu
  depends_on:
    valkey: {condition: service_healthy}
    postgres: {condition: service_healthy}
  volumes:
    - media:/media
    # Only to see how full its disk is. The files belong to another user.
    - {type: volume, source: postgres, target: /database, read_only: true, volume: {nocopy: true}}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *dave
  pull_policy: never  # `api` builds it.
  environment: *settings
  healthcheck:
    <<: *check
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8001/readyz"]

services:
  api:
    <<: *dave
    build: {context: ., target: cpu}
    pull_policy: build
    command: [api]
    environment:
      <<: *settings
      DAVE_API_TOKEN: ${DAVE_API_TOKEN:?run deploy/new-secrets.sh}
      DAVE_VIEWER_TOKEN: ${DAVE_VIEWER_TOKEN:?run deploy/new-secrets.sh}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *check
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/healthz"]

  ingest:
    <<: *worker
    command: [worker, ingest]

  aln:
    <<: *worker
    command: [worker, aln]

  recorder:
    <<: *worker
    command: [worker, recorder]

  notifier:
    <<: *worker
    command: [worker, notifier]

  jobs:
    <<: *worker
    command: [worker, jobs]

  valkey:
    <<: *server
    image: valkey/valkey:9.1
    command:
      - valkey-server
      - --port
      - "6379"
      - --requirepass
      - ${VALKEY_PASSWORD:?run deploy/new-secrets.sh}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?run deploy/new-secrets.sh}
    volumes: ["valkey:/data"]
    healthcheck:
      <<: *check
      test: [CMD, valkey-cli, -e, -p, "6379", ping]

  postgres:
    <<: *server
    image: pgvector/pgvector:pg18
    command: [postgres, --port=5432, --max_connections=300, --shared_buffers=512MB]
    environment:
      POSTGRES_USER: dave
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/new-secrets.sh}
    shm_size: 1gb
    stop_grace_period: 1m
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      <<: *check
      # Over TCP, because a first start sets the database up on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=dave]

  prometheus:
    <<: *server
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
      - --web.listen-address=:9090
    secrets: [{source: viewer_token, mode: 0444}]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *server
    image: grafana/grafana:12.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/new-secrets.sh}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/dave.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

secrets:
  viewer_token: {environment: DAVE_VIEWER_TOKEN}

volumes:
  media:
  valkey:
  postgres:
  prometheus:
  grafana:
