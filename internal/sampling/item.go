package sampling

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
	"github.com/otelsketch/otelsketch/sampler"
)

// item is all that sampling needs to know of a span or a log record.
type item struct {
	traceID pcommon.TraceID
	// start is in Unix nanoseconds.
	start   int64
	state   tracestate.State
	session session
	verdict verdict

	priority tracestate.Priority
	failed   bool
	ownKey   bool
	// history says that other items stand for this one in counts.
	history bool
	// waits says that the verdict applies only if the trace shows no key in time.
	waits bool
}

// session is what decides the items of one trace.
type session struct {
	randomness sampler.Randomness
	threshold  sampler.Threshold
	// mark is that of the item which showed the session, or 0 if it had none.
	mark tracestate.ThresholdPrefix
	// known is false while no key or mark has given the randomness.
	known  bool
	always bool
	// late says that some of the trace was decided before its key came.
	late bool
}

// verdict says what becomes of an item, and why.
type verdict struct {
	keep      bool
	recording recording
	reason    Reason
}

// recording names the way in which a kept item records its sampling.
type recording uint8

const (
	recordNothing recording = iota
	recordSession
	recordMark
	recordTraceID
)

// verdict decides an item of a known session.
func (s *session) verdict(reason Reason) verdict {
	if s.always {
		return verdict{keep: true, reason: Forced}
	}
	if s.late {
		reason = LateKey
	}
	return verdict{keep: s.threshold.Keeps(s.randomness), recording: recordSession, reason: reason}
}

// keptByTraceIDEarlier reports whether an unmarked item that has passed a threshold keeps its verdict by
// trace id. An earlier tier may have kept it so, before the key came. That tier hides the
// keys of dropped sessions, so to scale up the items of the others would count too many.
func (s *session) keptByTraceIDEarlier(passed tracestate.ThresholdPrefix) bool {
	return s.mark != 0 && passed >= s.mark && !s.always
}

// record returns the state that a kept item goes out with. Sampling the result
// again changes nothing, which makes it safe for a sender to retry with a
// request that we have already changed.
func (it *item) record() tracestate.State {
	state := it.state
	if it.waits || it.history {
		return state
	}
	switch it.verdict.recording {
	case recordSession:
		state = state.BySession(it.session.randomness, it.session.threshold)
	case recordMark:
		state, _ = state.ByMark(it.session.threshold)
	case recordTraceID:
		state, _ = state.ByTraceID(it.traceID, it.session.threshold)
	case recordNothing:
	}
	return state
}

// label writes the attributes that a kept item goes out with.
func (it *item) label(attributes pcommon.Map) {
	if it.history && !it.waits {
		attributes.PutBool(tracestate.HistoryAttribute, true)
	}
}

// losesCount reports whether the item goes out with no threshold because its
// randomness is someone else's.
func (it *item) losesCount() bool {
	return it.verdict.keep && !it.history && it.verdict.recording == recordSession && it.session.threshold != sampler.KeepAll && it.state.Foreign()
}
