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
func (rd *Reader) beginRun() {
	rd.scanners[attr.Point].Report()
	r := &rd.run
	r.rules, r.selections = r.rules[:0], r.selections[:0]
	r.hasOverflow, r.hasSender = false, false
	for _, selector := range r.Selectors {
		r.rules = append(r.rules, &rd.rules[selector.Index])
	}

	resource, scope := rd.scan(attr.Resource, r.rules), rd.scan(attr.Scope, r.rules)
	r.stream = resource.id.Plus(rd.batch.TenantID).Plus(scope.id).Plus(r.Input)
	switch {
	case !rd.admitted:
		r.refusal = refusal.Tenants
	case !resource.fits || !scope.fits || len(r.Name)+len(r.Unit) > attr.MaxBytes:
		r.refusal = refusal.Attributes
	default:
		r.refusal = refusal.None
	}

	r.firstPoint, r.firstRoute = len(rd.points), len(rd.routes)
	for _, selection := range r.rules {
		r.selections = append(r.selections, selection.Selection)
		rd.routes = append(rd.routes, batch.Route{Parent: selection.Parent()})
	}
	rd.scanners[attr.Point].Use(r.selections, !r.Raw)
}

// addTargets routes the point whose attributes were just scanned.
func (rd *Reader) addTargets() {
	for _, selection := range rd.run.rules {
		target := extend(&selection.targets)
		if selection.Target(target); target.Overflow {
			rd.routeOverflow(selection, target)
		}
	}
}

// routeOverflow sends an SDK's overflow to keep_top's `other`, unless its resource has the ranked attribute.
func (rd *Reader) routeOverflow(selection *ruleSelection, target *attr.Target) {
	rd.run.hasOverflow = true
	if selection.merge != nil && len(target.Key) == 0 {
		target.Key = []byte(selection.merge.Other[attr.Point])
	}
}

func (rd *Reader) endRun() {
	r := &rd.run
	points, routes := rd.points[r.firstPoint:], rd.routes[r.firstRoute:]
	if len(points) == 0 {
		return
	}
	for i, selection := range r.rules {
		routes[i].Targets = selection.targets[len(selection.targets)-len(points):]
	}
	rd.batch.Runs = append(rd.batch.Runs, batch.Run{Metric: r.Metric, Points: points, Routes: routes, HasOverflow: r.hasOverflow})
}
