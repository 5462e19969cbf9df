package sketchextension

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

func TestSessionAnswersAreWhatTheProcessorDoes(t *testing.T) {
	r, factory, sink := newRig(t, ""), sketchprocessor.NewFactory(), &consumertest.LogsSink{}
	cfg, err := testkit.Config(factory, "sampling: {percentage: 30, hash_seed: 7, always_keep: [s1, s2, s3]}")
	require.NoError(t, err)
	set := processor.Settings{ID: component.MustNewIDWithName("sketch", "a"), TelemetrySettings: componenttest.NewNopTelemetrySettings()}
	logs, err := factory.CreateLogs(t.Context(), set, cfg, sink)
	require.NoError(t, err)
	traces, err := factory.CreateTraces(t.Context(), set, cfg, consumertest.NewNop())
	require.NoError(t, err)
	require.NoError(t, logs.Start(t.Context(), r))
	require.NoError(t, traces.Start(t.Context(), r))
	assert.Equal(t, []componentInfo{{"processor:sketch/a:sampling", "processor", "sketch/a", "sampling"}}, get[[]componentInfo](r, "components"))

	for i := range 100 {
		key, ld, before := fmt.Sprint("s", i), plog.NewLogs(), sink.LogRecordCount()
		ld.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Attributes().PutStr("session.id", key)
		require.NoError(t, logs.ConsumeLogs(t.Context(), ld))

		answer := get[inspect.SessionAnswer](r, "session?key=%s", key)
		assert.Equal(t, sink.LogRecordCount() > before, answer.Kept, key)
		assert.Equal(t, i >= 1 && i <= 3, answer.Always, key)
		assert.Equal(t, answer.Always || answer.KeptFrom <= 30, answer.Kept, key)
	}
	stats, kept := get[inspect.SamplingStatus](r, "sampling"), int64(sink.LogRecordCount())
	assert.InDelta(t, 30, stats.Percentage, 1e-9)
	assert.Contains(t, stats.Logs.Decisions, inspect.Decisions{Reason: "own_key", Kept: kept - 3, Dropped: 100 - kept})
	assert.Contains(t, stats.Logs.Decisions, inspect.Decisions{Reason: "forced", Kept: 3})
	assert.Equal(t, http.StatusBadRequest, r.ask("session").Code)
	assert.Equal(t, http.StatusNotFound, r.ask("status").Code)

	require.NoError(t, logs.Shutdown(t.Context()))
	assert.Len(t, get[[]componentInfo](r, "components"), 1)
	require.NoError(t, traces.Shutdown(t.Context()))
	assert.JSONEq(t, "[]", r.ask("components").Body.String())
}

func TestRescuesAndHeavySessionsAreShownWithoutTheirTenantsSecrets(t *testing.T) {
	r, factory := newRig(t, ""), sketchprocessor.NewFactory()
	cfg, err := testkit.Config(factory, "metadata_keys: [authorization]\nsampling: {percentage: 0, budget: 100, rescue: {look_back: 1m}}")
	require.NoError(t, err)
	set := processor.Settings{ID: component.MustNewID("sketch"), TelemetrySettings: componenttest.NewNopTelemetrySettings()}
	logs, err := factory.CreateLogs(t.Context(), set, cfg, consumertest.NewNop())
	require.NoError(t, err)
	require.NoError(t, logs.Start(t.Context(), r))
	defer func() { require.NoError(t, logs.Shutdown(t.Context())) }()

	ld := plog.NewLogs()
	records := ld.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	for _, key := range []string{"failed", "bot", "bot", "bot"} {
		records.AppendEmpty().Attributes().PutStr("session.id", key)
	}
	records.At(0).SetSeverityNumber(plog.SeverityNumberError)
	ctx := client.NewContext(t.Context(), client.Info{Metadata: client.NewMetadata(map[string][]string{"authorization": {"secret"}})})
	require.NoError(t, logs.ConsumeLogs(ctx, ld))

	status := get[inspect.SamplingStatus](r, "sampling")
	assert.Equal(t, inspect.Rescues{Reason: "error", Rescued: 1}, status.Rescue.Sessions[0])
	assert.Equal(t, 60.0, status.Rescue.LengthSeconds)
	assert.Equal(t, []inspect.HeavySession{
		{Key: "bot", Tenant: "authorization=(hidden)", Items: 3}, {Key: "failed", Tenant: "authorization=(hidden)", Items: 1, Kept: true},
	}, status.Sessions.Heaviest)
	require.Len(t, status.Memory, 1)
	assert.Equal(t, "authorization=(hidden)", status.Memory[0].TenantLabel)
	assert.Positive(t, status.Memory[0].ByKind["look_back"])
	assert.NotContains(t, r.ask("sampling").Body.String(), "secret")

	answer := get[inspect.SessionAnswer](r, "session?key=failed")
	assert.True(t, answer.Kept)
	assert.Equal(t, "error", answer.RescuedBy)
	assert.True(t, get[inspect.SessionAnswer](r, "session?key=NULL").Ignored)
}
