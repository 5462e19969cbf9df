package attr

// Bytes returns the memory that s refers to.
func (s *Spelling) Bytes() int { return cap(s.tags) + cap(s.scratch) }
