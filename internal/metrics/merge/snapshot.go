package merge

import (
	"math"
	"slices"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/gauge"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// seriesPerRecord bounds a record, which is a family and some of its series.
const seriesPerRecord = 256

// Save hands to write the records of every series as of the last Flush, which ended at end.
func (t *Table) Save(write func([]byte), end int64) {
	members := map[*family][]*series{}
	for _, s := range t.ordered {
		members[s.family] = append(members[s.family], s)
	}
	var body, record wire.Writer
	for f, all := range members {
		var keeper []byte
		if fd := t.closed[f]; fd != nil {
			keeper = fd.stored
		}
		for some := range slices.Chunk(all, seriesPerRecord) {
			body, record = body[:0], record[:0]
			f.encode(&body)
			body.Bytes(keeper)
			keeper = nil
			for _, s := range some {
				s.encode(&body, end)
			}
			record.Bytes(body)
			write(record)
		}
	}
}

// Restore reads records that Save wrote, before the table is in use. It
// reports false if some no longer fit the rules or the limits.
func (t *Table) Restore(r *wire.Reader, now int64) (whole bool) {
	whole = true
	for r.More() {
		body := wire.NewReader(r.Bytes())
		whole = t.restoreRecord(body, now) && body.Err() == nil && whole
	}
	return whole
}

func (t *Table) restoreRecord(r *wire.Reader, now int64) bool {
	f := t.decodeFamily(r)
	if f == nil {
		return false
	}
	keeper, whole := r.Bytes(), true
	for r.More() {
		s := decodeSeries(r, f, now)
		full := t.series.Len() >= t.settings.MaxSeries || t.series.Get(s.id) != nil
		if s.id == (attr.ID{}) {
			full = t.usage.Overflows >= MaxOverflows || f.overflow != nil
		}
		if full || r.Err() != nil {
			whole = false
		} else {
			t.insert(s)
		}
	}
	if len(keeper) > 0 && f.series > 0 && f.rule.K > 0 && f.folder == nil && t.addFolder(f) != nil {
		stored := wire.NewReader(keeper)
		if f.folder.keeper.Decode(stored); stored.Err() != nil {
			t.dropFolder(f)
			return false
		}
	}
	return whole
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
	w.Len(len(bounds))
	for _, bound := range bounds {
		w.Float(bound)
	}
}

// decodeFamily returns nil for a family that the rules would no longer make.
func (t *Table) decodeFamily(r *wire.Reader) *family {
	id, of := attr.DecodeID(r), tenant.ID(r.Text())
	m := batch.Metric{Name: r.Text(), Unit: r.Text(), Description: r.Text(), Kind: batch.Kind(min(r.Uint(), uint64(batch.Kinds)))}
	delta, signature := r.Bool(), r.Text()
	bounds := make([]float64, r.Len())
	for i := range bounds {
		if bounds[i] = r.Float(); math.IsNaN(bounds[i]) || math.IsInf(bounds[i], 0) || i > 0 && bounds[i] <= bounds[i-1] {
			r.Fail()
		}
	}

	m.Merge, _ = t.settings.Rules.Match(m.Name)
	if r.Err() != nil || m.Merge == nil || m.Kind == batch.Kinds || m.Kind == batch.Gauge && !m.Merge.TakesGauges ||
		signature != m.Merge.Signature(m.Kind == batch.Histogram) || len(bounds) >= m.Merge.Sketch.MaxBuckets {
		return nil
	}
	f := t.families[id]
	if f == nil {
		f = newFamily(id, of, &m, t.settings.Delta)
		f.offerBounds(bounds)
	}
	if f.main.Delta != delta || f.kind != m.Kind {
		return nil
	}
	return f
}

func (s *series) encode(w *wire.Writer, end int64) {
	s.id.Encode(w)
	s.set.Encode(w)
	w.Text(s.winner)
	w.Fixed(uint64(s.born))
	w.Fixed(uint64(s.since))
	// Time spent down does not count towards the TTL.
	w.Int(end - s.active)
	w.Bool(s.liveLevel)
	w.Bool(s.liveDerived)
	s.total.Encode(w)
	w.Uint(s.count)
	w.Float(s.sum)
	if w.Bool(s.exponential != nil); s.exponential != nil {
		s.exponential.Encode(w)
	}
	if w.Bool(s.explicit != nil); s.explicit != nil {
		s.explicit.Encode(w)
	}
	if w.Bool(s.fleet != nil); s.fleet != nil {
		s.fleet.Encode(w)
	}
}

func decodeSeries(r *wire.Reader, f *family, now int64) *series {
	s := &series{id: attr.DecodeID(r), family: f, set: attr.DecodeSet(r), winner: r.Text()}
	s.history = history{
		born: int64(r.Fixed()), since: int64(r.Fixed()), active: now - r.Int(), liveLevel: r.Bool(), liveDerived: r.Bool(),
		total: batch.DecodeNumber(r), count: r.Uint(), sum: r.Float(),
	}
	if r.Bool() {
		s.exponential = &histogram.ExponentialTotal{}
		s.exponential.Decode(r)
	}
	if r.Bool() {
		if bounds := f.bounds.Load(); bounds == nil {
			r.Fail()
		} else {
			s.explicit = &histogram.ExplicitTotal{}
			s.explicit.Decode(r, *bounds)
		}
	}
	if r.Bool() {
		s.fleet = &gauge.Fleet{}
		s.fleet.Decode(r)
	}
	return s
}
