# The image and its tests. The Makefile at the root includes this.

IMAGE_ARCHS ?= amd64 arm64
MODULES += deploy/image
MANUAL += deploy/kubernetes deploy/monitoring extension/drainextension/README.md

.PHONY: image validate test-image

image: bin/ocb bin/mkimage ## Write a multi-arch OCI image to dist/image (IMAGE=registry/name:tag also pushes it)
	@for arch in $(IMAGE_ARCHS); do ( \
		export GOOS=linux GOARCH=$$arch; \
		echo "Building the collector for linux/$$arch."; \
		$(call ocb,deploy/kubernetes/builder-config.yaml,bin/otelcol-kubernetes-$$arch) \
	) || exit; done
	@rm -rf dist/image
	@bin/mkimage -version $(VERSION) -layout dist/image $(if $(IMAGE),-push $(IMAGE)) $(IMAGE_ARCHS:%=bin/otelcol-kubernetes-%)

validate: bin/otelcol-kubernetes ## Check deploy/kubernetes/config.yaml before you apply it
	@POD_IP=127.0.0.1 POD_NAMESPACE=otelsketch BACKEND_URL=http://localhost STATE_DIR=bin \
		$< validate --config deploy/kubernetes/config.yaml && echo "The config is valid."

test: test-image validate
test-e2e: bin/otelcol-kubernetes bin/mkimage

test-image: ## Test the tool that packs the image
	cd deploy/image && go test ./...

bin/otelcol-kubernetes: deploy/kubernetes/builder-config.yaml bin/ocb $(SOURCES)
	@echo "Building $@, the collector of the image."
	@$(call ocb,$<,$@)

bin/mkimage: $(wildcard deploy/image/*)
	@go -C deploy/image build -o ../../$@ . && touch $@
