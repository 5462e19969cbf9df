package inspect

// Cost is an amount of metrics, in OTLP streams and in the series that a backend such as Prometheus stores for them.
type Cost struct {
	Streams       int64 `json:"streams"`
	BackendSeries int64 `json:"backend_series"`
}

// Plus returns the sum of two costs.
func (c Cost) Plus(other Cost) Cost {
	return Cost{c.Streams + other.Streams, c.BackendSeries + other.BackendSeries}
}

// Minus returns the difference of two costs.
func (c Cost) Minus(other Cost) Cost {
	return Cost{c.Streams - other.Streams, c.BackendSeries - other.BackendSeries}
}

// HistogramSeries returns the backend series of a histogram: its explicit buckets, its sum and its count.
// An exponential histogram, which has no such buckets, is one.
func HistogramSeries(explicitBuckets int) int {
	if explicitBuckets == 0 {
		return 1
	}
	return explicitBuckets + 2
}

// SummarySeries returns the backend series of a summary: its quantiles, its sum and its count.
func SummarySeries(quantiles int) int { return quantiles + 2 }

// Effect is the input that rules take out of the pipeline, and the output that they put in.
type Effect struct {
	Removes Cost `json:"removes"`
	Adds    Cost `json:"adds"`
}

// DryRun is what the rules would do.
type DryRun struct {
	// Ready says that a window has closed. Until then Adds is unknown.
	Ready bool `json:"ready"`
	Effect
	Saves Cost `json:"saves"`
	// Rules is in the order of Status.Rules.
	Rules []Effect `json:"rules"`
}
