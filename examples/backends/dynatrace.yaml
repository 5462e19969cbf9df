# Dynatrace wants deltas with explicit bounds: it discards exponential buckets and summaries.
# Set BACKEND_URL to the OTLP address of your environment, and DT_API_TOKEN to a token that may ingest metrics.
# It stores explicit buckets only with "Advanced OTLP metric dimensions" turned on.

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
  sketch:
    temporality: delta
    merge:
      - metrics: [http.server.request.duration]
        group_by: [service.name, deployment.environment.name, http.route, http.response.status_code]
        unit: s
        outputs: [explicit_histogram, quantiles]
        bounds: [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10]
  # Dynatrace drops an attribute that is a double, so all quantiles would end up in one series.
  transform/quantile:
    metric_statements:
      - set(datapoint.attributes["quantile"], String(datapoint.attributes["quantile"])) where IsDouble(datapoint.attributes["quantile"])
  # A gauge ends with a point that has no value. Dynatrace documents no use for one.
  filter/ended:
    metric_conditions:
      - datapoint.flags == 1

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:5318}
    headers:
      Authorization: Api-Token ${env:DT_API_TOKEN:-unset}
    # Refused deltas go back to `sketch`, which keeps them through a reload.
    retry_on_failure:
      enabled: false
    sending_queue:
      wait_for_result: true
      sizer: bytes
      queue_size: 16777216 # 16 MiB, and up to eight times that in memory
      num_consumers: 1 # a series' points arrive in order
      batch: {sizer: items, flush_timeout: 200ms, min_size: 0, max_size: 3000} # Dynatrace takes 15,000 points or 4 MB

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch, transform/quantile, filter/ended]
      exporters: [otlp_http]
