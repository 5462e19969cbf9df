//go:generate mdatagen metadata.yaml

// Package drainextension empties a collector's exporter queues before it stops.
//
// A collector stops its pipelines in no fixed order, and its exporters do not retry while it stops.
// So one that routes data to itself loses what is queued for a receiver that has stopped first.
package drainextension

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/otelsketch/otelsketch/extension/drainextension/internal/metadata"
)

// Config is the extension's configuration.
type Config struct {
	// Timeout is the longest that it delays a shutdown.
	Timeout time.Duration `mapstructure:"timeout"`
	// After names a drain that must finish before this one begins, because its exporters send to this one's receivers.
	After *component.ID `mapstructure:"after"`
}

// Validate reports the first fault in c.
func (c *Config) Validate() error {
	if c.Timeout < quietTime {
		return errors.New("timeout must be " + quietTime.String() + " or more, with its unit, such as 20s")
	}
	return nil
}

// NewFactory returns the factory of the drain extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, createDefaultConfig, create, metadata.ExtensionStability)
}

func createDefaultConfig() component.Config { return &Config{Timeout: 20 * time.Second} }

func create(_ context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
	cfg, _ := config.(*Config)
	return &drain{config: cfg, logger: set.Logger}, nil
}
