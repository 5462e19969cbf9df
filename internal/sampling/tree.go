package sampling

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

// signal does all that touches a request's pdata. Each list of items is in the
// order of the request's spans or records.
type signal[D any] interface {
	// read appends an item for each span or record.
	read(data D, items []item) []item
	// filter leaves only the kept items in data, with their sampling recorded.
	filter(data D, items []item)
	// copyKept is filter into a new request.
	copyKept(data D, items []item) D
	// includeWaiting adds the waiting items to an error that names the part of a request to send again.
	includeWaiting(err error, data D, items []item) error
	// pack puts the waiting items in b, as bytes.
	pack(data D, items []item, mask trace, b *batch) error
	// unpack makes a request of held items, with their sampling recorded.
	unpack(items []*held) (D, unpacked)
}

// unpacked counts the items of a request that unpack made.
type unpacked struct {
	items     int
	decisions Decisions
	// failure says why items were left out: pdata writes deeper nesting than it reads.
	failure error
}

// What traces and logs have in common: a request has resources, a resource has
// scopes, and a scope has items.
type (
	root[D any]  interface{ CopyTo(D) }
	slice[E any] interface {
		Len() int
		At(int) E
		AppendEmpty() E
		RemoveIf(func(E) bool)
	}
	schema interface {
		SchemaUrl() string
		SetSchemaUrl(string)
	}
	resourceNode interface {
		schema
		Resource() pcommon.Resource
	}
	scopeNode interface {
		schema
		Scope() pcommon.InstrumentationScope
	}
	leaf[I any] interface {
		CopyTo(I)
		MoveTo(I)
	}
)

// tree implements signal, given the few things in which traces and logs differ.
type tree[D root[D], Rs slice[R], R resourceNode, Ss slice[S], S scopeNode, Is slice[I], I leaf[I]] struct {
	policy *policy
	finder finder

	empty     func() D
	resources func(D) Rs
	scopes    func(R) Ss
	items     func(S) Is
	marshal   func(D) ([]byte, error)
	unmarshal func([]byte) (D, error)

	// describe fills in an item's trace id, start, failure and tracestate, and returns its attributes.
	describe func(I, *item) pcommon.Map
	write    func(I, tracestate.State)

	// retryPart and withRetryPart read and set the part of a request that an error asks for again.
	retryPart     func(error) (D, bool)
	withRetryPart func(error, D) error
}

func (t *tree[D, Rs, R, Ss, S, Is, I]) read(data D, items []item) []item {
	var found findings
	resources := t.resources(data)
	for i := range resources.Len() {
		t.finder.find(resources.At(i).Resource().Attributes(), &found)
		scopes := t.scopes(resources.At(i))
		for j := range scopes.Len() {
			leaves := t.items(scopes.At(j))
			first := len(items)
			items = append(items, make([]item, leaves.Len())...)
			t.readScope(leaves, items[first:], &found)
		}
	}
	return items
}

// readScope takes each step for several items before the next, so that their cache misses overlap.
func (t *tree[D, Rs, R, Ss, S, Is, I]) readScope(leaves Is, items []item, resource *findings) {
	const stride = 16
	var (
		attributes [stride]pcommon.Map
		found      [stride]findings
	)
	for first := 0; first < len(items); first += stride {
		some := items[first:min(first+stride, len(items))]
		for i := range some {
			attributes[i] = t.describe(leaves.At(first+i), &some[i])
		}
		for i := range some {
			t.finder.find(attributes[i], &found[i])
		}
		for i := range some {
			t.policy.identify(&some[i], &found[i], resource)
		}
	}
}

func (t *tree[D, Rs, R, Ss, S, Is, I]) filter(data D, items []item) {
	next := 0
	dropItem := func(leaf I) bool {
		it := &items[next]
		next++
		if it.verdict.keep {
			t.record(leaf, it)
		}
		return !it.verdict.keep
	}
	dropScope := func(scope S) bool {
		t.items(scope).RemoveIf(dropItem)
		return t.items(scope).Len() == 0
	}
	t.resources(data).RemoveIf(func(resource R) bool {
		t.scopes(resource).RemoveIf(dropScope)
		return t.scopes(resource).Len() == 0
	})
}

func (t *tree[D, Rs, R, Ss, S, Is, I]) copyKept(data D, items []item) D {
	kept := t.empty()
	t.copyIf(kept, data, items, func(it *item) bool { return it.verdict.keep && !it.waits })
	return kept
}

func (t *tree[D, Rs, R, Ss, S, Is, I]) includeWaiting(err error, data D, items []item) error {
	part, ok := t.retryPart(err)
	if !ok {
		return err
	}
	again := t.empty()
	part.CopyTo(again)
	t.copyIf(again, data, items, func(it *item) bool { return it.waits })
	return t.withRetryPart(err, again)
}

func (t *tree[D, Rs, R, Ss, S, Is, I]) copyIf(dest, data D, items []item, chosen func(*item) bool) {
	var (
		resource R
		scope    S
	)
	t.walk(data, items, chosen,
		func(from R) {
			resource = t.resources(dest).AppendEmpty()
			from.Resource().CopyTo(resource.Resource())
			resource.SetSchemaUrl(from.SchemaUrl())
		},
		func(from S) {
			scope = t.scopes(resource).AppendEmpty()
			from.Scope().CopyTo(scope.Scope())
			scope.SetSchemaUrl(from.SchemaUrl())
		},
		func(from I, it *item) {
			leaf := t.items(scope).AppendEmpty()
			from.CopyTo(leaf)
			if !it.waits {
				t.record(leaf, it)
			}
		})
}

// walk visits the chosen items, and before them each resource and scope that has any.
func (t *tree[D, Rs, R, Ss, S, Is, I]) walk(data D, items []item, chosen func(*item) bool, onResource func(R), onScope func(S), onItem func(I, *item)) {
	resources := t.resources(data)
	for i := range resources.Len() {
		scopes, inResource := t.scopes(resources.At(i)), false
		for j := range scopes.Len() {
			leaves, inScope := t.items(scopes.At(j)), false
			n := leaves.Len()
			for k := range n {
				if !chosen(&items[k]) {
					continue
				}
				if !inResource {
					onResource(resources.At(i))
				}
				if !inScope {
					onScope(scopes.At(j))
				}
				inResource, inScope = true, true
				onItem(leaves.At(k), &items[k])
			}
			items = items[n:]
		}
	}
}

func (t *tree[D, Rs, R, Ss, S, Is, I]) record(leaf I, it *item) {
	if state := it.record(); state != it.state {
		t.write(leaf, state)
	}
}
