package ddsketch

import (
	"math"
	"slices"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Buckets is a run of neighbouring buckets: Counts[i] is that of bucket Offset+i.
type Buckets struct {
	Offset int32
	Counts []uint64
}

// Last returns the index of the last bucket.
func (b *Buckets) Last() int32 { return b.Offset + int32(len(b.Counts)) - 1 }

// Trim drops the empty buckets at both ends.
func (b *Buckets) Trim() {
	counts := b.Counts
	for len(counts) > 0 && counts[len(counts)-1] == 0 {
		counts = counts[:len(counts)-1]
	}
	for len(counts) > 0 && counts[0] == 0 {
		counts = counts[1:]
		b.Offset++
	}
	b.Counts = counts
}

// Downscale lowers the scale by shift, in place.
func (b *Buckets) Downscale(shift int32) {
	if len(b.Counts) == 0 || shift == 0 {
		return
	}
	offset, last := b.Offset>>shift, b.Last()>>shift
	for i, n := range b.Counts {
		b.Counts[i] = 0
		b.Counts[(b.Offset+int32(i))>>shift-offset] += n
	}
	b.Offset, b.Counts = offset, b.Counts[:last-offset+1]
}

// CutBelow removes the buckets before first and returns their total.
func (b *Buckets) CutBelow(first int32) uint64 {
	n := min(max(int(first)-int(b.Offset), 0), len(b.Counts))
	cut := total(b.Counts[:n])
	b.Offset, b.Counts = b.Offset+int32(n), slices.Delete(b.Counts, 0, n)
	return cut
}

// span is a range of bucket indexes, both ends included.
type span struct{ first, last int32 }

// noSpan is empty, stays so when shifted, and is the identity of union.
var noSpan = span{math.MaxInt32 / 2, math.MinInt32 / 2}

func (s span) len() int                 { return max(int(s.last)-int(s.first)+1, 0) }
func (s span) union(o span) span        { return span{min(s.first, o.first), max(s.last, o.last)} }
func (s span) clamp(index int32) int32  { return min(max(index, s.first), s.last) }
func (s span) contains(other span) bool { return s.first <= other.first && other.last <= s.last }

func (s span) downscaled(shift int32) span {
	if s.first > s.last {
		return noSpan
	}
	return span{s.first >> shift, s.last >> shift}
}

func (b *Buckets) span() span {
	if len(b.Counts) == 0 {
		return noSpan
	}
	return span{b.Offset, b.Last()}
}

// resize makes b cover exactly want. Buckets outside it fold into its ends.
func (b *Buckets) resize(want span) {
	if want == b.span() {
		return
	}
	under := b.CutBelow(want.first)
	kept := min(max(int(want.last)-int(b.Offset)+1, 0), len(b.Counts))
	over := total(b.Counts[kept:])

	old, at, n := b.Counts[:kept], 0, want.len()
	if kept > 0 {
		at = int(b.Offset - want.first)
	}
	if n > cap(old) {
		b.Counts = make([]uint64, n, n+n/4)
	}
	b.Offset, b.Counts = want.first, b.Counts[:n]
	copy(b.Counts[at:], old)
	clear(b.Counts[:at])
	clear(b.Counts[at+kept:])
	b.Counts[0] += under
	b.Counts[n-1] += over
}

// add adds buckets that are finer by shift. Those outside b fold into its ends.
func (b *Buckets) add(other *Buckets, shift int32) {
	have := b.span()
	switch {
	case len(other.Counts) == 0:
	case !have.contains(other.span().downscaled(shift)):
		for i, n := range other.Counts {
			b.Counts[have.clamp((other.Offset+int32(i))>>shift)-b.Offset] += n
		}
	case shift == 0:
		AddCounts(b.Counts[other.Offset-b.Offset:], other.Counts)
	default:
		counts, at := b.Counts, int(other.Offset)-int(b.Offset)<<shift
		for i, n := range other.Counts {
			counts[(at+i)>>(shift&31)] += n
		}
	}
}

// AddCounts adds each of counts to its place in dst, which is at least as long.
func AddCounts(dst, counts []uint64) {
	dst = dst[:len(counts)]
	for ; len(counts) >= 4 && len(dst) >= 4; dst, counts = dst[4:], counts[4:] {
		dst[0] += counts[0]
		dst[1] += counts[1]
		dst[2] += counts[2]
		dst[3] += counts[3]
	}
	for i, n := range counts {
		dst[i] += n
	}
}

func total(counts []uint64) (sum uint64) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

// Encode appends b.
func (b *Buckets) Encode(w *wire.Writer) {
	w.Len(len(b.Counts))
	if len(b.Counts) > 0 {
		w.Int(int64(b.Offset))
	}
	for _, n := range b.Counts {
		w.Uint(n)
	}
}

// Decode reads what Encode wrote, and returns the total, which is at most MaxCount.
func (b *Buckets) Decode(r *wire.Reader) (sum uint64) {
	*b = Buckets{}
	n := r.Len()
	if n == 0 {
		return 0
	}
	offset := r.Int()
	if offset < math.MinInt32 || offset > math.MaxInt32-int64(n) {
		r.Fail()
		return 0
	}
	b.Offset, b.Counts = int32(offset), make([]uint64, n)
	for i := range b.Counts {
		if b.Counts[i] = r.Uint(); b.Counts[i] > MaxCount-sum {
			r.Fail()
			return 0
		}
		sum += b.Counts[i]
	}
	return sum
}
