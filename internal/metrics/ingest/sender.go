package ingest

import (
	"slices"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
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
	s.fingerprint.reset()
	s.firstRun, s.exportTime = len(s.batch.Runs), 0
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
	scanner.Report()
	if !current.scanned && !s.hasIDs {
		current.id = id
	}
	current.fits, current.scanned = fits && (current.fits || !current.scanned), true
	return current
}

func (s *Reader) senderID() attr.ID { return s.scan(attr.Resource, nil).id.Plus(s.batch.TenantID) }

// leaveResource makes a sender of the resource.
func (s *Reader) leaveResource() {
	runs := s.batch.Runs[s.firstRun:]
	if len(runs) == 0 && s.exportTime == 0 {
		return
	}
	sender := batch.Sender{ID: s.senderID(), Start: s.exportStart, Time: s.exportTime, Runs: runs}
	if s.hasIDs {
		sender.Unique = s.fingerprint.isUnique(false)
	} else {
		s.describeSender(&sender)
		sender.Unique = s.fingerprint.isUnique(sender.Instance != attr.ID{})
	}
	if words := s.fingerprint.words; len(words) > 0 {
		sender.Fingerprint = sender.ID.Plus(s.settings.Seed.Bytes(attr.Fingerprint, words))
	}
	s.batch.Senders = append(s.batch.Senders, sender)
}

func (s *Reader) namesReplica(attribute string) bool {
	return slices.Contains(s.settings.ReplicaAttributes, option.Name(attribute))
}

// describeSender reads what the resource says of the process behind it.
func (s *Reader) describeSender(sender *batch.Sender) {
	var instance string
	attributes := s.parents[attr.Resource].attributes
	for name, value := range attributes.All() {
		switch name {
		case "service.name":
			sender.Service = value.Str()
		case attr.InstanceKey:
			instance = value.AsString()
		case "k8s.pod.name", "k8s.pod.uid", "container.id", "process.pid":
			sender.Located = true
		default:
			sender.Paired = sender.Paired || s.namesReplica(name)
		}
	}
	if instance == "" {
		return
	}
	id := s.settings.Seed.Text(attr.Writer, instance)
	sender.Instance = s.batch.TenantID.Plus(id).Bind(xxh3.HashString(sender.Service), 0)
	if sender.Time == 0 && !slices.ContainsFunc(sender.Runs, func(run batch.Run) bool { return run.Kind.IsGauge() }) {
		return
	}
	for name, value := range attributes.All() {
		if !s.namesReplica(name) {
			sender.Members.Add(xxh3.HashString(name) + 31*xxh3.HashString(value.Str()) + 961*uint64(value.Int()))
		}
	}
}
