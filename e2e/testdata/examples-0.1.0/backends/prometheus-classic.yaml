# Prometheus without native histograms. Dashboards on `_bucket`, `_sum` and `_count` series keep working.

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
        group_by: [service.name, deployment.environment.name, http.route, http.response.status_code]
        unit: s
        outputs: [explicit_histogram, quantiles]
        # List the bounds that your SDKs use, and the merged buckets are exact. These are OpenTelemetry's for HTTP.
        bounds: [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10]

exporters:
  prometheus:
    endpoint: localhost:8889 # scrape it with `honor_labels: true`
    # Without this, kept resource attributes are labels of target_info alone.
    resource_constant_labels:
      included: [deployment.environment.name]

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch]
      exporters: [prometheus]
