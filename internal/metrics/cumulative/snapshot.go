package cumulative

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// snapshot lets a shard be saved as it was at one instant while ingest goes on:
// an incarnation that is about to change is encoded first.
type snapshot struct {
	// epoch counts freezes. An incarnation with another one has yet to be encoded.
	epoch   uint8
	frozen  seconds
	number  int
	records wire.Writer
}

// SectionName is the name under which streams are stored.
const SectionName = "streams"

// The kinds of stored record.
const (
	incarnationRecord = iota
	watchRecord
	paceRecord
	tombstoneRecord
	// slotRecord is an entry that has not begun, as that of a gauge never does.
	slotRecord
	instanceRecord
	siblingsRecord
	// tenantRecord says which tenant a slot stands for in the records that follow.
	tenantRecord
	coverageRecord
)

// Freeze marks the instant that the next Save records. No Subtract may be under way.
func (t *Tracker) Freeze(now time.Time) {
	t.frozenTenants = t.tenants.inUse(secondsOf(now))
	for i := range t.shards {
		s := &t.shards[i]
		s.mu.Lock()
		s.epoch, s.frozen = s.epoch+1, secondsOf(now)
		s.mu.Unlock()
	}
}

func (s *snapshot) preserve(key attr.ID, l *incarnation) {
	if l.epoch != s.epoch {
		s.encodeIncarnation(key, l)
	}
}

func (s *snapshot) encodeIncarnation(key attr.ID, l *incarnation) {
	if l.epoch = s.epoch; !l.begun {
		s.record(slotRecord, key, &l.entry, func(w *wire.Writer) {
			w.Uint(uint64(l.period))
			w.Int(l.time)
			w.Uint(l.value)
			writeUints(w, uint32(l.points), uint32(l.handovers))
		})
		return
	}
	s.record(incarnationRecord, key, &l.entry, func(w *wire.Writer) {
		w.Uint(uint64(l.period))
		w.Fixed(uint64(l.start))
		w.Fixed(uint64(l.time))
		w.Bool(l.dated)
		w.Bool(l.other)
		l.encodeTotals(w)
		w.Bool(l.ended)
		w.Bool(l.mayBeJob)
		l.encodeEvidence(w, s.frozen)
		w.Uint(uint64(l.drifts))
	})
}

// record writes a record. It holds how long the entry has been idle, so that
// time spent down does not count towards the TTL. One number gives its shard and its tenant's slot.
func (s *snapshot) record(kind uint64, key attr.ID, e *entry, fields func(*wire.Writer)) {
	w := &s.records
	w.Record(func() {
		w.Uint(kind)
		w.Len(s.number + shardCount*int(e.tenant))
		key.Encode(w)
		w.Uint(uint64(max(s.frozen, e.seen) - e.seen))
		fields(w)
	})
}

// Section saves the tracker as of the last Freeze, and restores it before it is in use.
func (t *Tracker) Section() state.Section {
	from := restorer{Tracker: t, tenants: map[uint64]tenant.ID{}}
	return state.Section{Name: SectionName, Version: 2, Save: t.save, Restore: from.restore}
}

// save hands whole records of the frozen state to write, which is called without any lock.
func (t *Tracker) save(write func([]byte)) {
	var loose snapshot
	loose.record(coverageRecord, attr.ID{Hi: t.settings.Coverage}, &entry{}, func(w *wire.Writer) { w.Int(t.coveredSince) })
	for _, state := range t.frozenTenants {
		loose.record(tenantRecord, attr.ID{}, &entry{tenant: state.slot}, func(w *wire.Writer) { w.Text(string(state.id)) })
	}
	write(loose.records)

	var spare wire.Writer
	for i := range t.shards {
		s := &t.shards[i]
		drain := func() {
			s.mu.Lock()
			s.records, spare = spare[:0], s.records
			s.mu.Unlock()
			write(spare)
		}
		walk(s, &s.incarnations, shuffled, s.preserve, drain)
		walk(s, &s.watches, shuffled, func(key attr.ID, n *watch) {
			s.record(watchRecord, key, &n.entry, func(w *wire.Writer) { n.encode(w, s.frozen) })
		}, drain)
		walk(s, &s.instances, shuffled, func(key attr.ID, n *instance) { s.record(instanceRecord, key, &n.entry, n.encode) }, drain)
		walk(s, &s.siblings, shuffled, func(key attr.ID, n *siblings) { s.record(siblingsRecord, key, &n.entry, n.encode) }, drain)
		walk(s, &s.paces, shuffled, func(key attr.ID, n *metricPace) {
			s.record(paceRecord, key, &n.entry, func(w *wire.Writer) {
				w.Float(n.largest)
				writeUints(w, n.export)
				w.Bool(n.guessed)
			})
		}, drain)

		s.mu.Lock()
		rest := s.records
		s.records = nil
		s.mu.Unlock()
		write(rest)
	}

	t.forgottenMu.Lock()
	tombstones := t.forgotten.Snapshot()
	t.forgottenMu.Unlock()
	for _, ids := range tombstones {
		for _, id := range ids {
			loose.records = loose.records[:0]
			loose.record(tombstoneRecord, id, &entry{}, func(*wire.Writer) {})
			write(loose.records)
		}
	}
}
