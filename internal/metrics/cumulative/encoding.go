package cumulative

import (
	"bytes"
	"math"

	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

func writeUints(w *wire.Writer, values ...uint32) {
	for _, v := range values {
		w.Uint(uint64(v))
	}
}

func writeFloat32(w *wire.Writer, v float32) { w.Uint(uint64(math.Float32bits(v))) }

func readFloat32(r *wire.Reader) float32 { return math.Float32frombits(uint32(r.Uint())) }

func (h *rhythm) encodeRhythm(w *wire.Writer) {
	writeFloat32(w, h.period)
	writeFloat32(w, h.lastGap)
	writeUints(w, uint32(h.onTime), uint32(h.missed), uint32(h.equalGaps))
}

func decodeRhythm(r *wire.Reader) rhythm {
	return rhythm{period: readFloat32(r), lastGap: readFloat32(r), onTime: uint16(r.Uint()), missed: uint16(r.Uint()), equalGaps: uint8(r.Uint())}
}

// flatTrial is the stored fields that the phases of a trial share.
type flatTrial struct {
	total         float64
	seconds       float32
	rises, others uint8
	flag          bool
}

func oneIf(is bool) uint8 {
	if is {
		return 1
	}
	return 0
}

func (tr *trial) flatten() flatTrial {
	switch tr.phase {
	case oneExport:
		return flatTrial{seconds: tr.oneExport.covers, others: oneIf(tr.oneExport.flushedTwice), flag: tr.oneExport.underFailover}
	case newcomer:
		return flatTrial{total: tr.newcomer.total, rises: oneIf(tr.newcomer.repeated), flag: tr.newcomer.suspect}
	case fallen:
		return flatTrial{total: tr.fallen.totalBefore, seconds: tr.fallen.elapsed, rises: tr.fallen.rises, flag: tr.fallen.suspect}
	case writers:
		return flatTrial{seconds: tr.writers.sinceHighest, rises: tr.writers.risesInARow, others: tr.writers.pointsBelow}
	case movedStart:
		return flatTrial{flag: tr.movedStart.tookOver}
	default:
		return flatTrial{seconds: tr.overtaken.period, rises: 1}
	}
}

func (tr *trial) unflatten(f flatTrial) {
	switch tr.phase {
	case oneExport:
		tr.oneExport = oneExportTrial{covers: f.seconds, flushedTwice: f.others > 0, underFailover: f.flag}
	case newcomer:
		tr.newcomer = newcomerTrial{total: f.total, repeated: f.rises > 0, suspect: f.flag}
	case fallen:
		tr.fallen = fallenTrial{totalBefore: f.total, elapsed: f.seconds, rises: f.rises, suspect: f.flag}
	case writers:
		tr.writers.sinceHighest, tr.writers.risesInARow, tr.writers.pointsBelow = f.seconds, f.rises, f.others
	case movedStart:
		tr.movedStart.tookOver = f.flag
	default:
		tr.overtaken.period = f.seconds
	}
}

// encodeEvidence writes all of a track but its times. A deadline is written as
// the time that is left, so that time spent down does not count.
func (t *track) encodeEvidence(w *wire.Writer, now seconds) {
	t.encodeRhythm(w)
	writeFloat32(w, t.pace)
	writeUints(w, t.firstStart, uint32(t.falls), uint32(t.points), uint32(t.jitters))
	tr := t.trial
	if w.Bool(tr != nil); tr == nil {
		return
	}
	stored := tr.flatten()
	writeUints(w, uint32(tr.phase), uint32(stored.rises), uint32(stored.others), tr.export, uint32(max(tr.deadline, now)-now))
	writeFloat32(w, stored.seconds)
	for _, total := range [...]float64{stored.total, tr.lowest, tr.writers.previous} {
		w.Float(total)
	}
	w.Bool(stored.flag)
	w.Uint(tr.overtaken.missing)
	w.Int(tr.overtaken.from)
	tr.sender.Encode(w)
	w.Fixed(tr.service)
	tr.before.encodeTotals(w)
	w.Len(len(tr.held))
	for _, held := range tr.held {
		w.Bytes(held)
	}
}

func (t *track) decodeEvidence(r *wire.Reader, now seconds, shared *histogram.Decoder) {
	t.rhythm, t.pace = decodeRhythm(r), readFloat32(r)
	t.firstStart, t.falls, t.points, t.jitters = uint32(r.Uint()), uint16(r.Uint()), uint8(r.Uint()), uint8(r.Uint())
	if !r.Bool() {
		return
	}
	tr := &trial{phase: phase(r.Uint())}
	stored := flatTrial{rises: uint8(r.Uint()), others: uint8(r.Uint())}
	tr.export, tr.deadline, stored.seconds = uint32(r.Uint()), now+seconds(r.Uint()), readFloat32(r)
	stored.total, tr.lowest, tr.writers.previous, stored.flag = r.Float(), r.Float(), r.Float(), r.Bool()
	tr.overtaken.missing, tr.overtaken.from = r.Uint(), r.Int()
	tr.unflatten(stored)
	tr.sender, tr.service = attr.DecodeID(r), r.Fixed()
	tr.before.decodeTotals(r, shared)
	for range r.Len() {
		tr.held = append(tr.held, bytes.Clone(r.Bytes()))
	}
	if t.trial = tr; tr.phase == 0 || tr.phase >= phases {
		r.Fail()
	}
}

func (n *watch) encode(w *wire.Writer, now seconds) {
	w.Fixed(uint64(n.time))
	writeUints(w, n.exports, n.exportsWithStart, n.streams, n.continued, n.expected, n.lostAt)
	w.Fixed(uint64(n.previousTime))
	w.Fixed(uint64(n.start))
	w.Bool(n.hasTwins(now))
	w.Int(n.stamp)
	n.encodeRhythm(w)
}

func decodeWatch(r state.Record, now seconds) watch {
	n := watch{time: int64(r.Fixed()), exports: uint32(r.Uint())}
	if !r.HasMore() {
		return n
	}
	for _, count := range [...]*uint32{&n.exportsWithStart, &n.streams, &n.continued, &n.expected, &n.lostAt} {
		*count = uint32(r.Uint())
	}
	if n.previousTime, n.start = int64(r.Fixed()), int64(r.Fixed()); r.Bool() {
		n.twinsSeen = now
	}
	n.stamp, n.rhythm = r.Int(), decodeRhythm(r.Reader)
	return n
}

func (n *instance) encode(w *wire.Writer) {
	for _, each := range n.resources {
		each.id.Encode(w)
		w.Fixed(each.members.Bits[0])
		w.Fixed(each.members.Bits[1])
		w.Uint(uint64(each.members.Count))
	}
}

func decodeInstance(r *wire.Reader) (n instance) {
	for i := range n.resources {
		each := &n.resources[i]
		each.id, each.members.Bits, each.members.Count = attr.DecodeID(r), [2]uint64{r.Fixed(), r.Fixed()}, uint16(r.Uint())
	}
	return n
}

func (n *siblings) encode(w *wire.Writer) {
	for _, start := range n.starts {
		w.Fixed(uint64(start))
	}
}

func decodeSiblings(r *wire.Reader) (n siblings) {
	for r.More() {
		n.starts = append(n.starts, int64(r.Fixed()))
	}
	return n
}
