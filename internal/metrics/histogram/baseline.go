package histogram

import (
	"math"
	"math/bits"
	"slices"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// Step says how a cumulative point relates to the one before.
type Step uint8

const (
	// Rose means that no count is lower.
	Rose Step = iota
	// Fell means that the count, or some bucket, is lower.
	Fell
	// Reshaped means that the kind of histogram has changed, or that neither's bounds include the other's.
	Reshaped
)

// Baseline is the previous point of a cumulative stream, packed narrow. The zero
// value is an empty point.
type Baseline struct {
	stats         ddsketch.Stats
	zero          uint64
	zeroThreshold float64
	layout        *layout
	// words holds the positive and then the negative counts, each in as many
	// words as the largest needs, the low word first.
	words                          []uint16
	positiveOffset, negativeOffset int32
	positives                      int32
	scale                          int8
	wordsPerCount                  uint8
}

// Count returns the previous point's count.
func (b *Baseline) Count() uint64 { return b.stats.Count }

// Bytes returns the memory that b's counts take. Its bounds are shared with other baselines.
func (b *Baseline) Bytes() int { return cap(b.words) * wordBits / 8 }

// Clone returns a copy that shares no counts with b.
func (b *Baseline) Clone() Baseline {
	clone := *b
	clone.words = slices.Clone(b.words)
	return clone
}

// Set makes p the previous point, and marks p as cumulative.
func (b *Baseline) Set(p *Point) {
	b.setShape(p)
	var anyBits uint64
	for _, counts := range [...][]uint64{p.Positive.Counts, p.Negative.Counts} {
		for _, n := range counts {
			anyBits |= n
		}
	}
	width := max(bits.Len64(anyBits)+wordBits-1, wordBits) / wordBits
	b.wordsPerCount = uint8(width)
	b.resize(width * (len(p.Positive.Counts) + len(p.Negative.Counts)))
	pack(b.words, p.Positive.Counts, width)
	pack(b.words[width*len(p.Positive.Counts):], p.Negative.Counts, width)
}

// setShape stores all of p but its buckets' counts.
func (b *Baseline) setShape(p *Point) {
	p.cumulative = true
	b.stats, b.zero, b.zeroThreshold, b.scale = p.Stats, p.Zero, p.zeroThreshold, int8(p.Scale)
	b.positiveOffset, b.negativeOffset, b.positives = p.Positive.Offset, p.Negative.Offset, int32(len(p.Positive.Counts))
	b.layout = p.layout
}

func (b *Baseline) resize(n int) {
	if n > cap(b.words) || n < cap(b.words)/4 {
		b.words = slices.Grow([]uint16(nil), n) // with the slack of its size class
	}
	b.words = b.words[:n]
}

// unpack returns the previous point, with its counts in scratch if they fit.
func (b *Baseline) unpack(scratch []uint64) Point {
	width := max(int(b.wordsPerCount), 1)
	n := len(b.words) / width
	counts := slices.Grow(scratch, n)[:n]
	unpack(counts, b.words, width)
	return Point{layout: b.layout, zeroThreshold: b.zeroThreshold, Histogram: ddsketch.Histogram{
		Stats: b.stats, Scale: int32(b.scale), Zero: b.zero,
		Positive: ddsketch.Buckets{Offset: b.positiveOffset, Counts: counts[:b.positives:b.positives]},
		Negative: ddsketch.Buckets{Offset: b.negativeOffset, Counts: counts[b.positives:]},
	}}
}

// Point returns a copy of the previous point.
func (b *Baseline) Point() *Point {
	p := b.unpack(nil)
	p.cumulative, p.reader = true, &Reader{}
	return &p
}

// Compare says how p relates to the previous point, and changes neither. It may use the Reader that p came from.
func (b *Baseline) Compare(p *Point) Step {
	if b.stats.Count == 0 {
		return Rose
	}
	_, step := b.increaseTo(p)
	return step
}

// Advance is Compare, but if the stream Rose it makes p the previous point, and rewrites p as
// the increase, whose Min and Max are exact only if they moved.
func (b *Baseline) Advance(p *Point) Step {
	before := b.stats
	if before.Count == 0 {
		b.Set(p)
		return Rose
	}
	if !b.layout.same(p.layout) || !b.swapInPlace(p) {
		increase, step := b.increaseTo(p)
		if step != Rose {
			return step
		}
		b.Set(p)
		p.layout, p.Scale, p.Zero, p.Positive, p.Negative = increase.layout, increase.Scale, increase.Zero, increase.Positive, increase.Negative
	}
	if p.Count == before.Count && !math.IsNaN(before.Sum) {
		// A scrape can see an observation's sum before its count. Keep it for the next.
		b.stats.Sum = before.Sum
	}
	p.Count -= before.Count
	p.Sum = ddsketch.Finite(p.Sum - before.Sum)
	p.LooseMin = p.LooseMin || p.Min >= before.Min
	p.LooseMax = p.LooseMax || p.Max <= before.Max
	p.normalize()
	return Rose
}

// swapInPlace is the usual step: the same buckets as before, none lower or too large.
// It stores p and leaves the buckets' increase in it, or changes nothing.
func (b *Baseline) swapInPlace(p *Point) bool {
	positive, negative := p.Positive.Counts, p.Negative.Counts
	width := int(b.wordsPerCount)
	if width > 2 || p.Scale != int32(b.scale) || p.zeroThreshold != b.zeroThreshold || p.Zero < b.zero ||
		len(positive) != int(b.positives) || width*(len(positive)+len(negative)) != len(b.words) ||
		p.Positive.Offset != b.positiveOffset || p.Negative.Offset != b.negativeOffset {
		return false
	}
	negativeWords := b.words[width*len(positive):]
	if (swap(b.words, positive, width)|swap(negativeWords, negative, width))>>(width*wordBits) != 0 {
		unswap(b.words, positive, width)
		unswap(negativeWords, negative, width)
		return false
	}
	zero := p.Zero - b.zero
	b.setShape(p)
	p.Zero = zero
	return true
}

// increaseTo returns the buckets that p has gained: at the bounds that both
// have, or at the coarser scale and the wider zero threshold of the two.
func (b *Baseline) increaseTo(p *Point) (Point, Step) {
	before, now := b.unpack(p.reader.take(len(b.words))[:0]), *p
	for _, side := range [...]*ddsketch.Buckets{&now.Positive, &now.Negative} {
		side.Counts = append(p.reader.take(len(side.Counts))[:0], side.Counts...)
	}

	switch {
	case before.layout.same(now.layout):
		now.Downscale(before.Scale)
		before.Downscale(now.Scale)
	case now.layout.includes(before.layout):
		now.coarsen(before.layout)
	case before.layout.includes(now.layout):
		before.coarsen(now.layout)
	default:
		return now, Reshaped
	}
	switch {
	case before.zeroThreshold < now.zeroThreshold:
		widenLike(&before, &now)
	case before.zeroThreshold > now.zeroThreshold:
		return now, Fell // only a new histogram can narrow its zero bucket
	}
	if now.Zero < before.Zero || !subtract(&now.Positive, &before.Positive) || !subtract(&now.Negative, &before.Negative) {
		return now, Fell
	}
	now.Zero -= before.Zero
	return now, Rose
}

// coarsen moves an explicit point's counts, in place, to a layout that its own includes.
func (p *Point) coarsen(to *layout) {
	counts, first := p.Positive.Counts, int(p.Positive.Offset)
	p.Positive.Counts = counts[:0]
	for i, n := range counts {
		_, upper := explicitBucket(p.layout.bounds, first+i)
		index, _ := slices.BinarySearch(to.bounds, upper)
		if i == 0 {
			p.Positive.Offset = int32(index)
		}
		if at := index - int(p.Positive.Offset); at < len(p.Positive.Counts) {
			p.Positive.Counts[at] += n
		} else {
			p.Positive.Counts = append(p.Positive.Counts, n)
		}
	}
	p.layout = to
}

// widenLike moves to before's zero bucket what now's wider one has swallowed: the
// buckets under its threshold, and what is missing from the one that it lies in.
func widenLike(before, now *Point) {
	index := ddsketch.Index(now.zeroThreshold, now.Scale)
	before.Zero += swallow(&before.Positive, &now.Positive, index) + swallow(&before.Negative, &now.Negative, index)
}

func swallow(before, now *ddsketch.Buckets, index int32) uint64 {
	swallowed := before.CutBelow(index)
	if len(before.Counts) > 0 && before.Offset == index {
		var left uint64
		if now.Offset <= index && index <= now.Last() {
			left = min(now.Counts[index-now.Offset], before.Counts[0])
		}
		swallowed += before.Counts[0] - left
		before.Counts[0] = left
	}
	return swallowed
}

// subtract takes before from now, and reports whether every bucket held enough.
func subtract(now, before *ddsketch.Buckets) bool {
	if before.Trim(); len(before.Counts) == 0 {
		return true
	}
	if before.Offset < now.Offset || before.Last() > now.Last() {
		return false
	}
	counts := now.Counts[before.Offset-now.Offset:]
	for i, n := range before.Counts {
		if counts[i] < n {
			return false
		}
		counts[i] -= n
	}
	return true
}
