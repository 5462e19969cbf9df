dist:
  name: otelcol-sketch
  description: OpenTelemetry Collector with the sketch processor, connector and extension
  version: 0.1.0
  output_path: ./bin/build

receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0

processors:
  - gomod: github.com/otelsketch/otelsketch v0.0.0
    import: github.com/otelsketch/otelsketch/processor/sketchprocessor
    path: .
  - gomod: go.opentelemetry.io/collector/processor/batchprocessor v0.165.0
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/transformprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/filterprocessor v0.165.0

exporters:
  - gomod: go.opentelemetry.io/collector/exporter/debugexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/fileexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/loadbalancingexporter v0.164.1

connectors:
  - gomod: github.com/otelsketch/otelsketch v0.0.0
    import: github.com/otelsketch/otelsketch/connector/sketchconnector
    path: .

extensions:
  - gomod: github.com/otelsketch/otelsketch v0.0.0
    import: github.com/otelsketch/otelsketch/extension/sketchextension
    path: .
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/healthcheckextension v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/headerssetterextension v0.164.1

# Faster runtime settings for the whole process. The components work without them.
converters:
  - gomod: github.com/otelsketch/otelsketch v0.0.0
    import: github.com/otelsketch/otelsketch/converter/tuningconverter
    path: .
