# A collector for tests: our components beside stock ones that the distribution leaves out.
dist:
  name: otelcol-test
  output_path: ./bin/build-test
  build_tags: remove_all_sd # the tests scrape fixed addresses, and service discovery takes minutes to compile

receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/receiver/prometheusreceiver v0.165.0

processors:
  - gomod: github.com/otelsketch/otelsketch v0.0.0
    import: github.com/otelsketch/otelsketch/processor/sketchprocessor
    path: .

exporters:
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusremotewriteexporter v0.165.0

connectors:
  - gomod: github.com/otelsketch/otelsketch v0.0.0
    import: github.com/otelsketch/otelsketch/connector/sketchconnector
    path: .
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/connector/spanmetricsconnector v0.165.0

extensions:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/redisstorageextension v0.146.0
