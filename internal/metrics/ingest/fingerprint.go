package ingest

import (
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Equal content is no chance if it has this many distinct timestamps or ids. Those in whole
// seconds are worth less: two senders that each write once a second have the same.
const (
	enoughEvidence    = 32
	evidenceOfID      = 4
	evidenceOfMillis  = 4
	evidenceOfSeconds = 1
)

// fingerprint gathers the deltas, spans or log records of a resource, and the evidence
// that nothing but a repeat of the request could have the same.
type fingerprint struct {
	words wire.Writer
	// hasInterval says that some delta covers a stretch of time, which one instance reports only once.
	hasInterval bool
	evidence    int
	seen        []uint64
	// lastTime is that of the last log record.
	lastTime pcommon.Timestamp
}

func (f *fingerprint) reset() { *f = fingerprint{words: f.words[:0], seen: f.seen[:0]} }

func (f *fingerprint) add(id attr.ID, a, b uint64) {
	words := f.words
	id.Encode(&words)
	words.Fixed(a)
	words.Fixed(b)
	f.words = words
}

// isUnique reports whether equal content could not be chance.
func (f *fingerprint) isUnique(hasInstanceID bool) bool {
	return f.evidence >= enoughEvidence || hasInstanceID && f.hasInterval
}

func (f *fingerprint) noteDelta(start, end int64) {
	f.hasInterval = f.hasInterval || start != 0 && start < end
	f.noteTime(uint64(end))
}

func (f *fingerprint) noteTime(t uint64) {
	switch {
	case f.evidence >= enoughEvidence:
	case t%uint64(time.Millisecond) != 0:
		f.evidence = enoughEvidence
	case t%uint64(time.Second) != 0:
		f.noteValue(t, evidenceOfMillis)
	default:
		f.noteValue(t, evidenceOfSeconds)
	}
}

func (f *fingerprint) noteValue(value uint64, worth int) {
	if value != 0 && f.evidence < enoughEvidence && !slices.Contains(f.seen, value) {
		f.seen, f.evidence = append(f.seen, value), f.evidence+worth
	}
}
