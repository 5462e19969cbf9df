package sampling

import (
	"cmp"
)

// frame is a request of one resource, one scope and one item. pdata marshals
// only whole requests, so each of the three is held in a frame of its own.
type frame[D, R, S, I any] struct {
	data     D
	resource R
	scope    S
	item     I
}

func (t *tree[D, Rs, R, Ss, S, Is, I]) pack(data D, items []item, mask trace, b *batch) (failure error) {
	f := frame[D, R, S, I]{data: t.empty()}
	f.resource = t.resources(f.data).AppendEmpty()
	f.scope = t.scopes(f.resource).AppendEmpty()
	f.item = t.items(f.scope).AppendEmpty()
	marshal := func() []byte {
		body, err := t.marshal(f.data)
		failure = cmp.Or(failure, err)
		return body
	}

	var resource, scope *origin
	t.walk(data, items, func(it *item) bool { return it.waits },
		func(from R) {
			moveResource(from, f.resource)
			resource = b.addOrigin(marshal(), nil)
			moveResource(f.resource, from)
		},
		func(from S) {
			moveScope(from, f.scope)
			scope = b.addOrigin(marshal(), resource)
			moveScope(f.scope, from)
		},
		func(from I, it *item) {
			from.MoveTo(f.item)
			b.items = append(b.items, held{
				body: marshal(), scope: scope, trace: mask.of(&it.traceID), session: it.session, verdict: it.verdict, passed: it.state.Bar(),
			})
			f.item.MoveTo(from)
		})
	return failure
}

// parcel is a request that is being put together from held items.
type parcel[D, R, S any] struct {
	data      D
	resources map[*origin]R
	scopes    map[*origin]S
}

func (t *tree[D, Rs, R, Ss, S, Is, I]) unpack(items []*held) (D, unpacked) {
	p := parcel[D, R, S]{data: t.empty(), resources: map[*origin]R{}, scopes: map[*origin]S{}}
	var (
		result unpacked
		found  findings
	)
	for _, h := range items {
		var scope S
		f, err := t.open(h.body)
		if err == nil {
			scope, err = t.scopeIn(&p, h.scope)
		}
		if err != nil {
			result.failure = err
			continue
		}
		it := item{session: h.session, verdict: h.verdict}
		t.finder.find(t.describe(f.item, &it), &found)
		found.apply(&it)
		t.record(f.item, &it)
		f.item.MoveTo(t.items(scope).AppendEmpty())
		result.items++
		if it.losesCount() {
			result.decisions.ForeignRandomness++
		}
	}
	return p.data, result
}

// scopeIn returns a held scope's place in p, and adds it and its resource if need be.
func (t *tree[D, Rs, R, Ss, S, Is, I]) scopeIn(p *parcel[D, R, S], o *origin) (S, error) {
	scope, ok := p.scopes[o]
	if ok {
		return scope, nil
	}
	withScope, err := t.open(o.body)
	if err != nil {
		return scope, err
	}
	resource, ok := p.resources[o.resource]
	if !ok {
		withResource, err := t.open(o.resource.body)
		if err != nil {
			return scope, err
		}
		resource = t.resources(p.data).AppendEmpty()
		moveResource(withResource.resource, resource)
		p.resources[o.resource] = resource
	}
	scope = t.scopes(resource).AppendEmpty()
	moveScope(withScope.scope, scope)
	p.scopes[o] = scope
	return scope, nil
}

func (t *tree[D, Rs, R, Ss, S, Is, I]) open(body []byte) (f frame[D, R, S, I], err error) {
	if f.data, err = t.unmarshal(body); err != nil {
		return f, err
	}
	f.resource = t.resources(f.data).At(0)
	f.scope = t.scopes(f.resource).At(0)
	f.item = t.items(f.scope).At(0)
	return f, nil
}

// moveResource moves all of a resource but its scopes.
func moveResource[R resourceNode](from, to R) {
	from.Resource().MoveTo(to.Resource())
	moveSchema(from, to)
}

// moveScope moves all of a scope but its items.
func moveScope[S scopeNode](from, to S) {
	from.Scope().MoveTo(to.Scope())
	moveSchema(from, to)
}

func moveSchema[N schema](from, to N) {
	to.SetSchemaUrl(from.SchemaUrl())
	from.SetSchemaUrl("")
}
