package sampling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl"
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl/contexts/ottllog"
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl/contexts/ottlspan"
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl/ottlfuncs"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// The choices of rescue::whole.
const (
	wholeSession option.Word = "session"
	wholeTrace   option.Word = "trace"
)

// RescueConfig is the rescue section.
type RescueConfig struct {
	// Errors rescues for a span with error status, or a record at ERROR or above.
	Errors option.Bool `mapstructure:"errors"`
	// SlowerThan rescues for a span that lasts longer. 0 is never.
	SlowerThan time.Duration `mapstructure:"slower_than"`
	// Spans and Logs are OTTL conditions, any one of which rescues.
	Spans Conditions `mapstructure:"spans"`
	Logs  Conditions `mapstructure:"logs"`
	// Whole is what is kept: session or trace.
	Whole option.Word `mapstructure:"whole"`
	// LookBack is how far before the trigger it is kept from.
	LookBack time.Duration `mapstructure:"look_back"`
}

// Conditions is a list of OTTL conditions.
type Conditions []string

// UnmarshalText implements encoding.TextUnmarshaler, for one condition written without brackets. It may have commas.
func (c *Conditions) UnmarshalText(text []byte) error {
	*c = Conditions{string(text)}
	return nil
}

// Unmarshal implements confmap.Unmarshaler. It applies the defaults.
func (c *RescueConfig) Unmarshal(conf *confmap.Conf) error {
	*c = RescueConfig{Errors: true, Whole: wholeSession, LookBack: 2 * time.Minute}
	return option.Decode(conf, c)
}

func (c *RescueConfig) check() error {
	if !bool(c.Errors) && c.SlowerThan == 0 && len(c.Spans)+len(c.Logs) == 0 {
		return errors.New("errors is false, and nothing else can trigger a rescue: set slower_than, spans or logs, or remove rescue")
	}
	_, err := newTriggers(c)
	return cmp.Or(err, option.OneOf("whole", c.Whole, wholeSession, wholeTrace), checkDuration("slower_than", c.SlowerThan), checkDuration("look_back", c.LookBack))
}

// trigger is why a session or a trace is rescued. The numbers are stored.
type trigger uint8

const (
	noTrigger trigger = iota
	byError
	bySlowness
	byCondition
	triggerKinds
)

func triggerNames() [triggerKinds]string { return [...]string{"", "error", "slow", "condition"} }

func (t trigger) String() string { return triggerNames()[t] }

// parseTrigger takes a reason that a later release may add for a condition.
func parseTrigger(name string) trigger {
	names := triggerNames()
	if i := slices.Index(names[:], name); i >= 0 {
		return trigger(i)
	}
	return byCondition
}

// triggers says which items rescue. The zero value has none.
type triggers struct {
	errors bool
	// slowerThan is in nanoseconds, and 0 is never.
	slowerThan int64
	spans      []*ottl.Condition[*ottlspan.TransformContext]
	logs       []*ottl.Condition[*ottllog.TransformContext]
}

func newTriggers(cfg *RescueConfig) (t triggers, err error) {
	t.errors, t.slowerThan = bool(cfg.Errors), int64(cfg.SlowerThan)
	if t.spans, err = parseConditions("spans", cfg.Spans, ottlspan.NewParser, ottlspan.EnablePathContextNames()); err == nil {
		t.logs, err = parseConditions("logs", cfg.Logs, ottllog.NewParser, ottllog.EnablePathContextNames())
	}
	return t, err
}

type newParser[K any] func(map[string]ottl.Factory[K], component.TelemetrySettings, ...ottl.Option[K]) (ottl.Parser[K], error)

// parseConditions takes paths with their context, such as span.name, or a condition that has none at all.
func parseConditions[K any](field string, texts Conditions, parser newParser[K], withContexts ottl.Option[K]) (conditions []*ottl.Condition[K], _ error) {
	parse := func(text string, options ...ottl.Option[K]) (*ottl.Condition[K], error) {
		p, err := parser(ottlfuncs.StandardConverters[K](), component.TelemetrySettings{Logger: zap.NewNop()}, options...)
		if err != nil {
			return nil, err
		}
		return p.ParseCondition(text)
	}
	for i, text := range texts {
		condition, err := parse(text, withContexts)
		if err != nil {
			var bareErr error
			if condition, bareErr = parse(text); bareErr != nil {
				return nil, fmt.Errorf("%s::%d is %q, which is not an OTTL condition for %s: %w", field, i, text, field, err)
			}
		}
		conditions = append(conditions, condition)
	}
	return conditions, nil
}

// meetsAny counts a condition that fails as not met.
func meetsAny[K any](r *reader, conditions []*ottl.Condition[K], item K) bool {
	for _, condition := range conditions {
		met, err := condition.Eval(context.Background(), item)
		if err != nil {
			r.failedConditions, r.conditionError = r.failedConditions+1, err
		} else if met {
			return true
		}
	}
	return false
}
