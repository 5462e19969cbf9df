package remote

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"
)

// Usage is what a process's own metrics say.
type Usage struct {
	// CPU is the process's time so far, in steps of 10 ms on most systems.
	CPU           time.Duration
	ResidentBytes float64
	// Accepted counts the points and spans that a collector has received.
	Accepted float64
	// Streams and Series are those that the sketch processor holds, and Saves counts its saves of them.
	Streams, Series, Saves float64
}

// Usage implements Process.
func (c *Collector) Usage() (Usage, error) {
	p := c.scrape(c.telemetry)
	usage := p.process("otelcol_process_cpu_seconds", "otelcol_process_memory_rss")
	usage.Accepted = p.sum("otelcol_receiver_accepted_metric_points", "") + p.sum("otelcol_receiver_accepted_spans", "")
	usage.Streams = p.sum("otelcol_sketch_limit_usage", `limit="max_streams"`)
	usage.Series = p.sum("otelcol_sketch_limit_usage", `limit="max_series"`)
	usage.Saves = p.sum("otelcol_sketch_state_saves", `outcome="saved"`)
	return usage, p.err
}

// page is a process's own metrics, with the first error in reading them.
type page struct {
	text string
	err  error
}

func (c *client) scrape(address string) *page {
	text, err := read(c.http.Get("http://" + address + "/metrics"))
	return &page{text, err}
}

func (p *page) process(cpu, resident string) Usage {
	usage := Usage{CPU: time.Duration(p.sum(cpu, "") * float64(time.Second)), ResidentBytes: p.sum(resident, "")}
	if usage.ResidentBytes == 0 {
		p.err = cmp.Or(p.err, errors.New("the process's own metrics lack "+resident))
	}
	return usage
}

func (p *page) sum(name, label string) (total float64) {
	for line := range strings.Lines(p.text) {
		if rest, ok := strings.CutPrefix(line, name); ok && strings.IndexAny(rest, "{ ") == 0 && strings.Contains(rest, label) {
			value, err := strconv.ParseFloat(strings.TrimSpace(rest[strings.LastIndexByte(rest, ' '):]), 64)
			total, p.err = total+value, cmp.Or(p.err, err)
		}
	}
	return total
}
