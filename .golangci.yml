version: "2"

run:
  relative-path-mode: cfg
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - godot
    - intrange
    - makezero
    - mirror
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - testifylint
    - thelper
    - tparallel
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
    - whitespace
  settings:
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: unsafe, desc: speed must not cost memory safety}
        mathematics:
          files:
            - "**/internal/ddsketch/**"
            - "**/internal/cms/**"
            - "**/internal/topk/**"
            - "**/internal/dataseries/**"
            - "**/sampler/*.go"
          deny:
            - {pkg: go.opentelemetry.io, desc: the mathematics knows nothing of the collector or the SDK}
            - {pkg: github.com/otelsketch/otelsketch/internal/metrics, desc: the mathematics serves both halves}
            - {pkg: github.com/otelsketch/otelsketch/internal/sampling, desc: the mathematics serves both halves}
        gauge:
          files: ["**/internal/metrics/gauge/**"]
          deny:
            - {pkg: go.opentelemetry.io, desc: combining gauges is mathematics too}
        metrics:
          files: ["**/internal/metrics/**"]
          deny:
            - {pkg: github.com/otelsketch/otelsketch/internal/sampling, desc: the two halves meet only in the components}
            - {pkg: github.com/otelsketch/otelsketch/sampler, desc: the two halves meet only in the components}
        sampling:
          files: ["**/internal/sampling/**"]
          deny:
            - {pkg: github.com/otelsketch/otelsketch/internal/metrics, desc: the two halves meet only in the components}
        platform:
          files: ["**/internal/platform/**"]
          deny:
            - {pkg: github.com/otelsketch/otelsketch/internal/metrics, desc: the platform serves both halves}
            - {pkg: github.com/otelsketch/otelsketch/internal/sampling, desc: the platform serves both halves}
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 35
    govet:
      enable: [nilness, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable:
        - float-compare # sums and counts are promised to be exact
        - require-error
    thelper:
      test: {begin: false}
      benchmark: {begin: false}
      tb: {begin: false}
  exclusions:
    generated: strict
    presets: [std-error-handling]

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/otelsketch/otelsketch]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
