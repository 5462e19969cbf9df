package remote

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Usage is what a collector's own metrics say.
type Usage struct {
	// CPU is the process's time so far, in steps of 10 ms on most systems.
	CPU           time.Duration
	ResidentBytes float64
	// Accepted counts the points received.
	Accepted float64
	// Streams and Series are those that the sketch processor holds, and Saves counts its saves of them.
	Streams, Series, Saves float64
}

// Usage scrapes the collector's own metrics.
func (c *Collector) Usage() (Usage, error) {
	page, err := read(c.client.Get("http://" + c.telemetry + "/metrics"))
	if err != nil {
		return Usage{}, err
	}
	sum := func(name, label string) (total float64) {
		for line := range strings.Lines(page) {
			if rest, ok := strings.CutPrefix(line, name); ok && strings.IndexAny(rest, "{ ") == 0 && strings.Contains(rest, label) {
				value, parseErr := strconv.ParseFloat(strings.TrimSpace(rest[strings.LastIndexByte(rest, ' '):]), 64)
				total, err = total+value, errors.Join(err, parseErr)
			}
		}
		return total
	}
	usage := Usage{
		CPU:           time.Duration(sum("otelcol_process_cpu_seconds", "") * float64(time.Second)),
		ResidentBytes: sum("otelcol_process_memory_rss", ""),
		Accepted:      sum("otelcol_receiver_accepted_metric_points", ""),
		Streams:       sum("otelcol_sketch_limit_usage", `limit="max_streams"`),
		Series:        sum("otelcol_sketch_limit_usage", `limit="max_series"`),
		Saves:         sum("otelcol_sketch_state_saves", `outcome="saved"`),
	}
	if usage.ResidentBytes == 0 {
		err = errors.Join(err, errors.New("the collector's own metrics lack otelcol_process_memory_rss"))
	}
	return usage, err
}
