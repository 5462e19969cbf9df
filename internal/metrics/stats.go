package metrics

import (
	"maps"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
)

// counts are plain counters, which telemetry reads when it is collected.
type counts struct {
	// ready says that the tables exist.
	ready                           atomic.Bool
	outcomes                        [batch.Outcomes]atomic.Uint64
	saves, failedSaves, longWindows atomic.Uint64

	mu         sync.Mutex
	rejections map[batch.Rejection]uint64

	// warned holds each limit's hits as of its last warning. Only the flush goroutine uses it.
	warned map[string]int64
}

// Stats is a snapshot of an engine's internal figures.
type Stats struct {
	Outcomes [batch.Outcomes]uint64
	// Rejections counts the points that each rule could not use, and Refused sums them by reason.
	Rejections         map[batch.Rejection]uint64
	Refused            [refusal.Reasons]uint64
	Doubts             [doubt.Reasons]uint64
	Output             outbox.Stats
	Saves, FailedSaves uint64
	Limits             []telemetry.Limit
}

// Stats returns the current figures, which are all zero before Start.
func (e *Engine) Stats() Stats {
	c := &e.counts
	if !c.ready.Load() {
		return Stats{}
	}
	stats := Stats{Doubts: e.doubts.Points(), Output: e.outbox.Stats(), Saves: c.saves.Load(), FailedSaves: c.failedSaves.Load()}
	for outcome := range stats.Outcomes {
		stats.Outcomes[outcome] = c.outcomes[outcome].Load()
	}
	c.mu.Lock()
	stats.Rejections = maps.Clone(c.rejections)
	c.mu.Unlock()
	for rejection, points := range stats.Rejections {
		stats.Refused[rejection.Reason] += points
	}

	stats.Limits = []telemetry.Limit{
		e.memory.Limit(),
		{Name: "max_streams", Used: int64(e.streams.Len()), Capacity: int64(e.settings.Limits.MaxStreams), Hits: int64(stats.Refused[refusal.MaxStreams])},
	}
	for _, a := range e.aggregates {
		stats.Limits = append(stats.Limits, a.Limits()...)
	}
	stats.Limits = append(stats.Limits,
		telemetry.Limit{
			Name: "metadata_cardinality_limit", Used: int64(e.tenants.Len()),
			Capacity: int64(e.settings.Config.Tenants.MetadataCardinalityLimit), Hits: int64(stats.Refused[refusal.Tenants]),
		},
		telemetry.Limit{Name: "backlog_bytes", Used: stats.Output.Bytes, Capacity: e.backlogCapacity(), Hits: int64(c.longWindows.Load())},
	)
	return stats
}

func (e *Engine) warnOfLimits() {
	if e.counts.warned == nil {
		e.counts.warned = map[string]int64{}
	}
	for _, limit := range e.Stats().Limits {
		if limit.Warning != "" && limit.Hits > e.counts.warned[limit.Name] {
			e.counts.warned[limit.Name] = limit.Hits
			e.warnings.Warn(limit.Warning, zap.Int64("capacity", limit.Capacity))
		}
	}
}

// count adds a committed batch to the counters, and reports whether any of its points was not refused.
func (e *Engine) count(b *batch.Batch) (accepted bool) {
	var outcomes [batch.Outcomes]uint64
	for i := range b.Runs {
		points := b.Runs[i].Points
		for j := range points {
			outcomes[points[j].Outcome]++
		}
	}
	for i := range b.Rankings {
		if report := &b.Rankings[i]; report.Duplicate {
			outcomes[batch.Duplicate] += uint64(report.Points)
		} else {
			outcomes[batch.Counted] += uint64(report.Points)
		}
	}
	// Those that wait are counted when their verdict comes.
	outcomes[batch.Baseline], accepted = outcomes[batch.Baseline]-min(b.Waiting, outcomes[batch.Baseline]), b.Waiting > 0
	for outcome, points := range outcomes {
		if points > 0 {
			e.counts.outcomes[outcome].Add(points)
			accepted = accepted || batch.Outcome(outcome) != batch.Refused
		}
	}
	if len(b.Rejections) > 0 {
		e.countRejections(b)
	}
	return accepted
}

func (e *Engine) countRejections(b *batch.Batch) {
	c := &e.counts
	c.mu.Lock()
	if c.rejections == nil {
		c.rejections = map[batch.Rejection]uint64{}
	}
	for rejection, count := range b.Rejections {
		c.rejections[rejection] += count.Points
	}
	c.mu.Unlock()

	for rejection, count := range b.Rejections {
		metric := telemetry.Shorten(count.Metric)
		e.troubles.noteRefusal(rejection, metric)
		e.warnings.Warn("Some points cannot be merged: "+rejection.Reason.Cause()+".",
			zap.Stringer("reason", rejection.Reason), zap.Uint64("points", count.Points), zap.String("metric", metric))
	}
}
