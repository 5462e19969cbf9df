//go:generate mdatagen metadata.yaml

// Package sketchextension serves a live, read-only view of the sketch processors and connectors of a collector.
package sketchextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/extension"

	"github.com/otelsketch/otelsketch/extension/sketchextension/internal/metadata"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

const defaultEndpoint = "localhost:55690"

// NewFactory returns the factory of the sketch extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, createDefaultConfig, create, metadata.ExtensionStability)
}

func createDefaultConfig() component.Config {
	cfg := &Config{Server: confighttp.NewDefaultServerConfig()}
	cfg.Server.NetAddr.Endpoint = defaultEndpoint
	for _, key := range tenant.DefaultConfig().MetadataKeys {
		cfg.ShownMetadataKeys = append(cfg.ShownMetadataKeys, option.Name(key))
	}
	return cfg
}

func create(_ context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
	cfg, _ := config.(*Config)
	return &viewer{config: cfg, telemetry: set.TelemetrySettings}, nil
}
