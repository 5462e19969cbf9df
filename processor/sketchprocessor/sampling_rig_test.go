package sketchprocessor_test

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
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

// probe is a span or a log record, as a test sends it or gets it back.
type probe struct {
	name string
	// trace is a number from which the trace id derives. 0 is none.
	trace int
	// key is the value of session.id, of any type that pcommon takes.
	key                  any
	attributes, resource map[string]any
	// state is a tracestate. On a log record its th, rv and mark are attributes.
	state  string
	start  time.Time
	failed bool
	tenant string
	// history and rescuedBy are our attributes of those names.
	history   bool
	rescuedBy string
	// lasts and link apply only to a span. link is a trace's number.
	lasts time.Duration
	link  int
}

// probeTraceID has the number in its first half, and a hash of it in its second.
func probeTraceID(trace int) (id pcommon.TraceID) {
	if trace != 0 {
		binary.BigEndian.PutUint64(id[:8], uint64(trace))
		binary.BigEndian.PutUint64(id[8:], xxhash.Sum64(id[:8]))
	}
	return id
}

func (p probe) fill(attributes, resource pcommon.Map) pcommon.Timestamp {
	err := attributes.FromRaw(p.attributes)
	if p.key != nil && err == nil {
		err = attributes.PutEmpty("session.id").FromRaw(p.key)
	}
	if err != nil || resource.FromRaw(p.resource) != nil {
		panic("the probe has a value of no OTLP type")
	}
	if p.history {
		attributes.PutBool("otelsketch.history", true)
	}
	if p.rescuedBy != "" {
		attributes.PutStr("otelsketch.rescued_by", p.rescuedBy)
	}
	if p.start.IsZero() {
		return 0
	}
	return pcommon.NewTimestampFromTime(p.start)
}

// field returns the text after a prefix of the state, such as "th:".
func (p probe) field(prefix string) string {
	for _, part := range strings.FieldsFunc(strings.ReplaceAll(p.state, "ot=", ""), func(r rune) bool { return r == ';' || r == ',' }) {
		if value, ok := strings.CutPrefix(part, prefix); ok {
			return value
		}
	}
	return ""
}

var probeFields = [][2]string{{"th:", "sampling.threshold"}, {"rv:", "sampling.randomness"}, {"otelsketch=", "otelsketch.threshold"}}

func probeSpans(probes ...probe) ptrace.Traces {
	data := ptrace.NewTraces()
	for _, p := range probes {
		resource := data.ResourceSpans().AppendEmpty()
		span := resource.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
		span.SetName(p.name)
		span.SetTraceID(probeTraceID(p.trace))
		span.SetStartTimestamp(p.fill(span.Attributes(), resource.Resource().Attributes()))
		span.SetEndTimestamp(span.StartTimestamp() + pcommon.Timestamp(p.lasts))
		span.TraceState().FromRaw(p.state)
		if p.link != 0 {
			span.Links().AppendEmpty().SetTraceID(probeTraceID(p.link))
		}
		if p.failed {
			span.Status().SetCode(ptrace.StatusCodeError)
		}
	}
	return data
}

func probeLogs(probes ...probe) plog.Logs {
	data := plog.NewLogs()
	for _, p := range probes {
		resource := data.ResourceLogs().AppendEmpty()
		record := resource.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
		record.Body().SetStr(p.name)
		record.SetTraceID(probeTraceID(p.trace))
		record.SetTimestamp(p.fill(record.Attributes(), resource.Resource().Attributes()))
		for _, field := range probeFields {
			if value := p.field(field[0]); value != "" {
				record.Attributes().PutStr(field[1], value)
			}
		}
		record.SetSeverityNumber(plog.SeverityNumberWarn4)
		if p.failed {
			record.SetSeverityNumber(plog.SeverityNumberError)
		}
	}
	return data
}

func probeOf(ctx context.Context, name string, id pcommon.TraceID, attributes pcommon.Map) probe {
	p := probe{name: name, trace: int(binary.BigEndian.Uint64(id[:8])), tenant: strings.Join(client.FromContext(ctx).Metadata.Get("x-scope-orgid"), ",")}
	if key, ok := attributes.Get("session.id"); ok {
		p.key = key.AsRaw()
	}
	if history, ok := attributes.Get("otelsketch.history"); ok {
		p.history = history.Bool()
	}
	if by, ok := attributes.Get("otelsketch.rescued_by"); ok {
		p.rescuedBy = by.Str()
	}
	return p
}

// probeState writes a log record's attributes as the tracestate that a span would have.
func probeState(attributes pcommon.Map) string {
	var parts []string
	for _, field := range probeFields {
		if value, ok := attributes.Get(field[1]); ok {
			parts = append(parts, field[0]+value.Str())
		}
	}
	if parts == nil {
		return ""
	}
	return "ot=" + strings.Replace(strings.Join(parts, ";"), ";otelsketch", ",otelsketch", 1)
}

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
		r.t.Error("an empty request was sent on")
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

// probeKept restates the published rule, apart from the code under test.
func probeKept(key string, percentage float64) bool {
	return float64(^xxhash.Sum64String(key)) < percentage/100*(1<<64)
}

// probeRecord is the state of an item kept at 10% that no other sampler has seen.
func probeRecord(key string) string {
	return fmt.Sprintf("ot=th:e6666666666666;rv:%014x,otelsketch=e6666666666666", xxhash.Sum64String(key)>>8)
}

// probeKey returns a key that is kept from a percentage between low and high.
func probeKey(low, high float64) string {
	for i := 0; ; i++ {
		if key := fmt.Sprint("user-", i); probeKept(key, high) && !probeKept(key, low) {
			return key
		}
	}
}

// probeTraceKept says whether OpenTelemetry's usual rule keeps a trace.
func probeTraceKept(trace int, percentage float64) bool {
	id := probeTraceID(trace)
	return float64(^binary.BigEndian.Uint64(id[8:])<<8) < percentage/100*(1<<64)
}

// probeTrace returns a trace that the usual rule keeps at 10%, or one that it drops.
func probeTrace(kept bool) int {
	trace := 1000
	for probeTraceKept(trace, 10) != kept {
		trace++
	}
	return trace
}
