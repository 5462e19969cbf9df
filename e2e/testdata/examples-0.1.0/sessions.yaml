# Keep one user session in ten, whole: every span and log record of every trace in it.
# All of a trace must reach this collector. For more than one, see tiers/sessions-agent.yaml.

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
  # Use one id in both pipelines, so that logs learn their session from the spans.
  sketch:
    sampling:
      percentage: 10
      keys: [session.id]
      # Backend spans and logs usually lack the key, and arrive before the client's span that has it.
      wait: 30s
      # Sessions to keep whatever their hash, for debugging one user's problem.
      always_keep: []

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
