package aggregate

import (
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
)

// ReportOverflow reports the SDK overflow points that added something to the runs for which owns is true.
func (s *Settings) ReportOverflow(b *batch.Batch, owns func(*batch.Run) bool) {
	for i := range b.Senders {
		sender := &b.Senders[i]
		for j := range sender.Runs {
			if run := &sender.Runs[j]; run.HasOverflow && owns(run) {
				if points := overflowPoints(run); points > 0 {
					s.Doubts.Add(doubt.Case{Reason: doubt.SDKOverflow, Tenant: b.Tenant, Service: sender.Service, Metric: run.Name}, points)
				}
			}
		}
	}
}

func overflowPoints(run *batch.Run) (points uint64) {
	for i, target := range run.Routes[0].Targets {
		if p := &run.Points[i]; target.Overflow && p.Outcome == batch.Counted && run.Amount(p) != 0 {
			points++
		}
	}
	return points
}
