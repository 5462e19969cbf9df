# The demo's collector. The demo sets the addresses and the interval.
processors:
  sketch:
    advise: true
    merge:
      - metrics: [http.server.request.duration]
        group_by: [service.name]
        outputs: [exponential_histogram, quantiles, quantile_bounds]
        quantiles: [0.5, 0.9, 0.99]
      - metrics: [db.client.operation.duration]
        group_by: [customer.id]
        keep_top: {attribute: customer.id, k: 10}
        quantiles: [0.99]
    top_k:
      - name: top.customers
        metrics: [http.server.request.duration]
        attributes: [customer.id]
    sampling:
      percentage: 10
      add_key: true
      rescue: {errors: true}

service:
  extensions: [sketch]
  telemetry:
    metrics:
      level: none
  pipelines:
    metrics: {receivers: [otlp], processors: [sketch], exporters: [otlp_http]}
    traces: {receivers: [otlp], processors: [sketch], exporters: [otlp_http]}
    logs: {receivers: [otlp], processors: [sketch], exporters: [otlp_http]}
