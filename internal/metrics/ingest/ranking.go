package ingest

import (
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/mark"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/topk"
)

// report is an earlier tier's ranking, while its points are gathered.
type report struct {
	batch.Report
	metric batch.Metric
	listed int64
	bounds map[string]topk.Item
	seen   map[mark.Part]int64
}

// takeRanking stages a derived gauge if it is part of a ranking that a rule names.
func (s *Stager) takeRanking(m pmetric.Metric, part mark.Part) bool {
	suffix, isRanking := part.Suffix()
	if !isRanking {
		return false
	}
	name, taken := strings.TrimSuffix(m.Name(), suffix), false
	for _, t := range s.plan(name).topKs {
		// A wildcard is meant for measurements, which a ranking would count a second time.
		if t.Names(name) {
			s.readRanking(m, part, name, t)
			taken = true
		}
	}
	return taken
}

func (s *Stager) readRanking(m pmetric.Metric, part mark.Part, name string, t *rule.TopK) {
	s.run.Metric = batch.Metric{Name: name, Unit: m.Unit(), TopKs: []*rule.TopK{t}}
	s.beginRun()
	seed, view := s.settings.Seed, s.run.views[0]
	id := seed.Text(attr.MetricName, name).Plus(seed.Text(attr.RuleName, t.Name)).Plus(s.batch.TenantID)

	points := m.Gauge().DataPoints()
	for i := range points.Len() {
		var p batch.Point
		link, linked := mark.LinkOf(m, i)
		reason := s.run.refusal
		if reason == refusal.None {
			reason = s.readNumber(&p, points.At(i))
		}
		if reason == refusal.None && p.Outcome == batch.NoValue {
			continue
		}
		if reason == refusal.None && (!linked || link.Ranked != t.RankedNames() || p.Number.Value() < 0) {
			reason = refusal.Ranking
		}
		if reason != refusal.None {
			s.batch.Reject(&s.run.Metric, reason, false)
			continue
		}

		fingerprint := id.Plus(seed.Text(attr.Writer, link.Writer)).Bind(uint64(p.Time), uint64(link.Group))
		r := s.reports[fingerprint]
		if r == nil {
			r = &report{
				Report: batch.Report{Rule: t, Fingerprint: fingerprint, Unit: m.Unit()},
				metric: s.run.Metric, listed: link.Listed, bounds: map[string]topk.Item{}, seen: map[mark.Part]int64{},
			}
			s.reports[fingerprint] = r
		}
		r.add(part, p.Number.Value(), view.View)
	}
}

func (r *report) add(part mark.Part, value float64, view *attr.View) {
	var target attr.Target
	view.Target(&target)
	r.Points++
	r.seen[part]++
	item := r.bounds[string(target.Key)]
	switch part {
	case mark.RankingTotal:
		r.Total, r.Origin, r.Target = value, view.Origin(), target
		return
	case mark.RankingFloor:
		r.UnlistedMax = value
		return
	case mark.RankingUpper:
		item.Upper = value
	default:
		item.Lower = value
	}
	item.Key = string(target.Key)
	r.bounds[item.Key] = item
}

// whole reports whether every point has come, once. Part of a ranking bounds nothing.
func (r *report) whole() bool {
	return r.seen[mark.RankingTotal] == 1 && r.seen[mark.RankingFloor] == 1 &&
		r.seen[mark.RankingUpper] == r.listed && r.seen[mark.RankingLower] == r.listed && int64(len(r.bounds)) == r.listed
}

func (s *Stager) endReports() {
	if len(s.reports) == 0 {
		return
	}
	for _, r := range s.reports {
		if r.whole() {
			r.Items = slices.SortedFunc(maps.Values(r.bounds), func(a, b topk.Item) int { return strings.Compare(a.Key, b.Key) })
			s.batch.Reports = append(s.batch.Reports, r.Report)
			continue
		}
		for range r.Points {
			s.batch.Reject(&r.metric, refusal.Ranking, false)
		}
	}
	clear(s.reports)
}
