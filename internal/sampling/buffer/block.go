package buffer

import (
	"bytes"
	"container/list"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Owner names the session and the trace that can claim an item of the look-back. Either is 0 if it has none.
type Owner struct{ Session, Trace uint64 }

// Claim asks for an owner's items, from a time on. They come back with Note.
type Claim[N any] struct {
	Since time.Duration
	Note  N
}

// What a block costs in bytes, beside its data.
const (
	blockCost = 320
	ownerCost = 16
	claimCost = 8
)

// Block is a part of the look-back: the items of one tenant and queue, in the order that they were dropped.
//
// Its data lists items. Each has its owner's index, its time, its scope's index and its body. A scope
// or a resource is written out where its index first appears. The data is compressed once it is sealed.
type Block[N any] struct {
	id     uint64
	queue  *Queue[N]
	tenant tenant.ID
	// An item's time is that of its block's first, plus whole milliseconds.
	first, last time.Duration
	items       int

	// owners has a zero Owner in place of each whose items have been taken, and live counts the others.
	owners []Owner
	live   int
	// claims is nil if there are none. Otherwise it has the claim on each owner that it had then, or nil.
	claims []*Claim[N]
	// listed says that the buffer lists the block as claimed.
	listed bool

	// data is nil while it is only in storage.
	data              wire.Writer
	resources, scopes int
	// place is nil until the block is sealed.
	place   *list.Element
	removed bool
	cost    int64
	stored  storedBlock
}

func (k *Block[N]) append(it *Item[N], owner Owner, now time.Duration) {
	if len(k.owners) == 0 || k.owners[len(k.owners)-1] != owner {
		k.owners, k.live = append(k.owners, owner), k.live+1
	}
	k.last = now
	k.items++
	k.data.Len(len(k.owners) - 1)
	k.data.Uint(uint64((now - k.first + time.Millisecond - 1) / time.Millisecond))
	if k.appendParent(it.scope, &k.scopes) {
		k.appendParent(it.scope.resource, &k.resources)
	}
	k.data.Bytes(it.body)
}

func (k *Block[N]) claimOn(owner int) *Claim[N] {
	if uint(owner) < uint(len(k.claims)) {
		return k.claims[owner]
	}
	return nil
}

func (k *Block[N]) setClaim(owner int, claim *Claim[N]) {
	k.claims = append(k.claims, make([]*Claim[N], len(k.owners)-len(k.claims))...)
	k.claims[owner] = claim
}

// appendParent reports whether the parent is new to the block.
func (k *Block[N]) appendParent(p *parent[N], count *int) (isNew bool) {
	if isNew = p.block != k.id; isNew {
		p.block, p.index = k.id, *count
		*count++
	}
	if k.data.Len(p.index); isNew {
		k.data.Bytes(p.body)
	}
	return isNew
}

// blockParent is a scope or a resource of a block that is being read.
type blockParent[N any] struct {
	body     []byte
	resource *blockParent[N]
	// copied is made for the first item that needs it.
	copied *parent[N]
}

func readParent[N any](r *wire.Reader, known *[]*blockParent[N]) (_ *blockParent[N], isNew bool) {
	index := r.Uint()
	if index < uint64(len(*known)) {
		return (*known)[index], false
	}
	*known = append(*known, &blockParent[N]{body: r.Bytes()})
	return (*known)[len(*known)-1], true
}

func (p *blockParent[N]) in(g *Group[N]) *parent[N] {
	if p == nil {
		return nil
	}
	if p.copied == nil {
		p.copied = g.newParent(bytes.Clone(p.body), p.resource.in(g))
	}
	return p.copied
}

// claimed returns the items that are claimed, given the block's data, as a group that is ready.
// It decompresses into scratch.
func (k *Block[N]) claimed(data []byte, scratch *[]byte) *Group[N] {
	if k.place != nil {
		var err error
		if data, err = s2.Decode(*scratch, data); err != nil {
			return nil
		}
		*scratch = data
	}
	g := &Group[N]{queue: k.queue, tenant: k.tenant}
	var resources, scopes []*blockParent[N]
	for r := wire.NewReader(data); r.More(); {
		claim, at := k.claimOn(int(r.Uint())), k.first+time.Duration(r.Uint())*time.Millisecond
		scope, isNew := readParent(r, &scopes)
		if isNew {
			scope.resource, _ = readParent(r, &resources)
		}
		if body := r.Bytes(); claim != nil && at >= claim.Since && r.Err() == nil {
			g.Items = append(g.Items, Item[N]{Note: claim.Note, stage: ready, body: bytes.Clone(body), scope: scope.in(g)})
		}
	}
	g.overhead += overheadOf(k.tenant, cap(g.Items))
	return g
}
