# Google Cloud wants cumulative points, an instance on every series (merged resources get one) and few buckets.
# This distribution has no Google credentials extension: set BACKEND_URL to a collector that has one.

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
        max_buckets: 198 # the reported limit is 200, with the underflow and overflow buckets

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:5318}

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [otlp_http]
