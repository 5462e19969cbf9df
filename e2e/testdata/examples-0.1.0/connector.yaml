# Metrics from every span and log record, then one session in ten for the trace store.
# The connector sits before the sampler, so its figures are counted, not estimated.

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
    sampling:
      percentage: 10

connectors:
  sketch/measure:
    values: [gen_ai.usage.output_tokens] # numeric attributes to measure, beside span.duration and log.records
    merge:
      - metrics: [span.duration, gen_ai.usage.output_tokens]
        group_by: [service.name, span.name]
      - metrics: [log.records]
        group_by: [service.name]
    top_k:
      - name: top.customers.by_tokens
        metrics: [gen_ai.usage.output_tokens]
        attributes: [customer.id]
        weight: sum

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:5318}

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [otlp_http]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [otlp_http]
    traces/measure:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [sketch/measure]
    logs/measure:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [sketch/measure]
    metrics:
      receivers: [sketch/measure]
      exporters: [otlp_http]
