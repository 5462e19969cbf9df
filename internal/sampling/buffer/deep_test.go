package buffer

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/testdata"
)

func nest(t *testing.T, into pcommon.Map) {
	var value any = []any{"text", "", true, false, -7, 0, 2.5, []byte{1, 2}, []byte{}, nil, []any{}, map[string]any{}}
	for range 40 {
		value = map[string]any{"in": []any{value}}
	}
	require.NoError(t, into.PutEmpty("deep").FromRaw(value))
	into.PutEmptyBytes("bytes").FromRaw([]byte{10, 1, 'x'})
	into.PutEmpty("empty")
}

func TestDeepValuesAreReadBackExactly(t *testing.T) {
	traces := testdata.GenerateTraces(2)
	resource := traces.ResourceSpans().At(0)
	span := resource.ScopeSpans().At(0).Spans().At(0)
	for _, attributes := range []pcommon.Map{
		resource.Resource().Attributes(), resource.ScopeSpans().At(0).Scope().Attributes(),
		span.Attributes(), span.Events().AppendEmpty().Attributes(), span.Links().AppendEmpty().Attributes(),
	} {
		nest(t, attributes)
	}
	want, _ := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	_, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(want)
	require.Error(t, err, "pdata reads this itself now")
	traces, err = UnmarshalDeepTraces(want)
	require.NoError(t, err)
	got, _ := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	require.Equal(t, want, got)

	logs := testdata.GenerateLogs(2)
	records := logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords()
	nest(t, records.At(0).Attributes())
	nest(t, records.At(0).Body().SetEmptyMap())
	records.AppendEmpty()
	want, _ = new(plog.ProtoMarshaler).MarshalLogs(logs)
	logs, err = UnmarshalDeepLogs(want)
	require.NoError(t, err)
	got, _ = new(plog.ProtoMarshaler).MarshalLogs(logs)
	require.Equal(t, want, got)
}
