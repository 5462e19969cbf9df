package sketchconnector

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"

	"github.com/otelsketch/otelsketch/internal/metrics"
	"github.com/otelsketch/otelsketch/internal/metrics/ingest"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// Config is the connector's configuration. README.md describes each option.
type Config struct {
	Engine metrics.Config `mapstructure:",squash"`
	// Values lists the numeric attributes that become metrics of the same name.
	Values option.Names   `mapstructure:"values"`
	Limits metrics.Limits `mapstructure:"limits"`
}

// Unmarshal implements confmap.Unmarshaler.
func (c *Config) Unmarshal(conf *confmap.Conf) error { return option.Decode(conf, c) }

// Validate reports the first fault, with its field and how to fix it.
func (c *Config) Validate() error {
	if !c.Engine.HasRules() {
		return errors.New("nothing to do: add a merge or top_k section")
	}
	return cmp.Or(c.Engine.Check(), option.Within("limits", c.Limits.Check()), c.Values.Check("values"), c.checkMetrics())
}

// checkMetrics finds rules that can never match, since all the connector's metrics are known.
func (c *Config) checkMetrics() error {
	known := option.Names{ingest.SpanDuration, ingest.LogRecords}
	for _, value := range c.Values {
		if slices.Contains(known, value) {
			return fmt.Errorf("values has %q, which is a metric already: remove it", value)
		}
		if strings.Contains(string(value), "*") {
			return fmt.Errorf("values has %q: name each attribute in full, without a wildcard", value)
		}
		known = append(known, value)
	}
	check := func(section string, i int, metrics option.Names) error {
		for _, pattern := range metrics {
			if !rule.MatchesAny(pattern, known) {
				return fmt.Errorf("%s::%d::metrics has %q, which the connector does not make: use one of %q, or list the attribute in values", section, i, pattern, known)
			}
		}
		return nil
	}
	var err error
	for i := range c.Engine.Merge {
		err = cmp.Or(err, check("merge", i, c.Engine.Merge[i].Metrics))
	}
	for i := range c.Engine.TopK {
		err = cmp.Or(err, check("top_k", i, c.Engine.TopK[i].Metrics))
	}
	return err
}
