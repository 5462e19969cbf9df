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
        algorithms:
          files:
            - "**/internal/ddsketch/*.go"
            - "**/internal/cms/*.go"
            - "**/internal/topk/*.go"
            - "**/internal/dataseries/*.go"
            - "**/sampler/*.go"
          deny:
            - {pkg: go.opentelemetry.io, desc: the algorithms know nothing of the collector or the SDK}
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
