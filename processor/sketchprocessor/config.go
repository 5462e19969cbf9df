package sketchprocessor

import (
	"cmp"
	"errors"

	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/confmap"

	"github.com/otelsketch/otelsketch/internal/metrics"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/sampling"
)

// Config is the processor's configuration. README.md describes each option.
type Config struct {
	Engine metrics.Config `mapstructure:",squash"`
	// FirstPoint says whether a cumulative stream's first point counts: auto, baseline or count.
	FirstPoint option.Word `mapstructure:"first_point"`
	// Failover says that a sender can move between collectors.
	Failover option.Bool `mapstructure:"failover"`
	// Advise watches all metrics, to suggest rules.
	Advise option.Bool `mapstructure:"advise"`
	// ReplicaAttributes name a scraper of a redundant pair.
	ReplicaAttributes option.Names `mapstructure:"replica_attributes"`
	// Sampling applies to traces and logs, which pass untouched without it.
	Sampling configoptional.Optional[sampling.Config] `mapstructure:"sampling"`
	Limits   Limits                                   `mapstructure:"limits"`
}

// Limits bounds the processor's memory.
type Limits struct {
	Merge    metrics.Limits  `mapstructure:",squash"`
	Sampling sampling.Limits `mapstructure:",squash"`
}

// Unmarshal implements confmap.Unmarshaler.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	if conf.Get("replica_attributes") != nil {
		c.ReplicaAttributes = nil // The decoder would merge a list into the default one.
	}
	return option.Decode(conf, c, "sampling", "sampling::rescue")
}

// Validate reports the first fault, with its field and how to fix it.
func (c *Config) Validate() error {
	if !c.Engine.HasRules() && !c.Sampling.HasValue() && !bool(c.Advise) {
		return errors.New("nothing to do: add a merge, top_k or sampling section, or set advise: true")
	}
	if bool(c.Engine.DryRun) && !c.Engine.HasRules() && !bool(c.Advise) {
		return errors.New("dry_run is set but has no effect, since it applies only to merge and top_k rules: add one, or remove dry_run")
	}
	if section := c.Sampling.Get(); section != nil {
		if err := section.Check(); err != nil {
			return option.Within("sampling", err)
		}
	}
	return cmp.Or(
		c.Engine.Check(),
		c.ReplicaAttributes.Check("replica_attributes"),
		option.OneOf("first_point", c.FirstPoint, "auto", "baseline", "count"),
		option.Within("limits", cmp.Or(c.Limits.Merge.Check(), c.Limits.Sampling.Check())),
	)
}
