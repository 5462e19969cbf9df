package gauge

import (
	"math"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Encode writes what c remembers: a list of its streams, in rising order.
func (c *Combiner) Encode(w *wire.Writer) {
	w.Len(len(c.streams))
	for i := range c.streams {
		st := &c.streams[i]
		w.Fixed(st.id[0])
		w.Fixed(st.id[1])
		w.Int(st.last.time)
		w.Int(st.last.arrival)
		w.Float(st.last.value)
		w.Bool(st.last.hole)
		w.Int(st.lastSeen)
		w.Int(st.timeout)
	}
}

// Decode reads into a new Combiner what Encode wrote.
func (c *Combiner) Decode(r *wire.Reader) {
	for i := range r.Len() {
		st := stream{id: StreamID{r.Fixed(), r.Fixed()}}
		st.last = sample{time: r.Int(), arrival: r.Int(), value: r.Float(), hole: r.Bool()}
		st.lastSeen, st.timeout, st.clock.newest = r.Int(), r.Int(), st.last

		inOrder := i == 0 || c.streams[len(c.streams)-1].id.compare(st.id) < 0
		finite := math.Abs(st.last.value) <= math.MaxFloat64
		if r.Err() != nil || !inOrder || !finite || st.last.time <= 0 || min(st.last.arrival, st.lastSeen, st.timeout) < 0 {
			r.Fail()
			return
		}
		c.streams = append(c.streams, st)
	}
}
