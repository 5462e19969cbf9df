package ingest

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

func newReader(admitted bool) *Reader {
	merges := []rule.MergeConfig{
		{Metrics: option.Names{"copied"}, KeepInput: true},
		{Metrics: option.Names{"calls", LogRecords}, Drop: option.Names{"pod"}},
	}
	r := NewReader(&Settings{
		Rules: rule.NewSet(merges, nil, 0.01, 2048, nil), Seed: 1, ReplicaAttributes: option.Names{"replica"},
		Events: Events{RecordWeight: func(plog.LogRecord) float64 { return 1 }},
	})
	r.Begin("", admitted)
	return r
}

func read(t *testing.T, lines string) (*batch.Batch, pmetric.Metrics) {
	md := scenario.Request(t, scenario.Points(t, lines)...)
	return newReader(true).Metrics(md), md
}

func TestOnlyWhatNoRuleTakesStaysInTheRequest(t *testing.T) {
	b, rest := read(t, `delta calls value=1
delta calls value=-1
delta copied value=2
delta other value=3
gauge calls value=4`)
	assert.Equal(t, 3, rest.DataPointCount())
	require.Len(t, b.Runs, 2)
	assert.Equal(t, []string{"calls", "copied"}, []string{b.Runs[0].Name, b.Runs[1].Name})
	assert.EqualValues(t, 1, b.Refused.Points[refusal.Value])
}

func TestATenantThatIsNotAdmittedHasItsPointsRefused(t *testing.T) {
	b := newReader(false).Metrics(scenario.Request(t, scenario.Points(t, "delta calls value=1")...))
	assert.Empty(t, b.Runs)
	assert.EqualValues(t, 1, b.Refused.Points[refusal.Tenants])
}

func TestIdentities(t *testing.T) {
	identify := func(line string) (stream, series attr.ID) {
		b, _ := read(t, line)
		return b.Runs[0].Points[0].Stream, b.Runs[0].Routes[0].Targets[0].ID
	}
	stream, series := identify("cumulative calls (zone=a pod=1) {x=1 y=2} value=1")
	for line, expected := range map[string][2]bool{
		"cumulative calls (pod=1 zone=a) {y=2 x=1} value=9":           {true, true},
		"cumulative calls (zone=a pod=2) {x=1 y=2} value=1":           {false, true},
		"cumulative calls (zone=a pod=1) {x=2 y=1} value=1":           {false, false},
		"cumulative calls (pod=1) {zone=a x=1 y=2} value=1":           {false, false},
		"cumulative calls (zone=a pod=1 replica=0) {x=1 y=2} value=1": {true, false},
	} {
		otherStream, otherSeries := identify(line)
		alike := [2]bool{otherStream == stream, otherSeries == series}
		assert.Equal(t, expected, alike, line)
	}
}

func TestASenderIsDescribedByItsResource(t *testing.T) {
	b, _ := read(t, `cumulative other (service.name=shop service.instance.id=a) 1..10 value=1
cumulative calls (service.name=shop service.instance.id=a node=n replica=0) 2..11 value=1
cumulative calls (service.name=cart k8s.pod.name=p) value=1`)
	require.Len(t, b.Senders, 3)
	bare, rich, pod := b.Senders[0], b.Senders[1], b.Senders[2]
	assert.Empty(t, bare.Runs)
	assert.Equal(t, []pcommon.Timestamp{scenario.Timestamp(1), scenario.Timestamp(10)}, []pcommon.Timestamp{pcommon.Timestamp(bare.Start), pcommon.Timestamp(bare.Time)})
	assert.Equal(t, bare.Instance, rich.Instance)
	assert.Equal(t, []bool{true, false}, []bool{rich.Members.IsRicher(&bare.Members), bare.Members.IsRicher(&rich.Members)})
	assert.Equal(t, []bool{false, true, false}, []bool{bare.Paired, rich.Paired, pod.Paired})
	assert.Equal(t, batch.Sender{ID: pod.ID, Service: "cart", Time: pod.Time, Located: true, Runs: pod.Runs}, pod)
}

func TestLogRecordsAreUniqueOnlyWhereEqualContentCouldNotBeChance(t *testing.T) {
	for name, test := range map[string]struct {
		records int
		apart   time.Duration
		spans   bool
		unique  bool
	}{
		"a few in milliseconds":   {records: 3, apart: 7 * time.Millisecond},
		"many in one instant":     {records: 100},
		"many in milliseconds":    {records: 100, apart: 7 * time.Millisecond, unique: true},
		"ten heartbeats":          {records: 10, apart: time.Second},
		"finer than milliseconds": {records: 1, apart: time.Microsecond, unique: true},
		"of many spans":           {records: 10, spans: true, unique: true},
	} {
		sender := func(lastBody string) batch.Sender {
			ld := plog.NewLogs()
			records := ld.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
			for i := range test.records {
				record := records.AppendEmpty()
				record.SetTimestamp(scenario.Timestamp(10) + pcommon.Timestamp(time.Duration(i+1)*test.apart))
				if record.Body().SetEmptyMap().PutStr("message", fmt.Sprint(lastBody, i)); test.spans {
					record.SetSpanID(pcommon.SpanID{byte(i + 1)})
				}
			}
			return newReader(true).Logs(ld).Senders[0]
		}
		first, repeat, other := sender("a"), sender("a"), sender("b")
		assert.Equal(t, test.unique, first.Unique, name)
		assert.Equal(t, first.Fingerprint, repeat.Fingerprint, name)
		assert.NotEqual(t, first.Fingerprint, other.Fingerprint, name)
	}
}
