package truth

import (
	"fmt"
	"math"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/bench/internal/workload"
)

// Percentage is the share that every sampler is asked to keep.
const Percentage = 10

// Kept counts the items that a sampler kept of each trace.
type Kept []uint8

// AddSpans counts one request of output.
func (k Kept) AddSpans(td ptrace.Traces) {
	for _, resource := range td.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				k[workload.Trace(span.SpanID())]++
			}
		}
	}
}

// AddLogs counts one request of output.
func (k Kept) AddLogs(ld plog.Logs) {
	for _, resource := range ld.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				k[workload.Trace(record.SpanID())]++
			}
		}
	}
}

// Unit returns the number of what a trace must be kept or dropped with. workload.Session is one.
type Unit func(trace int) int

// Trace is the Unit of samplers that know nothing of sessions.
func Trace(trace int) int { return trace }

// Check reports a unit that was kept in part, or a share of units that chance cannot explain.
func (k Kept) Check(unit Unit) error {
	counts, kept := map[int]uint8{}, 0
	for trace, count := range k {
		if count != 0 && count != workload.TraceLength {
			return fmt.Errorf("%d of a trace's %d items came out", count, workload.TraceLength)
		}
		earlier, seen := counts[unit(trace)]
		if seen && earlier != count {
			return fmt.Errorf("session %d was kept in part", unit(trace))
		}
		if counts[unit(trace)] = count; !seen && count > 0 {
			kept++
		}
	}
	const p = Percentage / 100.0
	if n := float64(len(counts)); kept == 0 || math.Abs(float64(kept)-n*p) > 5*math.Sqrt(n*p*(1-p)) {
		return fmt.Errorf("%d of %d were kept, which is not %d%%", kept, len(counts), Percentage)
	}
	return nil
}
