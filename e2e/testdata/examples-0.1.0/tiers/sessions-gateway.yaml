# Second tier for sessions. Gateways with the same `sampling` keep the same sessions without talking to each other.
# A second one on the same machine needs PORT=24317 TELEMETRY_PORT=28888.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:${env:PORT:-14317}

processors:
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 20
  sketch:
    sampling:
      percentage: 10
  transform/unroute:
    trace_statements:
      - delete_key(span.attributes, "routing.trace_id")
    log_statements:
      - delete_key(log.attributes, "routing.trace_id")

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:5318}

service:
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: localhost
                port: ${env:TELEMETRY_PORT:-18888}
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, sketch, transform/unroute]
      exporters: [otlp_http]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, sketch, transform/unroute]
      exporters: [otlp_http]
