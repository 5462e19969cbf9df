// Package pipeline runs collector components in this process, from YAML and through their factories.
package pipeline

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"

	"github.com/otelsketch/otelsketch/internal/testkit"
)

// Signal is the kind of data that enters a pipeline.
type Signal int

// The signals.
const (
	Metrics Signal = iota
	Spans
	Logs
)

// TempDir stands for a new directory in a Stage's YAML.
const TempDir = "<directory>"

// Stage is a processor, a connector to metrics or an extension, with its configuration.
type Stage struct {
	Factory component.Factory
	YAML    string
}

// inlet is where the data of each signal goes next.
type inlet struct {
	metrics consumer.Metrics
	spans   consumer.Traces
	logs    consumer.Logs
}

// prepend makes the stage's component and has the inlet lead to it.
func (in *inlet) prepend(t *testing.T, stage Stage, signal Signal) (made component.Component) {
	if strings.Contains(stage.YAML, TempDir) {
		stage.YAML = strings.ReplaceAll(stage.YAML, TempDir, t.TempDir())
	}
	cfg, err := testkit.Config(stage.Factory, stage.YAML)
	require.NoError(t, err)
	ctx, id, telemetry := t.Context(), component.NewID(stage.Factory.Type()), componenttest.NewNopTelemetrySettings()

	switch factory := stage.Factory.(type) {
	case processor.Factory:
		set := processor.Settings{ID: id, TelemetrySettings: telemetry}
		switch signal {
		case Metrics:
			made, err = factory.CreateMetrics(ctx, set, cfg, in.metrics)
		case Spans:
			made, err = factory.CreateTraces(ctx, set, cfg, in.spans)
		case Logs:
			made, err = factory.CreateLogs(ctx, set, cfg, in.logs)
		}
	case connector.Factory:
		set := connector.Settings{ID: id, TelemetrySettings: telemetry}
		if signal == Spans {
			made, err = factory.CreateTracesToMetrics(ctx, set, cfg, in.metrics)
		} else {
			made, err = factory.CreateLogsToMetrics(ctx, set, cfg, in.metrics)
		}
	case extension.Factory:
		made, err = factory.Create(ctx, extension.Settings{ID: id, TelemetrySettings: telemetry}, cfg)
		require.NoError(t, err)
		return made
	}
	require.NoError(t, err)
	in.metrics, _ = made.(consumer.Metrics)
	in.spans, _ = made.(consumer.Traces)
	in.logs, _ = made.(consumer.Logs)
	return made
}

// decode returns the call that sends a request.
func (in *inlet) decode(ctx context.Context, signal Signal, request []byte) (send func() error, err error) {
	switch signal {
	case Metrics:
		md, err := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(request)
		return func() error { return in.metrics.ConsumeMetrics(ctx, md) }, err
	case Spans:
		td, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(request)
		return func() error { return in.spans.ConsumeTraces(ctx, td) }, err
	default:
		ld, err := (&plog.ProtoUnmarshaler{}).UnmarshalLogs(request)
		return func() error { return in.logs.ConsumeLogs(ctx, ld) }, err
	}
}

// host offers each component under its type.
type host map[component.ID]component.Component

func (h host) GetExtensions() map[component.ID]component.Component { return h }
