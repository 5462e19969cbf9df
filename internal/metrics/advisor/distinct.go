package advisor

import (
	"math"

	"github.com/axiomhq/hyperloglog"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

const (
	// streamPrecision gives a HyperLogLog of 16 KiB, and streamError is twice its standard error.
	streamPrecision = 14
	streamError     = 0.016
	// A set is exact until its table would be larger than that HyperLogLog.
	maxSlots = 1 << streamPrecision / 4
	minSlots = 4
)

// set counts distinct hashes: exactly up to 3,072, and then in a HyperLogLog. The library's
// own sparse form is smaller, but it sorts again and again when the same hashes keep coming.
type set struct {
	slots []uint32
	count int32
	many  *hyperloglog.Sketch
}

// fingerprint is never 0, which marks an empty slot.
func fingerprint(hash uint64) uint32 { return max(uint32(mix(hash)>>32), 1) }

// mix is the finalizer of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// find returns the slot of a fingerprint, or the empty one where it belongs.
func (s *set) find(f uint32) int {
	mask := len(s.slots) - 1
	at := int(f) & mask
	for s.slots[at] != f && s.slots[at] != 0 {
		at = (at + 1) & mask
	}
	return at
}

func (s *set) isFull() bool { return 4*int(s.count) >= 3*len(s.slots) }

// add reports whether a fingerprint may be new. It adds what it allocates to bytes.
func (s *set) add(f uint32, bytes *int64) bool {
	if s.many == nil && len(s.slots) > 0 && s.slots[s.find(f)] == f {
		return false
	}
	if s.many == nil && s.isFull() {
		s.grow(bytes)
	}
	if s.many != nil {
		s.many.InsertHash(mix(uint64(f)))
	} else {
		s.slots[s.find(f)] = f
		s.count++
	}
	return true
}

func (s *set) grow(bytes *int64) {
	old := s.slots
	if len(old) == maxSlots {
		s.slots, s.many = nil, hyperloglog.NewNoSparse()
	} else {
		s.slots = make([]uint32, max(2*len(old), minSlots))
		*bytes += 4 * int64(len(s.slots)-len(old))
	}
	for _, f := range old {
		if f != 0 && s.many != nil {
			s.many.InsertHash(mix(uint64(f)))
		} else if f != 0 {
			s.slots[s.find(f)] = f
		}
	}
}

func (s *set) len() int64 {
	if s.many != nil {
		return int64(s.many.Estimate())
	}
	return int64(s.count)
}

// Streams counts distinct streams and their backend series, in at most 16 KiB. The zero value has none.
type Streams struct {
	set
	// series is the sum over so many streams, or, once they cannot be told from known ones, over points.
	series, samples uint64
}

// Add adds a stream, by any hash of it, that takes so many backend series. It adds what it allocates to bytes.
func (s *Streams) Add(hash uint64, series int, bytes *int64) {
	if s.add(fingerprint(hash), bytes) {
		s.series, s.samples = s.series+uint64(series), s.samples+1
	}
}

// Cost returns the counts.
func (s *Streams) Cost() inspect.Cost {
	streams := s.len()
	return inspect.Cost{Streams: streams, BackendSeries: int64(math.Round(float64(streams) * float64(s.series) / float64(max(s.samples, 1))))}
}
