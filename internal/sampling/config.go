package sampling

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/confmap"

	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// The choices of missing_key.
const (
	missingByTraceID option.Word = "trace_id"
	missingKeep      option.Word = "keep"
	missingDrop      option.Word = "drop"
)

const maxWait = 24 * time.Hour

// Config is the sampling section.
type Config struct {
	// Percentage is the share of sessions to keep. It is required.
	Percentage *option.Float `mapstructure:"percentage"`
	// Keys names the attributes that may hold the session key. The first present wins.
	Keys option.Names `mapstructure:"keys"`
	// HashSeed must be the same wherever the same sessions are to be kept.
	HashSeed option.Int `mapstructure:"hash_seed"`
	// Wait is how long an item with no key waits for its trace to show one. 0 keeps no state.
	Wait time.Duration `mapstructure:"wait"`
	// MissingKey decides an item whose wait ends without a key: trace_id, keep or drop.
	MissingKey option.Word `mapstructure:"missing_key"`
	// AlwaysKeep lists keys whose traces are kept at any percentage.
	AlwaysKeep []string `mapstructure:"always_keep"`
	// KeepErrors also keeps error spans, and log records at ERROR or above.
	KeepErrors option.Bool `mapstructure:"keep_errors"`
	// Overrides lay other percentages over stretches of time.
	Overrides []Override `mapstructure:"overrides"`
}

// Override sets the percentage from From up to, but not at, Until. Where
// overrides overlap the highest Version wins, and then the highest percentage.
type Override struct {
	From       time.Time     `mapstructure:"from"`
	Until      time.Time     `mapstructure:"until"`
	Percentage *option.Float `mapstructure:"percentage"`
	Version    option.Int    `mapstructure:"version"`
}

// Unmarshal implements confmap.Unmarshaler. It applies the defaults, which a
// factory cannot do for a section that is optional.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	*c = Config{Wait: 30 * time.Second, MissingKey: missingByTraceID}
	if err := option.Decode(conf, c); err != nil {
		return withRemedy(err)
	}
	if c.Keys == nil { // The decoder would merge a list into a default one.
		c.Keys = option.Names{"session.id"}
	}
	return nil
}

// withRemedy adds the remedy to the decoder's errors that give none.
func withRemedy(err error) error {
	switch field := option.FailedField(err); {
	case strings.HasPrefix(field, "always_keep"):
		return fmt.Errorf(`%w: write always_keep as a list of keys in quotes, such as ["42"]`, err)
	case strings.HasSuffix(field, ".from"), strings.HasSuffix(field, ".until"):
		return fmt.Errorf("%w: write times with their zone, such as 2030-01-31T09:00:00Z", err)
	}
	return err
}

// Check reports the first fault in c.
func (c *Config) Check() error {
	faults := []error{
		checkPercentage(c.Percentage),
		c.Keys.Check("keys"),
		option.Between("hash_seed", c.HashSeed, 0, math.MaxInt),
		option.OneOf("missing_key", c.MissingKey, missingByTraceID, missingKeep, missingDrop),
	}
	if len(c.Keys) == 0 {
		faults = append(faults, errors.New("keys is empty: name the attribute that holds the session key, such as [session.id]"))
	}
	if c.Wait != 0 && (c.Wait < time.Millisecond || c.Wait > maxWait) {
		faults = append(faults, fmt.Errorf("wait is %v: set it to 0s, or between 1ms and 24h, with a unit, such as 30s", c.Wait))
	}
	if slices.Contains(c.AlwaysKeep, "") {
		faults = append(faults, errors.New("always_keep has an empty entry: remove it"))
	}
	for i, override := range c.Overrides {
		faults = append(faults, option.Within(fmt.Sprintf("overrides::%d", i), override.check()))
	}
	return cmp.Or(faults...)
}

func (o Override) check() error {
	switch {
	case o.From.IsZero():
		return errors.New("from is missing: set it to a time, such as 2030-01-31T09:00:00Z")
	case o.Until.IsZero():
		return errors.New("until is missing: set it to a time, such as 2030-01-31T17:00:00Z")
	case !o.Until.After(o.From):
		return fmt.Errorf("until is %s: set it later than from", o.Until.Format(time.RFC3339))
	}
	return checkPercentage(o.Percentage)
}

func checkPercentage(percentage *option.Float) error {
	if percentage == nil {
		return errors.New("percentage is missing: set it to the share of sessions to keep, between 0 and 100")
	}
	return option.Between("percentage", *percentage, 0, 100)
}

// Limits bounds the memory of sampling.
type Limits struct {
	// MaxHeldMiB caps the spans and records that wait for a key, or for the next consumer.
	MaxHeldMiB option.Int `mapstructure:"max_held_mib"`
	// MaxTraces caps the traces whose session is remembered.
	MaxTraces option.Int `mapstructure:"max_traces"`
}

// DefaultLimits returns the defaults.
func DefaultLimits() Limits { return Limits{MaxHeldMiB: 512, MaxTraces: 1_000_000} }

// Check reports the first fault in l.
func (l Limits) Check() error {
	return cmp.Or(
		option.Between("max_held_mib", l.MaxHeldMiB, 1, 1<<20),
		option.Between("max_traces", l.MaxTraces, 1, 500_000_000),
	)
}
