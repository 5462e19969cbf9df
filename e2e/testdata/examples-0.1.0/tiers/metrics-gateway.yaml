# Second tier for metrics: merges the agents' sketches and rankings, and computes quantiles.
# A second one on the same machine needs PORT=24317 TELEMETRY_PORT=28888 and a STATE_DIR of its own.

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
    storage: file_storage # cumulative series carry on across a restart
    merge:
      - metrics: [http.server.request.duration]
        group_by: [service.name, http.route]
    top_k:
      - name: top.customers
        metrics: [agent.top.customers] # the agents' ranking
        attributes: [customer.id]
        group_by: [service.name]

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:5318}

extensions:
  file_storage:
    directory: ${env:STATE_DIR:-./otelsketch-state}
    create_directory: true

service:
  extensions: [file_storage]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: localhost
                port: ${env:TELEMETRY_PORT:-18888}
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [otlp_http]
