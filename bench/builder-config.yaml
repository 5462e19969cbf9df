# A collector for benchmarks: our processor beside its stock peers.
dist:
  name: otelcol-bench
  output_path: ./bin/build-bench

receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0

processors:
  - gomod: github.com/otelsketch/otelsketch v0.0.0
    import: github.com/otelsketch/otelsketch/processor/sketchprocessor
    path: .
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/cumulativetodeltaprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/intervalprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/probabilisticsamplerprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/transformprocessor v0.165.0

exporters:
  - gomod: go.opentelemetry.io/collector/exporter/nopexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0

connectors:
  - gomod: github.com/otelsketch/otelsketch v0.0.0
    import: github.com/otelsketch/otelsketch/connector/sketchconnector
    path: .
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/connector/spanmetricsconnector v0.165.0

# The peers run with the same runtime settings as we do.
converters:
  - gomod: github.com/otelsketch/otelsketch v0.0.0
    import: github.com/otelsketch/otelsketch/converter/tuningconverter
    path: .
