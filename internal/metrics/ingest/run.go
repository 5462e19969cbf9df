package ingest

import (
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// run is the batch.Run being read.
type run struct {
	batch.Metric
	views      []*view
	attrViews  []*attr.View
	firstPoint int
	firstShare int
	// stream is the part of a stream's identity that all the points share.
	stream attr.ID
	// refusal applies to every point.
	refusal refusal.Reason
}

// beginRun starts the run that describe has filled in.
func (s *Stager) beginRun() {
	r := &s.run
	r.views, r.attrViews = r.views[:0], r.attrViews[:0]
	for _, t := range r.TopKs {
		r.views = append(r.views, &s.views[t.View])
	}
	if r.Merge != nil {
		r.views = append(r.views, &s.views[r.Merge.View])
	}

	resource, scope := s.scan(attr.Resource, r.views), s.scan(attr.Scope, r.views)
	r.stream = resource.id.Plus(s.batch.TenantID).Plus(scope.id).Plus(r.Input)
	switch {
	case !s.admitted:
		r.refusal = refusal.Tenants
	case !resource.fits || !scope.fits || len(r.Name)+len(r.Unit) > attr.MaxBytes:
		r.refusal = refusal.Attributes
	default:
		r.refusal = refusal.None
	}

	r.firstPoint, r.firstShare = len(s.points), len(s.shares)
	for _, v := range r.views {
		r.attrViews = append(r.attrViews, v.View)
		s.shares = append(s.shares, batch.Share{Origin: v.Origin()})
	}
	s.scanners[attr.Point].Use(r.attrViews, !r.Raw)
}

// addTargets routes the point whose attributes were just scanned.
func (s *Stager) addTargets() {
	for _, v := range s.run.views {
		v.Target(extend(&v.targets))
	}
}

func (s *Stager) endRun() {
	r := &s.run
	points, shares := s.points[r.firstPoint:], s.shares[r.firstShare:]
	if len(points) == 0 {
		return
	}
	for i, v := range r.views {
		shares[i].Targets = v.targets[len(v.targets)-len(points):]
	}
	s.batch.Runs = append(s.batch.Runs, batch.Run{Metric: r.Metric, Points: points, Shares: shares})
}
