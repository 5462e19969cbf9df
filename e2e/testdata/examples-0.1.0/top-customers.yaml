# Latency for each of the 100 busiest customers, out of any number, in fixed memory.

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
    merge:
      - metrics: [http.server.request.duration]
        group_by: [service.name, customer.id]
        unit: s
        # The rest are added up under customer.id="_other", so totals stay exact.
        keep_top: {attribute: customer.id, k: 100}
    top_k:
      # Who sends the most requests, with bounds that always hold.
      - name: top.customers.by_requests
        metrics: [http.server.request.duration]
        attributes: [customer.id]
      # Which customer and route take the most time in each service.
      - name: top.customers.by_time
        metrics: [http.server.request.duration]
        attributes: [customer.id, http.route]
        group_by: [service.name]
        weight: sum

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:5318}

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [otlp_http]
