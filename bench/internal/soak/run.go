package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/otelsketch/otelsketch/bench/internal/pipeline"
	"github.com/otelsketch/otelsketch/bench/internal/remote"
	"github.com/otelsketch/otelsketch/bench/internal/truth"
	"github.com/otelsketch/otelsketch/bench/internal/workload"
)

// run is the life of one collector.
type run struct {
	binary string
	fleet  workload.Fleet
	// grouping is the merge rule's.
	grouping string
	// probed has stalls measured.
	probed bool

	readings []reading
	stalls   stalls
	total    int64
	wrong    error
}

// reading is the collector's state after an export.
type reading struct {
	remote.Usage
	elapsed time.Duration
	// liveBytes is the least that a garbage collection left during the export, or in the last export that had one.
	liveBytes float64
}

func (r *run) interval() time.Duration { return exportsPerWindow * r.fleet.Period }

func (r *run) ttl() time.Duration { return max(minTTL, exportsPerTTL*r.fleet.Period) }

func (r *run) setup(dir string) remote.Setup {
	// The limits leave room for the streams of pods that have gone, until the TTL.
	room := 10 * r.fleet.Streams()
	options := fmt.Sprintf("{interval: %v, storage: file_storage, merge: [{metrics: [%s], %s}],"+
		" limits: {max_streams: %d, max_series: %[4]d, stream_ttl: %v, series_ttl: %[5]v}}", r.interval(), workload.Metric, r.grouping, room, r.ttl())
	tally := truth.NewTally(truth.Metrics{Name: workload.Metric})
	return remote.Setup{
		Binary: r.binary, StorageDir: dir, Processors: []remote.Component{{Type: "sketch", YAML: options}},
		Judge: pipeline.Judge{Metrics: tally.Add, Check: tally.Check},
	}
}

func (r *run) execute(report func(reading)) error {
	dir, err := os.MkdirTemp("", "otelsketch-soak")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c, err := remote.Start(r.setup(dir))
	if err != nil {
		return err
	}
	defer c.Close()
	r.fleet.Epoch = time.Now()

	ctx, stop := context.WithCancel(context.Background())
	var p prober
	var probing sync.WaitGroup
	var probeErr error
	if r.probed {
		probing.Go(func() { probeErr = p.run(ctx, c, r.fleet) })
	}
	err = r.load(c, report)
	stop()
	probing.Wait()
	if err := cmp.Or(err, probeErr); err != nil {
		return err
	}

	r.stalls = sortProbes(p.probes, c.Arrivals(), r.interval())
	r.total += p.total
	if r.wrong = c.Finish(r.total); r.last().Saves == r.readings[0].Saves {
		r.wrong = errors.Join(r.wrong, errors.New("the collector did not save its state"))
	}
	return nil
}

// load spreads each export evenly over its period.
func (r *run) load(c *remote.Collector, report func(reading)) error {
	var sent, logRead int
	var live float64
	for export := range r.fleet.Exports {
		begun := time.Now()
		for step := range r.fleet.Export(export) {
			due := time.Duration(float64(r.fleet.Period) * float64(sent) / float64(r.fleet.Streams()))
			time.Sleep(time.Until(r.fleet.Epoch.Add(due)))
			if limit := r.ttl() - r.fleet.Period; time.Since(begun) > limit {
				return fmt.Errorf("an export took over %v, so live streams could expire: use an idle machine, fewer streams or a longer period", limit)
			}
			if err := c.Send(step.Requests); err != nil {
				return err
			}
			sent, r.total = sent+step.Items, r.total+step.Increase
		}
		usage, err := c.Usage()
		if err != nil {
			return err
		}
		log := c.Log()
		live, logRead = cmp.Or(leastLive(log[logRead:]), live), len(log)
		r.readings = append(r.readings, reading{usage, time.Since(r.fleet.Epoch), live})
		report(r.last())
	}
	return nil
}

func (r *run) last() reading { return r.readings[len(r.readings)-1] }

// collection matches the heap at the start and end of a garbage collection, and its live part, in MiB.
var collection = regexp.MustCompile(`\d+->\d+->(\d+) MB`)

// leastLive returns the smallest live heap in a garbage collector's trace, or 0 if there is none.
func leastLive(trace string) (least float64) {
	for _, match := range collection.FindAllStringSubmatch(trace, -1) {
		mebibytes, _ := strconv.ParseFloat(match[1], 64) // It has only digits.
		least = min(cmp.Or(least, mebibytes), mebibytes)
	}
	return least * (1 << 20)
}
