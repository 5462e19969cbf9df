# Prometheus with native histograms, which it must be told to scrape: see docs/backends.md.
# To keep dashboards that query `_bucket` series, use prometheus-classic.yaml.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:4317
      http:
        endpoint: localhost:4318

processors:
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 20
  sketch:
    merge:
      - metrics: [http.server.request.duration]
        group_by: [service.name, deployment.environment.name, http.route, http.response.status_code]
        unit: s

exporters:
  prometheus:
    endpoint: localhost:8889 # scrape it with `honor_labels: true`
    # Without this, kept resource attributes are labels of target_info alone.
    resource_constant_labels:
      included: [deployment.environment.name]

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [prometheus]
