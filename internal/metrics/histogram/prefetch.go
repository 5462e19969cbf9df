package histogram

// PrefetchPoints is how many points to prefetch for at a time.
const PrefetchPoints = 32

// Prefetcher loads memory into the cache in the only way that Go allows: by reading it. A short
// loop of reads, with nothing depending on them, lets the cache misses of several points overlap.
// Each goroutine needs its own.
type Prefetcher struct {
	// sum takes what is read, so that the compiler keeps the reads.
	sum uint64
}

// Word takes a value that the caller has read.
func (p *Prefetcher) Word(v int64) { p.sum += uint64(v) }

// Baseline reads the counts that Advance is about to change. Without it and its
// caller's other reads, the benchmark row "Shuffled pods and points" takes 14% longer.
func (p *Prefetcher) Baseline(b *Baseline) {
	// Past maxLines, the hardware has seen the pattern.
	const wordsPerLine, maxLines = 32, 20
	for i := min(len(b.words), maxLines*wordsPerLine) - 1; i >= 0; i -= wordsPerLine {
		p.sum += uint64(b.words[i])
	}
}

// Values reads the bins that AddValue is about to change for each value, in the window beside it, if any.
// Without it, the benchmark row "Span into the connector" takes 22% longer.
func (p *Prefetcher) Values(windows []*Window, values []float64, o *Options) {
	for _, w := range windows {
		if w != nil && len(w.layers) > 0 {
			l := &w.layers[0]
			p.Word(int64(l.scale) + int64(l.buckets.Scale()) + int64(l.zero.widest))
		}
	}
	var bins [PrefetchPoints]*byte
	for i, w := range windows {
		if w == nil {
			continue
		}
		if l := w.find(&resolution{factor: 1, scale: o.Scale}); l != nil {
			bins[i] = l.buckets.Counter(values[i])
		}
	}
	for _, bin := range bins[:len(windows)] {
		if bin != nil {
			p.sum += uint64(*bin)
		}
	}
}
