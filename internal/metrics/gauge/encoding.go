package gauge

import (
	"math"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Encode writes what f remembers: a list of its sources, in rising order.
func (f *Fleet) Encode(w *wire.Writer) {
	w.Len(len(f.members))
	for i := range f.members {
		m := &f.members[i]
		w.Fixed(m.source[0])
		w.Fixed(m.source[1])
		w.Int(m.last.time)
		w.Int(m.last.arrival)
		w.Float(m.last.value)
		w.Bool(m.last.hole)
		w.Int(m.heard)
		w.Int(m.patience)
	}
}

// Decode reads into a new Fleet what Encode wrote.
func (f *Fleet) Decode(r *wire.Reader) {
	for i := range r.Len() {
		m := member{source: Source{r.Fixed(), r.Fixed()}}
		m.last = sample{time: r.Int(), arrival: r.Int(), value: r.Float(), hole: r.Bool()}
		m.heard, m.patience, m.clock.newest = r.Int(), r.Int(), m.last

		inOrder := i == 0 || f.members[len(f.members)-1].source.compare(m.source) < 0
		finite := math.Abs(m.last.value) <= math.MaxFloat64
		if r.Err() != nil || !inOrder || !finite || m.last.time <= 0 || min(m.last.arrival, m.heard, m.patience) < 0 {
			r.Fail()
			return
		}
		f.members = append(f.members, m)
	}
}
