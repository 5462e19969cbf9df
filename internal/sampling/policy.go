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
	keys       option.Names
	seed       sampler.Seed
	schedule   schedule
	always     map[sampler.Randomness]bool
	wait       time.Duration
	missingKey option.Word
	keepErrors bool
}

func newPolicy(cfg *Config) policy {
	p := policy{
		keys:       cfg.Keys,
		seed:       sampler.Seed(cfg.HashSeed),
		schedule:   newSchedule(cfg),
		always:     map[sampler.Randomness]bool{},
		wait:       cfg.Wait,
		missingKey: cfg.MissingKey,
		keepErrors: bool(cfg.KeepErrors),
	}
	for _, key := range cfg.AlwaysKeep {
		p.always[p.seed.Hash(key)] = true
	}
	if p.schedule.keepsAll(math.MinInt64, math.MaxInt64) {
		p.wait = 0
	}
	return p
}

// identify gives an item the session that it shows by itself, if any.
func (p *policy) identify(it *item, own, resource *findings) {
	own.apply(it)
	if it.start == 0 && p.schedule.overrides != nil {
		it.start = time.Now().UnixNano()
	}
	it.session.threshold = p.schedule.at(it.start)

	if it.state.Marked() {
		it.session.mark = it.state.PassedThreshold()
	}
	if resource.rank < own.rank {
		own = resource
	}
	switch {
	case own.rank < len(p.keys):
		it.ownKey = true
		it.session.known, it.session.randomness = true, hash(p.seed, own.key)
		it.session.always = len(p.always) > 0 && p.always[it.session.randomness]
	case it.state.Marked():
		it.session.known, it.session.randomness = true, it.state.Session()
	}
}

// judge gives an item its verdict, by the first rule that applies.
func (p *policy) judge(it *item, mayWait bool) {
	switch {
	case it.priority != tracestate.Unforced:
		it.verdict = verdict{keep: it.priority == tracestate.ForceKeep, reason: Forced}
	case it.session.always, it.failed && p.keepErrors:
		it.verdict = verdict{keep: true, reason: Forced}
	case it.state.Marked():
		_, keep := it.state.ByMark(it.session.threshold)
		it.verdict = verdict{keep: keep, recording: recordMark, reason: EarlierTier}
	case it.ownKey:
		it.verdict = it.session.verdict(OwnKey)
	case it.session.keptByTraceIDEarlier(it.state.PassedThreshold()) && p.missingKey == missingByTraceID:
		it.verdict = p.withoutKey(it)
		it.verdict.reason = LateKey
	case it.session.known:
		it.verdict = it.session.verdict(TraceKey)
	case it.traceID.IsEmpty():
		it.verdict = verdict{keep: true, reason: NoTrace}
	case p.schedule.keepsAll(it.start-int64(p.wait), it.start+int64(p.wait)):
		// Nearer to a change of percentage, the key's item may have started on its other side.
		it.verdict = verdict{keep: true, reason: KeepAll}
	default:
		it.verdict, it.waits = p.withoutKey(it), mayWait
	}
}

func (p *policy) withoutKey(it *item) verdict {
	if p.missingKey != missingByTraceID {
		return verdict{keep: p.missingKey == missingKeep, reason: MissingKey}
	}
	_, keep := it.state.ByTraceID(it.traceID, it.session.threshold)
	return verdict{keep: keep, recording: recordTraceID, reason: MissingKey}
}
