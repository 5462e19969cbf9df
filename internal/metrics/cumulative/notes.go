package cumulative

import (
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// notation is what the tracker notes beside the streams themselves.
type notation interface {
	watch | metricPace | instance | siblings
}

type noted[T notation] interface {
	*T
	header() *entry
}

// note returns what a table has under key. It makes it if there is room, of which there is for three notes to a stream.
func note[T notation, P noted[T]](v *senderUpdate, notes *attr.Table[T], key attr.ID) *T {
	n := notes.Get(key)
	switch {
	case n != nil:
		v.claim(P(n).header(), 0)
	case v.payer.entries.Load() < 4*int64(v.settings.MaxStreams) && v.hasRoom():
		n = new(T)
		e := P(n).header()
		e.seen = v.now
		v.payer.take(e, 0)
		v.payer.charge(e, sizeOf[T]())
		notes.Put(key, n)
	}
	return n
}
