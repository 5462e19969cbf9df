# First tier for sessions: brings each trace's spans and logs to one of the gateways (sessions-gateway.yaml).
# It keeps no state, so senders may use any agent.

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
  transform/route:
    trace_statements:
      - set(span.attributes["routing.trace_id"], span.trace_id.string)
    log_statements:
      - set(log.attributes["routing.trace_id"], log.trace_id.string)

exporters:
  load_balancing:
    # `routing_key: traceID` hashes a span's id as bytes and a log's as text, and so sends them to different gateways.
    routing_key: attributes
    routing_attributes: [routing.trace_id]
    resolver:
      static:
        hostnames: [localhost:14317, localhost:24317] # the same list on every agent
    # Queue and retry for each gateway, never for all at once: that would repeat what the others had accepted.
    sending_queue:
      enabled: false
    protocol:
      otlp:
        tls:
          insecure: true # for localhost; set up TLS between machines
        sending_queue:
          block_on_overflow: true
        retry_on_failure:
          initial_interval: 1s
          max_interval: 5s
          max_elapsed_time: 0s # until the gateway is back

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, transform/route]
      exporters: [load_balancing]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, transform/route]
      exporters: [load_balancing]
