package buffer

import (
	"bytes"
	"container/list"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// OTLP frames traces and logs alike: a request lists resources in its field 1, a resource
// lists scopes in its field 2, and a scope lists items in its field 2.
const (
	resourcesField protowire.Number = 1
	childrenField  protowire.Number = 2
	// framingBytes is the most that such a field takes beside its contents.
	framingBytes = 6
)

// Group is the held items of one request.
type Group[N any] struct {
	// Items is in the order of the request. Fill in each one's Trace and Note before Buffer.Add.
	Items []Item[N]

	queue   *Queue[N]
	tenant  tenant.ID
	arrived time.Duration
	// place is in list while it has waiting items.
	place *list.Element
	list  *list.List
	// Items[first:] has all that are waiting.
	first int
	// waiting counts the items that wait, and held those that have a body.
	waiting, held int
	// overhead is the cost of all but the items' bodies, and kind what it counts as.
	overhead int64
	kind     Kind

	id uint64
	// checkpoint numbers the one since which the bodies have been saved. unsaved says that the buffer lists the group as changed.
	checkpoint int
	unsaved    bool
}

// parent is a scope or a resource without its children, stored once for all of them.
type parent[N any] struct {
	body []byte
	// resource is set in a scope.
	resource *parent[N]
	group    *Group[N]
	// block is the last block of the look-back that it was written to, and index its number there.
	block uint64
	index int
}

// NewGroup splits a request that pdata has marshalled, of the given number of items, and keeps
// no reference to it. The items that are kept will go to q.
func NewGroup[N any](q *Queue[N], of tenant.ID, request []byte, items int) *Group[N] {
	g := &Group[N]{Items: make([]Item[N], 0, items), queue: q, tenant: of, overhead: overheadOf(of, items)}
	split(request, resourcesField, func(message []byte) {
		g.addParent(message, nil, func(resource *parent[N], message []byte) {
			g.addParent(message, resource, func(scope *parent[N], message []byte) {
				g.Items = append(g.Items, Item[N]{body: bytes.Clone(message), scope: scope})
			})
		})
	})
	return g
}

func overheadOf(id tenant.ID, items int) int64 { return int64(groupCost + len(id) + items*itemCost) }

func (g *Group[N]) addParent(message []byte, resource *parent[N], addChild func(*parent[N], []byte)) {
	p := g.newParent(nil, resource)
	p.body = split(message, childrenField, func(child []byte) { addChild(p, child) })
	g.overhead += int64(cap(p.body))
}

func (g *Group[N]) newParent(body []byte, resource *parent[N]) *parent[N] {
	g.overhead += parentCost + int64(cap(body))
	return &parent[N]{body: body, resource: resource, group: g}
}

// split calls each with the contents of one repeated field of a message, and returns a copy of its other fields.
func split(message []byte, field protowire.Number, each func([]byte)) (others []byte) {
	for len(message) > 0 {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			break
		}
		if number == field && kind == protowire.BytesType {
			contents, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			each(contents)
		} else {
			others = append(others, message[:length]...)
		}
		message = message[length:]
	}
	return others
}

// Join returns a request of the items, and the items in the order that they have in it.
func Join[N any](items []*Item[N]) (request []byte, ordered []*Item[N]) {
	// A node is a scope or a resource as it will be written.
	type node struct {
		body     []byte
		size     int
		children []*node
		items    []*Item[N]
	}
	var root node
	nodes := map[*parent[N]]*node{}
	nodeOf := func(p *parent[N], in *node) *node {
		n := nodes[p]
		if n == nil {
			n = &node{body: p.body, size: len(p.body)}
			nodes[p], in.children = n, append(in.children, n)
		}
		return n
	}
	for _, it := range items {
		scope := nodeOf(it.scope, nodeOf(it.scope.resource, &root))
		scope.items, scope.size = append(scope.items, it), scope.size+fieldSize(len(it.body))
	}
	for _, resource := range root.children {
		for _, scope := range resource.children {
			resource.size += fieldSize(scope.size)
		}
		root.size += fieldSize(resource.size)
	}

	request, ordered = make([]byte, 0, root.size), make([]*Item[N], 0, len(items))
	begin := func(field protowire.Number, n *node) {
		request = append(protowire.AppendVarint(protowire.AppendTag(request, field, protowire.BytesType), uint64(n.size)), n.body...)
	}
	for _, resource := range root.children {
		begin(resourcesField, resource)
		for _, scope := range resource.children {
			begin(childrenField, scope)
			for _, it := range scope.items {
				request = appendField(request, childrenField, it.body)
			}
			ordered = append(ordered, scope.items...)
		}
	}
	return request, ordered
}

func fieldSize(contents int) int {
	return protowire.SizeTag(childrenField) + protowire.SizeBytes(contents)
}

func appendField(message []byte, field protowire.Number, contents []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), contents)
}
