package sampling

import (
	"slices"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/sampler"
)

// Status implements inspect.Sampler.
func (s *Sampler) Status() inspect.SamplingStatus {
	if !s.opened.Load() {
		return inspect.SamplingStatus{}
	}
	tenants, budget, holders := s.tenants.Len(), s.ledger.Limit(), inspect.MemoryOf(s.ledger)
	s.lock()
	defer s.mu.Unlock()
	return inspect.SamplingStatus{
		Percentage: 100 * s.thresholdNow().Fraction(),
		Memory:     holders,
		Keys:       option.Strings(s.policy.keys),
		KeepErrors: s.policy.keepErrors,
		Conflicts:  s.conflicts,
		Sessions:   s.sessionsStatus(),
		Rescue:     s.rescueStatus(),
		Spans:      s.statusOf(buffer.Spans),
		Logs:       s.statusOf(buffer.Logs),
		Limits: []telemetry.Limit{
			{Name: "max_held_mib", Used: s.buffer.Memory.Total(), Capacity: int64(s.settings.Limits.MaxHeldMiB) << 20, Hits: s.heldHits, InMiB: true},
			s.traces.usage(),
			{Name: "sampling_tenants", Used: int64(tenants), Capacity: int64(s.settings.Tenants.MetadataCardinalityLimit), Hits: s.tenantHits},
			budget,
		},
	}
}

// thresholdNow returns that of a session which begins now.
func (s *Sampler) thresholdNow() sampler.Threshold {
	ceiling := s.policy.schedule.now()
	s.budget.Advance(s.now)
	return max(ceiling, s.floorUnder(ceiling))
}

func (s *Sampler) sessionsStatus() *inspect.SessionsStatus {
	if !s.policy.tracks {
		return nil
	}
	status := &inspect.SessionsStatus{
		Remembered: int64(len(s.sessions.byID)), Forgotten: s.sessionsForgotten, Cut: s.sessionsCut,
		Budget: s.policy.budget, KeptPerSecond: s.budget.Kept(), Heaviest: []inspect.HeavySession{},
	}
	ceiling := s.policy.schedule.now()
	for _, r := range slices.Backward(slices.SortedFunc(slices.Values(s.sessions.heaviest), byItems)) {
		heavy := inspect.HeavySession{TenantID: r.tenant.id, Items: r.items, Thinned: r.items - r.counted, Kept: r.keeps(ceiling) || s.policy.always[r.randomness]}
		if r.key != nil {
			heavy.Key = r.key.text
		}
		status.Heaviest = append(status.Heaviest, heavy)
	}
	return status
}

func (s *Sampler) rescueStatus() *inspect.RescueStatus {
	if !s.policy.rescues {
		return nil
	}
	status := &inspect.RescueStatus{
		LookBackSeconds: s.policy.lookBack.Seconds(), LengthSeconds: s.lookBackLength().Seconds(),
		Bytes: s.buffer.Memory.Usage[buffer.History], CutItems: s.buffer.CutItems, WholeSessions: s.policy.rescuesSessions,
	}
	for by := byError; by < triggerKinds; by++ {
		rescues := s.rescues[by]
		rescues.Reason = by.String()
		status.Sessions = append(status.Sessions, rescues)
	}
	return status
}

// HeldBytes returns the memory that counts against max_held_mib.
func (s *Sampler) HeldBytes() int64 {
	if !s.opened.Load() {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.buffer.Memory.Total()
}

func (s *Sampler) statusOf(signal buffer.Signal) inspect.SignalStatus {
	counts, d := &s.buffer.Counts[signal], &s.decisions[signal]
	status := inspect.SignalStatus{
		Waiting: counts.Waiting, Undelivered: counts.Undelivered, Lost: counts.Lost, ForeignRandomness: d.ForeignRandomness,
		History: s.buffer.Fetched[signal], FailedConditions: d.FailedConditions,
	}
	for reason := range Reasons {
		status.Decisions = append(status.Decisions, inspect.Decisions{Reason: reason.String(), Kept: d.Kept[reason], Dropped: d.Dropped[reason]})
	}
	return status
}

// Ask implements inspect.Sampler.
func (s *Sampler) Ask(key string) inspect.SessionAnswer {
	randomness, ceiling := s.policy.seed.Hash(key), s.policy.schedule.now()
	answer := inspect.SessionAnswer{Key: key, Always: s.policy.always[randomness], Ignored: s.policy.placeholders.Has(key), KeptFrom: randomness.KeptFrom()}
	threshold := ceiling
	if s.policy.tracks && s.opened.Load() {
		s.lock()
		threshold = s.thresholdNow()
		for _, t := range s.states {
			if r := s.sessions.find(t, randomness); r != nil && r.admitted {
				if threshold = max(ceiling, r.floor); r.trigger != noTrigger && r.keeps(ceiling) {
					answer.RescuedBy = r.trigger.String()
				}
			}
		}
		s.mu.Unlock()
	}
	answer.Kept = !answer.Ignored && (answer.Always || answer.RescuedBy != "" || threshold.Keeps(randomness))
	answer.Percentage = 100 * threshold.Fraction()
	return answer
}
