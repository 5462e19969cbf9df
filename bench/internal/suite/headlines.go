package suite

import "github.com/otelsketch/otelsketch/bench/internal/measure"

// Headlines returns the rows that matter most to a user.
func Headlines() []measure.Headline {
	const chain, sampler = "the merging chain", "`probabilistic_sampler`"
	return []measure.Headline{
		{Row: "Cumulative exponential point, with flushes", Job: "Merge an exponential histogram point", Peer: chain},
		{Row: "Cumulative explicit point, with flushes", Job: "Merge an explicit histogram point", Peer: chain},
		{Row: "Memory of 100,000 cumulative exponential streams", Job: "Remember a histogram stream", Peer: chain},
		{Row: "Span with a key, default wait", Job: "Sample a span", Peer: sampler},
		{Row: "Span with `rescue`, key on the root, 2% of sessions fail", Job: "Sample a span, and keep failures", Peer: "`tail_sampling`"},
		{Row: "Span into the connector", Job: "Turn a span into metrics", Peer: "`span_metrics`"},
		{Row: overGRPC + "cumulative exponential point", Job: overGRPC + "merge an exponential histogram point", Peer: chain},
		{Row: overGRPC + "span with a key", Job: overGRPC + "sample a span", Peer: sampler},
		{Row: vmagentHistograms, Job: "Whole process: merge an explicit histogram point", Peer: "vmagent"},
		{Row: vmagentCounters, Job: "Whole process: merge a counter point", Peer: "vmagent"},
	}
}
