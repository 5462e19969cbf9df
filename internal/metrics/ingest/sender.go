package ingest

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// attributeSet is the resource or the scope being read. It is scanned when first needed.
type attributeSet struct {
	number        uint64
	attributes    pcommon.Map
	name, version string
	scanned, fits bool
	id            attr.ID
}

func (s *Reader) enterResource(resource pcommon.Resource) {
	s.parents[attr.Resource] = attributeSet{number: s.parents[attr.Resource].number + 1, attributes: resource.Attributes()}
	s.fingerprint, s.firstRun, s.exportTime = fingerprint{words: s.fingerprint.words[:0]}, len(s.batch.Runs), 0
}

func (s *Reader) enterScope(scope pcommon.InstrumentationScope) {
	s.parents[attr.Scope] = attributeSet{number: s.parents[attr.Scope].number + 1, attributes: scope.Attributes(), name: scope.Name(), version: scope.Version()}
}

// scan gives the rules their selection of the resource or the scope, unless they have it.
func (s *Reader) scan(level attr.Level, rules []*ruleSelection) *attributeSet {
	current := &s.parents[level]
	s.unscanned = s.unscanned[:0]
	for _, v := range rules {
		if v.scannedSet[level] != current.number {
			v.scannedSet[level] = current.number
			s.unscanned = append(s.unscanned, v.Selection)
		}
	}
	if current.scanned && len(s.unscanned) == 0 {
		return current
	}

	scanner := s.scanners[level]
	scanner.Use(s.unscanned, !current.scanned && !s.hasIDs)
	scanner.Begin()
	scanner.String(attr.ScopeName, current.name)
	scanner.String(attr.ScopeVersion, current.version)
	scanner.Map(current.attributes)
	id, fits := scanner.End()
	if !current.scanned && !s.hasIDs {
		current.id = id
	}
	current.fits, current.scanned = fits && (current.fits || !current.scanned), true
	return current
}

func (s *Reader) senderID() attr.ID { return s.scan(attr.Resource, nil).id.Plus(s.batch.TenantID) }

// namesInstance reports whether no other sender has the same resource.
func (s *Reader) namesInstance() bool {
	id, ok := s.parents[attr.Resource].attributes.Get(attr.InstanceKey)
	return ok && (id.Str() != "" || id.Type() != pcommon.ValueTypeStr)
}

// leaveResource makes a sender of the resource. Unless its items have ids of their
// own, only its instance id tells a repeat from the same data of another sender.
func (s *Reader) leaveResource() {
	runs := s.batch.Runs[s.firstRun:]
	if len(runs) == 0 && s.exportTime == 0 {
		return
	}
	sender := batch.Sender{ID: s.senderID(), Time: s.exportTime, Runs: runs}
	if name, ok := s.parents[attr.Resource].attributes.Get("service.name"); ok {
		sender.Service = name.Str()
	}
	if f := &s.fingerprint; len(f.words) > 0 {
		sender.Fingerprint = sender.ID.Plus(s.settings.Seed.Bytes(attr.Fingerprint, f.words))
		sender.Unique = !f.ambiguous && (s.hasIDs || s.namesInstance())
	}
	s.batch.Senders = append(s.batch.Senders, sender)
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
