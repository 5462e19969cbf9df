package sampling

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"
)

// judge gives each item of a request its verdict.
func (s *Sampler) judge(ctx context.Context, r *request) {
	p := &s.policy
	var admitted bool
	r.tenant, admitted = s.tenants.Admit(ctx)
	remembers := admitted && len(r.items) > 0 && (p.wait > 0 || p.tracks)
	if remembers {
		s.share(r)
	}
	mayWait := admitted && p.wait > 0
	if r.tracked = remembers && p.tracks; r.tracked {
		s.judgeTracked(r, mayWait)
	}

	for i := range r.items {
		it := &r.items[i]
		if !r.tracked {
			p.judge(it, mayWait)
		}
		if it.waits {
			r.waiting++
			continue
		}
		if !admitted {
			p.withoutState(it)
		}
		if r.decisions.count(it.verdict); !it.verdict.keep {
			continue
		}
		if r.kept++; it.losesCount() {
			r.decisions.ForeignRandomness++
		}
	}
	if !remembers && admitted && s.settings.ForExemplars && r.kept > 0 {
		s.rememberKept(r.tenant, r.items)
	}
	if r.decisions.FailedConditions = r.failedConditions; r.failedConditions > 0 {
		s.logger.Warn("A condition of sampling::rescue fails on some items, which count as not meeting it. Check the types of the values that it uses.", zap.Error(r.conditionError))
	}
}

// withoutState amends the verdict of an item whose tenant found no room. Of a failed session it can keep only the trigger.
func (p *policy) withoutState(it *item) {
	if by := it.session.trigger; by != noTrigger && it.rescuedEarlier == noTrigger {
		it.verdict = verdict{keep: true, reason: Rescued, rescuedBy: by}
	} else if it.verdict.reason == MissingKey && p.wait > 0 {
		it.verdict.reason = Early
	}
}

// judgeTracked is policy.judge, and then Sampler.track for the items that do not wait.
func (s *Sampler) judgeTracked(r *request, mayWait bool) {
	now := time.Since(s.origin)
	for i := range r.items {
		s.policy.judge(&r.items[i], mayWait)
	}
	o := origin{tenantState: r.state, arrived: now}
	s.lockAt(now)
	r.triggeredBefore = s.triggered
	// Triggers come first, so that the rest of their request is not dropped only to be brought back.
	for i := 0; r.triggered && i < len(r.items); i++ {
		if it := &r.items[i]; it.session.trigger != noTrigger && !it.waits {
			s.trackNow(r, &o, it)
		}
	}
	s.mu.Unlock()

	for stride := range slices.Chunk(r.items, 4*lockStride) {
		s.lockAt(now)
		for i := range stride {
			if it := &stride[i]; !it.waits && !it.tracked {
				s.trackNow(r, &o, it)
			}
		}
		s.shed(r.tenant)
		s.mu.Unlock()
	}
}

func (s *Sampler) trackNow(r *request, o *origin, it *item) {
	o.trace = o.mask.traceOf(it)
	if it.verdict.reason == MissingKey {
		if best := s.stopExpecting(o.tenantState, o.trace, &it.session); best.known {
			it.follow(&best)
		}
	}
	it.tracked, it.charge = true, s.track(o, &it.decision)
	s.policy.keepOwnKey(it)
	r.thinned = r.thinned || it.session.halvings > 0
	if it.archived = !it.verdict.keep && it.verdict.reason != Forced && s.policy.lookBack > 0; it.archived {
		r.archived++
	}
}
