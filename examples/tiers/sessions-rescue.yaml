# Last tier for rescue on several collectors. sessions-keys.yaml sends each session to one of these.
# A second one on the same machine needs PORT=44317 TELEMETRY_PORT=48888.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:${env:PORT:-34317}

processors:
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 10
  sketch:
    sampling:
      percentage: 10
      wait: 0s # the previous tier has already waited for the key
      budget: 5000 # spans and records a second, for this collector
      max_session_items: 10000
      rescue:
        errors: true
        slower_than: 5s
        look_back: 2m
  transform/unroute:
    trace_statements:
      - delete_key(span.attributes, "routing.key")
    log_statements:
      - delete_key(log.attributes, "routing.key")

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:5318}
    sending_queue:
      sizer: bytes
      queue_size: 16777216 # 16 MiB, and up to eight times that in memory
      batch: {flush_timeout: 200ms, min_size: 1048576, max_size: 3145728} # below gRPC's 4 MiB

service:
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: localhost
                port: ${env:TELEMETRY_PORT:-38888}
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, sketch, transform/unroute]
      exporters: [otlp_http]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, sketch, transform/unroute]
      exporters: [otlp_http]
