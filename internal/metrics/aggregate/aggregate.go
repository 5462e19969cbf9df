// Package aggregate defines what the engine asks of each kind of aggregate, and has the
// table of double windows from which they are built.
package aggregate

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Settings is all that an aggregate is made from.
type Settings struct {
	Rules *rule.Set
	Seed  attr.Seed
	// Delta says that output is sent as deltas, and not as cumulative totals.
	Delta                 bool
	MaxSeries, MaxTenants int
	Doubts                *doubt.Log
	Memory                *memory.Ledger
	// KeptTrace reports whether the same processor has kept a trace. It is nil if that samples none.
	KeptTrace           func(tenant.ID, pcommon.TraceID) bool
	Interval, SeriesTTL time.Duration
}

// Aggregate turns the points of each window into output. At the end of a window the engine calls
//
//	Prepare → Swap → Flush → the Save of Section, if there is storage
//
// Add and Limits are safe for concurrent use. The engine never runs two of the
// other methods at once, and stops Add only for Swap.
type Aggregate interface {
	// Add adds the points of b that the aggregate's rules apply to. Cumulative ones are increases by now.
	Add(b *batch.Batch, now time.Time)
	// Prepare empties the closed window, which the next Swap opens.
	Prepare()
	// Swap closes the open window. Senders wait for it, so it must be quick.
	Swap()
	// Flush writes the closed window, drops what has been idle for too long, and gives back what is over a tenant's share.
	// For a tenant that the builder holds back, it carries the window over to the next.
	Flush(*output.Builder, output.Period)
	// End follows the last Flush of a writer that will not come back.
	End(*output.Builder, output.Period)

	// Rows yields the closed window, for the live view.
	Rows(yield func(inspect.Row) bool)
	Limits() []telemetry.Limit
	// Section saves the aggregate as of its last Flush, and restores it before the first Add.
	Section() state.Section
}

// JustAfter returns the period in which the gauges of an entry end, if it is given back at the end of this one.
func JustAfter(period output.Period) output.Period {
	return output.Period{Start: period.End, End: period.End + int64(time.Millisecond)}
}
