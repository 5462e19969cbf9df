// Package remote drives a built collector over OTLP/HTTP on loopback, and is its backend.
package remote

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/bench/internal/truth"
	"github.com/otelsketch/otelsketch/internal/testkit/collector"
)

const protobuf = "application/x-protobuf"

// Setup says what collector to run.
type Setup struct {
	Binary string
	// Processors are in pipeline order. With none, the collector decodes requests and exports nothing.
	Processors []Processor
	// StorageDir, if set, is given to a file_storage extension.
	StorageDir string
	Want       truth.Metrics
}

// Processor is a processor's type and its configuration, in YAML's flow style.
type Processor struct{ Type, YAML string }

// Collector is a running collector with its backend.
type Collector struct {
	process         *collector.Process
	backend         *httptest.Server
	client          *http.Client
	otlp, telemetry string

	mu       sync.Mutex
	tally    *truth.Tally
	arrivals []time.Time
}

// Start returns once the collector takes data. The caller must Close it.
func Start(setup Setup) (*Collector, error) {
	c := &Collector{tally: truth.NewTally(setup.Want), client: &http.Client{Transport: &http.Transport{}, Timeout: time.Minute}}
	var otlpErr, telemetryErr error
	c.otlp, otlpErr = collector.FreeAddress()
	c.telemetry, telemetryErr = collector.FreeAddress()
	err := cmp.Or(otlpErr, telemetryErr)
	if err != nil {
		return nil, err
	}
	c.backend = httptest.NewServer(http.HandlerFunc(c.receive))
	if c.process, err = collector.Start(setup.Binary, "yaml:"+c.config(setup)); err != nil {
		c.backend.Close()
		return nil, err
	}
	return c, nil
}

func (c *Collector) config(setup Setup) string {
	var ids, processors []string
	for i, p := range setup.Processors {
		ids = append(ids, fmt.Sprintf("%s/%d", p.Type, i))
		processors = append(processors, ids[i]+": "+p.YAML)
	}
	// One consumer keeps the points of a cumulative series in order.
	exporter, exporterOptions := "otlp_http", fmt.Sprintf("endpoint: %q, compression: none, sending_queue: {num_consumers: 1, block_on_overflow: true}", c.backend.URL)
	if len(ids) == 0 {
		exporter, exporterOptions = "nop", ""
	}
	var extension, extensionOptions string
	if setup.StorageDir != "" {
		extension, extensionOptions = "file_storage", fmt.Sprintf("file_storage: {directory: %q}", setup.StorageDir)
	}
	host, port, _ := net.SplitHostPort(c.telemetry)
	return fmt.Sprintf(`{
  receivers: {otlp: {protocols: {http: {endpoint: %q}}}}, processors: {%s}, exporters: {%s: {%s}}, extensions: {%s},
  service: {
    extensions: [%s], pipelines: {metrics: {receivers: [otlp], processors: [%s], exporters: [%s]}},
    telemetry: {metrics: {readers: [{pull: {exporter: {prometheus: {host: %s, port: %s, without_type_suffix: true, without_units: true}}}}]}}}}`,
		c.otlp, strings.Join(processors, ", "), exporter, exporterOptions, extensionOptions, extension, strings.Join(ids, ", "), exporter, host, port)
}

func (c *Collector) receive(w http.ResponseWriter, r *http.Request) {
	body, readErr := io.ReadAll(r.Body)
	md, err := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(body)
	if err := cmp.Or(readErr, err); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", protobuf)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.arrivals = append(c.arrivals, time.Now())
	c.tally.Add(md)
}

// Send posts requests of metrics, one after another.
func (c *Collector) Send(requests [][]byte) error {
	for _, request := range requests {
		if _, err := read(c.client.Post("http://"+c.otlp+"/v1/metrics", protobuf, bytes.NewReader(request))); err != nil {
			return err
		}
	}
	return nil
}

func read(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the collector answered %s: %q", response.Status, body)
	}
	return string(body), err
}

// Log returns what the collector has printed so far.
func (c *Collector) Log() string { return c.process.Log() }

// Arrivals returns the times at which output has reached the backend, in order.
func (c *Collector) Arrivals() []time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.arrivals)
}

// Finish shuts the collector down, and reports how its output differs from an input with the given total.
func (c *Collector) Finish(total int64) error {
	if err := c.process.Stop(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tally.Check(total)
}

// Close ends the collector, if it still runs, and the backend.
func (c *Collector) Close() {
	c.process.Kill()
	c.client.CloseIdleConnections()
	c.backend.Close()
}
