package sampling

import (
	"time"

	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
)

// A tenant's history is fetched ahead of its next consumer, up to 1/fetchShare of the limit.
const fetchShare = 16

// fetchHistory puts claimed items in their queues, for each tenant until it has that many bytes
// undelivered. It returns the blocks that it had to leave to the saver, because they are only in storage.
func (s *Sampler) fetchHistory(ahead int64) (spilled []*buffer.Block[decision]) {
	s.lock()
	claimed := s.buffer.Claimed()
	s.mu.Unlock()
	for _, block := range claimed {
		s.lock()
		switch {
		case s.buffer.Memory.Of(block.Tenant())[buffer.Undelivered] >= ahead:
		case block.Spilled():
			spilled = append(spilled, block)
		default:
			s.fetch(block, nil)
		}
		s.mu.Unlock()
	}
	return spilled
}

// fetchMoreIfClaimed keeps a long history flowing as fast as the next consumer takes it, and not only at each tick.
func (s *Sampler) fetchMoreIfClaimed() {
	if s.obeyLimit(false); s.buffer.HasClaimed() {
		outbox.Notify(s.fetchMore)
	}
}

func (s *Sampler) fetch(block *buffer.Block[decision], loaded []byte) {
	s.budget.Advance(s.now)
	items := s.buffer.Fetch(block, loaded, s.now)
	for i := range items {
		if d := &items[i].Note; !d.charged {
			c := keptRate
			if d.verdict.rescuedBy != noTrigger {
				c |= failedRate | rescuedRate
			}
			s.chargeBudget(c, d, 1)
		}
	}
	s.shed(block.Tenant())
}

func (s *Sampler) expireHistory() {
	s.buffer.ExpireHistory(s.policy.lookBack, s.now)
	if cut := s.buffer.CutItems - s.warnedOfCut; cut > 0 && s.policy.lookBack > 0 {
		s.warnedOfCut = s.buffer.CutItems
		s.logger.Warn("The look-back is cut short, so rescued sessions may lack their beginning. Raise limits::max_held_mib or limits::memory_mib, set storage, or shorten rescue::look_back.",
			zap.Duration("length", s.lookBackLength().Round(time.Millisecond)), zap.Duration("look_back", s.policy.lookBack))
	}
}

// lookBackLength returns how far back nothing is missing.
func (s *Sampler) lookBackLength() time.Duration {
	if s.buffer.CutItems == 0 {
		return s.policy.lookBack
	}
	return min(s.policy.lookBack, s.now-s.buffer.CutAt)
}
