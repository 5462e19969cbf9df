# What `make run` starts. Point an SDK at localhost:4317 (gRPC) or localhost:4318 (HTTP), then watch
# http://localhost:8889/metrics or the live view at http://localhost:55690. This terminal counts what goes out.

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
    interval: 10s # short, to show something soon; the default is 60s
    merge:
      # One distribution for each service and route, however many pods report it.
      - metrics: ["http.*.duration", "rpc.*.duration"]
        group_by: [service.name, http.route, rpc.method]
        unit: s
        # `_bucket` series, which any Prometheus can read. The default needs native histograms: see docs/backends.md.
        outputs: [explicit_histogram, quantiles]
    top_k:
      # The ten busiest customers. Rankings see attributes before `merge` removes them.
      - name: top.customers
        metrics: ["http.server.*duration"]
        attributes: [customer.id]
    sampling:
      # One session in ten, with all its spans and logs. The key is session.id.
      percentage: 10

exporters:
  debug:
  prometheus:
    endpoint: localhost:8889

extensions:
  sketch:

service:
  extensions: [sketch]
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [debug, prometheus]
    traces:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [debug]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [debug]
