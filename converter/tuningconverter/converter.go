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
	for _, key := range config.AllKeys() {
		limit, isNumber := config.Get(key).(int)
		if !isNumber || limit <= 0 || !strings.Contains(key, confmap.KeyDelimiter+"memory_limiter") {
			continue
		}
		switch {
		case strings.HasSuffix(key, confmap.KeyDelimiter+"limit_mib"):
			usable = min(usable, int64(limit)<<20)
		case strings.HasSuffix(key, confmap.KeyDelimiter+"limit_percentage"):
			usable = min(usable, process/100*int64(limit))
		}
	}
	return usable
}
