package sampling

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

// signal is all that differs between traces and logs. D is ptrace.Traces or plog.Logs.
// Each list of items is in the order of the request's spans or records.
type signal[D any] interface {
	// read gives r each resource, and then its items.
	read(data D, r *reader)
	// filter leaves only one part in data. Items that go out get their sampling recorded.
	filter(data D, items []item, p part)
	// copyTo is filter into dest, and leaves data as it is.
	copyTo(dest, data D, items []item, p part)

	// unmarshalDeep is slower than pdata's own decoder, but reads values of any depth.
	unmarshalDeep(body []byte) (D, error)

	empty() D
	// askAgainFor adds more to an error that names the part of a request to send again.
	askAgainFor(err error, more func(dest D)) error
}

// part chooses some items of a request.
type part bool

const (
	keptNow part = false
	// held is the items that wait, or go to the look-back.
	held part = true
)

func (p part) has(it *item) bool {
	if p == held {
		return it.waits || it.archived
	}
	return it.goesOut()
}

// reader makes the items of one request.
type reader struct {
	policy   *policy
	finder   *finder
	resource findings
	items    []item
	// readBack says that the items have been decided already.
	readBack bool

	// keys is filled only if sessions are tracked.
	keys  []shownKey
	links []shownLink

	triggered        bool
	failedConditions int64
	conditionError   error
}

// shownKey is a key, and shownLink a span's first link. Each has its item's index.
type shownKey struct {
	item  int
	rank  uint8
	value pcommon.Value
}

type shownLink struct {
	item int
	to   pcommon.TraceID
}

func (r *reader) beginResource(resource pcommon.Resource) {
	r.finder.find(resource.Attributes(), &r.resource)
}

// next adds an empty item, for the signal to fill in and then pass to identify.
func (r *reader) next() *item {
	last := len(r.items)
	r.items = slices.Grow(r.items, 1)[:last+1]
	r.items[last] = item{}
	return &r.items[last]
}

func (r *reader) identify(it *item, attributes pcommon.Map) {
	var own findings
	r.finder.find(attributes, &own)
	if key := r.policy.identify(it, &own, &r.resource); r.policy.tracks && it.session.named {
		r.keys = append(r.keys, shownKey{len(r.items) - 1, key.rank, key.key})
	}
}

// mayTrigger reports whether to look for the trigger of an item that has been identified.
func (r *reader) mayTrigger(it *item) bool {
	return r.policy.rescues && !r.readBack && it.priority != tracestate.ForceDrop
}

func (r *reader) setTrigger(it *item, by trigger) {
	it.session.trigger = by
	r.triggered = r.triggered || by != noTrigger
}
