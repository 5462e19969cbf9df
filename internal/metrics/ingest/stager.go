// Package ingest reads a request into a batch. It counts nothing, so a request
// that fails downstream can be sent again.
package ingest

import (
	"slices"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/platform/prefetch"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Settings is what all the stagers of one engine share.
type Settings struct {
	Rules *rule.Set
	Seed  attr.Seed
	// Watch also notes the exports of resources that have no point for any rule.
	Watch bool
	// Reserve is set where points that cannot be merged are passed on. It takes
	// a place for a point's stream ahead of the commit, or reports that there is none.
	Reserve func(source attr.ID, p *batch.Point) bool
	// Values lists the numeric attributes of spans and log records that are observations.
	Values option.Names
}

// Stager reads one request at a time, and reuses its memory for the next.
type Stager struct {
	settings *Settings
	batch    batch.Batch
	admitted bool
	// anonymous says that the request's items have ids, so its resources and scopes need none.
	anonymous bool

	plans    map[string]*plan
	scanners [attr.Levels]*attr.Scanner
	views    []view
	unseen   []*attr.View
	sets     [attr.Point]set
	run      run
	event    event

	// The resource being read.
	fingerprint fingerprint
	firstRun    int
	exportTime  int64

	reader         histogram.Reader
	histograms     []histogram.Point
	points         []batch.Point
	shares         []batch.Share
	exemplars      []batch.Exemplar
	exemplarLabels []byte
	warm           prefetch.Sink
	passed         []int
	reports        map[attr.ID]*report
}

type view struct {
	*attr.View
	targets []attr.Target
	// visits says which resource and scope the view has its share of.
	visits [attr.Point]uint64
}

// New returns a Stager.
func New(settings *Settings) *Stager {
	s := &Stager{settings: settings, plans: map[string]*plan{}, reports: map[attr.ID]*report{}}
	for level := range attr.Levels {
		s.scanners[level] = attr.NewScanner(settings.Seed, level, settings.Rules.Roles)
	}
	for _, selector := range settings.Rules.Selectors {
		s.views = append(s.views, view{View: attr.NewView(selector.View, len(selector.Ranked), selector.Lengths)})
	}
	return s
}

// Begin starts a request. If its tenant is not admitted, every point for a rule is refused.
func (s *Stager) Begin(id tenant.ID, admitted bool) {
	s.batch = batch.Batch{Tenant: id, Sources: s.batch.Sources[:0], Runs: s.batch.Runs[:0]}
	if id != "" {
		s.batch.TenantID = s.settings.Seed.Text(attr.Tenant, string(id))
	}
	s.admitted, s.anonymous = admitted, false
	s.reader.Reset()
	s.histograms = s.histograms[:0]
	s.points, s.shares, s.exemplars, s.exemplarLabels = s.points[:0], s.shares[:0], s.exemplars[:0], s.exemplarLabels[:0]
	for i := range s.views {
		s.views[i].Reset()
		s.views[i].targets = s.views[i].targets[:0]
	}
}

// finish lets go of the request's pdata and returns its batch, which is valid until the next Begin.
func (s *Stager) finish() *batch.Batch {
	for level := range s.sets {
		s.sets[level] = set{visit: s.sets[level].visit}
	}
	// Runs may have moved while it grew.
	runs := s.batch.Runs
	for i := range s.batch.Sources {
		source := &s.batch.Sources[i]
		source.Runs, runs = runs[:len(source.Runs)], runs[len(source.Runs):]
	}
	return &s.batch
}

// extend lengthens an arena by one item, which keeps whatever an earlier request left in it.
func extend[T any](arena *[]T) *T {
	n := len(*arena)
	if n == cap(*arena) {
		*arena = slices.Grow(*arena, 1)
	}
	*arena = (*arena)[:n+1]
	return &(*arena)[n]
}
