package metrics

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

const (
	minMemoryMiB = 4
	minInterval  = 100 * time.Millisecond

	temporalityCumulative option.Word = "cumulative"
	unmergeablePass       option.Word = "pass"
)

// Config holds the options that the processor and the connector share.
type Config struct {
	// Interval is the length of a window. Windows go by arrival time, aligned to the clock.
	Interval time.Duration `mapstructure:"interval"`
	// Temporality of merged output: cumulative or delta.
	Temporality      option.Word  `mapstructure:"temporality"`
	RelativeAccuracy option.Float `mapstructure:"relative_accuracy"`
	BinLimit         option.Int   `mapstructure:"bin_limit"`
	// Unmergeable says what becomes of a malformed point, or one past a limit: refuse or pass.
	Unmergeable option.Word `mapstructure:"unmergeable"`
	// DryRun lets metrics pass untouched and emits nothing.
	DryRun  option.Bool        `mapstructure:"dry_run"`
	Merge   []rule.MergeConfig `mapstructure:"merge"`
	TopK    []rule.TopKConfig  `mapstructure:"top_k"`
	Tenants tenant.Config      `mapstructure:",squash"`
	// InstanceID names this writer. Empty, it is random or restored from storage.
	InstanceID string `mapstructure:"instance_id"`
	// Storage is the id of the extension that keeps state across restarts.
	Storage *component.ID `mapstructure:"storage"`
}

// DefaultConfig returns the defaults.
func DefaultConfig() Config {
	return Config{
		Interval:         time.Minute,
		Temporality:      temporalityCumulative,
		RelativeAccuracy: 0.01,
		BinLimit:         2048,
		Unmergeable:      "refuse",
		Tenants:          tenant.DefaultConfig(),
	}
}

// HasRules reports whether there is anything for an engine to do.
func (c *Config) HasRules() bool { return len(c.Merge)+len(c.TopK) > 0 }

// Check reports the first fault in c.
func (c *Config) Check() error {
	return cmp.Or(
		option.AtLeast("interval", c.Interval, minInterval),
		option.OneOf("temporality", c.Temporality, temporalityCumulative, "delta"),
		option.Between("relative_accuracy", c.RelativeAccuracy, 0.0005, 0.25),
		option.Between("bin_limit", c.BinLimit, rule.MinBins, rule.MaxBins),
		option.OneOf("unmergeable", c.Unmergeable, "refuse", unmergeablePass),
		c.Tenants.Check(),
		c.checkRules(),
	)
}

func (c *Config) checkRules() error {
	for i := range c.Merge {
		if err := c.Merge[i].Check(c.BinLimit); err != nil {
			return option.Within(fmt.Sprintf("merge::%d", i), err)
		}
	}
	for i := range c.TopK {
		if err := c.TopK[i].Check(); err != nil {
			return option.Within(fmt.Sprintf("top_k::%d", i), err)
		}
	}
	return rule.CheckTogether(c.Merge, c.TopK)
}

// Limits bounds an engine's memory.
type Limits struct {
	// MemoryMiB bounds all the component's state. At 0 it shares a third of the process's memory with the others.
	MemoryMiB option.Int `mapstructure:"memory_mib"`
	// MaxStreams caps the input streams remembered.
	MaxStreams option.Int `mapstructure:"max_streams"`
	// MaxSeries caps the output series.
	MaxSeries option.Int    `mapstructure:"max_series"`
	StreamTTL time.Duration `mapstructure:"stream_ttl"`
	SeriesTTL time.Duration `mapstructure:"series_ttl"`
}

// Budget returns the memory that a component draws on.
func (l Limits) Budget(kind component.Kind, id component.ID) *memory.Budget {
	return memory.BudgetOf(kind.String()+"/"+id.String(), int64(l.MemoryMiB))
}

// DefaultLimits returns the defaults.
func DefaultLimits() Limits {
	return Limits{MaxStreams: 1_000_000, MaxSeries: 100_000, StreamTTL: time.Hour, SeriesTTL: 15 * time.Minute}
}

// Check reports the first fault in l.
func (l Limits) Check() error {
	return cmp.Or(
		option.Between("memory_mib", cmp.Or(l.MemoryMiB, minMemoryMiB), minMemoryMiB, math.MaxInt32),
		option.Between("max_streams", l.MaxStreams, 1, math.MaxInt32),
		option.Between("max_series", l.MaxSeries, 1, math.MaxInt32),
		option.AtLeast("stream_ttl", l.StreamTTL, time.Second),
		option.AtLeast("series_ttl", l.SeriesTTL, time.Second),
	)
}
