package histogram

import "slices"

// Bytes returns the memory that b's counts take. Its bounds are shared with other baselines.
func (b *Baseline) Bytes() int { return cap(b.words) * wordBits / 8 }

// Clone returns a copy that shares no counts with b.
func (b *Baseline) Clone() Baseline {
	clone := *b
	clone.words = slices.Clone(b.words)
	return clone
}
