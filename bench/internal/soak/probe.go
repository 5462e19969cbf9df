package soak

import (
	"context"
	"time"

	"github.com/otelsketch/otelsketch/bench/internal/remote"
	"github.com/otelsketch/otelsketch/bench/internal/workload"
)

const probeGap = 5 * time.Millisecond

// probe is the time that a request of one point took.
type probe struct{ start, end time.Time }

type prober struct {
	probes []probe
	total  int64
}

// run sends probes like the fleet's points, one at a time, until ctx ends.
// Each is from a new pod, so that between them they meet all the collector's locks.
func (p *prober) run(ctx context.Context, c *remote.Collector, fleet workload.Fleet) error {
	fleet.Seed++
	fleet.Pods, fleet.Points, fleet.Lifetime, fleet.Period = 1, 1, 1, probeGap
	for export := 0; ; export++ {
		for step := range fleet.Export(export) {
			if time.Sleep(probeGap); ctx.Err() != nil {
				return nil
			}
			start := time.Now()
			if err := c.Send(step.Requests); err != nil {
				return err
			}
			p.probes, p.total = append(p.probes, probe{start, time.Now()}), p.total+step.Increase
		}
	}
}

// stalls has the durations of probes that overlapped a flush and its save, and of the others.
type stalls struct {
	inFlush, outside []time.Duration
	longestFlush     time.Duration
}

// sortProbes takes a flush to last from its window's end until the last of its output has arrived. The save comes before that.
func sortProbes(probes []probe, arrivals []time.Time, interval time.Duration) (s stalls) {
	window := func(t time.Time) int64 { return t.UnixNano() / int64(interval) }
	flushedAt := map[int64]time.Time{}
	for _, arrival := range arrivals {
		if time.Duration(arrival.UnixNano())%interval >= interval/2 {
			// The first value of a new series is held for half an interval, after the flush is over.
			continue
		}
		flushedAt[window(arrival)] = arrival
		s.longestFlush = max(s.longestFlush, time.Duration(arrival.UnixNano())%interval)
	}
	for _, p := range probes {
		if window(p.start) != window(p.end) || p.start.Before(flushedAt[window(p.start)]) {
			s.inFlush = append(s.inFlush, p.end.Sub(p.start))
		} else {
			s.outside = append(s.outside, p.end.Sub(p.start))
		}
	}
	return s
}
