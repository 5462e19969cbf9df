// Package sampling samples spans and log records by session:
//
//	item → key → verdict, or a wait for its trace's key → budget, cap and rescue → record of sampling
//	                                                          └→ look-back, if dropped
//
// A Sampler has the state that all pipelines of one processor share: the sessions
// of recent traces, and the items that are held. A Pipeline takes one of them through it.
package sampling

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/sampling/budget"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
)

// Settings is all that a Sampler is made from. Config and Limits must have passed their checks.
type Settings struct {
	Config  *Config
	Limits  Limits
	Tenants tenant.Config
	// TenantTTL is the time without a request after which a tenant gives up its place.
	TenantTTL time.Duration
	// Budget is the memory that the sampler shares with other components.
	Budget *memory.Budget
	// Storage is nil if there is none.
	Storage *component.ID
	// ForExemplars says that KeptTrace will be asked, so kept traces are remembered even where nothing waits.
	ForExemplars bool

	// ID names the processor, to its storage and to its successor after a reload.
	ID     component.ID
	Logger *zap.Logger
}

// Sampler is the state that pipelines share. It is safe for concurrent use.
type Sampler struct {
	settings Settings
	policy   policy
	tenants  *tenant.Table
	// logger limits its own rate.
	logger *zap.Logger
	ledger *memory.Ledger
	// capacity is max_held_mib in bytes, or the whole budget if that is less.
	capacity int64
	// fetchMore gets a value when there may be room to fetch more history.
	fetchMore chan struct{}
	lifecycle

	// These are set by the first pipeline to start, before opened.
	*handoverState
	origin time.Time
	opened atomic.Bool
}

// handoverState is all that a sampler passes on to its successor. None of it depends on the configuration.
type handoverState struct {
	secret uint64
	// lastStore is where a predecessor saved them, in the extension lastStorage.
	lastStore   *state.Store
	lastStorage component.ID

	// mu guards what follows.
	mu sync.Mutex
	// now is the sampler's clock, as of the last lock. It stands still between a stop and
	// the next start, since no key can arrive then.
	now       time.Duration
	states    map[tenant.ID]*tenantState
	lastState *tenantState
	traces    tracePool
	buffer    buffer.Buffer[decision]
	decisions [buffer.Signals]Decisions
	sessions  sessionTable
	budget    budget.Controller
	headroom  int64

	// triggered counts the traces whose trigger has been acted on.
	triggered                      int64
	conflicts                      inspect.Conflicts
	rescues                        [triggerKinds]inspect.Rescues
	sessionsCut, sessionsForgotten int64
	// warnedOfCut is the look-back's CutItems at the last warning.
	warnedOfCut int64
	// heldHits counts items decided early or refused, and tenantHits those that could not wait.
	heldHits, tenantHits int64
}

// New returns a Sampler. Make all its pipelines before any is started.
func New(settings Settings) *Sampler {
	return &Sampler{
		settings:  settings,
		policy:    newPolicy(settings.Config),
		tenants:   tenant.NewTable(settings.Tenants, settings.TenantTTL),
		logger:    telemetry.RateLimited(settings.Logger),
		fetchMore: make(chan struct{}, 1),
		capacity:  min(int64(settings.Limits.MaxHeldMiB)<<20, settings.Budget.Capacity()),
		ledger:    settings.Budget.NewLedger(),
	}
}

// Ledger returns what the sampler holds of its budget.
func (s *Sampler) Ledger() *memory.Ledger { return s.ledger }

func (s *Sampler) newHandoverState() *handoverState {
	h := &handoverState{secret: rand.Uint64(), states: map[tenant.ID]*tenantState{}}
	h.traces.configure(int(s.settings.Limits.MaxTraces), s.settings.Config.Wait)
	h.sessions.memory = &h.buffer.Memory
	return h
}

// lock takes s.mu, and sets the clock.
func (s *Sampler) lock() { s.lockAt(time.Since(s.origin)) }

func (s *Sampler) lockAt(now time.Duration) {
	s.mu.Lock()
	if now > s.now {
		s.now, s.traces.now = now, uint32(now/time.Second)
	}
}

// count adds up the decisions that were made without a wait.
func (s *Sampler) count(kind buffer.Signal, d *Decisions) {
	early := d.Kept[Early] + d.Dropped[Early]
	s.mu.Lock()
	s.decisions[kind].add(d)
	s.tenantHits += early
	s.buffer.Memory.Report()
	s.mu.Unlock()
	if early > 0 {
		s.logger.Warn("A tenant's items cannot wait for their keys, because there are too many tenants or its metadata takes more than 4 KiB. Raise metadata_cardinality_limit, or list fewer metadata_keys.")
	}
	if d.ForeignRandomness > 0 {
		s.logger.Warn("Kept items carry the randomness (rv) of another sampler, so they lose their threshold and cannot be scaled up in counts. Put sketch before that sampler, or stop it from writing rv.")
	}
}
