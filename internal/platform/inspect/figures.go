package inspect

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/topk"
)

// Number is a float that JSON can always hold: as in OTLP, the three that it has
// no number for are the strings "NaN", "Infinity" and "-Infinity".
type Number float64

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) {
	switch v := float64(n); {
	case math.IsNaN(v):
		return []byte(`"NaN"`), nil
	case math.IsInf(v, 1):
		return []byte(`"Infinity"`), nil
	case math.IsInf(v, -1):
		return []byte(`"-Infinity"`), nil
	default:
		return json.Marshal(v)
	}
}

// ID names a series or a ranking from window to window.
type ID uint64

// IDOf shortens an identity.
func IDOf(id attr.ID) ID { return ID(id.Hi ^ id.Lo) }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%016x", uint64(id)), nil }

// ParseID reads what MarshalText wrote.
func ParseID(text string) (ID, error) {
	id, err := strconv.ParseUint(text, 16, 64)
	return ID(id), err
}

// Status is an engine's counts since it started.
type Status struct {
	IntervalSeconds float64 `json:"interval_seconds"`
	// Points counts the input that rules took, by outcome.
	Points  map[string]uint64 `json:"points"`
	Sent    int64             `json:"sent"`
	Dropped int64             `json:"dropped"`
	Rules   []Rule            `json:"rules"`
	Limits  []telemetry.Limit `json:"limits"`
	Doubts  []Doubt           `json:"doubts"`
	// Advises says that the component has advice.
	Advises bool     `json:"advises"`
	DryRun  *DryRun  `json:"dry_run,omitempty"`
	Memory  []Memory `json:"memory"`
	// Started changes with each restart and reload.
	Started    time.Time  `json:"started"`
	Mismatches []Mismatch `json:"mismatches"`
	// Unsent is the points that wait for the next consumer. OverdueSince is zero unless some have waited from one flush to the next.
	Unsent       int64     `json:"unsent"`
	OverdueSince time.Time `json:"overdue_since,omitzero"`
	FailedSaves  uint64    `json:"failed_saves"`
}

// Rule is a merge or top_k rule.
type Rule struct {
	// Path is its place in the configuration, such as merge::0.
	Path string `json:"path"`
	// Name is that of its output, if it has one.
	Name    string   `json:"name,omitempty"`
	Metrics []string `json:"metrics"`
	Ranked  []string `json:"ranked,omitempty"`
	K       int      `json:"k,omitempty"`
	Streams int      `json:"streams"`
	// Out is its number of series or rankings, from a WindowSummary.
	Out      *int      `json:"out"`
	Refusals []Refusal `json:"refusals"`
}

// Window says which window some figures are of.
type Window struct {
	End time.Time `json:"window_end"`
	// Idle says that later windows have closed, in which there was nothing.
	Idle bool `json:"idle"`
}

// Series is a merged series in one window.
type Series struct {
	ID   ID     `json:"id"`
	Rule int    `json:"rule"`
	Name string `json:"name"`
	Unit string `json:"unit"`
	// Kind is histogram, counter or level, which is the API's word for a gauge or an up-down counter.
	Kind       string           `json:"kind"`
	Attributes []attr.Attribute `json:"attributes"`
	// Amount is a histogram's count, a counter's increase, or a gauge's value, which is NaN without streams.
	Amount Number `json:"amount"`
	Window
}

// Question is what to work out from a distribution, beside the quantiles of its rule.
type Question struct {
	Quantiles []float64
	Under     []Amount
}

// Amount is a number with a unit. Without one, it is in the unit of the series.
type Amount struct {
	Value float64
	Unit  string
}

// Distribution is a series with its observations. Only a histogram has any.
type Distribution struct {
	Series
	Sum       Number     `json:"sum"`
	Quantiles []Quantile `json:"quantiles"`
	Shares    []Share    `json:"shares"`
	Bins      []Bin      `json:"bins"`
}

// Estimate is a figure whose true value is from Lower to Upper.
type Estimate struct {
	Value Number `json:"value"`
	Lower Number `json:"lower"`
	Upper Number `json:"upper"`
}

// Quantile is the observation at Q, from 0 to 1.
type Quantile struct {
	Q Number `json:"q"`
	Estimate
}

// Share is the fraction of the observations that are at or under a value.
type Share struct {
	Under Number `json:"under"`
	Estimate
}

// Bin is a range of values and the number of observations in it.
type Bin struct {
	Lower Number `json:"lower"`
	Upper Number `json:"upper"`
	Count uint64 `json:"count"`
}

// Ranking is one group of a top_k rule in one window.
type Ranking struct {
	ID         ID               `json:"id"`
	Rule       int              `json:"rule"`
	Name       string           `json:"name"`
	Unit       string           `json:"unit"`
	Attributes []attr.Attribute `json:"attributes"`
	Ranked     []string         `json:"ranked"`
	K          int              `json:"k"`
	Total      Number           `json:"total"`
	Window
}

// Weights is a ranking with a copy of its sketch, which is the caller's.
type Weights struct {
	Ranking
	// Groups is the number of rankings that went into it.
	Groups int `json:"groups"`
	// Chosen is the attributes of the ranking that was asked for, which a sum of several does not have.
	Chosen []attr.Attribute `json:"chosen_attributes"`
	// OtherUnits counts, by unit, the rankings of the same rule and tenant that cannot be added to it.
	OtherUnits map[string]int `json:"other_units"`
	Sketch     *topk.Sketch   `json:"-"`
}
