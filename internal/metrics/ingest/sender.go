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

func (rd *Reader) enterResource(resource pcommon.Resource) {
	rd.parents[attr.Resource] = attributeSet{number: rd.parents[attr.Resource].number + 1, attributes: resource.Attributes()}
	rd.fingerprint.reset()
	rd.firstRun, rd.exportTime = len(rd.batch.Runs), 0
}

func (rd *Reader) enterScope(scope pcommon.InstrumentationScope) {
	rd.parents[attr.Scope] = attributeSet{number: rd.parents[attr.Scope].number + 1, attributes: scope.Attributes(), name: scope.Name(), version: scope.Version()}
}

// scan gives the rules their selection of the resource or the scope, unless they have it.
func (rd *Reader) scan(level attr.Level, rules []*ruleSelection) *attributeSet {
	current := &rd.parents[level]
	rd.unscanned = rd.unscanned[:0]
	for _, selection := range rules {
		if selection.scannedSet[level] != current.number {
			selection.scannedSet[level] = current.number
			rd.unscanned = append(rd.unscanned, selection.Selection)
		}
	}
	if current.scanned && len(rd.unscanned) == 0 {
		return current
	}

	scanner := rd.scanners[level]
	scanner.Use(rd.unscanned, !current.scanned && !rd.hasIDs)
	scanner.Begin()
	scanner.String(attr.ScopeName, current.name)
	scanner.String(attr.ScopeVersion, current.version)
	scanner.Map(current.attributes)
	id, fits := scanner.End()
	scanner.Report()
	if !current.scanned && !rd.hasIDs {
		current.id = id
	}
	current.fits, current.scanned = fits && (current.fits || !current.scanned), true
	return current
}

func (rd *Reader) senderID() attr.ID { return rd.scan(attr.Resource, nil).id.Plus(rd.batch.TenantID) }

// leaveResource makes a sender of the resource.
func (rd *Reader) leaveResource() {
	runs := rd.batch.Runs[rd.firstRun:]
	if len(runs) == 0 && rd.exportTime == 0 {
		return
	}
	sender := batch.Sender{ID: rd.senderID(), Start: rd.exportStart, Time: rd.exportTime, Runs: runs}
	if rd.hasIDs {
		sender.Unique = rd.fingerprint.isUnique(false)
	} else {
		rd.describeSender(&sender)
		sender.Unique = rd.fingerprint.isUnique(sender.Instance != attr.ID{})
	}
	if words := rd.fingerprint.words; len(words) > 0 {
		sender.Fingerprint = sender.ID.Plus(rd.settings.Seed.Bytes(attr.Fingerprint, words))
	}
	rd.batch.Senders = append(rd.batch.Senders, sender)
}

func (rd *Reader) namesReplica(attribute string) bool {
	return slices.Contains(rd.settings.ReplicaAttributes, option.Name(attribute))
}

// describeSender reads what the resource says of the process behind it.
func (rd *Reader) describeSender(sender *batch.Sender) {
	var instance string
	attributes := rd.parents[attr.Resource].attributes
	for name, value := range attributes.All() {
		switch name {
		case "service.name":
			sender.Service = value.Str()
		case attr.InstanceKey:
			instance = value.AsString()
		case "k8s.pod.name", "k8s.pod.uid", "container.id", "process.pid":
			sender.Located = true
		default:
			sender.Paired = sender.Paired || rd.namesReplica(name)
		}
	}
	if instance == "" {
		return
	}
	id := rd.settings.Seed.Text(attr.Writer, instance)
	sender.Instance = rd.batch.TenantID.Plus(id).Bind(xxh3.HashString(sender.Service), 0)
	if sender.Time == 0 && !slices.ContainsFunc(sender.Runs, func(run batch.Run) bool { return run.Kind.IsGauge() }) {
		return
	}
	for name, value := range attributes.All() {
		if !rd.namesReplica(name) {
			sender.Members.Add(xxh3.HashString(name) + 31*xxh3.HashString(value.Str()) + 961*uint64(value.Int()))
		}
	}
}
