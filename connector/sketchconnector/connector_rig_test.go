package sketchconnector_test

import (
	"cmp"
	"encoding/binary"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/connector/sketchconnector"
	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

// attributes is in the form that pdata reads.
type attributes = map[string]any

// traffic is one request of each signal from one pod, and the connector that gets them.
type traffic struct {
	*testkit.Rig
	t      *testing.T
	traces ptrace.Traces
	logs   plog.Logs
}

// withTraffic runs a test on a simulated clock.
func withTraffic(t *testing.T, test func(*testing.T, *traffic)) {
	synctest.Test(t, func(t *testing.T) {
		r := &traffic{Rig: testkit.NewRig(t), t: t, traces: ptrace.NewTraces(), logs: plog.NewLogs()}
		pod := attributes{"service.name": "shop", "service.instance.id": "pod-1"}
		rs, rl := r.traces.ResourceSpans().AppendEmpty(), r.logs.ResourceLogs().AppendEmpty()
		require.NoError(t, rs.Resource().Attributes().FromRaw(pod))
		require.NoError(t, rl.Resource().Attributes().FromRaw(pod))
		rs.ScopeSpans().AppendEmpty()
		rl.ScopeLogs().AppendEmpty()
		test(t, r)
	})
}

func (r *traffic) span(duration time.Duration, with attributes) ptrace.Span {
	spans := r.traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans()
	span := spans.AppendEmpty()
	var id [16]byte
	binary.BigEndian.PutUint64(id[8:], uint64(spans.Len()))
	span.SetTraceID(id)
	span.SetSpanID(pcommon.SpanID(id[8:]))
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-duration)))
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	require.NoError(r.t, span.Attributes().FromRaw(with))
	return span
}

func (r *traffic) record(with attributes) plog.LogRecord {
	record := r.logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().AppendEmpty()
	record.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	require.NoError(r.t, record.Attributes().FromRaw(with))
	return record
}

// sendSpans starts a connector and gives it the spans, which it must not change, that many times.
func (r *traffic) sendSpans(config string, times int) {
	c := r.TracesConnector(sketchconnector.NewFactory(), config)
	r.traces.MarkReadOnly()
	for range times {
		require.NoError(r.t, c.ConsumeTraces(r.t.Context(), r.traces))
	}
}

// sendLogs is sendSpans for the records.
func (r *traffic) sendLogs(config string, times int) {
	c := r.LogsConnector(sketchconnector.NewFactory(), config)
	r.logs.MarkReadOnly()
	for range times {
		require.NoError(r.t, c.ConsumeLogs(r.t.Context(), r.logs))
	}
}

// flush returns the output of the first window. It checks and leaves out the zero that each cumulative series starts with.
func (r *traffic) flush() []scenario.Point {
	var points []scenario.Point
	var started, continued []string
	for _, p := range r.outputAt(60) {
		if p.Kind != "cumulative" {
			points = append(points, p)
			continue
		}
		require.Equal(r.t, "0", cmp.Or(p.Fields["value"], p.Fields["count"]), p)
		started = append(started, p.Series())
	}
	for _, p := range r.outputAt(90) {
		points, continued = append(points, p), append(continued, p.Series())
	}
	require.ElementsMatch(r.t, started, continued)
	return points
}

func (r *traffic) outputAt(second float64) []scenario.Point {
	time.Sleep(time.Until(scenario.Timestamp(second).AsTime()))
	synctest.Wait()
	return scenario.Read(r.t, r.Sink.Take())
}

func (r *traffic) expect(lines string) {
	r.t.Helper()
	require.Empty(r.t, scenario.Diff(scenario.Points(r.t, lines), r.flush()))
}
