package merge

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/gauge"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// seriesPerRecord bounds a record, which is a family and some of its series, all of one contest.
const seriesPerRecord = 256

// Section implements aggregate.Aggregate.
func (t *Table) Section() state.Section {
	return state.Section{Name: "series", Version: 2, Save: t.save, Restore: t.restore}
}

func (t *Table) save(write func([]byte)) {
	type owner struct {
		family  *family
		contest *contest
	}
	members := map[owner][]*series{}
	for _, s := range t.All() {
		of := owner{s.family, s.contest}
		members[of] = append(members[of], s)
	}
	var w wire.Writer
	for of, all := range members {
		var keeper []byte
		if top := t.closedKeepers[of.contest]; top != nil {
			keeper = top.stored
		}
		for some := range slices.Chunk(all, seriesPerRecord) {
			w = w[:0]
			w.Record(func() {
				w.Record(func() { of.family.encode(&w) })
				w.Bytes(keeper)
				for _, s := range some {
					w.Record(func() { s.encode(&w, t.flushedUntil) })
				}
			})
			keeper = nil
			write(w)
		}
	}
}

func (t *Table) restore(record state.Record) bool {
	if record.Version == 1 {
		// This was the one section whose records had a length.
		record.Reader = wire.NewReader(record.Bytes())
	}
	var f *family
	record.Nested(func(r state.Record) { f = t.decodeFamily(r) })
	if f == nil {
		return false
	}
	keeper, whole, now := record.Bytes(), true, time.Now().UnixNano()
	t.flushedUntil = now
	var c *contest
	for record.More() {
		record.Nested(func(r state.Record) {
			s := t.restoreSeries(r, f, now)
			if whole = whole && s != nil; s != nil {
				c = s.contest
			}
		})
	}
	if len(keeper) > 0 && c != nil && c.top == nil && f.account.Free() > 0 && t.addKeeper(c) != nil {
		stored := wire.NewReader(keeper)
		if c.top.keeper.Decode(stored); stored.Err() != nil {
			t.dropKeeper(c)
			return false
		}
		c.top.stored, t.closedKeepers[c] = slices.Clone(keeper), c.top
		c.top.recount()
	}
	return whole && record.Err() == nil
}

func (t *Table) restoreSeries(r state.Record, f *family, now int64) *series {
	key, winner := aggregate.Key{ID: attr.DecodeID(r.Reader), Labels: attr.DecodeSet(r.Reader)}, r.Text()
	stored := decodeHistory(r, f, now)
	if r.Err() != nil {
		return nil
	}
	if r.Version == 1 && !key.Labels.IsOverflow() {
		// Of two series that print alike, one carries on. Their sum would be a spike in the backend.
		if key.ID = t.settings.Seed.UpgradeID(key.ID, &key.Labels, f.rule.Ranked); t.Get(key.ID) != nil {
			return t.Get(key.ID)
		}
	}
	f.spelling.Learn(winner)
	return t.Restore(key, new(t.originOf(f)), func(key aggregate.Key) *series {
		s := t.joining(f)(key)
		s.winner, s.history = winner, stored
		return s
	})
}

func (f *family) encode(w *wire.Writer) {
	f.id.Encode(w)
	w.Text(string(f.tenant))
	w.Text(f.name)
	w.Text(f.main.Unit)
	w.Text(f.main.Description)
	w.Uint(uint64(f.kind))
	w.Bool(f.main.Delta)
	w.Text(f.rule.Signature(f.kind == batch.Histogram))

	var bounds []float64
	if set := f.bounds.Load(); set != nil {
		bounds = *set
	}
	encodeBounds(w, bounds)
	w.Bool(f.variant)
	for _, d := range f.descriptors() {
		w.Text(d.Name)
	}
}

// decodeFamily returns nil for a family that the rules would no longer make.
func (t *Table) decodeFamily(r state.Record) *family {
	id, of := attr.DecodeID(r.Reader), tenant.ID(r.Text())
	m := batch.Metric{Name: r.Text(), Unit: r.Text(), Description: r.Text(), Kind: batch.Kind(min(r.Uint(), uint64(batch.Kinds)))}
	delta, signature := r.Bool(), r.Text()
	bounds := decodeBounds(r.Reader)
	var (
		variant bool
		names   [descriptorCount]string
	)
	if r.HasMore() {
		variant = r.Bool()
		for i := range names {
			names[i] = r.Text()
		}
	}

	signatureOf := (*rule.Merge).Signature
	if r.Version == 1 {
		signatureOf = (*rule.Merge).SignatureV1
	}
	if r.Err() != nil || m.Kind == batch.Kinds {
		return nil
	}
	merges, _ := t.settings.Rules.Match(m.Name, m.Kind.Type())
	at := slices.IndexFunc(merges, func(merge *rule.Merge) bool { return signature == signatureOf(merge, m.Kind == batch.Histogram) })
	if at < 0 || len(bounds) >= merges[at].Sketch.MaxBuckets {
		return nil
	}
	m.Merge = merges[at]
	f := t.families[id]
	if f == nil {
		f = t.newFamily(id, of, &m)
		f.offerBounds(bounds)
		f.variant, f.settledAt = variant, -1
		for i, d := range f.descriptors() {
			d.Name = cmp.Or(names[i], d.Name)
		}
	}
	if f.main.Delta != delta || f.kind != m.Kind {
		return nil
	}
	return f
}

func (s *series) encode(w *wire.Writer, end int64) {
	s.ID.Encode(w)
	s.Labels.Encode(w)
	w.Text(s.winner)
	w.Fixed(uint64(s.firstStart))
	w.Fixed(uint64(s.start))
	// Time spent down does not count towards the TTL.
	w.Int(end - s.active)
	w.Bool(s.gaugeOpen)
	w.Bool(s.derivedOpen)
	s.total.Encode(w)
	w.Uint(s.count)
	w.Float(s.sum)
	if s.family.rule.Outputs.AsSource && s.family.kind == batch.Histogram {
		s.form.encode(w)
	}
	if w.Bool(s.exponential != nil); s.exponential != nil {
		s.exponential.Encode(w)
	}
	if w.Bool(s.explicit != nil); s.explicit != nil {
		s.explicit.Encode(w)
	}
	if w.Bool(s.combiner != nil); s.combiner != nil {
		s.combiner.Encode(w)
	}
	for _, flag := range []bool{s.mainSent, s.summarySent, s.paused, s.unsent} {
		w.Bool(flag)
	}
	w.Bool(s.hadNegative)
	w.Int(s.lastExemplar)
}

func decodeHistory(record state.Record, f *family, now int64) history {
	r := record.Reader
	h := history{
		firstStart: int64(r.Fixed()), start: int64(r.Fixed()), active: now - r.Int(), gaugeOpen: r.Bool(), derivedOpen: r.Bool(),
		total: batch.DecodeNumber(r), count: r.Uint(), sum: r.Float(),
	}
	if f.rule.Outputs.AsSource && f.kind == batch.Histogram {
		h.form = decodeForm(r)
	}
	if r.Bool() {
		h.exponential = &histogram.ExponentialTotal{}
		h.exponential.Decode(r)
	}
	if r.Bool() {
		if bounds, known := h.boundsIn(f); !known {
			r.Fail()
		} else {
			h.explicit = &histogram.ExplicitTotal{}
			h.explicit.Decode(r, bounds)
		}
	}
	if r.Bool() {
		h.combiner = &gauge.Combiner{}
		h.combiner.Decode(r)
	}
	h.mainSent, h.summarySent = h.firstStart != 0, h.firstStart != 0
	if record.HasMore() {
		h.mainSent, h.summarySent, h.paused, h.unsent = r.Bool(), r.Bool(), r.Bool(), r.Bool()
	}
	if h.hadNegative = h.sum < 0; record.HasMore() {
		h.hadNegative, h.lastExemplar = r.Bool(), r.Int()
	}
	return h
}
