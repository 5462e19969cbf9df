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
	start int64
	state tracestate.State
	decision

	priority tracestate.Priority
	failed   bool
	// marked is state.Marked.
	marked bool
	// ownKey says that its own key decides it. ownRank is the place in keys of the key among its own attributes.
	ownKey  bool
	ownRank uint8
	// rescuedEarlier is what an earlier tier rescued it for.
	rescuedEarlier trigger
	// waits says that it is held until its trace shows a key, and archived that it goes to the look-back.
	waits, archived bool
	// tracked says that it has counted in its session, and in the rates that charge names.
	tracked bool
	charge  charge
}

// decision is what becomes of an item. While the item waits, it says what becomes of it if no key comes.
type decision struct {
	session session
	// key is what add_key writes, or nil.
	key     *sessionKey
	verdict verdict
	passed  tracestate.ThresholdPrefix
	// history says that other items stand for this one in counts.
	history bool
	// final says that the verdict stands whatever key comes: the item waits only for add_key.
	final bool
	// charged says that the budget has counted this history already. Like the budget, it is not stored.
	charged bool
}

// session is what decides the items of one trace.
type session struct {
	// randomness is that of the session, or if none is known, of the trace.
	randomness sampler.Randomness
	threshold  sampler.Threshold
	// mark is that of the item which showed the session, or 0 if it had none.
	mark tracestate.ThresholdPrefix
	// rank is the place in keys of what showed the session. A link comes after all keys.
	rank uint8

	// known says that a key, a mark or a link has given the randomness, and named that it was a key.
	known, named bool
	// provisional says that the trace still waits for a key of a higher rank.
	provisional bool
	// linked says that the trace has only a link so far. See setLink.
	linked bool
	// keyless says that items were decided without a session, and late that a key came after such a decision.
	keyless, late bool
	always        bool

	// admitted says that the trace's first decision has fixed its halvings: it is kept one time in 2^halvings.
	admitted bool
	halvings uint8
	// trigger is the first condition of rescue that the trace met. rescue is 0 until that has been acted on.
	trigger trigger
	rescue  rescueShare
}

// settled reports whether the session decides its trace's items at once.
func (s *session) settled() bool { return s.known && !s.provisional }

// isSame allows for the last bits of a randomness that was recovered from a mark.
func isSame(a, b sampler.Randomness) bool { return max(a, b)-min(a, b) < 1<<20 }

// verdict says what becomes of an item, and why.
type verdict struct {
	keep      bool
	recording recording
	reason    Reason
	// rescuedBy is set from the trigger on, in sessions that the hash keeps too.
	rescuedBy trigger
}

// recording names the way in which a kept item records its sampling. The numbers are stored.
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

// follow decides a waiting item by its trace's session.
func (d *decision) follow(known *session) {
	switch {
	case d.final && d.verdict.recording == recordMark && !isSame(d.session.randomness, known.randomness):
	case d.final:
		d.session = *known
	case known.keptByTraceIDEarlier(d.passed) && d.verdict.recording == recordTraceID:
		d.verdict.reason = LateKey
	case d.session.known && d.session.randomness == known.randomness:
		d.session, d.verdict = *known, known.verdict(OwnKey)
	default:
		d.session, d.verdict = *known, known.verdict(TraceKey)
	}
}

// goesOut reports whether the item is sent on now.
func (it *item) goesOut() bool { return it.verdict.keep && !it.waits }

// record returns the state that an item goes out with. Unless it is thinned, sampling the
// result again changes nothing, so a sender may retry with a request that we have changed.
func (it *item) record() tracestate.State {
	state := it.state
	if it.history {
		return state
	}
	switch it.verdict.recording {
	case recordSession:
		state = state.BySession(it.session.randomness, it.session.threshold)
	case recordMark:
		state, _ = state.ByMark(it.session.threshold)
	case recordTraceID:
		state, _ = state.ByTraceID(it.traceID, it.session.threshold)
		return state
	case recordNothing:
		return state
	}
	if it.session.halvings > 0 {
		return state.Thinned(it.session.randomness, it.session.halvings)
	}
	return state
}

func (it *item) hasLabels() bool {
	return it.key != nil || it.verdict.rescuedBy != noTrigger || it.history
}

// label writes the attributes that an item goes out with.
func (it *item) label(attributes pcommon.Map) {
	if it.key != nil {
		it.key.putIn(attributes)
	}
	if it.verdict.rescuedBy != noTrigger {
		attributes.PutStr(tracestate.RescuedAttribute, it.verdict.rescuedBy.String())
	}
	if it.history {
		attributes.PutBool(tracestate.HistoryAttribute, true)
	}
}

// losesCount reports whether the item goes out with no threshold because its
// randomness is someone else's.
func (it *item) losesCount() bool {
	return it.verdict.keep && it.state.Foreign() && !it.history && it.verdict.recording == recordSession &&
		(it.session.threshold != sampler.KeepAll || it.session.halvings > 0)
}
