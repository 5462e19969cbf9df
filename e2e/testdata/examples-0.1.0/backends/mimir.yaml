# Grafana Mimir over OTLP: cumulative native histograms.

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
        max_buckets: 160 # what Mimir recommends; the quantile gauges keep full accuracy

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:8080/otlp}

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [otlp_http]
