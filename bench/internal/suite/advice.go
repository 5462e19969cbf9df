package suite

import (
	"github.com/otelsketch/otelsketch/bench/internal/measure"
)

// advice sets a merge with `advise` beside the same merge without it. The difference is the advisor's cost.
func (s Suite) advice() measure.Row {
	fleet := s.shortFleet(explicit, cumulative)
	rules := mergeRule(byEndpoint + ", outputs: [histogram]")
	without := entry{stages: sketch(rules), caveat: "without `advise`"}
	return race("Merge with `advise`", mergeJob(fleet), sketch("advise: true, "+rules), without)
}
