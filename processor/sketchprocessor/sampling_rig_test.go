package sketchprocessor_test

import (
	"context"
	"crypto/rand"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processortest"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/multierr"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

// samplingRig is a processor in a traces and a logs pipeline, and all that it has sent on.
type samplingRig struct {
	t         *testing.T
	traces    processor.Traces
	logs      processor.Logs
	telemetry *componenttest.Telemetry
	warnings  *observer.ObservedLogs
	// signal is the one that send uses.
	signal string
	yaml   string
	// service is nil in a host that is no collector. process is part of the processor's id.
	service *testkit.Service
	storage *testkit.Storage
	process string
	// forged says that the storage holds requests that the processor never made, which may be empty.
	forged bool

	mu     sync.Mutex
	out    []probe
	refuse func(tenant string) error
	// before is called first, and may block. second is the answer of a second exporter.
	before func(ctx context.Context, tenant string) error
	second error
}

func samplingConfig(yaml string) (component.Config, error) {
	return testkit.Config(sketchprocessor.NewFactory(), yaml)
}

func newSamplingRig(t *testing.T, signal, yaml string) *samplingRig {
	r := &samplingRig{t: t, signal: signal}
	r.start(yaml)
	return r
}

// newSamplingService returns a rig that can reload and restart, and has a storage.
func newSamplingService(t *testing.T, signal, yaml string, exporters int) *samplingRig {
	r := &samplingRig{t: t, signal: signal, service: testkit.NewService(), storage: testkit.NewStorage(nil), process: rand.Text()}
	r.service.Exporters = exporters
	r.start(yaml)
	return r
}

type storageHost map[component.ID]component.Component

func (h storageHost) GetExtensions() map[component.ID]component.Component { return h }

func (r *samplingRig) start(yaml string) {
	t := r.t
	cfg, err := samplingConfig(yaml)
	require.NoError(t, err)
	factory, telemetry := sketchprocessor.NewFactory(), componenttest.NewTelemetry()
	core, warnings := observer.New(zap.WarnLevel)
	r.telemetry, r.warnings, r.yaml = telemetry, warnings, yaml
	set := processortest.NewNopSettings(factory.Type())
	set.ID = component.NewIDWithName(factory.Type(), r.process)
	set.MeterProvider, set.Logger = telemetry.NewTelemetrySettings().MeterProvider, zap.New(core)

	r.traces, err = factory.CreateTraces(t.Context(), set, cfg, r)
	require.NoError(t, err)
	r.logs, err = factory.CreateLogs(t.Context(), set, cfg, r)
	require.NoError(t, err)
	for signal, c := range map[pipeline.Signal]component.Component{pipeline.SignalTraces: r.traces, pipeline.SignalLogs: r.logs} {
		host := componenttest.NewNopHost()
		if r.service != nil {
			host = r.service.Host(storageHost{component.MustNewID(testkit.StorageID): r.storage}, set.ID, signal)
		}
		require.NoError(t, c.Start(t.Context(), host))
		t.Cleanup(func() { require.NoError(t, c.Shutdown(context.Background())) })
	}
	t.Cleanup(func() { require.NoError(t, telemetry.Shutdown(context.Background())) })
}

func (r *samplingRig) stop() {
	require.NoError(r.t, r.logs.Shutdown(r.t.Context()))
	require.NoError(r.t, r.traces.Shutdown(r.t.Context()))
}

func (r *samplingRig) reload(yaml string) {
	r.stop()
	r.start(yaml)
}

// restart is SIGTERM and a new process, which has only the storage.
func (r *samplingRig) restart() {
	r.stop()
	r.process = rand.Text()
	r.start(r.yaml)
}

// crash is SIGKILL and a new process. It drops the output that has not been taken.
func (r *samplingRig) crash() {
	synctest.Wait()
	left := r.storage.Values()
	r.stop()
	r.take()
	r.storage, r.process = testkit.NewStorage(left), rand.Text()
	r.start(r.yaml)
}

// samplingSignals runs a test on a fake clock, once for spans and once for log records.
func samplingSignals(t *testing.T, yaml string, test func(*testing.T, *samplingRig)) {
	for _, signal := range []string{"traces", "logs"} {
		t.Run(signal, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newSamplingRig(t, signal, yaml)) })
		})
	}
}

func (*samplingRig) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (r *samplingRig) ConsumeTraces(ctx context.Context, data ptrace.Traces) error {
	var got []probe
	for _, resource := range data.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				p := probeOf(ctx, span.Name(), span.TraceID(), span.Attributes())
				p.state = span.TraceState().AsRaw()
				got = append(got, p)
			}
		}
	}
	data.MarkReadOnly() // As the collector does before several exporters.
	return r.receive(ctx, got)
}

func (r *samplingRig) ConsumeLogs(ctx context.Context, data plog.Logs) error {
	var got []probe
	for _, resource := range data.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				p := probeOf(ctx, record.Body().Str(), record.TraceID(), record.Attributes())
				p.state = probeState(record.Attributes())
				got = append(got, p)
			}
		}
	}
	data.MarkReadOnly()
	return r.receive(ctx, got)
}

func (r *samplingRig) receive(ctx context.Context, got []probe) error {
	if len(got) == 0 {
		assert.True(r.t, r.forged, "an empty request was sent on")
		return nil
	}
	r.mu.Lock()
	before := r.before
	r.mu.Unlock()
	if before != nil {
		if err := before(ctx, got[0].tenant); err != nil {
			return multierr.Append(err, r.second)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refuse != nil {
		if err := r.refuse(got[0].tenant); err != nil {
			return multierr.Append(err, r.second)
		}
	}
	r.out = append(r.out, got...)
	return r.second
}

func (r *samplingRig) refuseIf(refuse func(tenant string) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refuse = refuse
}

func (r *samplingRig) refuseWith(err error) { r.refuseIf(func(string) error { return err }) }

// request returns a function that sends one pdata object, as often as it is
// called, under the tenant of the first probe.
func (r *samplingRig) request(signal string, probes ...probe) func() error {
	ctx := context.Background()
	if len(probes) > 0 && probes[0].tenant != "" {
		ctx = client.NewContext(ctx, client.Info{Metadata: client.NewMetadata(map[string][]string{"X-Scope-OrgID": {probes[0].tenant}})})
	}
	if signal == "traces" {
		data := probeSpans(probes...)
		return func() error {
			if data.IsReadOnly() { // The collector copies such data for a pipeline that changes it.
				clone := ptrace.NewTraces()
				data.CopyTo(clone)
				return r.traces.ConsumeTraces(ctx, clone)
			}
			return r.traces.ConsumeTraces(ctx, data)
		}
	}
	data := probeLogs(probes...)
	return func() error {
		if data.IsReadOnly() {
			clone := plog.NewLogs()
			data.CopyTo(clone)
			return r.logs.ConsumeLogs(ctx, clone)
		}
		return r.logs.ConsumeLogs(ctx, data)
	}
}

func (r *samplingRig) send(probes ...probe) { r.sendAs(r.signal, probes...) }

func (r *samplingRig) sendAs(signal string, probes ...probe) {
	r.t.Helper()
	require.NoError(r.t, r.request(signal, probes...)())
}

func (r *samplingRig) instance() component.Component {
	if r.signal == "traces" {
		return r.traces
	}
	return r.logs
}

// take returns what has come out since the last call, by name.
func (r *samplingRig) take() []probe {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	out := r.out
	r.out = nil
	slices.SortStableFunc(out, func(a, b probe) int { return strings.Compare(a.name, b.name) })
	return out
}

func (r *samplingRig) takeNames() (names []string) {
	for _, p := range r.take() {
		names = append(names, p.name)
	}
	return names
}

func (r *samplingRig) takeStates() map[string]string {
	states := map[string]string{}
	for _, p := range r.take() {
		require.NotContains(r.t, states, p.name, "sent twice")
		states[p.name] = p.state
	}
	return states
}

// metric adds up the points of one of the processor's metrics that have the given "name=value" attributes.
func (r *samplingRig) metric(name string, attributes ...string) (total int) {
	synctest.Wait()
	m, err := r.telemetry.GetMetric("otelcol_sketch_" + name)
	require.NoError(r.t, err)
	var points []metricdata.DataPoint[int64]
	switch data := m.Data.(type) {
	case metricdata.Gauge[float64]:
		return int(math.Round(data.DataPoints[0].Value))
	case metricdata.Sum[int64]:
		points = data.DataPoints
	case metricdata.Gauge[int64]:
		points = data.DataPoints
	}
	points = slices.DeleteFunc(points, func(point metricdata.DataPoint[int64]) bool {
		return slices.ContainsFunc(attributes, func(pair string) bool {
			name, want, _ := strings.Cut(pair, "=")
			value, _ := point.Attributes.Value(attribute.Key(name))
			return value.AsString() != want
		})
	})
	require.NotEmpty(r.t, points, "%s has no point with %v", name, attributes)
	for _, point := range points {
		total += int(point.Value)
	}
	return total
}

func (r *samplingRig) decidedBy(reason string) int {
	return r.metric("sampling_decisions", "signal="+r.signal, "decided_by="+reason)
}

func (r *samplingRig) warned(pattern string) int {
	matcher := regexp.MustCompile(pattern)
	return r.warnings.Filter(func(e observer.LoggedEntry) bool { return matcher.MatchString(e.Message) }).Len()
}
