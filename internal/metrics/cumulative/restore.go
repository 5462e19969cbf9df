package cumulative

import (
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// restorer reads the records of one save.
type restorer struct {
	*Tracker
	shared histogram.Decoder
	// tenants is by the slots of the tracker that saved.
	tenants map[uint64]tenant.ID
}

func (from *restorer) restore(r state.Record) bool {
	kind, place, key, now := r.Uint(), r.Uint(), attr.DecodeID(r.Reader), secondsOf(time.Now())
	v := senderUpdate{Tracker: from.Tracker, shard: &from.shards[place%shardCount], restoring: true}
	v.now, v.payer = now-seconds(min(r.Uint(), uint64(now))), v.payerOf(v.tenants.of(from.tenants[place/shardCount], now))

	switch kind {
	case coverageRecord:
		if v.coveredSince = r.Int(); key.Hi != v.settings.Coverage {
			v.coveredSince = time.Now().UnixNano()
		}
	case tenantRecord:
		from.tenants[place/shardCount] = tenant.ID(r.Text())
	case incarnationRecord:
		return v.restore(r, key, from.decodeIncarnation(r, now))
	case slotRecord:
		return v.restore(r, key, decodeSlot(r))
	case watchRecord:
		restoreNote(&v, &v.watches, key, decodeWatch(r, now))
	case instanceRecord:
		restoreNote(&v, &v.instances, key, decodeInstance(r.Reader))
	case paceRecord:
		stored := metricPace{largest: r.Float()}
		if r.HasMore() {
			stored.export, stored.guessed = uint32(r.Uint()), r.Bool()
		}
		restoreNote(&v, &v.paces, key, stored)
	case siblingsRecord:
		restoreNote(&v, &v.siblings, key, decodeSiblings(r.Reader))
	case tombstoneRecord:
		v.forget(key, v.now)
	default:
		r.Fail()
	}
	return true
}

func (from *restorer) decodeIncarnation(r state.Record, now seconds) incarnation {
	l := incarnation{begun: true}
	l.period, l.start, l.time, l.dated, l.other = float32(r.Uint()), int64(r.Fixed()), int64(r.Fixed()), r.Bool(), r.Bool()
	l.decodeTotals(r.Reader, &from.shared)
	if r.HasMore() {
		l.ended, l.mayBeJob = r.Bool(), r.Bool()
		l.decodeEvidence(r.Reader, now, &from.shared)
		if r.HasMore() {
			l.drifts = uint8(r.Uint())
		}
	} else {
		// Format version 1 has no evidence but the period, which is 0 after one point.
		dated, points := l.dated, uint8(1+min(l.period, 1))
		l.begin(&observation{start: l.start, time: l.time, total: l.amount()})
		l.dated, l.points = dated, points
	}
	if l.trial != nil && slices.ContainsFunc(l.trial.held, func(held batch.Held) bool { return from.holder.Batch(held, &from.shared) == nil }) {
		r.Fail()
	}
	return l
}

func decodeSlot(r state.Record) (l incarnation) {
	if l.period = float32(r.Uint()); r.HasMore() {
		l.time, l.value, l.points, l.handovers = r.Int(), r.Uint(), uint8(r.Uint()), uint8(r.Uint())
	}
	return l
}

// restore adds an incarnation that was read from r, and reports whether it could.
func (v *senderUpdate) restore(r state.Record, key attr.ID, stored incarnation) bool {
	if r.Err() != nil || v.incarnations.Get(key) != nil {
		return false
	}
	l := v.add(key)
	if l != nil {
		stored.entry = l.entry
		*l = stored
		v.payer.charge(&l.entry, l.size())
		v.move(key, l)
	}
	return l != nil
}

func restoreNote[T notation, P noted[T]](v *senderUpdate, notes *attr.Table[T], key attr.ID, stored T) {
	if n := note[T, P](v, notes, key); n != nil {
		*P(&stored).header() = *P(n).header()
		*n = stored
	}
}

// Since returns the time from which the tracker has seen every new stream.
func (t *Tracker) Since() time.Time { return time.Unix(0, t.policy.since) }

// Distrust is for a tracker that was restored only in part. A stream that it
// lacks may have been counted, so it starts watching afresh.
func (t *Tracker) Distrust(now time.Time) {
	t.policy.since = now.UnixNano()
	for i := range t.shards {
		expireNotes(t, &t.shards[i], &t.shards[i].watches, func(attr.ID, *watch) bool { return true })
	}
}
