package output

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Derived metrics are labelled in their metadata, so that a later tier knows what
// it must not add up, and can put a ranking back together.
const (
	partKey   = "otelsketch.part"
	writerKey = "otelsketch.writer"
	rankedKey = "otelsketch.ranked"
	// groupsKey and listedKey hold a number for each point.
	groupsKey = "otelsketch.groups"
	listedKey = "otelsketch.listed"
)

// Part says which derived figure a metric is. It is empty for all other metrics.
type Part string

// The parts.
const (
	Quantile     Part = "quantile"
	Extreme      Part = "extreme"
	RankingUpper Part = "top_k"
	RankingLower Part = "top_k.lower_bound"
	RankingTotal Part = "top_k.total"
	RankingFloor Part = "top_k.unlisted_max"
)

// RankingParts returns the parts that make up a ranking.
func RankingParts() []Part { return []Part{RankingUpper, RankingLower, RankingTotal, RankingFloor} }

// Suffix returns what follows a ranking's name in the name of this part, and
// whether it is part of a ranking at all.
func (p Part) Suffix() (string, bool) {
	if !slices.Contains(RankingParts(), p) {
		return "", false
	}
	return string(p[len(RankingUpper):]), true
}

// PartOf returns the part that m is.
func PartOf(m pmetric.Metric) Part { return Part(text(m, partKey)) }

func setPart(m pmetric.Metric, part Part) { m.Metadata().PutStr(partKey, string(part)) }

// Link ties one point to the other points of the same ranking, which may sit in
// other metrics and resources.
type Link struct {
	// Writer is the collector that made the ranking.
	Writer string
	// Ranked names the ranked attributes.
	Ranked string
	// Group numbers the ranking among the writer's in that window.
	Group int64
	// Listed is the number of values in the ranking.
	Listed int64
}

// AddLink records the link of the point that was just added to m.
func AddLink(m pmetric.Metric, link Link) {
	metadata := m.Metadata()
	if _, linked := metadata.Get(groupsKey); !linked {
		metadata.PutStr(writerKey, link.Writer)
		metadata.PutStr(rankedKey, link.Ranked)
		metadata.PutEmptySlice(groupsKey)
		metadata.PutEmptySlice(listedKey)
	}
	groups, _ := numbers(m, groupsKey)
	listed, _ := numbers(m, listedKey)
	groups.AppendEmpty().SetInt(link.Group)
	listed.AppendEmpty().SetInt(link.Listed)
}

// LinkOf returns the link of the gauge point at index i, and false if points
// were added or removed since the links were recorded.
func LinkOf(m pmetric.Metric, i int) (Link, bool) {
	groups, hasGroups := numbers(m, groupsKey)
	listed, hasListed := numbers(m, listedKey)
	points := m.Gauge().DataPoints().Len()
	if !hasGroups || !hasListed || groups.Len() != points || listed.Len() != points {
		return Link{}, false
	}
	return Link{Writer: text(m, writerKey), Ranked: text(m, rankedKey), Group: groups.At(i).Int(), Listed: listed.At(i).Int()}, true
}

func text(m pmetric.Metric, key string) string {
	if v, ok := m.Metadata().Get(key); ok {
		return v.Str()
	}
	return ""
}

func numbers(m pmetric.Metric, key string) (pcommon.Slice, bool) {
	if v, ok := m.Metadata().Get(key); ok && v.Type() == pcommon.ValueTypeSlice {
		return v.Slice(), true
	}
	return pcommon.Slice{}, false
}
