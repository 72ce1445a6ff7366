global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: dave
    authorization:
      credentials_file: /run/secrets/viewer_token
    # One address, however many API replicas stand behind it: each answers for the whole service.
    static_configs:
      - targets: ["api:8000"]
