package sketchprocessor

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/sampling"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor/internal/metadata"
)

// samplers gives all traces and logs instances of one processor the same
// sampling.Sampler. The zero value is ready.
type samplers struct {
	mu     sync.Mutex
	shared map[samplerKey]*sharedSampler
}

// samplerKey has the config beside the id, so that a reload makes a new sampler.
type samplerKey struct {
	id  component.ID
	cfg *Config
}

type sharedSampler struct {
	*sampling.Sampler
	telemetry *metadata.TelemetryBuilder
	users     int
}

// samplingInstance is one pipeline's processor, but for its Consume method.
type samplingInstance struct {
	component.StartFunc
	component.ShutdownFunc
}

func (samplingInstance) Capabilities() consumer.Capabilities {
	return consumer.Capabilities{MutatesData: true}
}

type tracesInstance struct {
	samplingInstance
	consumer.ConsumeTracesFunc
}

type logsInstance struct {
	samplingInstance
	consumer.ConsumeLogsFunc
}

func (s *samplers) createTraces(ctx context.Context, set processor.Settings, config component.Config, next consumer.Traces) (processor.Traces, error) {
	cfg, _ := config.(*Config)
	if !cfg.Sampling.HasValue() {
		return processorhelper.NewTraces(ctx, set, cfg, next, unchanged, readOnly())
	}
	instance, consume, err := newSamplingInstance(s, set, cfg, func(s *sampling.Sampler) *sampling.Pipeline[ptrace.Traces] { return s.Traces(next) })
	return tracesInstance{instance, consume}, err
}

func (s *samplers) createLogs(ctx context.Context, set processor.Settings, config component.Config, next consumer.Logs) (processor.Logs, error) {
	cfg, _ := config.(*Config)
	if !cfg.Sampling.HasValue() {
		return processorhelper.NewLogs(ctx, set, cfg, next, unchanged, readOnly())
	}
	instance, consume, err := newSamplingInstance(s, set, cfg, func(s *sampling.Sampler) *sampling.Pipeline[plog.Logs] { return s.Logs(next) })
	return logsInstance{instance, consume}, err
}

// newSamplingInstance returns an instance and its Consume method.
func newSamplingInstance[Data any](
	s *samplers, set processor.Settings, cfg *Config, newPipeline func(*sampling.Sampler) *sampling.Pipeline[Data],
) (samplingInstance, func(context.Context, Data) error, error) {
	sampler, leave, err := s.join(set, cfg)
	if err != nil {
		return samplingInstance{}, nil, err
	}
	pipe, registration := newPipeline(sampler), &inspect.Registration{}
	return samplingInstance{
		StartFunc: func(ctx context.Context, host component.Host) error {
			if err := pipe.Start(ctx, host); err != nil {
				return err
			}
			registration.Register(host, inspect.Component{Kind: component.KindProcessor, ID: set.ID, Role: "sampling", Sampler: sampler})
			return nil
		},
		ShutdownFunc: func(ctx context.Context) error {
			defer leave()
			registration.Unregister()
			return pipe.Shutdown(ctx)
		},
	}, pipe.Consume, nil
}

// keptTraces returns what tells a processor's metrics instance which traces it has kept, or nil if it samples none.
func (s *samplers) keptTraces(id component.ID, cfg *Config) func(tenant.ID, pcommon.TraceID) bool {
	if !cfg.Sampling.HasValue() {
		return nil
	}
	// Instances are made in any order, but all before any is started.
	find := sync.OnceValue(func() *sharedSampler {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.shared[samplerKey{id, cfg}]
	})
	return func(of tenant.ID, trace pcommon.TraceID) bool {
		shared := find()
		return shared != nil && shared.KeptTrace(of, trace)
	}
}

// join returns the processor's sampler, which lives until all who joined have left.
func (s *samplers) join(set processor.Settings, cfg *Config) (_ *sampling.Sampler, leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := samplerKey{set.ID, cfg}
	shared := s.shared[key]
	if shared == nil {
		shared = &sharedSampler{Sampler: sampling.New(sampling.Settings{
			Config: cfg.Sampling.Get(), Limits: cfg.Limits.Sampling, Tenants: cfg.Engine.Tenants, TenantTTL: cfg.Limits.Merge.SeriesTTL,
			Budget:  cfg.Limits.Merge.Budget(component.KindProcessor, set.ID),
			Storage: cfg.Engine.Storage, ForExemplars: len(cfg.Engine.Merge) > 0, ID: set.ID, Logger: set.Logger,
		})}
		if shared.telemetry, err = observeSampler(set, shared.Sampler, cfg.Engine.HasRules()); err != nil {
			return nil, nil, err
		}
		if s.shared == nil {
			s.shared = map[samplerKey]*sharedSampler{}
		}
		s.shared[key] = shared
	}
	shared.users++
	return shared.Sampler, sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if shared.users--; shared.users == 0 {
			shared.telemetry.Shutdown()
			delete(s.shared, key)
		}
	}), nil
}
