# Keep one user session in ten, and every session that fails, from two minutes before it failed.
# All of a session must reach this collector. For more than one, see tiers/sessions-keys.yaml.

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
  # Use one id in both pipelines, so that a failure in either keeps both.
  sketch:
    sampling:
      percentage: 10
      add_key: true # so that one search for a session.id finds its backend spans and logs too
      budget: 5000 # spans and records a second; above this, new sessions get a lower percentage
      max_session_items: 10000 # a larger session, such as a bot's, loses some traces
      rescue:
        errors: true
        slower_than: 5s
        look_back: 2m

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:5318}
    sending_queue:
      sizer: bytes
      queue_size: 16777216 # 16 MiB, and up to eight times that in memory
      batch: {flush_timeout: 200ms, min_size: 1048576, max_size: 3145728} # below gRPC's 4 MiB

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
