# Several tenants, told apart by the X-Scope-OrgID header, with state that survives a restart.
# The header is taken on trust: put authentication in front if tenants must not write as each other.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:4317
        include_metadata: true # without it, every request belongs to one tenant
      http:
        endpoint: localhost:4318
        include_metadata: true

processors:
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 20
  sketch:
    metadata_keys: [x-scope-orgid]
    storage: file_storage
    merge:
      - metrics: [http.server.request.duration]
        group_by: [service.name, deployment.environment.name, http.route, http.response.status_code]
        unit: s

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:5318}
    auth:
      authenticator: headers_setter

extensions:
  file_storage:
    directory: ${env:STATE_DIR:-./otelsketch-state}
    create_directory: true
  # Puts each tenant's header back on its own output.
  headers_setter:
    headers:
      - action: upsert
        key: X-Scope-OrgID
        from_context: x-scope-orgid

service:
  extensions: [file_storage, headers_setter]
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [otlp_http]
