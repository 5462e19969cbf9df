package sampling

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
	"github.com/otelsketch/otelsketch/sampler"
)

func (s *session) write(w *wire.Writer) {
	w.Record(func() {
		w.Fixed(uint64(s.randomness))
		w.Fixed(uint64(s.threshold))
		w.Uint(uint64(s.mark))
		writeFlags(w, s.known, s.always, s.late, s.named, s.provisional, s.linked, s.keyless, s.admitted)
		for _, small := range [...]uint8{s.rank, s.halvings, uint8(s.trigger), uint8(s.rescue)} {
			w.Uint(uint64(small))
		}
	})
}

func (s *session) read(r state.Record) {
	r.Nested(func(r state.Record) {
		s.randomness, s.threshold, s.mark = sampler.Randomness(r.Fixed()), sampler.Threshold(r.Fixed()), tracestate.ThresholdPrefix(r.Uint())
		readFlags(r, &s.known, &s.always, &s.late, &s.named, &s.provisional, &s.linked, &s.keyless, &s.admitted)
		s.rank, s.halvings, s.trigger, s.rescue = uint8(r.Uint()), uint8(r.Uint()), readTrigger(r), rescueShare(r.Uint())
	})
}

func readTrigger(r state.Record) trigger { return trigger(min(r.Uint(), uint64(byCondition))) }

var noteCodec = buffer.Codec[decision]{
	Write: func(w *wire.Writer, d *decision) {
		d.session.write(w)
		w.Uint(uint64(d.verdict.recording))
		w.Uint(uint64(d.verdict.reason))
		w.Uint(uint64(d.verdict.rescuedBy))
		w.Uint(uint64(d.passed))
		writeFlags(w, d.verdict.keep, d.history, d.final)
		d.key.write(w)
	},
	Read: func(r state.Record, d *decision) {
		d.session.read(r)
		d.verdict.recording, d.verdict.reason, d.verdict.rescuedBy = recording(r.Uint()), Reason(r.Uint()%uint64(Reasons)), readTrigger(r)
		d.passed = tracestate.ThresholdPrefix(r.Uint())
		readFlags(r, &d.verdict.keep, &d.history, &d.final)
		d.key = readKey(r)
	},
}

func (k *sessionKey) write(w *wire.Writer) {
	if w.Bool(k != nil); k != nil {
		w.Text(k.name)
		w.Text(k.text)
		w.Uint(uint64(k.kind))
	}
}

func readKey(r state.Record) *sessionKey {
	if !r.Bool() {
		return nil
	}
	return &sessionKey{name: r.Text(), text: r.Text(), kind: pcommon.ValueType(r.Uint())}
}

func (r *sessionRecord) write(w *wire.Writer) {
	w.Record(func() {
		w.Fixed(r.id)
		w.Text(string(r.tenant.id))
		w.Fixed(uint64(r.randomness))
		r.key.write(w)
		w.Uint(uint64(r.floor))
		w.Bool(r.admitted)
		w.Uint(uint64(r.trigger))
		w.Uint(uint64(r.rescue))
		for _, number := range [...]int64{int64(r.firstSeen), int64(r.lastSeen), r.items, r.counted, r.archived, int64(r.archivedSince)} {
			w.Int(number)
		}
		w.Float(r.load)
	})
}

func (h *handoverState) readSessionRecord(r state.Record) *sessionRecord {
	return &sessionRecord{
		id: r.Fixed(), tenant: h.stateOf(tenant.ID(r.Text())), randomness: sampler.Randomness(r.Fixed()), key: readKey(r),
		floor: sampler.Threshold(r.Uint()), admitted: r.Bool(), trigger: readTrigger(r), rescue: sampler.Threshold(r.Uint()),
		firstSeen: time.Duration(r.Int()), lastSeen: time.Duration(r.Int()), items: r.Int(), counted: r.Int(),
		archived: r.Int(), archivedSince: time.Duration(r.Int()), load: r.Float(),
	}
}

// writeFlags writes one bit for each. A list of flags grows at its end.
func writeFlags(w *wire.Writer, flags ...bool) {
	var bits uint64
	for i, flag := range flags {
		if flag {
			bits |= 1 << i
		}
	}
	w.Uint(bits)
}

func readFlags(r state.Record, flags ...*bool) {
	bits := r.Uint()
	for i, flag := range flags {
		*flag = bits>>i&1 != 0
	}
}
