# Grafana Mimir over OTLP: cumulative native histograms.
# Mimir keeps resource attributes on target_info, unless its -distributor.otel-promote-resource-attributes lists them.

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
    spike_limit_percentage: 10
  sketch:
    merge:
      - metrics: [http.server.request.duration]
        group_by: [service.name, deployment.environment.name, http.route, http.response.status_code]
        unit: s
        max_buckets: 160 # what Mimir recommends; the quantile gauges keep full accuracy

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:8080/otlp}
    sending_queue:
      sizer: bytes
      queue_size: 16777216 # 16 MiB, and up to eight times that in memory
      num_consumers: 1 # a series' points arrive in order
      batch: {flush_timeout: 200ms, min_size: 1048576, max_size: 3145728}

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [otlp_http]
