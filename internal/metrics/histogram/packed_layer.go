package histogram

import (
	"math"
	"reflect"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

var pinsBytes = int(reflect.TypeFor[pins]().Size())

// packedLayer is the part of a window that was measured at one resolution.
type packedLayer struct {
	resolution
	// buckets holds the observations in the source's unit. Explicit buckets are there by their position.
	buckets ddsketch.Packed
	// pins is nil until an explicit layer has some.
	pins *pins
	zero thresholds
}

// pins holds the observations of an explicit layer whose values are known, since they were a delta point's min or max.
type pins struct {
	// values has them in the output's unit, and buckets by the position of their bucket.
	values, buckets ddsketch.Packed
	unit            unit
}

// pin is observations of one value, in the source's unit.
type pin struct {
	bucket int32
	value  float64
	count  uint64
}

// everyPosition is the limit of explicit buckets, which never collapse.
var everyPosition = ddsketch.Limit{Bins: math.MaxInt32}

func (o *Options) limit() ddsketch.Limit {
	return ddsketch.Limit{Bins: o.BinLimit, Collapse: o.Collapse}
}

func (l *packedLayer) limit(o *Options) ddsketch.Limit {
	if l.layout != nil {
		return everyPosition
	}
	return o.limit()
}

// bytes returns the memory that l refers to.
func (l *packedLayer) bytes() int {
	if l.pins == nil {
		return l.layoutBytes() + l.buckets.Bytes()
	}
	return l.layoutBytes() + l.buckets.Bytes() + pinsBytes + l.pins.values.Bytes() + l.pins.buckets.Bytes()
}

func (l *packedLayer) layoutBytes() int {
	if !l.ownsLayout {
		return 0
	}
	// The layout's id holds its bounds again.
	const overhead = 160
	return overhead + 16*len(l.layout.bounds)
}

// init makes l an empty layer of a resolution.
func (l *packedLayer) init(r *resolution) {
	*l = packedLayer{resolution: *r}
	l.buckets.Reset(l.scale)
}

// empty forgets the observations, and keeps the storage that was in use.
func (l *packedLayer) empty() {
	if l.buckets.Reset(l.scale); l.pins == nil || l.pins.values.Count == 0 {
		l.pins = nil
		return
	}
	l.pins.values.Reset(0)
	l.pins.buckets.Reset(0)
}

// add adds a point of l's resolution that has a sum.
func (l *packedLayer) add(p *Point, o *Options) {
	if l.layout == nil {
		l.zero.include(thresholds{p.zeroThreshold, p.zeroThreshold}, l.buckets.Count == 0)
		l.buckets.Merge(&p.Histogram, o.limit())
		return
	}
	l.buckets.Merge(&p.Histogram, everyPosition)
	lowest, highest := p.pins()
	if lowest.count > 0 {
		l.pin(lowest, o)
	}
	if highest.count > 0 {
		l.pin(highest, o)
	}
}

func (l *packedLayer) pin(known pin, o *Options) {
	to := l.openPins(o)
	to.values.Add(l.valueOf(known), known.count, o.limit())
	to.buckets.AddToBin(known.bucket, known.count, everyPosition)
}

// hasRoom reports whether add is sure to take no more memory.
func (l *packedLayer) hasRoom(p *Point, o *Options) bool {
	if !l.buckets.HasRoom(&p.Histogram, l.limit(o)) {
		return false
	}
	if l.layout == nil {
		return true
	}
	lowest, highest := p.pins()
	count := lowest.count + highest.count
	if count == 0 || l.pins == nil {
		return count == 0
	}
	// Each check sees only one of the two pins, so both must be within the bins that are there.
	for _, one := range [...]pin{lowest, highest} {
		if one.count > 0 && (l.pins.values.Counter(l.valueOf(one)) == nil || !l.pins.values.HasRoomForValue(l.valueOf(one), count, o.limit())) {
			return false
		}
	}
	all := ddsketch.Histogram{Stats: ddsketch.Stats{Count: count}, Positive: p.Positive}
	return l.pins.buckets.HasRoom(&all, everyPosition)
}

// pins returns the observations of an explicit point whose values are known. Either may have no count.
func (p *Point) pins() (lowest, highest pin) {
	switch {
	case len(p.layout.bounds) == 0:
		lowest = pin{0, p.Clamp(p.Sum / float64(p.Count)), p.Count}
	case !p.cumulative:
		if !p.LooseMin {
			lowest = pin{p.Positive.Offset, p.Min, 1}
		}
		if !p.LooseMax && (p.Count > 1 || p.LooseMin) {
			highest = pin{p.Positive.Last(), p.Max, 1}
		}
	}
	return lowest, highest
}

// valueOf returns a pin's value in the output's unit.
func (l *packedLayer) valueOf(p pin) float64 {
	if p.bucket > 0 && p.value == l.layout.bounds[p.bucket-1] {
		p.value = math.Nextafter(p.value, math.MaxFloat64) // the sender's buckets hold their lower edge
	}
	return l.pins.unit.value(p.value)
}

func (l *packedLayer) openPins(o *Options) *pins {
	if l.pins == nil {
		l.pins = &pins{unit: unitOf(l.factor)}
	}
	if l.pins.values.Count == 0 {
		l.pins.values.Reset(o.Scale)
	}
	return l.pins
}

// merge adds a layer of the same resolution.
func (l *packedLayer) merge(other *packedLayer, o *Options) {
	l.zero.include(other.zero, l.buckets.Count == 0)
	l.buckets.MergePacked(&other.buckets, l.limit(o))
	if other.pins != nil {
		to := l.openPins(o)
		to.values.MergePacked(&other.pins.values, o.limit())
		to.buckets.MergePacked(&other.pins.buckets, everyPosition)
	}
}
