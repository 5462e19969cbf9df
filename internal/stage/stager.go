// Package stage reads a request into a batch. It counts nothing, so a request
// that fails downstream can be sent again.
package stage

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/attr"
	"github.com/otelsketch/otelsketch/internal/batch"
	"github.com/otelsketch/otelsketch/internal/histogram"
	"github.com/otelsketch/otelsketch/internal/option"
	"github.com/otelsketch/otelsketch/internal/prefetch"
	"github.com/otelsketch/otelsketch/internal/rule"
	"github.com/otelsketch/otelsketch/internal/tenant"
	"github.com/otelsketch/otelsketch/internal/wire"
)

// The bounds on the metric names whose rules a Stager remembers.
const (
	maxPlans     = 8192
	maxPlanBytes = 256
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

// plan is what follows from a metric's name.
type plan struct {
	id    attr.ID
	merge *rule.Merge
	topKs []*rule.TopK
	// last is the metric as it was last described, which it mostly stays.
	last     batch.Metric
	lastUnit string
	lastForm uint64
}

type view struct {
	*attr.View
	targets []attr.Target
	// visits says which resource and scope the view has its share of.
	visits [attr.Point]uint64
}

// set is the resource or the scope being read. It is scanned when first needed.
type set struct {
	visit         uint64
	attributes    pcommon.Map
	name, version string
	scanned, fits bool
	id            attr.ID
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

func (s *Stager) plan(name string) *plan {
	if p := s.plans[name]; p != nil {
		return p
	}
	p := &plan{id: s.settings.Seed.Text(attr.MetricName, name)}
	p.merge, p.topKs = s.settings.Rules.Match(name[:min(len(name), attr.MaxBytes)])
	if len(s.plans) >= maxPlans {
		clear(s.plans)
	}
	if len(name) <= maxPlanBytes {
		s.plans[strings.Clone(name)] = p
	}
	return p
}

func (s *Stager) enterResource(resource pcommon.Resource) {
	s.sets[attr.Resource] = set{visit: s.sets[attr.Resource].visit + 1, attributes: resource.Attributes()}
	s.fingerprint, s.firstRun, s.exportTime = fingerprint{words: s.fingerprint.words[:0]}, len(s.batch.Runs), 0
}

func (s *Stager) enterScope(scope pcommon.InstrumentationScope) {
	s.sets[attr.Scope] = set{visit: s.sets[attr.Scope].visit + 1, attributes: scope.Attributes(), name: scope.Name(), version: scope.Version()}
}

// scan gives the views their share of the resource or the scope, unless they have it.
func (s *Stager) scan(level attr.Level, views []*view) *set {
	current := &s.sets[level]
	s.unseen = s.unseen[:0]
	for _, v := range views {
		if v.visits[level] != current.visit {
			v.visits[level] = current.visit
			s.unseen = append(s.unseen, v.View)
		}
	}
	if current.scanned && len(s.unseen) == 0 {
		return current
	}

	scanner := s.scanners[level]
	scanner.Use(s.unseen, !current.scanned && !s.anonymous)
	scanner.Begin()
	scanner.String(attr.ScopeName, current.name)
	scanner.String(attr.ScopeVersion, current.version)
	scanner.Map(current.attributes)
	id, fits := scanner.End()
	if !current.scanned && !s.anonymous {
		current.id = id
	}
	current.fits, current.scanned = fits && (current.fits || !current.scanned), true
	return current
}

func (s *Stager) sourceID() attr.ID { return s.scan(attr.Resource, nil).id.Plus(s.batch.TenantID) }

// namesInstance reports whether no other sender has the same resource.
func (s *Stager) namesInstance() bool {
	id, ok := s.sets[attr.Resource].attributes.Get(attr.InstanceKey)
	return ok && (id.Str() != "" || id.Type() != pcommon.ValueTypeStr)
}

// leaveResource makes a source of the resource. Unless its items have ids of their
// own, only its instance id tells a repeat from the same data of another sender.
func (s *Stager) leaveResource() {
	runs := s.batch.Runs[s.firstRun:]
	if len(runs) == 0 && s.exportTime == 0 {
		return
	}
	source := batch.Source{ID: s.sourceID(), Time: s.exportTime, Runs: runs}
	if f := &s.fingerprint; len(f.words) > 0 && !f.ambiguous && (s.anonymous || s.namesInstance()) {
		source.Fingerprint = source.ID.Plus(s.settings.Seed.Bytes(attr.Fingerprint, f.words))
	}
	s.batch.Sources = append(s.batch.Sources, source)
}

// fingerprint gathers what tells the deltas of a resource from any others that it sends.
type fingerprint struct {
	words wire.Writer
	// ambiguous says that different data could look the same.
	ambiguous bool
}

func (f *fingerprint) add(id attr.ID, a, b uint64) {
	words := f.words
	id.Encode(&words)
	words.Fixed(a)
	words.Fixed(b)
	f.words = words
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
