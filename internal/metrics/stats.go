package metrics

import (
	"maps"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/merge"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/platform/outbox"
)

// counts are plain counters, which telemetry reads when it is collected.
type counts struct {
	// ready says that the tables exist.
	ready                           atomic.Bool
	outcomes                        [batch.Outcomes]atomic.Uint64
	saves, failedSaves, longWindows atomic.Uint64

	mu     sync.Mutex
	faults map[batch.Fault]uint64

	// warned holds each limit's hits as of its last warning. It is the flusher's.
	warned map[string]uint64
}

// Stats is a snapshot of an engine's own figures.
type Stats struct {
	Outcomes [batch.Outcomes]uint64
	// Faults counts the points that each rule could not use, and Refused sums them by reason.
	Faults             map[batch.Fault]uint64
	Refused            [refusal.Reasons]uint64
	Output             outbox.Stats
	Saves, FailedSaves uint64
	Limits             []Limit
}

// Limit says how full one table is, and how often that has changed what became of a point.
type Limit struct {
	Name            string
	Usage, Capacity int
	Hits            uint64
	// warning is for a limit whose hits are not already reported as refusals.
	warning string
}

// Stats returns the current figures, which are all zero before Start.
func (e *Engine) Stats() Stats {
	c := &e.counts
	if !c.ready.Load() {
		return Stats{}
	}
	stats := Stats{Output: e.outbox.Stats(), Saves: c.saves.Load(), FailedSaves: c.failedSaves.Load()}
	for outcome := range stats.Outcomes {
		stats.Outcomes[outcome] = c.outcomes[outcome].Load()
	}
	c.mu.Lock()
	stats.Faults = maps.Clone(c.faults)
	c.mu.Unlock()
	for fault, points := range stats.Faults {
		stats.Refused[fault.Reason] += points
	}

	series, rankings := e.series.Usage(), e.rankings.Usage()
	maxSeries := int(e.settings.Limits.MaxSeries)
	const remedy = " Raise limits::max_series, or keep fewer attributes."
	stats.Limits = []Limit{
		{"max_streams", e.streams.Len(), int(e.settings.Limits.MaxStreams), stats.Refused[refusal.MaxStreams], ""},
		{"max_series", series.Series, maxSeries, series.SeriesHits, "There is no room for more series, so new ones go to an overflow series." + remedy},
		{"overflow_series", series.Overflows, merge.MaxOverflows, stats.Refused[refusal.MaxSeries], ""},
		{"keep_top_candidates", series.Candidates, maxSeries, series.CandidateHits, "keep_top has no room for more candidates, so some points of ranked values go to `other`." + remedy},
		{"keep_top_places", series.Places, merge.PlacesPerSeries * maxSeries, series.PlaceHits, "keep_top has no room to rank more metrics and tenants, so their values all go to `other`." + remedy},
		{"rankings", rankings.Rankings, rankings.Capacity, rankings.Hits, "There is no room for more rankings, so new groups go to an overflow ranking." + remedy},
		{"metadata_cardinality_limit", e.tenants.Len(), int(e.settings.Config.Tenants.MetadataCardinalityLimit), stats.Refused[refusal.Tenants], ""},
		{"backlog_bytes", int(stats.Output.Bytes), outbox.Capacity, c.longWindows.Load(), ""},
	}
	return stats
}

func (e *Engine) warnOfLimits() {
	if e.counts.warned == nil {
		e.counts.warned = map[string]uint64{}
	}
	for _, limit := range e.Stats().Limits {
		if limit.warning != "" && limit.Hits > e.counts.warned[limit.Name] {
			e.counts.warned[limit.Name] = limit.Hits
			e.warnings.Warn(limit.warning, zap.Int("capacity", limit.Capacity))
		}
	}
}

// count adds a committed batch to the counters.
func (e *Engine) count(b *batch.Batch) {
	var outcomes [batch.Outcomes]uint64
	for i := range b.Runs {
		points := b.Runs[i].Points
		for j := range points {
			outcomes[points[j].Outcome]++
		}
	}
	for i := range b.Reports {
		if report := &b.Reports[i]; report.Duplicate {
			outcomes[batch.Duplicate] += uint64(report.Points)
		} else {
			outcomes[batch.Counted] += uint64(report.Points)
		}
	}
	for outcome, points := range outcomes {
		if points > 0 {
			e.counts.outcomes[outcome].Add(points)
		}
	}
	if len(b.Faults) > 0 {
		e.countFaults(b)
	}
}

func (e *Engine) countFaults(b *batch.Batch) {
	c := &e.counts
	c.mu.Lock()
	if c.faults == nil {
		c.faults = map[batch.Fault]uint64{}
	}
	for fault, count := range b.Faults {
		c.faults[fault] += count.Points
	}
	c.mu.Unlock()

	const maxNameBytes = 128
	for fault, count := range b.Faults {
		e.warnings.Warn("Some points cannot be merged: "+fault.Reason.Cause()+".",
			zap.Stringer("reason", fault.Reason), zap.Uint64("points", count.Points), zap.String("metric", count.Metric[:min(len(count.Metric), maxNameBytes)]))
	}
}
