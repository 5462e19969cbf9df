package ingest

import (
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// run is the batch.Run being read.
type run struct {
	batch.Metric
	rules      []*ruleSelection
	selections []*attr.Selection
	firstPoint int
	firstRoute int
	// stream is the part of a stream's identity that all the points share.
	stream attr.ID
	// refusal applies to every point.
	refusal     refusal.Reason
	hasOverflow bool
	// sender and resource are the removed attributes of the resource, once an exemplar has needed them.
	sender, resource []byte
	hasSender        bool
}

// beginRun starts the run whose metric is filled in.
func (s *Reader) beginRun() {
	s.scanners[attr.Point].Report()
	r := &s.run
	r.rules, r.selections = r.rules[:0], r.selections[:0]
	r.hasOverflow, r.hasSender = false, false
	for _, selector := range r.Selectors {
		r.rules = append(r.rules, &s.rules[selector.Index])
	}

	resource, scope := s.scan(attr.Resource, r.rules), s.scan(attr.Scope, r.rules)
	r.stream = resource.id.Plus(s.batch.TenantID).Plus(scope.id).Plus(r.Input)
	switch {
	case !s.admitted:
		r.refusal = refusal.Tenants
	case !resource.fits || !scope.fits || len(r.Name)+len(r.Unit) > attr.MaxBytes:
		r.refusal = refusal.Attributes
	default:
		r.refusal = refusal.None
	}

	r.firstPoint, r.firstRoute = len(s.points), len(s.routes)
	for _, v := range r.rules {
		r.selections = append(r.selections, v.Selection)
		s.routes = append(s.routes, batch.Route{Parent: v.Parent()})
	}
	s.scanners[attr.Point].Use(r.selections, !r.Raw)
}

// addTargets routes the point whose attributes were just scanned.
func (s *Reader) addTargets() {
	for _, v := range s.run.rules {
		target := extend(&v.targets)
		if v.Target(target); target.Overflow {
			s.routeOverflow(v, target)
		}
	}
}

// routeOverflow sends an SDK's overflow to keep_top's `other`, unless its resource has the ranked attribute.
func (s *Reader) routeOverflow(v *ruleSelection, target *attr.Target) {
	s.run.hasOverflow = true
	if v.merge != nil && len(target.Key) == 0 {
		target.Key = []byte(v.merge.Other[attr.Point])
	}
}

func (s *Reader) endRun() {
	r := &s.run
	points, routes := s.points[r.firstPoint:], s.routes[r.firstRoute:]
	if len(points) == 0 {
		return
	}
	for i, v := range r.rules {
		routes[i].Targets = v.targets[len(v.targets)-len(points):]
	}
	s.batch.Runs = append(s.batch.Runs, batch.Run{Metric: r.Metric, Points: points, Routes: routes, HasOverflow: r.hasOverflow})
}
