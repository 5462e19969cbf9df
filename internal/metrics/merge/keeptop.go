package merge

import (
	"cmp"

	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
	"github.com/otelsketch/otelsketch/internal/topk"
)

// placesPerSeries times max_series caps the sum of k over all that keep_top ranks.
// It is above 1 because most metrics and tenants have fewer than k values.
const placesPerSeries = 2

// topKeeper applies keep_top to one contest. A value that has a slot in the keeper
// fills windows of its own, one for each set of the other attributes. If it wins
// they become its series' windows, and if not they fold into `other`.
type topKeeper struct {
	keeper *topk.Keeper
	// due says that the table's window has closed, and the keeper's not yet.
	due bool
	// slots holds the list of each slot's candidates. index finds all but the first of a list.
	slots []*candidate
	index map[candidateKey]*candidate

	// winners gives the slot of each winner of the closed window. It changes only under the table's lock.
	winners map[string]int
	// Only the flush goroutine uses these fields.
	closed []*candidate
	stored wire.Writer
}

type candidate struct {
	window
	other *series
	next  *candidate
}

type candidateKey struct {
	slot  int
	other *series
}

// places returns a contest's share of the keep_top_places limit: its k, or the size of the smallest keeper.
func (f *family) places() int64 {
	const least = 32
	return int64(max(f.rule.K, least))
}

// addKeeper starts ranking a contest, or returns nil at the limit.
func (t *Table) addKeeper(c *contest) *topKeeper {
	f := c.family
	if t.places.Used > 0 && t.places.Used+f.places() > t.places.Capacity {
		return nil
	}
	t.places.Used += f.places()
	keeper := topk.NewKeeper(f.rule.K)
	c.top = &topKeeper{
		keeper: keeper, index: map[candidateKey]*candidate{},
		slots: make([]*candidate, keeper.Slots()), closed: make([]*candidate, keeper.Slots()), winners: map[string]int{},
	}
	t.keepers[c] = c.top
	return c.top
}

func (t *Table) dropKeeper(c *contest) {
	if c.top != nil {
		t.places.Used -= c.family.places()
		c.top = nil
		delete(t.keepers, c)
	}
}

// compete ranks a point's value, and returns the window that the point goes to.
func (t *Table) compete(other *series, key []byte, run *batch.Run, p *batch.Point) *window {
	f, folded := other.family, &other.windows[t.Open()]
	// Gauges cannot be ranked, and `other` may come from an earlier tier.
	if run.Kind.IsGauge() || f.isOther(key) {
		return folded
	}
	if other.contest.top == nil && t.addKeeper(other.contest) == nil {
		t.places.Hits++
		return folded
	}

	top := other.contest.top
	if top.due {
		top.close()
	}
	key = f.spelling.Of(key)
	slot, evicted := top.keeper.Add(key, run.Weight(p, f.rule.BySum))
	if slot < 0 {
		return folded
	}
	if evicted {
		t.evict(top, slot)
	}
	first := top.slots[slot]
	if first != nil && first.other == other {
		return &first.window
	}
	if c := top.index[candidateKey{slot, other}]; c != nil {
		return &c.window
	}

	// The last winners have as much room again, so that rare values cannot crowd them out.
	room := t.candidates.Capacity
	if _, won := top.winners[string(key)]; won {
		room *= 2
	}
	if t.candidates.Used >= t.candidates.Capacity {
		t.reclaim(top, slot)
	}
	if t.candidates.Used >= room {
		t.candidates.Hits++
		return folded
	}
	t.candidates.Used++
	c, reused := t.spare.Get().(*candidate)
	if !reused {
		c = new(candidate)
	}
	if c.other = other; first == nil {
		top.slots[slot] = c
	} else {
		c.next, first.next = first.next, c
		top.index[candidateKey{slot, other}] = c
	}
	return &c.window
}

// reclaim makes room for a slot's candidate. It folds those of all other values that are not
// set to win, in every contest. After each run it waits for as many calls as the run had
// slots to look at, less the candidates that it freed, so its cost for each point is constant.
func (t *Table) reclaim(asker *topKeeper, askerSlot int) {
	if t.untilReclaim--; t.untilReclaim > 0 {
		return
	}
	before, looked := t.candidates.Used, 0
	for _, top := range t.keepers {
		if looked++; top.due {
			continue
		}
		looked += top.keeper.Tracked()
		for _, slot := range top.keeper.Outsiders() {
			if top != asker || slot != askerSlot {
				t.evict(top, slot)
			}
		}
	}
	t.untilReclaim = looked - int(before-t.candidates.Used)
}

func (t *Table) evict(top *topKeeper, slot int) {
	for c := top.slots[slot]; c != nil; c = t.fold(c, c.other, t.Open()) {
		delete(top.index, candidateKey{slot, c.other})
		t.candidates.Used--
	}
	top.slots[slot] = nil
}

// fold empties c into a window of s, gives c up, and returns the next in its list.
func (t *Table) fold(c *candidate, s *series, index int) *candidate {
	s.windows[index].merge(&c.window, &s.family.rule.Sketch, t.exemplarRoom())
	next := c.next
	c.reset()
	c.other, c.next = nil, nil
	t.spare.Put(c)
	return next
}

// close ends the ranking's window, under the table's lock. Swap leaves that to
// whoever next needs the topKeeper, so that ingest never waits for all of them.
func (top *topKeeper) close() {
	clear(top.winners)
	for _, winner := range top.keeper.Close() {
		top.winners[winner.Key] = winner.Slot
	}
	top.slots, top.closed, top.due = top.closed, top.slots, false
	clear(top.index)
	top.stored = top.stored[:0]
	top.keeper.Encode(&top.stored)
}

// closeKeeper makes a contest's winners known, and stops ranking it if there are none.
func (t *Table) closeKeeper(c *contest, top *topKeeper) {
	t.Lock()
	defer t.Unlock()
	if top.due {
		if top.close(); len(top.winners) == 0 {
			t.dropKeeper(c)
		}
	}
}

// assignCandidates gives the closed window's candidates to their own series or to `other`.
func (t *Table) assignCandidates(top *topKeeper, closed int) {
	for key, slot := range top.winners {
		for c := top.closed[slot]; c != nil; {
			c = t.fold(c, t.winnerSeries(c.other, key), closed)
		}
		top.closed[slot] = nil
	}
	for _, c := range top.closed {
		for c != nil {
			c = t.fold(c, c.other, closed)
		}
	}
	clear(top.closed)
}

// winnerSeries returns the series of one value beside an `other` series, which stands in for it at the limit.
func (t *Table) winnerSeries(other *series, key string) *series {
	if attr.PrintsAs(key, other.family.rule.OtherText) {
		return other
	}
	s := t.addWinner(other, key)
	if s == nil && !t.droppedPaused && !t.settings.Delta {
		// The series of former winners give way. One that returns starts again at zero, where deltas would have a gap.
		t.droppedPaused = true
		t.removeIdle(func(s *series) bool { return s.paused && !t.listed(s) })
		s = t.addWinner(other, key)
	}
	return cmp.Or(s, other)
}

// addWinner finds or makes the series of one value. It returns nil at the limit.
func (t *Table) addWinner(other *series, key string) *series {
	t.Lock()
	defer t.Unlock()
	return t.valueSeries(other, []byte(key))
}

// valueSeries is addWinner under the table's lock.
func (t *Table) valueSeries(other *series, ranked []byte) *series {
	id := other.ID.Plus(t.settings.Seed.Bytes(attr.RankedValue, ranked))
	if s := t.Get(id); s != nil {
		return s
	}
	key := string(ranked)
	s := t.Insert(aggregate.Key{ID: id, Labels: other.Labels.With(other.family.rule.Ranked, key)}, &t.quota, t.joining(other.family))
	if s != nil {
		s.winner = key
	}
	return s
}
