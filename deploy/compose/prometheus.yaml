global: { scrape_interval: 15s, evaluation_interval: 15s }
rule_files: [/etc/prometheus/alerts.yaml]
scrape_configs:
  - job_name: taskward
    authorization: { credentials_file: /run/secrets/metrics_key }
    dns_sd_configs:
      - { names: [gateway, runner], type: A, port: 8700 }
