// Package metrics is the engine that runs merge and top_k rules for the processor and the connector:
//
//	request → ingest → (forward the rest) → cumulative → aggregates → output → outbox
package metrics

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pipeline"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/metrics/advisor"
	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/cumulative"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/ingest"
	"github.com/otelsketch/otelsketch/internal/metrics/mismatch"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/service"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Settings is all that an engine is made from.
type Settings struct {
	Config     *Config
	Limits     Limits
	FirstPoint cumulative.FirstPoint
	Failover   bool
	Advise     bool
	Events     ingest.Events
	// ReplicaAttributes name a scraper of a redundant pair, and are no part of a stream's identity.
	ReplicaAttributes option.Names
	// KeptTrace is as in aggregate.Settings.
	KeptTrace func(tenant.ID, pcommon.TraceID) bool
	// DroppedByDefault lists the attributes that a rule keeps only if its group_by has them.
	DroppedByDefault option.Names

	// Kind, ID and Signal name the component, to its storage and in the live view.
	Kind   component.Kind
	ID     component.ID
	Signal string
	Logger *zap.Logger
	Next   consumer.Metrics
}

// Engine is one component's rules and their state. It takes requests between Start and Shutdown.
type Engine struct {
	settings   Settings
	rules      *rule.Set
	warnings   *zap.Logger
	tenants    *tenant.Table
	memory     *memory.Ledger
	counts     counts
	doubts     *doubt.Log
	mismatches *mismatch.Finder
	troubles   troubles
	traffic    *traffic
	// advisor is nil without `advise`.
	advisor      *advisor.Advisor
	registration inspect.Registration

	identity
	reading *ingest.Settings
	// readers holds ingest.Readers for reuse.
	readers sync.Pool

	// gate is shared by commits and taken whole to close a window, so that the
	// streams and the aggregates always agree on what has been counted.
	gate       sync.RWMutex
	streams    *cumulative.Tracker
	aggregates []aggregate.Aggregate
	repeats    *repeats
	outbox     *outbox.Outbox[pmetric.Metrics]
	place      service.Place

	// Only the flush goroutine uses these fields.
	storage     *storage
	mismatchLog mismatchLog
	// flushing is held while the closed window changes.
	flushing sync.Mutex
	// kept is guarded by flushing.
	kept []keptRow
	// windowStart is the open window's, in Unix nanoseconds.
	windowStart int64

	// stop takes Shutdown's context, and done gives its result.
	stop    chan context.Context
	done    chan error
	stopped atomic.Bool
	// reloading says that a successor is expected. It is set before stopped.
	reloading atomic.Bool
}

// identity is what makes an engine the same one after a restart.
type identity struct {
	instance string
	seed     attr.Seed
}

// New returns an engine for a configuration that has passed its checks.
func New(settings Settings) *Engine {
	cfg, warnings := settings.Config, telemetry.RateLimited(settings.Logger)
	ledger := settings.Limits.Budget(settings.Kind, settings.ID).NewLedger()
	doubts := doubt.NewLog(warnings)
	e := &Engine{
		settings: settings,
		rules:    rule.NewSet(cfg.Merge, cfg.TopK, float64(cfg.RelativeAccuracy), int(cfg.BinLimit), settings.DroppedByDefault),
		warnings: warnings,
		tenants:  tenant.NewTable(cfg.Tenants, settings.Limits.SeriesTTL),
		memory:   ledger,
		doubts:   doubts,
		repeats:  newRepeats(ledger.Capacity(), doubts),
		outbox:   outbox.New(outbox.ToMetrics(settings.Next), warnings),
	}
	e.mismatches = mismatch.NewFinder(e.rules, settings.Signal == pipeline.SignalMetrics.String(), settings.Events.Values)
	e.outbox.Compress(ledger)
	e.traffic = newTraffic(len(e.rules.Selectors))
	if settings.Advise {
		e.advisor = advisor.New(e.memory, settings.ReplicaAttributes)
	}
	if e.isDryRun() {
		e.rules.SetDryRun()
	}
	for i, m := range e.rules.Merges {
		if m.KeepsInstance() {
			settings.Logger.Warn("This merge rule removes pod attributes but keeps service.instance.id, so nothing merges across pods. "+
				"Add it to drop, or take it out of group_by.", zap.Int("rule", i))
		}
	}
	return e
}

// Start takes over the state that a reload left or storage holds, and opens the first window.
func (e *Engine) Start(ctx context.Context, host component.Host) error {
	now := time.Now()
	e.place, e.windowStart = service.PlaceOf(host), now.UnixNano()
	e.mismatchLog = mismatchLog{since: now, warned: map[[3]string]bool{}}
	e.build(identity{instance: uuid.NewString(), seed: attr.Seed(rand.Uint64())}, now)
	if err := e.restore(ctx, host, now); err != nil {
		e.memory.Close()
		return err
	}
	e.counts.ready.Store(true)
	e.register(host)

	e.stop, e.done = make(chan context.Context, 1), make(chan error, 1)
	e.outbox.Start(e.place.Exporters)
	go func() { e.done <- e.finish(e.run()) }()
	return nil
}

// build makes the empty tables of an engine that has been watching since the given time.
func (e *Engine) build(id identity, since time.Time) {
	cfg, limits := e.settings.Config, e.settings.Limits
	if e.identity = id; cfg.InstanceID != "" {
		e.instance = cfg.InstanceID
	}
	e.streams = cumulative.New(cumulative.Settings{
		FirstPoint: e.settings.FirstPoint, Failover: e.settings.Failover, MaxStreams: int(limits.MaxStreams), TTL: limits.StreamTTL,
		Rules: e.rules, Coverage: e.settings.coverage(), Doubts: e.doubts, Memory: e.memory,
	}, since)
	e.aggregates = newAggregates(aggregate.Settings{
		Rules: e.rules, Seed: id.seed, Doubts: e.doubts, Memory: e.memory, KeptTrace: e.settings.KeptTrace, Delta: cfg.Temporality != temporalityCumulative,
		MaxSeries: int(limits.MaxSeries), MaxTenants: int(cfg.Tenants.MetadataCardinalityLimit), Interval: cfg.Interval, SeriesTTL: limits.SeriesTTL,
	})

	e.reading = &ingest.Settings{Rules: e.rules, Seed: id.seed, Events: e.settings.Events, ReplicaAttributes: e.settings.ReplicaAttributes}
	e.reading.DryRun, e.reading.Mismatches = e.isDryRun(), e.mismatches
	if cfg.Unmergeable == unmergeablePass {
		e.reading.Reserve = e.streams.Reserve
	}
}

// shutdownTimeout is within the 30 seconds that Kubernetes allows by default.
const shutdownTimeout = 25 * time.Second

// Shutdown flushes the open window. When ctx ends it stops waiting for the next consumer.
func (e *Engine) Shutdown(ctx context.Context) error {
	e.reloading.Store(e.place.Reloading())
	if e.stop == nil || e.stopped.Swap(true) {
		return nil
	}
	e.registration.Unregister()
	defer e.memory.Close()
	e.stop <- ctx
	select {
	case err := <-e.done:
		return err
	case <-time.After(shutdownTimeout):
		e.settings.Logger.Error("Shutdown has given up on a storage extension that does not answer. The last window may be lost.")
		return nil
	}
}
