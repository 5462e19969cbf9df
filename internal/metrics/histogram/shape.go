package histogram

import "slices"

// Shape sums up how the sources of a window measure. The zero value has seen none.
type Shape struct {
	// finest is the explicit source with the most bounds, and factor takes those to the output's unit.
	finest *layout
	factor float64
	// Exponential says that some source is an exponential histogram or a raw value.
	Exponential bool
	// Mixed says that the explicit sources differ in their bounds.
	Mixed bool
}

// Note adds a source.
func (s *Shape) Note(p *Point, factor float64) {
	if p.layout != s.finest || factor != s.factor || p.layout == nil {
		s.Merge(&Shape{finest: p.layout, factor: factor, Exponential: p.layout == nil})
	}
}

// Merge adds the sources of another Shape. The result is the same in any order.
func (s *Shape) Merge(other *Shape) {
	s.Exponential, s.Mixed = s.Exponential || other.Exponential, s.Mixed || other.Mixed
	switch {
	case other.finest == nil || s.finest.same(other.finest) && s.factor == other.factor:
	case s.finest == nil || len(s.finest.bounds) == 0:
		s.finest, s.factor = other.finest, other.factor
	case len(other.finest.bounds) > 0:
		own, theirs := s.Bounds(), other.Bounds()
		order := slices.Compare(theirs, own)
		if s.Mixed = s.Mixed || order != 0; len(theirs) > len(own) || len(theirs) == len(own) && order < 0 {
			s.finest, s.factor = other.finest, other.factor
		}
	}
}

// IsExplicit reports whether there are sources, and all are explicit.
func (s *Shape) IsExplicit() bool { return s.finest != nil && !s.Exponential }

// Bounds returns those of the finest explicit source, in the output's unit. They must not be changed.
func (s *Shape) Bounds() []float64 {
	if s.factor == 1 {
		return s.finest.bounds
	}
	return slices.Compact(slices.Clone(unitOf(s.factor).bounds(s.finest.bounds)))
}

// ExplicitBuckets returns the number of p's buckets, or 0 if it is exponential.
func (p *Point) ExplicitBuckets() int {
	if p.layout == nil {
		return 0
	}
	return len(p.layout.bounds) + 1
}
