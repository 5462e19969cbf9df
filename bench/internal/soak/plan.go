// Package soak watches a built collector's memory, time and stalls while pods come and go.
package soak

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/bench/internal/workload"
)

const (
	pointsPerPod = 100
	// lifetime replaces a tenth of the pods at each export.
	lifetime = 10
	// Flushes and TTLs are measured in exports.
	exportsPerWindow, exportsPerTTL = 2, 3
	// minTTL keeps a busy machine's pauses from ending streams.
	minTTL = 9 * time.Second

	// The small runs have a tenth of the streams, and go five times as fast.
	smaller, quicker = 10, 5

	minStreams = 20_000
	minExports = 8
	minPeriod  = 200 * time.Millisecond
)

// Plan says how large a soak is.
type Plan struct {
	Binary           string
	Streams, Exports int
	Period           time.Duration
	Explicit         bool
	Seed             uint64
}

// Run runs the soak, then two small ones to compare it with, and writes the report.
// It turns on the garbage collector's trace for this process's children.
func (p Plan) Run(w io.Writer) error {
	if p.Streams < minStreams || p.Exports < minExports || p.Period < minPeriod {
		return fmt.Errorf("set at least %d streams, %d exports and a period of %v", minStreams, minExports, minPeriod)
	}
	if err := os.Setenv("GODEBUG", "gctrace=1"); err != nil {
		return err
	}
	large := run{binary: p.Binary, fleet: p.fleet(), grouping: workload.ByEndpoint}
	small := large
	small.fleet.Pods, small.fleet.Period = large.fleet.Pods/smaller, p.Period/quicker
	byNode := small
	byNode.grouping = "group_by: [service.name, k8s.node.name, http.route, http.response.status_code]"

	fmt.Fprintf(w, "\n### Soak\n\n%d cumulative streams of type %v, exported every %v; a tenth of the pods replaced each time.\n\n",
		large.fleet.Streams(), large.fleet.Type, p.Period)
	large.probed = true
	writeTimelineHeader(w)
	if err := large.execute(func(r reading) { writeReading(w, r) }); err != nil {
		return err
	}
	for _, r := range []*run{&small, &byNode} {
		if err := r.execute(func(reading) {}); err != nil {
			return err
		}
	}
	writeSummary(w, &large, &small, &byNode)
	return errors.Join(large.wrong, small.wrong, byNode.wrong)
}

func (p Plan) fleet() workload.Fleet {
	fleet := workload.Fleet{
		Seed: p.Seed, Period: p.Period, Exports: p.Exports, Lifetime: lifetime,
		Type: pmetric.MetricTypeExponentialHistogram, Temporality: pmetric.AggregationTemporalityCumulative,
		Pods: p.Streams / pointsPerPod, Points: pointsPerPod, Batch: 1000,
	}
	if p.Explicit {
		fleet.Type = pmetric.MetricTypeHistogram
	}
	return fleet
}
