// Package prefetch warms the cache the only way that Go allows: by reading.
//
// Ingest mostly waits on memory. A short loop that reads what several points
// will need, with nothing depending on the result, lets those waits overlap.
package prefetch

import "go.opentelemetry.io/collector/pdata/pcommon"

// Points is how many points to warm the cache for at a time.
const Points = 32

const (
	lineBytes = 64
	// Past this many lines the hardware has seen the pattern.
	maxLines = 20
)

// Sink takes what is read, so that the compiler keeps the reads. Each goroutine needs its own.
type Sink struct{ sum uint64 }

// Counts reads a word from each cache line of counts.
func (s *Sink) Counts(counts []uint64) {
	const step = lineBytes / 8
	for i := min(len(counts), maxLines*step) - 1; i >= 0; i -= step {
		s.sum += counts[i]
	}
}

// Words is Counts for narrow ones.
func (s *Sink) Words(words []uint16) {
	const step = lineBytes / 2
	for i := min(len(words), maxLines*step) - 1; i >= 0; i -= step {
		s.sum += uint64(words[i])
	}
}

// Buckets is Counts for a data point's.
func (s *Sink) Buckets(counts pcommon.UInt64Slice) {
	const step = lineBytes / 8
	for i := min(counts.Len(), maxLines*step) - 1; i >= 0; i -= step {
		s.sum += counts.At(i)
	}
}

// Value takes a value that the caller has read.
func (s *Sink) Value(v int64) { s.sum += uint64(v) }
