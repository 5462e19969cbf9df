package merge

import (
	"slices"

	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// formChangeWindows is how many windows in a row must have another form before a series takes it.
const formChangeWindows = 5

// form is the kind of histogram that a series goes out as under the output `histogram`. It
// belongs to the series, since two services often give one metric different bounds.
type form struct {
	bounds   []float64
	explicit bool
	// streak counts the windows in a row whose sources all had other bounds.
	streak uint8
}

// follow gives a series the form of its sources. An exponential source changes it at once. Other
// bounds must last, so that a rollout does not start the series again in every window.
func (s *series) follow(shape *histogram.Shape, start int64) {
	var next form
	if shape.IsExplicit() {
		next = form{bounds: s.family.thin(shape.Bounds()), explicit: true}
	} else if !shape.Exponential {
		return
	}
	switch own := s.form; {
	case own == nil:
	case own.explicit == next.explicit && slices.Equal(own.bounds, next.bounds):
		own.streak = 0
		return
	case !next.explicit || own.explicit && len(own.bounds) == 0:
	case len(next.bounds) == 0 || shape.Mixed && own.explicit:
		own.streak = 0
		return
	case own.streak+1 < formChangeWindows:
		own.streak++
		return
	}
	if s.form != nil && !s.family.main.Delta {
		s.start = start
	}
	s.form, s.explicit, s.exponential, s.mainSent = new(next), nil, nil, false
}

// boundsIn returns those of an explicit output, once they are known.
func (h *history) boundsIn(f *family) (bounds []float64, known bool) {
	if h.form != nil {
		return h.form.bounds, h.form.explicit
	}
	if shared := f.bounds.Load(); shared != nil {
		return *shared, true
	}
	return nil, false
}

// thin returns bounds, thinned evenly if they do not fit max_buckets.
func (f *family) thin(bounds []float64) []float64 {
	room := f.rule.Sketch.MaxBuckets - 1
	if len(bounds) <= room {
		return bounds
	}
	step := (len(bounds) + room - 1) / room
	var kept []float64
	for i := (len(bounds) - 1) % step; i < len(bounds); i += step {
		kept = append(kept, bounds[i])
	}
	return kept
}

func (f *form) encode(w *wire.Writer) {
	if w.Bool(f != nil); f != nil {
		w.Bool(f.explicit)
		encodeBounds(w, f.bounds)
	}
}

func decodeForm(r *wire.Reader) *form {
	if !r.Bool() {
		return nil
	}
	return &form{explicit: r.Bool(), bounds: decodeBounds(r)}
}

func encodeBounds(w *wire.Writer, bounds []float64) {
	w.Len(len(bounds))
	for _, bound := range bounds {
		w.Float(bound)
	}
}

func decodeBounds(r *wire.Reader) []float64 {
	bounds := make([]float64, r.Len())
	for i := range bounds {
		bounds[i] = r.Float()
	}
	if histogram.InvalidBound(bounds) >= 0 {
		r.Fail()
	}
	return bounds
}
