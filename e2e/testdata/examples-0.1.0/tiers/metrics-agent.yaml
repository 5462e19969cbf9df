# First tier for metrics: one on each node, sending to metrics-gateway.yaml.
# A pod must always send to the same agent. Behind a round-robin balancer, each agent would count its whole increase.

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
    interval: 10s # a fraction of the gateways' interval
    temporality: delta # a delta counts once at whichever gateway gets it
    merge:
      - metrics: [http.server.request.duration]
        group_by: [service.name, http.route]
        unit: s
        outputs: [exponential_histogram] # quantiles cannot be merged, so the gateways compute them
    top_k:
      - name: agent.top.customers
        metrics: [http.server.request.duration]
        attributes: [customer.id]
        group_by: [service.name] # a ranking needs it to reach a gateway in one piece
        k: 100 # longer than the gateways' list, which keeps their bounds tight

exporters:
  load_balancing:
    # All of a service goes to one gateway. `routing_key: service` would drop resources that have no service.name.
    routing_key: attributes
    routing_attributes: [service.name]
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
          num_consumers: 1 # windows arrive in order
        retry_on_failure:
          initial_interval: 1s
          max_interval: 5s
          max_elapsed_time: 0s # until the gateway is back

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [load_balancing]
