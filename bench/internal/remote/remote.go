// Package remote drives a built collector or a vmagent over OTLP on loopback, and is its backend.
package remote

import (
	"cmp"
	"fmt"
	"net"
	"strings"

	"github.com/otelsketch/otelsketch/bench/internal/pipeline"
	"github.com/otelsketch/otelsketch/internal/testkit/collector"
)

// Process is a running collector or vmagent, with its backend.
type Process interface {
	Send(requests [][]byte) error
	Usage() (Usage, error)
	Await(total int64) error
	// Finish stops it, and reports how its output differs from an input with the given total.
	Finish(total int64) error
	// Close ends it, if it still runs, and the backend.
	Close()
}

// Setup says what collector to run.
type Setup struct {
	Binary string
	// Spans has it take spans, and not metrics.
	Spans bool
	// GRPC has it take gRPC with gzip, and not plain HTTP.
	GRPC bool
	// Processors are in pipeline order. With none and no Connector, the collector decodes requests and exports nothing.
	Processors []Component
	// Connector, if set, turns the spans into metrics.
	Connector Component
	// StorageDir, if set, is given to a file_storage extension.
	StorageDir string
	Judge      pipeline.Judge
}

// Component is a component's type and its configuration, in YAML's flow style.
type Component struct{ Type, YAML string }

// signal returns the input's name in a pipeline or a URL, and its gRPC method.
func (s Setup) signal() (name, method string) {
	if s.Spans {
		return "traces", "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	}
	return "metrics", "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"
}

// Collector is the Process of a collector.
type Collector struct {
	*backend
	*client
	process         *collector.Process
	otlp, telemetry string
}

// Start returns once the collector takes data. The caller must Close it.
func Start(setup Setup) (*Collector, error) {
	otlp, otlpErr := collector.FreeAddress()
	telemetry, telemetryErr := collector.FreeAddress()
	signal, method := setup.signal()
	c := &Collector{otlp: otlp, telemetry: telemetry, client: newClient("http://" + otlp + "/v1/" + signal)}
	err := cmp.Or(otlpErr, telemetryErr)
	if err == nil && setup.GRPC {
		err = c.dial(otlp, method)
	}
	if err != nil {
		return nil, err
	}
	c.backend = newBackend(setup.Judge)
	if c.process, err = collector.Start(setup.Binary, "yaml:"+c.config(setup)); err != nil {
		c.Close()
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
	exporter, exporterOptions := "otlp_http", fmt.Sprintf("endpoint: %q, compression: none, sending_queue: {num_consumers: 1, block_on_overflow: true}", c.server.URL)
	if len(ids) == 0 && setup.Connector.Type == "" {
		exporter, exporterOptions = "nop", ""
	}
	signal, _ := setup.signal()
	pipelines := fmt.Sprintf("%s: {receivers: [otlp], processors: [%s], exporters: [%s]}", signal, strings.Join(ids, ", "), cmp.Or(setup.Connector.Type, exporter))
	var connector string
	if setup.Connector.Type != "" {
		connector = setup.Connector.Type + ": " + setup.Connector.YAML
		pipelines += fmt.Sprintf(", metrics: {receivers: [%s], exporters: [%s]}", setup.Connector.Type, exporter)
	}
	var extension, extensionOptions string
	if setup.StorageDir != "" {
		extension, extensionOptions = "file_storage", fmt.Sprintf("file_storage: {directory: %q}", setup.StorageDir)
	}
	protocol := "http"
	if setup.GRPC {
		protocol = "grpc"
	}
	host, port, _ := net.SplitHostPort(c.telemetry)
	return fmt.Sprintf(`{
  receivers: {otlp: {protocols: {%s: {endpoint: %q}}}}, processors: {%s}, connectors: {%s}, exporters: {%s: {%s}}, extensions: {%s},
  service: {
    extensions: [%s], pipelines: {%s},
    telemetry: {metrics: {readers: [{pull: {exporter: {prometheus: {host: %s, port: %s, without_type_suffix: true, without_units: true}}}}]}}}}`,
		protocol, c.otlp, strings.Join(processors, ", "), connector, exporter, exporterOptions, extensionOptions, extension, pipelines, host, port)
}

// Log returns what the collector has printed so far.
func (c *Collector) Log() string { return c.process.Log() }

// Finish implements Process.
func (c *Collector) Finish(total int64) error {
	if err := c.process.Stop(); err != nil {
		return err
	}
	return c.check(total)
}

// Close implements Process.
func (c *Collector) Close() {
	if c.process != nil {
		c.process.Kill()
	}
	c.close()
	c.server.Close()
}
