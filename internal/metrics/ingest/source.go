package ingest

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// set is the resource or the scope being read. It is scanned when first needed.
type set struct {
	visit         uint64
	attributes    pcommon.Map
	name, version string
	scanned, fits bool
	id            attr.ID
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
