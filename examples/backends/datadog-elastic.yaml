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
    spike_limit_percentage: 10
  sketch:
    temporality: delta
    merge:
      - metrics: [http.server.request.duration]
        group_by: [service.name, deployment.environment.name, http.route, http.response.status_code]
        unit: s
  # A gauge ends with a point that has no value. Elasticsearch before mid-2026 fails the whole request over one.
  filter/ended:
    metric_conditions:
      - datapoint.flags == 1

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:5318}
    sending_queue:
      sizer: bytes
      queue_size: 67108864 # 64 MiB
      num_consumers: 1 # a series' points arrive in order
      batch: {flush_timeout: 200ms, min_size: 1048576, max_size: 3145728}

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch, filter/ended]
      exporters: [otlp_http]
