scrape_configs:
  - job_name: firn
    scrape_interval: 1s
    static_configs:
      - targets: ["127.0.0.1:9816"]
