# Dynatrace wants deltas with explicit bounds: it discards exponential buckets and summaries.
# Set BACKEND_URL to the OTLP address of your environment, and DT_API_TOKEN to a token that may ingest metrics.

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
        outputs: [explicit_histogram, quantiles]
        bounds: [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10]

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:5318}
    headers:
      Authorization: Api-Token ${env:DT_API_TOKEN:-unset}

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [otlp_http]
