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
	// waits says that the verdict applies only if the trace shows no key in time.
	waits bool
}

// session is what decides the items of one trace.
type session struct {
	randomness sampler.Randomness
	threshold  sampler.Threshold
	// mark is that of the item which showed the session, or 0 if it had none.
	mark tracestate.Bar
	// known is false while no key or mark has given the randomness.
	known  bool
	always bool
	// late says that some of the trace was decided before its key came.
	late bool
}

// verdict says what becomes of an item, and why.
type verdict struct {
	keep   bool
	rule   rule
	reason Reason
}

// rule names the way in which a kept item records its sampling.
type rule uint8

const (
	recordNothing rule = iota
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
	return verdict{keep: s.threshold.Keeps(s.randomness), rule: recordSession, reason: reason}
}

// disowns reports whether an unmarked item that has passed a bar keeps its verdict by
// trace id. An earlier tier may have kept it so, before the key came. That tier hides the
// keys of dropped sessions, so to scale up the items of the others would count too many.
func (s *session) disowns(passed tracestate.Bar) bool {
	return s.mark != 0 && passed >= s.mark && !s.always
}

// record returns the state that a kept item goes out with. Sampling the result
// again changes nothing, which makes it safe for a sender to retry with a
// request that we have already changed.
func (it *item) record() tracestate.State {
	state := it.state
	switch it.verdict.rule {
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

// losesCount reports whether the item goes out with no threshold because its
// randomness is someone else's.
func (it *item) losesCount() bool {
	return it.verdict.keep && it.verdict.rule == recordSession && it.session.threshold != sampler.KeepAll && it.state.Foreign()
}
