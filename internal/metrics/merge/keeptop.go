package merge

import (
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
	"github.com/otelsketch/otelsketch/internal/topk"
)

// PlacesPerSeries times max_series caps the sum of k over all that keep_top ranks.
// It is above 1 because most metrics and tenants have fewer than k values.
const PlacesPerSeries = 2

// folder applies keep_top to one family. A value that has a slot in the keeper
// fills cells of its own, one for each set of the other attributes. If it wins
// they become its series' windows, and if not they fold into `other`.
type folder struct {
	keeper *topk.Keeper
	// due says that the table's window has closed, and this one's not yet.
	due bool
	// slots holds the list of each slot's candidates. index finds all but the first of a list.
	slots []*candidate
	index map[candidateKey]*candidate

	// winners gives the slot of each winner of the closed window. It changes only under the table's lock.
	winners map[string]int
	// The flusher's.
	closed []*candidate
	stored wire.Writer
}

type candidate struct {
	cell
	other *series
	next  *candidate
}

type candidateKey struct {
	slot  int
	other *series
}

// places returns what ranking the family counts for. A keeper is never smaller than for this many.
func (f *family) places() int {
	const least = 32
	return max(f.rule.K, least)
}

// addFolder starts ranking a family, or returns nil at the limit.
func (t *Table) addFolder(f *family) *folder {
	if t.usage.Places > 0 && t.usage.Places+f.places() > PlacesPerSeries*t.settings.MaxSeries {
		return nil
	}
	t.usage.Places += f.places()
	keeper := topk.NewKeeper(f.rule.K)
	f.folder = &folder{
		keeper: keeper, index: map[candidateKey]*candidate{},
		slots: make([]*candidate, keeper.Slots()), closed: make([]*candidate, keeper.Slots()), winners: map[string]int{},
	}
	t.folders[f] = f.folder
	return f.folder
}

func (t *Table) dropFolder(f *family) {
	if f.folder != nil {
		t.usage.Places -= f.places()
		f.folder = nil
		delete(t.folders, f)
	}
}

// compete ranks a point's value, and returns the cell that the point goes to.
func (t *Table) compete(other *series, key []byte, run *batch.Run, p *batch.Point) *cell {
	f, folded := other.family, &other.cells[t.open]
	// A level has no weight to rank by, and `other` may come from an earlier tier.
	if run.Kind.IsLevel() || string(key) == f.rule.Other[attr.KeyLevel(key)] {
		return folded
	}
	if f.folder == nil && t.addFolder(f) == nil {
		t.usage.PlaceHits++
		return folded
	}

	fd := f.folder
	if fd.due {
		fd.close()
	}
	slot, evicted := fd.keeper.Add(key, run.Weight(p, f.rule.BySum))
	if slot < 0 {
		return folded
	}
	if evicted {
		t.evict(fd, slot)
	}
	first := fd.slots[slot]
	if first != nil && first.other == other {
		return &first.cell
	}
	if c := fd.index[candidateKey{slot, other}]; c != nil {
		return &c.cell
	}

	// The last winners have as much room again, so that passers-by cannot crowd them out.
	room := t.settings.MaxSeries
	if _, won := fd.winners[string(key)]; won {
		room *= 2
	}
	if t.usage.Candidates >= room {
		t.usage.CandidateHits++
		return folded
	}
	t.usage.Candidates++
	c := t.spare.Get()
	if c.other = other; first == nil {
		fd.slots[slot] = c
	} else {
		c.next, first.next = first.next, c
		fd.index[candidateKey{slot, other}] = c
	}
	return &c.cell
}

func (t *Table) evict(fd *folder, slot int) {
	for c := fd.slots[slot]; c != nil; c = t.fold(c, c.other, t.open) {
		delete(fd.index, candidateKey{slot, c.other})
		t.usage.Candidates--
	}
	fd.slots[slot] = nil
}

// fold empties c into a cell of s, gives c up, and returns the next in its list.
func (t *Table) fold(c *candidate, s *series, window int) *candidate {
	s.cells[window].merge(&c.cell, &s.family.rule.Sketch)
	next := c.next
	c.reset()
	c.other, c.next = nil, nil
	t.spare.Put(c)
	return next
}

// close ends the ranking's window, under the table's lock. Swap leaves that to
// whoever next needs the folder, so that ingest never waits for all of them.
func (fd *folder) close() {
	clear(fd.winners)
	for _, winner := range fd.keeper.Close() {
		fd.winners[winner.Key] = winner.Slot
	}
	fd.slots, fd.closed, fd.due = fd.closed, fd.slots, false
	clear(fd.index)
	fd.stored = fd.stored[:0]
	fd.keeper.Encode(&fd.stored)
}

// settle gives the closed window's candidates to their own series or to `other`.
func (t *Table) settle(f *family, fd *folder, closed int) {
	t.mu.Lock()
	if fd.due {
		if fd.close(); len(fd.winners) == 0 {
			t.dropFolder(f)
		}
	}
	t.mu.Unlock()

	for key, slot := range fd.winners {
		for c := fd.closed[slot]; c != nil; {
			c = t.fold(c, t.winnerSeries(c.other, key), closed)
		}
		fd.closed[slot] = nil
	}
	for _, c := range fd.closed {
		for c != nil {
			c = t.fold(c, c.other, closed)
		}
	}
	clear(fd.closed)
}

// winnerSeries returns the series of one value beside an `other` series, which stands in for it at the limit.
func (t *Table) winnerSeries(other *series, key string) *series {
	id := other.id.Plus(t.settings.Seed.Text(attr.RankedValue, key))
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.series.Get(id); s != nil {
		return s
	}
	if t.series.Len() >= t.settings.MaxSeries {
		t.usage.SeriesHits++
		return other
	}
	return t.insert(&series{id: id, family: other.family, set: other.set.With(other.family.rule.Ranked, key), winner: key})
}
