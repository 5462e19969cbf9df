package fleet

import (
	"context"
	"fmt"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
)

// Visits maps each trace that a shop made to its session.
type Visits map[string]string

// Browse makes a number of visits in each of the sessions first to first+count-1, flushing after each round.
func (s *Shop) Browse(ctx context.Context, first, count, rounds int) (Visits, error) {
	visits := Visits{}
	for range rounds {
		for i := range count {
			session := fmt.Sprint("session-", first+i)
			traceID, err := s.Visit(ctx, session)
			if err != nil {
				return nil, err
			}
			visits[traceID] = session
		}
		if err := s.Flush(ctx); err != nil {
			return nil, err
		}
	}
	return visits, nil
}

// Outcome is what a backend holds of some visits.
type Outcome struct {
	// Kept has the sessions of which anything arrived, and Whole those of which everything did, once.
	Kept, Whole []string
	// Spans and Logs estimate what was sent, from adjusted counts.
	Spans, Logs float64
}

// Outcome compares what arrived with what was sent.
func (v Visits) Outcome(items []backend.Item) Outcome {
	type size struct{ spans, logs int }
	var outcome Outcome
	arrived := map[string]size{}
	for _, item := range items {
		trace := arrived[item.TraceID]
		if item.IsLog {
			trace.logs++
			outcome.Logs += item.AdjustedCount()
		} else {
			trace.spans++
			outcome.Spans += item.AdjustedCount()
		}
		arrived[item.TraceID] = trace
	}
	kept, broken := map[string]bool{}, map[string]bool{}
	for traceID, session := range v {
		kept[session] = kept[session] || arrived[traceID] != size{}
		broken[session] = broken[session] || arrived[traceID] != size{SpansPerVisit, LogsPerVisit}
	}
	for session := range kept {
		if kept[session] {
			outcome.Kept = append(outcome.Kept, session)
		}
		if !broken[session] {
			outcome.Whole = append(outcome.Whole, session)
		}
	}
	return outcome
}
