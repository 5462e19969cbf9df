# Needs Go and make. `make help` lists the targets.

CONFIG    ?= examples/quickstart.yaml
FUZZTIME  ?= 20s
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# ocb builds with these two settings. Using them everywhere compiles each dependency once.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath

# The race detector needs a C compiler.
RACE := $(if $(shell command -v $$(go env CC)),CGO_ENABLED=1 go test -race,go test)

MODULES := . $(patsubst %/go.mod,%,$(wildcard cmd/otelsketch/go.mod e2e/go.mod bench/go.mod))
VERSION := $(shell sed -n 's/^  version: //p' builder-config.yaml)

# Folders are listed too, so that removing a file rebuilds.
SOURCES := go.mod $(shell find $(wildcard connector converter extension internal processor sampler) \
	\( -name testdata -o -name testkit \) -prune -o ! -name '*_test.go' ! -name '*.md' -print)

# The pages, and the files that they link to.
MANUAL := LICENSE builder-config.yaml docs examples $(wildcard *.md */sketch*/*.md testdata/hash_vectors.*)

# $(call ocb,CONFIG,BINARY) builds in a folder of its own and moves the result into place, so two builds
# can run at once. The binary is dated from the start, so an edit made meanwhile still counts as new.
ocb = dir=$$(mktemp -d bin/build.XXXXXX) && trap 'rm -rf $$dir' EXIT && touch $$dir/started && \
	env dist.output_path=$$dir bin/ocb --config $(1) && \
	touch -r $$dir/started $$dir/otelcol-* && mv $$dir/otelcol-* $(2)

.PHONY: help build run demo test test-unit test-e2e test-install test-bench lint vet generate tidy fuzz bench bench-interfaces soak dist clean

build: bin/otelcol-sketch bin/otelsketch ## Build the collector, bin/otelcol-sketch, and the advisor, bin/otelsketch

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "%-17s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

run: build ## Run it on localhost:4317 and 4318 (CONFIG=examples/... for another config)
	bin/otelcol-sketch --config $(CONFIG)

demo: build ## Drive it with a simulated fleet and check what comes out (STAY=1 keeps it up)
	@cd e2e && go build -o ../bin/demo ./cmd/demo
	@bin/demo $(if $(STAY),-stay)

test: test-unit test-e2e test-install test-bench ## Run every test

test-unit: ## Test the components and algorithms, with the race detector where there is a C compiler
	$(RACE) ./...
	cd cmd/otelsketch && go test ./...

test-e2e: build bin/otelcol-test ## Test the built collector
	cd e2e && go test -count=1 -parallel=4 -timeout=20m $$(go list ./... | grep -v /install$$)

test-install: bin/ocb ## Build other people's collectors and programs from this module
	cd e2e && go test -count=1 -timeout=30m ./install

test-bench: build bin/otelcol-bench ## Test the benchmarks' own code
	cd bench && go test ./...

lint: bin/golangci-lint ## Lint every module and check its formatting
	@for module in $(MODULES); do echo "lint $$module"; (cd $$module && $(CURDIR)/bin/golangci-lint run ./...) || exit; done

vet: ## Run go vet on every module
	@for module in $(MODULES); do echo "vet $$module"; go -C $$module vet ./... || exit; done

generate: bin/mdatagen ## Regenerate code and docs from each metadata.yaml
	PATH="$(CURDIR)/bin:$$PATH" go generate ./...

tidy: ## Tidy every go.mod
	@for module in $(MODULES) tools tools/lint; do go -C $$module mod tidy || exit; done

fuzz: ## Run each fuzz test for FUZZTIME
	@grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9_]*' . | while IFS=': ' read -r file _ name; do \
		echo "$$name ($$file)"; \
		go -C $$(dirname $$file) test -run='^$$' -fuzz="^$$name\$$" -fuzztime=$(FUZZTIME) -fuzzminimizetime=20x . || exit; \
	done

bench: build bin/otelcol-bench bin/vmagent ## Compare speed and memory with the stock components and vmagent (ARGS=... for flags)
	cd bench && go run ./cmd/compare $(ARGS)

bench-interfaces: ## Time the command line and the live view's API, on small and large inputs
	cd cmd/otelsketch && go test -run='^$$' -bench=. -benchtime=1x .
	go test -run='^$$' -bench=. -benchtime=300ms ./extension/sketchextension

soak: build ## Watch the collector's memory under churn (ARGS=... for flags), and under each kind of flood
	cd bench && go run ./cmd/soak $(ARGS)
	cd e2e && go test -count=1 -timeout=30m -v ./flood -mib 512

dist: bin/ocb ## Write an archive of the collector, manual and examples to dist/ for each of PLATFORMS
	@for platform in $(PLATFORMS); do ( \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		name=otelcol-sketch_$(VERSION)_$${GOOS}_$${GOARCH}; \
		echo "Building dist/$$name.tar.gz"; \
		rm -rf dist/$$name && mkdir -p dist/$$name && \
		$(call ocb,builder-config.yaml,dist/$$name/otelcol-sketch) && \
		go -C cmd/otelsketch build -o $(CURDIR)/dist/$$name/otelsketch . && \
		tar -cf - $(MANUAL) | tar -xf - -C dist/$$name && \
		tar -C dist -czf dist/$$name.tar.gz $$name && rm -r dist/$$name \
	) || exit; done

clean: ## Remove what was built
	rm -rf bin dist

bin/otelcol-sketch: builder-config.yaml bin/ocb $(SOURCES)
	@echo "Building $@ with ocb. The first build downloads and compiles the collector, which takes a few minutes."
	@$(call ocb,$<,$@)

bin/otelsketch: $(SOURCES) $(shell find $(wildcard cmd/otelsketch) ! -name '*_test.go')
	@go -C cmd/otelsketch build -o ../../$@ . && touch $@

bin/otelcol-test: e2e/builder-config.yaml bin/ocb $(SOURCES)
	@echo "Building $@, a collector with the stock components that only tests need."
	@$(call ocb,$<,$@)

bin/otelcol-bench: bench/builder-config.yaml bin/ocb $(SOURCES)
	@echo "Building $@, a collector with the stock components that we are measured against."
	@$(call ocb,$<,$@)

bin/ocb: tools/go.mod
	@echo "Building ocb, the OpenTelemetry Collector builder."
	@go -C tools build -o ../$@ go.opentelemetry.io/collector/cmd/builder && touch $@

# If it cannot be built, its rows are left out.
bin/vmagent:
	@echo "Building $@, the agent of VictoriaMetrics that we are measured against."
	-@GOBIN=$(CURDIR)/bin go install github.com/VictoriaMetrics/VictoriaMetrics/app/vmagent@v1.151.0

bin/mdatagen: tools/go.mod
	go -C tools build -o ../$@ go.opentelemetry.io/collector/cmd/mdatagen && touch $@

bin/golangci-lint: tools/lint/go.mod
	go -C tools/lint build -o ../../$@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint && touch $@

include deploy/deploy.mk
