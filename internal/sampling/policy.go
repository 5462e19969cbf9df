package sampling

import (
	"math"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
	"github.com/otelsketch/otelsketch/sampler"
)

// policy is the part of sampling that has no state.
type policy struct {
	keys         option.Names
	placeholders sampler.Placeholders
	seed         sampler.Seed
	schedule     schedule
	always       map[sampler.Randomness]bool
	wait         time.Duration
	missingKey   option.Word
	keepErrors   bool
	addKey       bool

	// budget and maxSessionItems are 0 where there is none.
	budget          float64
	maxSessionItems int64
	sessionTimeout  time.Duration

	rescues, rescuesSessions bool
	triggers                 triggers
	lookBack                 time.Duration

	// keepsAll says that no session is dropped or thinned.
	keepsAll bool
	// tracks says that sessions are remembered, and not only traces. An item then needs its key even at 100%.
	tracks bool
}

func newPolicy(cfg *Config) policy {
	p := policy{
		keys:           cfg.Keys,
		placeholders:   cfg.IgnoreKeys,
		seed:           sampler.Seed(cfg.HashSeed),
		schedule:       newSchedule(cfg),
		always:         map[sampler.Randomness]bool{},
		wait:           cfg.Wait,
		missingKey:     cfg.MissingKey,
		keepErrors:     bool(cfg.KeepErrors),
		addKey:         bool(cfg.AddKey),
		sessionTimeout: cfg.SessionTimeout,
	}
	for _, key := range cfg.AlwaysKeep {
		p.always[p.seed.Hash(key)] = true
	}
	if cfg.Budget != nil {
		p.budget = float64(*cfg.Budget)
	}
	if cfg.MaxSessionItems != nil {
		p.maxSessionItems = int64(*cfg.MaxSessionItems)
	}
	p.keepsAll = p.schedule.keepsAll(math.MinInt64, math.MaxInt64) && p.budget == 0 && p.maxSessionItems == 0
	if rescue := cfg.Rescue.Get(); rescue != nil && !p.keepsAll {
		p.rescues, p.rescuesSessions, p.lookBack = true, rescue.Whole == wholeSession, rescue.LookBack
		p.triggers, _ = newTriggers(rescue) // Config.Check has parsed them.
	}
	p.tracks = p.addKey || p.budget > 0 || p.maxSessionItems > 0 || p.rescues
	if p.keepsAll && !p.tracks {
		p.wait = 0
	}
	return p
}

// identify gives an item the session that it shows by itself, if any, and returns the key that shows it.
func (p *policy) identify(it *item, own, resource *findings) (key *findings) {
	own.apply(it)
	if it.start == 0 && p.schedule.overrides != nil {
		it.start = time.Now().UnixNano()
	}
	s := &it.session
	s.threshold = p.schedule.at(it.start)

	if key = own; resource.rank < own.rank {
		key = resource
	}
	if int(key.rank) < len(p.keys) {
		s.randomness = key.randomness
		it.ownKey, s.known, s.named, s.rank = true, true, true, key.rank
		s.always = len(p.always) > 0 && p.always[s.randomness]
	}
	if it.marked = it.state.Marked(); it.marked {
		// An earlier tier has chosen the trace's session, perhaps by another key than this item's.
		if marked := it.state.Session(); !s.always && (!s.known || !isSame(marked, s.randomness)) {
			s.known, s.named, s.randomness = true, false, marked
		}
		if s.mark, s.rank = it.state.PassedThreshold(), 0; p.addKey && !s.named {
			s.rank = uint8(len(p.keys))
		}
	}
	return key
}

// triggerOf returns the first trigger that applies, bar the conditions.
func (p *policy) triggerOf(it *item, lasted int64) trigger {
	switch {
	case it.rescuedEarlier != noTrigger:
		return it.rescuedEarlier
	case it.failed && p.triggers.errors:
		return byError
	case p.triggers.slowerThan > 0 && lasted > p.triggers.slowerThan:
		return bySlowness
	}
	return noTrigger
}

// judge gives an item its verdict, by the first rule that applies.
func (p *policy) judge(it *item, mayWait bool) {
	switch {
	case it.priority != tracestate.Unforced:
		it.verdict = verdict{keep: it.priority == tracestate.ForceKeep, reason: Forced}
	case it.rescuedEarlier != noTrigger:
		it.verdict = verdict{keep: true, reason: EarlierTier}
	case it.session.always, it.failed && p.keepErrors:
		it.verdict = verdict{keep: true, reason: Forced}
	case it.marked:
		_, keep := it.state.ByMark(it.session.threshold)
		it.verdict = verdict{keep: keep, recording: recordMark, reason: EarlierTier}
	case it.ownKey:
		it.verdict, it.waits = it.session.verdict(OwnKey), it.session.provisional
		return
	case it.session.keptByTraceIDEarlier(it.state.PassedThreshold()) && p.missingKey == missingByTraceID:
		it.session = session{threshold: it.session.threshold, trigger: it.session.trigger}
		p.withoutKey(it)
		it.verdict.reason = LateKey
		return
	case it.session.known:
		it.verdict, it.waits = it.session.verdict(TraceKey), it.session.provisional
		return
	case it.traceID.IsEmpty():
		it.verdict = verdict{keep: true, reason: NoTrace}
		return
	case !p.tracks && p.schedule.keepsAll(it.start-int64(p.wait), it.start+int64(p.wait)):
		// Nearer to a change of percentage, the key's item may have started on its other side.
		it.verdict = verdict{keep: true, reason: KeepAll}
		return
	default:
		p.withoutKey(it)
		it.waits = mayWait
		return
	}
	if p.addKey && mayWait && it.verdict.keep && !it.session.settled() && !it.traceID.IsEmpty() {
		if it.waits, it.final = true, true; !it.session.known {
			it.session.randomness = it.state.Randomness(it.traceID)
		}
	}
}

func (p *policy) withoutKey(it *item) {
	it.session.randomness = it.state.Randomness(it.traceID)
	if it.verdict = (verdict{keep: p.missingKey == missingKeep, reason: MissingKey}); p.missingKey == missingByTraceID {
		it.verdict.keep, it.verdict.recording = it.session.threshold.Keeps(it.session.randomness), recordTraceID
	}
}

// keepOwnKey stops add_key from overwriting the key that an item has.
func (p *policy) keepOwnKey(it *item) {
	if it.key != nil && int(it.ownRank) < len(p.keys) && string(p.keys[it.ownRank]) == it.key.name {
		it.key = nil
	}
}
