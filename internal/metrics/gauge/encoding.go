package gauge

import (
	"math"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Encode writes what f remembers: a list of its streams, in rising order.
func (f *Combiner) Encode(w *wire.Writer) {
	w.Len(len(f.streams))
	for i := range f.streams {
		m := &f.streams[i]
		w.Fixed(m.id[0])
		w.Fixed(m.id[1])
		w.Int(m.last.time)
		w.Int(m.last.arrival)
		w.Float(m.last.value)
		w.Bool(m.last.hole)
		w.Int(m.lastSeen)
		w.Int(m.timeout)
	}
}

// Decode reads into a new Combiner what Encode wrote.
func (f *Combiner) Decode(r *wire.Reader) {
	for i := range r.Len() {
		m := stream{id: StreamID{r.Fixed(), r.Fixed()}}
		m.last = sample{time: r.Int(), arrival: r.Int(), value: r.Float(), hole: r.Bool()}
		m.lastSeen, m.timeout, m.clock.newest = r.Int(), r.Int(), m.last

		inOrder := i == 0 || f.streams[len(f.streams)-1].id.compare(m.id) < 0
		finite := math.Abs(m.last.value) <= math.MaxFloat64
		if r.Err() != nil || !inOrder || !finite || m.last.time <= 0 || min(m.last.arrival, m.lastSeen, m.timeout) < 0 {
			r.Fail()
			return
		}
		f.streams = append(f.streams, m)
	}
}
