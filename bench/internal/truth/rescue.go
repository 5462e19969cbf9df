package truth

import (
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/bench/internal/workload"
)

// Failed counts the sessions that failed, and those of them that were kept whole.
func (k Kept) Failed(traffic workload.Traffic) (whole, failed int) {
	broken := map[int]bool{}
	for trace, count := range k {
		if session := workload.Session(trace); traffic.Fails(session) {
			broken[session] = broken[session] || count != workload.TraceLength
		}
	}
	for _, isBroken := range broken {
		if !isBroken {
			whole++
		}
	}
	return whole, len(broken)
}

// CheckFailed reports a failing trace that was not kept whole. It returns the counts of the sessions that did not fail.
func (k Kept) CheckFailed(traffic workload.Traffic) (others Kept, err error) {
	others = slices.Clone(k)
	for trace, count := range k {
		if traffic.FailingTrace(trace) && count != workload.TraceLength {
			err = fmt.Errorf("%d of a failing trace's %d spans came out", count, workload.TraceLength)
		}
		if traffic.Fails(workload.Session(trace)) {
			others[trace] = 0
		}
	}
	return others, err
}

// Spending follows what a sampler keeps of a Crowd.
type Spending struct {
	crowd     workload.Crowd
	began     time.Time
	bySession map[int]int
	bySecond  map[int]float64
}

// NewSpending returns a Spending whose first second is now.
func NewSpending(crowd workload.Crowd) *Spending {
	return &Spending{crowd: crowd, began: time.Now(), bySession: map[int]int{}, bySecond: map[int]float64{}}
}

// AddSpans counts one request of output.
func (s *Spending) AddSpans(td ptrace.Traces) {
	s.bySecond[int(time.Since(s.began)/time.Second)] += float64(td.SpanCount())
	for _, resource := range td.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				s.bySession[workload.Trace(span.SpanID())]++
			}
		}
	}
}

func (s *Spending) rate(from, to int) (spans float64) {
	for second := from; second < to; second++ {
		spans += s.bySecond[second]
	}
	return spans / float64(to-from)
}

// Rates returns the spans kept each second: the mean after the first quarter, and that of the worst minute after the rise.
func (s *Spending) Rates() (mean, worst float64) {
	for from := s.crowd.Seconds / 2; from+60 <= s.crowd.Seconds; from++ {
		worst = max(worst, s.rate(from, from+60))
	}
	return s.rate(s.crowd.Seconds/4, s.crowd.Seconds), worst
}

// Cut counts the sessions of which anything was kept, and those of them that were not kept whole.
func (s *Spending) Cut() (cut, kept int) {
	for session, spans := range s.bySession {
		if spans != s.crowd.Size(session) {
			cut++
		}
	}
	return cut, len(s.bySession)
}
