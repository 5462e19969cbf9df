package sampling

import "go.opentelemetry.io/collector/pdata/pcommon"

// signal is all that differs between traces and logs. D is ptrace.Traces or plog.Logs.
// Each list of items is in the order of the request's spans or records.
type signal[D any] interface {
	// read gives r each resource, and then its items.
	read(data D, r *reader)
	// filter leaves only one part in data. Items that do not wait get their sampling recorded.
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
	waiting part = true
)

func (p part) has(it *item) bool { return it.waits == bool(p) && (it.waits || it.verdict.keep) }

// reader makes the items of one request.
type reader struct {
	policy   *policy
	finder   *finder
	resource findings
	items    []item
}

func (r *reader) beginResource(resource pcommon.Resource) {
	r.finder.find(resource.Attributes(), &r.resource)
}

// next adds an empty item, for the signal to fill in and then pass to identify.
func (r *reader) next() *item {
	r.items = append(r.items, item{})
	return &r.items[len(r.items)-1]
}

func (r *reader) identify(it *item, attributes pcommon.Map) {
	var own findings
	r.finder.find(attributes, &own)
	r.policy.identify(it, &own, &r.resource)
}
