# Datadog and Elastic want deltas. Datadog's agent drops cumulative exponential histograms.
# Set BACKEND_URL to the OTLP/HTTP address of the vendor's agent or collector.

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
    temporality: delta
    merge:
      - metrics: [http.server.request.duration]
        group_by: [service.name, deployment.environment.name, http.route, http.response.status_code]
        unit: s

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:5318}

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [otlp_http]
