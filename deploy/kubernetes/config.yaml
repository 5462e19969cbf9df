# One config for any number of replicas. Each takes any traffic, and routes it to its owner:
#
#   metrics      :4317, :4318 ───────────── by service ─────────────► :4319 merge, rank ──► backend
#   spans, logs  :4317, :4318 ── by trace ──► :4320 ── by session ──► :4319 sample ───────► backend
#                                             add the key
#
# Your rules go under `sketch`. owners.yaml lists the replicas that own data.

processors:
  sketch:
    storage: file_storage
    failover: true # a stream that moves to another owner is not counted twice
    merge:
      - metrics: ["http.*.duration", "rpc.*.duration"]
        # Keep service.name: each service has one owner, so its quantiles and rankings are complete.
        group_by: [service.name, deployment.environment.name, http.route, http.response.status_code, rpc.method]
        unit: s
    top_k:
      - name: top.customers
        metrics: ["http.server.*duration"]
        attributes: [customer.id]
        group_by: [service.name]
    sampling:
      percentage: 10
      wait: 0s # sketch/keys has waited
      rescue:
        errors: true

  # Copies the session key to all of a trace, and drops nothing. For a key other than
  # session.id, set `keys` here and above, and change transform/by_session.
  sketch/keys:
    storage: file_storage
    sampling:
      percentage: 100
      add_key: true
      wait: 1m # also covers a replica's restart, if that is quick

  # Both limiters begin to refuse above GOMEMLIMIT, so that garbage alone never trips them. A later hop
  # refuses later, and the last never does: otherwise the queues that hold the memory could not empty.
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 10
  memory_limiter/keys:
    check_interval: 1s
    limit_percentage: 85
    spike_limit_percentage: 5

  # `routing_key: service` would drop a resource that has no service.name.
  transform/by_service:
    metric_statements:
      - set(resource.attributes["otelsketch.route"], "")
      - set(resource.attributes["otelsketch.route"], resource.attributes["service.name"]) where resource.attributes["service.name"] != nil
  # `routing_key: traceID` would send a trace's spans and logs to different replicas.
  transform/by_trace:
    trace_statements:
      - set(span.attributes["otelsketch.route"], span.trace_id.string)
    log_statements:
      - set(log.attributes["otelsketch.route"], log.trace_id.string)
      # Records outside any trace are spread over the replicas.
      - set(log.attributes["otelsketch.route"], UnixMilli(Now())) where log.trace_id == TraceID(0x00000000000000000000000000000000)
  # What has no session stays spread by trace.
  transform/by_session:
    trace_statements:
      - set(span.attributes["otelsketch.route"], resource.attributes["session.id"]) where resource.attributes["session.id"] != nil
      - set(span.attributes["otelsketch.route"], span.attributes["session.id"]) where span.attributes["session.id"] != nil
    log_statements:
      - set(log.attributes["otelsketch.route"], resource.attributes["session.id"]) where resource.attributes["session.id"] != nil
      - set(log.attributes["otelsketch.route"], log.attributes["session.id"]) where log.attributes["session.id"] != nil
  transform/unroute:
    metric_statements:
      - delete_key(resource.attributes, "otelsketch.route")
    trace_statements:
      - delete_key(span.attributes, "otelsketch.route")
    log_statements:
      - delete_key(log.attributes, "otelsketch.route")

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: "[${env:POD_IP}]:4317"
        include_metadata: true # X-Scope-OrgID names a tenant
        middlewares: [{id: drain}]
        keepalive:
          server_parameters: {max_connection_age: 1m} # senders spread over new replicas
      http:
        endpoint: "[${env:POD_IP}]:4318"
        include_metadata: true
        middlewares: [{id: drain}]
  otlp/owner:
    protocols:
      grpc: &from_replicas
        endpoint: "[${env:POD_IP}]:4319"
        include_metadata: true
        keepalive:
          enforcement_policy: {min_time: 5s, permit_without_stream: true}
  otlp/keys:
    protocols:
      grpc:
        <<: *from_replicas
        endpoint: "[${env:POD_IP}]:4320"
        middlewares: [{id: drain/keys}]

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL}
    # headers: {Authorization: "${env:BACKEND_AUTHORIZATION}"} # from the Secret otelsketch-backend
    auth: {authenticator: headers_setter}
    # A refusal goes back to `sketch`, which stores its output, or to the replica that sent the data.
    retry_on_failure: {enabled: false}
    sending_queue:
      wait_for_result: true
      num_consumers: 100
      sizer: bytes
      queue_size: 67108864 # 64 MiB
      batch: {flush_timeout: 200ms, min_size: 0, max_size: 3145728, partition: {metadata_keys: [x-scope-orgid]}}

  load_balancing/by_service: &hop
    routing_key: attributes
    routing_attributes: [otelsketch.route]
    resolver:
      k8s: {service: "otelsketch-owners.${env:POD_NAMESPACE}", ports: [4319]}
    # Queue and retry for each owner, never for all at once: that would repeat what the others had accepted.
    sending_queue: {enabled: false}
    protocol:
      otlp: &to_replica
        tls: {insecure: true}
        compression: snappy
        auth: {authenticator: headers_setter}
        middlewares: [{id: drain}]
        keepalive: {time: 10s, timeout: 5s}
        timeout: 45s # outlasts the backend's, so that a slow request is not sent twice
        retry_on_failure: {initial_interval: 200ms, max_interval: 1s, max_elapsed_time: 0s}
        sending_queue: &queue
          num_consumers: 1 # a stream's exports arrive in order
          block_on_overflow: true
          sizer: bytes
          queue_size: 33554432 # 32 MiB. Each owner has five such queues, and each takes several times its size in memory.
          batch: {flush_timeout: 100ms, min_size: 1048576, max_size: 3145728, partition: {metadata_keys: [x-scope-orgid]}}
  load_balancing/by_trace:
    <<: *hop
    resolver:
      k8s: {service: "otelsketch-owners.${env:POD_NAMESPACE}", ports: [4320]}
    protocol:
      otlp:
        <<: *to_replica
        sending_queue: {<<: *queue, num_consumers: 4}
  load_balancing/by_session:
    <<: *hop
    protocol:
      otlp:
        <<: *to_replica
        sending_queue: {<<: *queue, num_consumers: 4}
        middlewares: [{id: drain/keys}]

extensions:
  file_storage:
    directory: ${env:STATE_DIR:-/var/lib/otelsketch}
    fsync: true
  headers_setter:
    headers: [{action: upsert, key: X-Scope-OrgID, from_context: x-scope-orgid}]
  # Before a replica stops, these empty its queues, one hop after the other.
  drain:
    timeout: 30s
  drain/keys:
    after: drain
    timeout: 5s
  health_check:
    endpoint: "[${env:POD_IP}]:13133"
  sketch: # the live view: kubectl -n otelsketch port-forward otelsketch-0 55690
    endpoint: ${env:LIVE_VIEW:-localhost:55690}

service:
  extensions: [file_storage, headers_setter, drain, drain/keys, health_check, sketch]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              # The names are those of a collector with no telemetry settings.
              prometheus: {host: "${env:POD_IP}", port: 8888, without_type_suffix: true, without_units: true, without_scope_info: true}
  pipelines:
    metrics/route:
      receivers: [otlp]
      processors: [memory_limiter, transform/by_service]
      exporters: [load_balancing/by_service]
    metrics:
      receivers: [otlp/owner]
      processors: [transform/unroute, sketch]
      exporters: [otlp_http]

    traces/route: &route
      receivers: [otlp]
      processors: [memory_limiter, transform/by_trace]
      exporters: [load_balancing/by_trace]
    traces/keys: &keys
      receivers: [otlp/keys]
      processors: [memory_limiter/keys, sketch/keys, transform/by_session]
      exporters: [load_balancing/by_session]
    traces: &sample
      receivers: [otlp/owner]
      processors: [transform/unroute, sketch]
      exporters: [otlp_http]

    logs/route: *route
    logs/keys: *keys
    logs: *sample
