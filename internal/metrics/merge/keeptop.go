package merge

import (
	"cmp"

	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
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
	// candidates is how many the slots have. They count in candidateShare, as the keeper does in placeShare.
	candidates                 int64
	candidateShare, placeShare *memory.Share
	account                    *memory.Account
	// bytes is what the keeper counts as in the account, without its candidates. lists is the part that changes only when it closes.
	bytes, lists int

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
	share := t.places.Shares.Of(f.tenant)
	if t.places.Shares.Used() > 0 && !share.Admits(t.places.Capacity-f.places()+1) {
		return nil
	}
	share.Add(f.places())
	keeper := topk.NewKeeper(f.rule.K)
	c.top = &topKeeper{
		keeper: keeper, placeShare: share, account: f.account,
		slots: make([]*candidate, keeper.Slots()), closed: make([]*candidate, keeper.Slots()), winners: map[string]int{},
	}
	c.top.recount()
	t.keepers[c] = c.top
	return c.top
}

func (t *Table) dropKeeper(c *contest) {
	if top := c.top; top != nil {
		top.account.Add(t.Kind, int64(t.evictAll(top)-top.bytes))
		top.placeShare.Add(-c.family.places())
		// The closed window still needs its winners.
		c.top, top.keeper, top.stored = nil, nil, nil
		delete(t.keepers, c)
	}
}

// compete ranks a point's value, and returns the window that the point goes to.
func (t *Table) compete(o *aggregate.Origin, other *series, key []byte, run *batch.Run, p *batch.Point) *window {
	f, folded := other.family, &other.windows[t.Open()]
	// Gauges cannot be ranked, and `other` may come from an earlier tier.
	if run.Kind.IsGauge() || f.isOther(key) {
		return folded
	}
	top := t.keeperOf(o, other.contest)
	if top == nil {
		return folded
	}
	key = f.spelling.Of(key)
	mayGrow := o.MayGrow(&other.Key)
	if !mayGrow && !top.keeper.HasRoom(key) {
		o.Account.Hit()
		return folded
	}
	slot, evicted := top.keeper.Add(key, run.Weight(p, f.rule.BySum))
	if o.Grow(top.measure()); slot < 0 {
		return folded
	}
	if evicted {
		o.Grow(t.evict(top, slot))
	}
	c := top.slots[slot]
	if c != nil && c.other != other {
		c = top.index[candidateKey{slot, other}]
	}
	if !mayGrow && (c == nil || !c.hasRoom(run, p)) {
		o.Account.Hit()
		return folded
	}
	if c == nil {
		if c = t.addCandidate(o, top, candidateKey{slot, other}, key); c == nil {
			return folded
		}
	}
	return &c.window
}

// keeperOf returns a contest's keeper, ready for the open window, or nil if there is no room for one.
func (t *Table) keeperOf(o *aggregate.Origin, c *contest) *topKeeper {
	switch {
	case c.top != nil && !c.top.due:
	case c.top != nil:
		if !o.MayGrow(&aggregate.Key{}) {
			o.Account.Hit()
			return nil
		}
		c.top.close()
		// The meter must see what that took.
		o.Settle()
	case !o.HasRoom():
		o.Account.Hit()
	case t.addKeeper(c) == nil:
		t.places.Hits++
	default:
		o.Settle()
	}
	return c.top
}

// addCandidate returns nil at the limit.
func (t *Table) addCandidate(o *aggregate.Origin, top *topKeeper, at candidateKey, key []byte) *candidate {
	limit := &t.candidates
	if limit.Shares.Used() >= limit.Capacity {
		t.reclaim(top, at.slot)
	}
	if top.candidates == 0 {
		top.candidateShare = limit.Shares.Of(o.Tenant)
	}
	// The last winners have as much room again, so that rare values cannot crowd them out.
	_, won := top.winners[string(key)]
	if share := top.candidateShare; !won && share.Room(limit.Capacity) <= 0 || !share.Admits(2*limit.Capacity) {
		limit.Hits++
		return nil
	}
	if !won && !o.HasRoom() {
		o.Account.Hit()
		return nil
	}
	top.countCandidates(1)
	c, reused := t.spare.Get().(*candidate)
	if !reused {
		c = new(candidate)
	}
	o.Grow(candidateBytes + c.bytes())
	c.other = at.other
	if first := top.slots[at.slot]; first == nil {
		top.slots[at.slot] = c
	} else {
		if top.index == nil {
			top.index = map[candidateKey]*candidate{}
		}
		c.next, first.next, top.index[at] = first.next, c, c
	}
	return c
}

func (top *topKeeper) countCandidates(n int64) {
	if n != 0 {
		top.candidates += n
		top.candidateShare.Add(n)
	}
}

// reclaim makes room for a slot's candidate. It folds those of all other values that are not
// set to win, in every contest. After each run it waits for as many calls as the run had
// slots to look at, less the candidates that it freed, so its cost for each point is constant.
func (t *Table) reclaim(asker *topKeeper, askerSlot int) {
	if t.untilReclaim--; t.untilReclaim > 0 {
		return
	}
	before, looked := t.candidates.Shares.Used(), 0
	for _, top := range t.keepers {
		if looked++; top.due {
			continue
		}
		looked += top.keeper.Tracked()
		grown := 0
		for _, slot := range top.keeper.Outsiders() {
			if top != asker || slot != askerSlot {
				grown += t.evict(top, slot)
			}
		}
		top.account.Add(t.Kind, int64(grown+top.measure()))
	}
	t.untilReclaim = looked - int(before-t.candidates.Shares.Used())
}

// evict folds the candidates of a slot into `other`, and returns the change in bytes.
func (t *Table) evict(top *topKeeper, slot int) (grown int) {
	for top.slots[slot] != nil {
		other := top.slots[slot].other
		delete(top.index, candidateKey{slot, other})
		top.countCandidates(-1)
		grown += t.fold(&top.slots[slot], other, t.Open())
	}
	return grown
}

func (t *Table) evictAll(top *topKeeper) (grown int) {
	for slot := 0; top.candidates > 0; slot++ {
		grown += t.evict(top, slot)
	}
	return grown
}

// fold empties the first candidate of a list into a window of s, gives it up, and returns the change in bytes.
func (t *Table) fold(list **candidate, s *series, index int) (grown int) {
	c := *list
	grown = s.windows[index].merge(&c.window, &s.family.rule.Sketch, t.exemplarRoom()) - candidateBytes - c.bytes()
	c.reset()
	*list, c.other, c.next = c.next, nil, nil
	t.spare.Put(c)
	return grown
}

// close ends the ranking's window, under the table's lock. Swap leaves that to
// whoever next needs the topKeeper, so that ingest never waits for all of them.
func (top *topKeeper) close() {
	clear(top.winners)
	for _, winner := range top.keeper.Close() {
		top.winners[winner.Key] = winner.Slot
	}
	top.slots, top.closed, top.due = top.closed, top.slots, false
	top.index = nil
	top.stored = top.stored[:0]
	top.keeper.Encode(&top.stored)
	top.recount()
}

// closeKeeper makes a contest's winners known, and stops ranking it if there are none, or if there is no memory to remember them.
func (t *Table) closeKeeper(c *contest, top *topKeeper) {
	t.Lock()
	defer t.Unlock()
	if !top.due {
		return
	}
	if top.close(); len(top.winners) == 0 {
		t.dropKeeper(c)
	} else if o := t.originOf(c.family); !o.MayGrow(&aggregate.Key{}) {
		o.Account.Hit()
		t.dropKeeper(c)
	}
}

// assignCandidates gives the closed window's candidates to their own series or to `other`.
func (t *Table) assignCandidates(top *topKeeper, closed int) {
	// The losers go first, so that the winners' series can have their memory.
	wins, grown := make([]bool, len(top.closed)), 0
	for _, slot := range top.winners {
		wins[slot] = true
	}
	for slot := range top.closed {
		for list := &top.closed[slot]; *list != nil && !wins[slot]; {
			grown += t.fold(list, (*list).other, closed)
		}
	}
	top.account.Add(t.Kind, int64(grown))
	for key, slot := range top.winners {
		for list := &top.closed[slot]; *list != nil; {
			top.account.Add(t.Kind, int64(t.fold(list, t.winnerSeries((*list).other, key), closed)))
		}
	}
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
	o := t.originOf(other.family)
	defer o.Settle()
	return t.valueSeries(&o, other, []byte(key))
}

// valueSeries is addWinner under the table's lock.
func (t *Table) valueSeries(o *aggregate.Origin, other *series, ranked []byte) *series {
	id := other.ID.Plus(t.settings.Seed.Bytes(attr.RankedValue, ranked))
	if s := t.Get(id); s != nil {
		return s
	}
	if !t.Admits(o) {
		return nil
	}
	key := string(ranked)
	return t.Insert(aggregate.Key{ID: id, Labels: other.Labels.With(other.family.rule.Ranked, key)}, o, func(k aggregate.Key) *series {
		s := t.joining(other.family)(k)
		s.winner = key
		return s
	})
}
