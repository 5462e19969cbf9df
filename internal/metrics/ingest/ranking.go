package ingest

import (
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/topk"
)

// partialRanking is an earlier tier's ranking, while its points are gathered.
type partialRanking struct {
	batch.Ranking
	metric batch.Metric
	listed int64
	bounds map[string]topk.Item
	seen   map[output.Part]int64
}

// takeRanking reads a derived gauge if it is part of a ranking that a rule names.
func (rd *Reader) takeRanking(m pmetric.Metric, part output.Part) bool {
	suffix, isRanking := part.Suffix()
	if !isRanking {
		return false
	}
	name, taken := strings.TrimSuffix(m.Name(), suffix), false
	for _, t := range rd.settings.Rules.TopKs {
		// A wildcard is meant for measurements, which a ranking would count a second time.
		if t.Names(name) {
			rd.noteUnplanned(name, rule.Counters)
			rd.readRanking(m, part, name, t)
			taken = true
		}
	}
	return taken
}

func (rd *Reader) readRanking(m pmetric.Metric, part output.Part, name string, t *rule.TopK) {
	rd.run.Metric = batch.Metric{Name: name, Unit: m.Unit(), Watchers: []*rule.Selector{&t.Selector}}
	rd.beginRun()
	seed, view := rd.settings.Seed, rd.run.rules[0]
	id := seed.Text(attr.MetricName, name).Plus(seed.Text(attr.RuleName, t.Name)).Plus(rd.batch.TenantID)

	points := m.Gauge().DataPoints()
	for i := range points.Len() {
		var p batch.Point
		link, linked := output.LinkOf(m, i)
		reason := rd.run.refusal
		if reason == refusal.None {
			reason = rd.readNumber(&p, points.At(i))
		}
		if reason == refusal.None && p.Outcome == batch.NoValue {
			continue
		}
		if reason == refusal.None && (!linked || link.Ranked != t.RankedNames() || p.Number.Value() < 0) {
			reason = refusal.Ranking
		}
		if reason != refusal.None {
			rd.batch.Reject(&rd.run.Metric, reason, false)
			continue
		}

		fingerprint := id.Plus(seed.Text(attr.Writer, link.Writer)).Bind(uint64(p.Time), uint64(link.Group))
		r := rd.rankings[fingerprint]
		if r == nil {
			r = &partialRanking{
				Ranking: batch.Ranking{Rule: t, Fingerprint: fingerprint, Unit: m.Unit()},
				metric:  rd.run.Metric, listed: link.Listed, bounds: map[string]topk.Item{}, seen: map[output.Part]int64{},
			}
			rd.rankings[fingerprint] = r
		}
		r.add(part, p.Number.Value(), view.Selection)
	}
}

func (r *partialRanking) add(part output.Part, value float64, view *attr.Selection) {
	var target attr.Target
	view.Target(&target)
	r.Points++
	r.seen[part]++
	item := r.bounds[string(target.Key)]
	switch part {
	case output.RankingTotal:
		r.Total, r.Parent, r.Target = value, view.Parent(), target
		return
	case output.RankingFloor:
		r.UnlistedMax = value
		return
	case output.RankingUpper:
		item.Upper = value
	default:
		item.Lower = value
	}
	item.Key = string(target.Key)
	r.bounds[item.Key] = item
}

// complete reports whether every point has come, once. Part of a ranking bounds nothing.
func (r *partialRanking) complete() bool {
	return r.seen[output.RankingTotal] == 1 && r.seen[output.RankingFloor] == 1 &&
		r.seen[output.RankingUpper] == r.listed && r.seen[output.RankingLower] == r.listed && int64(len(r.bounds)) == r.listed
}

func (rd *Reader) endRankings() {
	if len(rd.rankings) == 0 {
		return
	}
	for _, r := range rd.rankings {
		if r.complete() {
			r.Items = slices.SortedFunc(maps.Values(r.bounds), func(a, b topk.Item) int { return strings.Compare(a.Key, b.Key) })
			rd.batch.Rankings = append(rd.batch.Rankings, r.Ranking)
			continue
		}
		for range r.Points {
			rd.batch.Reject(&r.metric, refusal.Ranking, false)
		}
	}
	clear(rd.rankings)
}
