// Package tuningconverter tunes the process of the collector that lists it under `converters` in its builder config.
// It changes nothing in the collector's config.
//
// It is apart from the components, so that adding those to a collector leaves its process alone.
package tuningconverter

import (
	"context"
	"os"
	"strings"

	"go.opentelemetry.io/collector/confmap"

	"github.com/otelsketch/otelsketch/internal/platform/memory"
)

// NewFactory returns the converter's factory. Call it first in main, as ocb does: it also replaces gRPC's gzip reader.
func NewFactory() confmap.ConverterFactory {
	useFastGzip()
	return confmap.NewConverterFactory(func(confmap.ConverterSettings) confmap.Converter { return converter{} })
}

type converter struct{}

// Convert runs at the start and at each reload.
func (converter) Convert(_ context.Context, config *confmap.Conf) error {
	if os.Getenv("GOGC") == "" {
		heap.fit(usableMemory(config, memory.OfProcess()))
	}
	return nil
}

// usableMemory returns the process's memory, or less if a memory_limiter allows less: it counts garbage too.
func usableMemory(config *confmap.Conf, process int64) int64 {
	usable := process
	// Unlike AllKeys, this looks into a section that comes whole from ${env:...} or ${file:...}.
	for _, section := range config.ToStringMap() {
		components, _ := section.(map[string]any)
		for id, settings := range components {
			if kind, _, _ := strings.Cut(id, "/"); kind == "memory_limiter" {
				options, _ := settings.(map[string]any)
				usable = min(usable, allowedBy(confmap.NewFromStringMap(options), process))
			}
		}
	}
	return usable
}

// allowedBy reads a memory_limiter's options as it does itself, and leaves it to report their faults.
func allowedBy(options *confmap.Conf, process int64) int64 {
	var limiter struct {
		LimitMiB        uint32 `mapstructure:"limit_mib"`
		SpikeMiB        uint32 `mapstructure:"spike_limit_mib"`
		LimitPercentage uint32 `mapstructure:"limit_percentage"`
		SpikePercentage uint32 `mapstructure:"spike_limit_percentage"`
	}
	if options.Unmarshal(&limiter, confmap.WithIgnoreUnused()) != nil {
		return process
	}
	limit, spike := int64(limiter.LimitMiB)<<20, int64(limiter.SpikeMiB)<<20
	if limit == 0 {
		limit, spike = process/100*int64(limiter.LimitPercentage), process/100*int64(limiter.SpikePercentage)
	}
	if limit <= spike {
		return process
	}
	// It refuses data from the limit less the spike, which a large spike would bring down to the floor.
	return min(limit, 2*(limit-spike))
}
