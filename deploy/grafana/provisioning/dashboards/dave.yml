apiVersion: 1
providers:
  - name: DAVE
    type: file
    options: {path: /etc/grafana/dashboards}
