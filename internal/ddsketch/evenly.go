package ddsketch

// AddEvenly shares count observations of one sign evenly among the magnitudes
// from bucket first to bucket last of MaxScale. It rounds the running total, so
// the count is conserved, and a collapse before or after gives the same bins.
// It leaves Stats to the caller, who knows more of the observations.
func (s *Sketch) AddEvenly(negative bool, first, last int32, count uint64) {
	side := s.room(negative, span{first, last})
	side.addEvenly(shiftTo(s.Scale), first, last, count)
}

func (b *Buckets) addEvenly(shift uint32, first, last int32, count uint64) {
	shift &= 31
	have := span{b.Offset, b.Last()}
	from, to := have.clamp(first>>shift), have.clamp(last>>shift)
	bins := b.Counts[from-b.Offset : to-b.Offset+1]

	var placed uint64
	if len(bins) > 1 {
		density := float64(int64(count)) / float64(last-first+1)
		covered := (from+1)<<shift - first
		for i := range bins[:len(bins)-1] {
			upTo := min(uint64(int64(float64(covered)*density+0.5)), count)
			bins[i] += upTo - placed
			placed = upTo
			covered += 1 << shift
		}
	}
	bins[len(bins)-1] += count - placed
}

// room reserves the bins of one sign that cover a span of MaxScale, and returns that side.
func (s *Sketch) room(negative bool, fine span) *Buckets {
	want := fine.downscaled(MaxScale - s.Scale)
	if negative {
		if !s.Negative.span().contains(want) {
			s.reserve(noSpan, want)
		}
		return &s.Negative
	}
	if !s.Positive.span().contains(want) {
		s.reserve(want, noSpan)
	}
	return &s.Positive
}

// Refine adds the buckets of other without lowering the scale to other's: each
// is shared evenly among the bins that it covers within other's Min and Max.
// It leaves Stats to the caller.
func (s *Sketch) Refine(other *Histogram) {
	s.Zero += other.Zero
	s.refine(false, &other.Positive, other.Scale, other.Min, other.Max)
	s.refine(true, &other.Negative, other.Scale, -other.Max, -other.Min)
}

func (s *Sketch) refine(negative bool, other *Buckets, scale int32, least, greatest float64) {
	if len(other.Counts) == 0 {
		return
	}
	widen := shiftTo(scale)
	all := span{other.Offset << widen, (other.Last()+1)<<widen - 1}
	if least > 0 {
		all.first = all.clamp(Index(least, MaxScale))
	}
	if greatest > 0 {
		all.last = all.clamp(Index(Finite(greatest), MaxScale))
	}
	side := s.room(negative, all)
	if scale >= s.Scale {
		side.add(other, scale-s.Scale)
		return
	}
	have, finer := side.span(), uint32(s.Scale-scale)&31
	for i, n := range other.Counts {
		index := other.Offset + int32(i)
		fine, bins := span{index << widen, (index+1)<<widen - 1}, span{index << finer, (index+1)<<finer - 1}
		switch {
		case n == 0:
		case all.contains(fine) && have.contains(bins):
			split(side.Counts[bins.first-have.first:][:1<<finer], finer, n)
		default:
			side.addEvenly(shiftTo(s.Scale), all.clamp(fine.first), all.clamp(fine.last), n)
		}
	}
}

// split is addEvenly for 2^log whole bins, which takes no division.
func split(bins []uint64, log uint32, count uint64) {
	mask := uint64(1)<<log - 1
	carried := mask/2 + 1
	for i := range bins {
		carried += count
		bins[i] += carried >> log
		carried &= mask
	}
}
