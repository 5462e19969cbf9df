package session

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
			b.items = append(b.items, held{body: marshal(), scope: scope, trace: mask.of(&it.traceID), session: it.session, verdict: it.verdict})
			f.item.MoveTo(from)
		})
	return failure
}

func (t *tree[D, Rs, R, Ss, S, Is, I]) unpack(items []*held, decisions *Decisions) (D, error) {
	data := t.empty()
	resources, scopes := map[*origin]R{}, map[*origin]S{}
	var found findings
	for _, h := range items {
		resource, ok := resources[h.scope.resource]
		if !ok {
			f, err := t.open(h.scope.resource.body)
			if err != nil {
				return data, err
			}
			resource = t.resources(data).AppendEmpty()
			moveResource(f.resource, resource)
			resources[h.scope.resource] = resource
		}
		scope, ok := scopes[h.scope]
		if !ok {
			f, err := t.open(h.scope.body)
			if err != nil {
				return data, err
			}
			scope = t.scopes(resource).AppendEmpty()
			moveScope(f.scope, scope)
			scopes[h.scope] = scope
		}
		f, err := t.open(h.body)
		if err != nil {
			return data, err
		}
		it := item{session: h.session, verdict: h.verdict}
		t.describe(f.item, &t.policy.finder, &it, &found)
		t.record(f.item, &it)
		if it.losesCount() {
			decisions.ForeignRandomness++
		}
		f.item.MoveTo(t.items(scope).AppendEmpty())
	}
	return data, nil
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
