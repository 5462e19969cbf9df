# Google Cloud wants cumulative points, a location and an instance on every series (merged resources get an instance).
# Set GOOGLE_CLOUD_LOCATION to the region of senders that name none.
# This distribution has no Google credentials extension: set BACKEND_URL to a collector that has one.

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
    merge:
      - metrics: [http.server.request.duration]
        group_by: [service.name, deployment.environment.name, cloud.region, http.route, http.response.status_code]
        unit: s
        max_buckets: 198 # the reported limit is 200, with the underflow and overflow buckets
  # Google needs a location, and takes it from one of these three attributes.
  transform/location:
    metric_statements:
      - set(resource.attributes["location"], "${env:GOOGLE_CLOUD_LOCATION:-us-central1}")
        where resource.attributes["location"] == nil
        and resource.attributes["cloud.availability_zone"] == nil
        and resource.attributes["cloud.region"] == nil
  # A gauge ends with a point that has no value. Google documents no use for one.
  filter/ended:
    metric_conditions:
      - datapoint.flags == 1

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:5318}
    sending_queue:
      sizer: bytes
      queue_size: 16777216 # 16 MiB, and up to eight times that in memory
      num_consumers: 1 # a series' points arrive in order
      batch: {sizer: items, flush_timeout: 200ms, min_size: 200, max_size: 200} # Google takes 200 points a request

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, sketch, transform/location, filter/ended]
      exporters: [otlp_http]
