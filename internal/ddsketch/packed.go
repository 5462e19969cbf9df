package ddsketch

import (
	"math"
	"reflect"
)

var countersBytes = int(reflect.TypeFor[counters]().Size())

// Packed is a Sketch at rest or being filled, in as little as an eighth of the memory. The same
// additions give the same bins. Unpack it for queries. Call Reset before first use.
type Packed struct {
	Stats
	// The zeros are what Count has beyond the counters.
	positive counters
	// negative is nil until it is needed, as it seldom is.
	negative *counters
}

// Scale returns the scale of the bins.
func (p *Packed) Scale() int32 { return int32(p.positive.scale) }

// Reset empties p, keeps the storage that was in use, and sets its scale.
func (p *Packed) Reset(scale int32) {
	if p.Count > 0 {
		if p.positive.empty(p.Count); p.negative.span() == noSpan {
			p.negative = nil
		} else {
			p.negative.empty(p.Count)
		}
	}
	p.Stats, p.positive.scale = Stats{}, int8(scale)
}

// Bytes returns the memory that p refers to.
func (p *Packed) Bytes() int {
	if p.negative == nil {
		return cap(p.positive.bytes)
	}
	return cap(p.positive.bytes) + countersBytes + cap(p.negative.bytes)
}

// Add is Sketch.Add.
func (p *Packed) Add(v float64, weight uint64, limit Limit) {
	// Most values are positive, set no record, and have a bin already.
	bits := math.Float64bits(v)
	bin := uint(normalIndex(bits)>>shiftTo(p.Scale()) - p.positive.offset)
	sum := p.Sum + v*float64(int64(weight))
	if bits-(minNormal+1) < infinity-(minNormal+1) && bin < uint(p.positive.len()) &&
		p.spans(v) && sum <= math.MaxFloat64 && p.Fits(weight) {
		p.positive.addAt(int(bin), weight)
		p.Count += weight
		p.Sum = sum
		return
	}
	p.addAny(v, weight, limit)
}

func (p *Packed) addAny(v float64, weight uint64, limit Limit) {
	if !IsFinite(v) || !p.include(&Stats{Count: weight, Sum: Finite(v * float64(weight)), Min: v, Max: v}) {
		return
	}
	if v != 0 {
		p.addToBin(v < 0, Index(math.Abs(v), p.Scale()), weight, limit)
	}
}

func (p *Packed) addToBin(negative bool, index int32, count uint64, limit Limit) {
	side, scale, bin := &p.positive, p.Scale(), span{index, index}
	if negative {
		p.reserve(noSpan, bin, scale, limit)
		side = p.negative
	} else if !side.span().contains(bin) {
		p.reserve(bin, noSpan, scale, limit)
	}
	side.addAt(int(side.span().clamp(index>>(scale-p.Scale()))-side.offset), count)
}

// AddToBin counts observations, which must fit, in a positive bin. Of Stats it sets only Count.
func (p *Packed) AddToBin(index int32, count uint64, limit Limit) {
	if at := uint(index - p.positive.offset); at < uint(p.positive.len()) {
		p.positive.addAt(int(at), count)
	} else {
		p.addToBin(false, index, count, limit)
	}
	p.Count += count
}

// Merge is Sketch.Merge.
func (p *Packed) Merge(other *Histogram, limit Limit) {
	if p.include(&other.Stats) {
		p.reserve(other.Positive.span(), other.Negative.span(), other.Scale, limit)
		p.positive.add(&other.Positive, other.Scale-p.Scale())
		if len(other.Negative.Counts) > 0 {
			p.negative.add(&other.Negative, other.Scale-p.Scale())
		}
	}
}

// MergePacked is Merge for a Packed.
func (p *Packed) MergePacked(other *Packed, limit Limit) {
	if p.include(&other.Stats) {
		p.reserve(other.positive.span(), other.negative.span(), other.Scale(), limit)
		p.positive.merge(&other.positive, other.Scale()-p.Scale())
		p.negative.merge(other.negative, other.Scale()-p.Scale())
	}
}

func (p *Packed) include(stats *Stats) bool {
	if stats.Count == 0 || !p.Fits(stats.Count) {
		return false
	}
	p.Include(stats)
	return true
}

// reserve makes room for these bins of a scale too, and collapses if they exceed the limit.
func (p *Packed) reserve(positive, negative span, scale int32, limit Limit) {
	own, theirs := max(p.Scale()-scale, 0), max(scale-p.Scale(), 0)
	positive, negative = positive.downscaled(theirs), negative.downscaled(theirs)
	if own == 0 && p.positive.span().contains(positive) && (negative == noSpan || p.negative.span().contains(negative)) {
		return
	}
	positive, negative, shift := limit.fit(positive.union(p.positive.span().downscaled(own)), negative.union(p.negative.span().downscaled(own)))
	p.positive.scale -= int8(own + shift)
	if p.positive.reshape(positive, own+shift); negative != noSpan {
		p.negatives().reshape(negative, own+shift)
	}
}

func (p *Packed) negatives() *counters {
	if p.negative == nil {
		p.negative = &counters{}
	}
	return p.negative
}

// HasRoom reports whether Merge is sure to take no more memory. It reads every bin.
func (p *Packed) HasRoom(other *Histogram, limit Limit) bool {
	shift := other.Scale - p.Scale()
	if shift < 0 {
		return false
	}
	most := other.Count
	if shift == 0 {
		most = min(most, anyBits(other.Positive.Counts)|anyBits(other.Negative.Counts))
	}
	positive, negative := other.Positive.span().downscaled(shift), other.Negative.span().downscaled(shift)
	return positive.union(p.positive.span()).len()+negative.union(p.negative.span()).len() <= limit.Bins &&
		p.positive.hasRoom(positive, most) && p.negative.hasRoom(negative, most)
}

// HasRoomForValue is HasRoom for Add, of a finite value.
func (p *Packed) HasRoomForValue(v float64, weight uint64, limit Limit) bool {
	h := Histogram{Stats: Stats{Count: weight}, Scale: p.Scale()}
	if v > 0 {
		h.Positive = Buckets{Index(v, p.Scale()), []uint64{weight}}
	} else if v < 0 {
		h.Negative = Buckets{Index(-v, p.Scale()), []uint64{weight}}
	}
	return p.HasRoom(&h, limit)
}

// Counter returns a byte of the bin of a positive value, or nil if there is none.
func (p *Packed) Counter(v float64) *byte {
	if v <= 0 {
		return nil
	}
	if at := uint(Index(v, p.Scale())-p.positive.offset) << (p.positive.log & 3); at < uint(len(p.positive.bytes)) {
		return &p.positive.bytes[at]
	}
	return nil
}

// Pack makes p a copy of h.
func (p *Packed) Pack(h *Histogram) {
	p.Stats, p.positive.scale = h.Stats, int8(h.Scale)
	if p.positive.pack(&h.Positive); len(h.Negative.Counts) > 0 {
		p.negatives().pack(&h.Negative)
	} else {
		p.negative = nil
	}
}

// Unpack makes h a copy of p, in h's own storage.
func (p *Packed) Unpack(h *Histogram) {
	h.Stats, h.Scale = p.Stats, p.Scale()
	p.positive.unpack(&h.Positive)
	p.negative.unpack(&h.Negative)
	h.Zero = h.Count - total(h.Positive.Counts) - total(h.Negative.Counts)
}
