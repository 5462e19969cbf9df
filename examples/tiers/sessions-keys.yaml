# Middle tier. Rescue, a budget and a cap need all of a session in one collector, so this adds the key and routes by it:
#
#   sessions-agent.yaml ── by trace ──► this ── by session ──► sessions-rescue.yaml
#
# It drops nothing. A second one on the same machine needs PORT=24317 TELEMETRY_PORT=28888 and another STATE_DIR.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:${env:PORT:-14317}

processors:
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 10
  sketch:
    # Without storage, a reload or a restart sends the waiting items on without their key, to the wrong collector.
    storage: file_storage
    sampling:
      percentage: 100
      add_key: true
  # Traces that have no session, or one of the values in ignore_keys, stay spread by their id.
  transform/route:
    trace_statements:
      - set(span.attributes["routing.key"], span.trace_id.string)
      - >-
        set(span.attributes["routing.key"], span.attributes["session.id"]) where span.attributes["session.id"] != nil
        and not IsMatch(span.attributes["session.id"], "(?i)^(0{8}(-0{4}){3}-0{12}|null|undefined|unknown|none)?$$")
      - delete_key(span.attributes, "routing.trace_id")
    log_statements:
      - set(log.attributes["routing.key"], log.trace_id.string)
      - >-
        set(log.attributes["routing.key"], log.attributes["session.id"]) where log.attributes["session.id"] != nil
        and not IsMatch(log.attributes["session.id"], "(?i)^(0{8}(-0{4}){3}-0{12}|null|undefined|unknown|none)?$$")
      - delete_key(log.attributes, "routing.trace_id")

exporters:
  load_balancing:
    routing_key: attributes
    routing_attributes: [routing.key]
    resolver:
      static:
        hostnames: [localhost:34317, localhost:44317] # the same list on every collector of this tier
    # Queue and retry for each gateway. A retry at this level would resend data that other gateways already have.
    sending_queue:
      enabled: false
    protocol:
      otlp:
        tls:
          insecure: true # for localhost; set up TLS between machines
        keepalive: {time: 10s, timeout: 5s}
        sending_queue:
          sizer: bytes
          queue_size: 67108864 # 64 MiB
          batch: {flush_timeout: 200ms, min_size: 1048576, max_size: 3145728} # below gRPC's 4 MiB
          block_on_overflow: true
        retry_on_failure:
          initial_interval: 1s
          max_interval: 5s
          max_elapsed_time: 0s # until the gateway is back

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
    traces:
      receivers: [otlp]
      processors: [memory_limiter, sketch, transform/route]
      exporters: [load_balancing]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, sketch, transform/route]
      exporters: [load_balancing]
