global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: troupe
    file_sd_configs:
      - files: [targets.yml]
    # A node that listens beyond loopback needs its token, unless it has admin.open_metrics.
    # authorization:
    #   credentials_file: admin.token
