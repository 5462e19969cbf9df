package sampling

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/confmap"

	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/sampler"
)

// The choices of missing_key.
const (
	missingByTraceID option.Word = "trace_id"
	missingKeep      option.Word = "keep"
	missingDrop      option.Word = "drop"
)

const (
	maxWait = 24 * time.Hour
	maxKeys = 100
)

// Config is the sampling section.
type Config struct {
	// Percentage is the share of sessions to keep. It is required.
	Percentage *option.Float `mapstructure:"percentage"`
	// Keys names the attributes that may hold the session key. The first present wins.
	Keys option.Names `mapstructure:"keys"`
	// IgnoreKeys lists values that count as no key, in any letter case.
	IgnoreKeys []string `mapstructure:"ignore_keys"`
	// AddKey writes the session's key on each span and record that lacks it.
	AddKey option.Bool `mapstructure:"add_key"`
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
	// SessionTimeout is how long an idle session is remembered.
	SessionTimeout time.Duration `mapstructure:"session_timeout"`
	// Budget is the spans and records to keep each second, with Percentage as the ceiling.
	Budget *option.Float `mapstructure:"budget"`
	// MaxSessionItems is the size past which a session is thinned.
	MaxSessionItems *option.Int `mapstructure:"max_session_items"`
	// Rescue keeps the sessions that fail, from before they failed.
	Rescue configoptional.Optional[RescueConfig] `mapstructure:"rescue"`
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
	*c = Config{Wait: 30 * time.Second, MissingKey: missingByTraceID, SessionTimeout: 30 * time.Minute}
	if err := conf.Merge(asTyped(conf)); err != nil {
		return err
	}
	if err := option.Decode(conf, c, "rescue"); err != nil {
		return withRemedy(err)
	}
	if c.Keys == nil { // The decoder would merge a list into a default one.
		c.Keys = option.Names{"session.id"}
	}
	if conf.Get("ignore_keys") == nil {
		c.IgnoreKeys = sampler.DefaultPlaceholders()
	}
	return nil
}

// asTyped returns the options that YAML gives another type than their writer meant.
func asTyped(conf *confmap.Conf) *confmap.Conf {
	meant := map[string]any{}
	// Unlike option.SpellValues this takes a bare null, which is a likely entry here.
	if entries, ok := conf.Get("ignore_keys").([]any); ok {
		texts := make([]any, len(entries))
		for i, entry := range entries {
			if entry != nil {
				texts[i] = fmt.Sprint(entry)
			}
		}
		meant["ignore_keys"] = texts
	}
	if enabled, ok := conf.Get("rescue").(bool); ok {
		meant["rescue"] = map[string]any{"enabled": enabled}
	}
	return confmap.NewFromStringMap(meant)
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
		checkDuration("wait", c.Wait),
		option.OneOf("missing_key", c.MissingKey, missingByTraceID, missingKeep, missingDrop),
		option.AtLeast("session_timeout", c.SessionTimeout, time.Second),
	}
	if c.Budget != nil {
		faults = append(faults, option.Between("budget", *c.Budget, 1, 1e9))
	}
	if c.MaxSessionItems != nil {
		faults = append(faults, option.Between("max_session_items", *c.MaxSessionItems, 1, 1e9))
	}
	if rescue := c.Rescue.Get(); rescue != nil {
		faults = append(faults, option.Within("rescue", rescue.check()))
	}
	if i := slices.IndexFunc(c.AlwaysKeep, sampler.Placeholders(c.IgnoreKeys).Has); i >= 0 {
		faults = append(faults, fmt.Errorf("always_keep has %q, which ignore_keys counts as no key: take it out of one of them", c.AlwaysKeep[i]))
	}
	if len(c.Keys) > maxKeys {
		faults = append(faults, fmt.Errorf("keys has %d entries: list at most %d attribute names", len(c.Keys), maxKeys))
	}
	if len(c.Keys) == 0 {
		faults = append(faults, errors.New("keys is empty: name the attribute that holds the session key, such as [session.id]"))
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

func checkDuration(field string, d time.Duration) error {
	if d != 0 && (d < time.Millisecond || d > maxWait) {
		return fmt.Errorf("%s is %v: set it to 0s, or between 1ms and 24h, with a unit, such as 30s", field, d)
	}
	return nil
}

func checkPercentage(percentage *option.Float) error {
	if percentage == nil {
		return errors.New("percentage is missing: set it to the share of sessions to keep, between 0 and 100")
	}
	return option.Between("percentage", *percentage, 0, 100)
}

// Limits bounds the memory of sampling.
type Limits struct {
	// MaxHeldMiB caps the spans and records that wait for a key or for the next consumer, the look-back and the remembered sessions.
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
