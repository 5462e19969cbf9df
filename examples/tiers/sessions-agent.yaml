# First tier for sessions: brings each trace's spans and logs to one of the gateways (sessions-gateway.yaml, or sessions-keys.yaml).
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
    spike_limit_percentage: 10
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
    # Queue and retry for each gateway. A retry at this level would resend data that other gateways already have.
    sending_queue:
      enabled: false
    protocol:
      otlp:
        tls:
          insecure: true # for localhost; set up TLS between machines
        # Without it, a gateway that hangs costs a timeout for each queued request, also at shutdown.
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
