package sketchprocessor

import (
	"context"
	"fmt"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"

	"github.com/otelsketch/otelsketch/internal/metrics"
	"github.com/otelsketch/otelsketch/internal/metrics/cumulative"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor/internal/metadata"
)

// mergers makes the metrics processors of one factory.
type mergers struct {
	// named holds the ids of the running processors whose writer identity is not random.
	named    sync.Map
	samplers *samplers
}

func (m *mergers) createMetrics(ctx context.Context, set processor.Settings, config component.Config, next consumer.Metrics) (processor.Metrics, error) {
	cfg, _ := config.(*Config)
	if !cfg.Engine.HasRules() && !bool(cfg.Advise) {
		return processorhelper.NewMetrics(ctx, set, cfg, next, unchanged, readOnly())
	}
	telemetry, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	p := &merger{
		Engine: metrics.New(metrics.Settings{
			Config: &cfg.Engine, Limits: cfg.Limits.Merge, ReplicaAttributes: cfg.ReplicaAttributes, DroppedByDefault: cfg.ReplicaAttributes,
			Failover: bool(cfg.Failover), Advise: bool(cfg.Advise), KeptTrace: m.samplers.keptTraces(set.ID, cfg),
			FirstPoint: map[option.Word]cumulative.FirstPoint{"baseline": cumulative.AlwaysBaseline, "count": cumulative.AlwaysCount}[cfg.FirstPoint],
			Kind:       component.KindProcessor, ID: set.ID, Signal: pipeline.SignalMetrics.String(), Logger: set.Logger, Next: next,
		}),
		id: set.ID, hasRules: cfg.Engine.HasRules(), named: cfg.Engine.Storage != nil || cfg.Engine.InstanceID != "", siblings: m, telemetry: telemetry,
	}
	return p, p.Report(telemetry, componentName(set))
}

type merger struct {
	*metrics.Engine
	id        component.ID
	hasRules  bool
	named     bool
	siblings  *mergers
	telemetry *metadata.TelemetryBuilder
}

func (p *merger) Capabilities() consumer.Capabilities {
	return consumer.Capabilities{MutatesData: p.hasRules}
}

func (p *merger) Start(ctx context.Context, host component.Host) error {
	if p.named {
		if _, taken := p.siblings.named.LoadOrStore(p.id, p); taken {
			return fmt.Errorf("%s is in two metrics pipelines, which would share its storage and instance_id and overwrite each other: "+
				"define a processor for each, such as sketch/a and sketch/b", p.id)
		}
	}
	return p.Engine.Start(ctx, host)
}

func (p *merger) Shutdown(ctx context.Context) error {
	defer p.siblings.named.CompareAndDelete(p.id, p)
	defer p.telemetry.Shutdown()
	return p.Engine.Shutdown(ctx)
}
