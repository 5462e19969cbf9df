package buffer

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

const (
	// A block is sealed at this size, or at 1/blocksInLimit of the memory limit, or at this age.
	// Tiny items count by what they would take once fetched.
	maxBlockBytes = 128 << 10
	blocksInLimit = 32
	maxBlockAge   = 2 * time.Second
	// busyBlocks is how many open blocks start with an array that was used before. Further ones grow as they need.
	busyBlocks = 4
)

// lookBack is the part of a Buffer that keeps dropped items for a while, in case their session is rescued.
//
// It has no index: Match finds the claimed items of many owners in one pass over the
// blocks' lists of owners, which costs less than an entry in a map for each item would.
type lookBack[N any] struct {
	blockBytes int
	open       map[blockKey[N]]*Block[N]
	// filling is the open block that was last added to, or nil. It spares most items the map.
	filling *Block[N]

	// wanted and adopted hold the claims and adoptions that Match has yet to look for, all from since on.
	wanted  map[uint64]*Claim[N]
	adopted map[uint64]uint64
	since   time.Duration
	// claimed has the blocks that have claims, in the order that they got them.
	claimed []*Block[N]

	// CutAt is the time of the newest item that was given up before its time, and CutItems counts such items.
	CutAt    time.Duration
	CutItems int64
	// Fetched counts the items that claims have brought back.
	Fetched [Signals]int64

	spill spill[N]
}

// arrays holds those that blocks are filled, compressed and read in. Go's garbage collector empties it.
var arrays = sync.Pool{New: func() any { return new([]byte) }}

func takeArray() *[]byte {
	array, _ := arrays.Get().(*[]byte)
	return array
}

type blockKey[N any] struct {
	queue  *Queue[N]
	tenant tenant.ID
}

// SetLimit sizes blocks for a limit on all memory.
func (b *Buffer[N]) SetLimit(bytes int64) {
	b.blockBytes = int(min(maxBlockBytes, bytes/blocksInLimit))
}

// Archive is Drop, but leaves a copy in the look-back.
func (b *Buffer[N]) Archive(it *Item[N], owner Owner, now time.Duration) {
	b.archive(it, owner, now)
	b.Drop(it)
}

// ArchiveAtOnce is Archive for an item of a group that has yet to be added.
func (b *Buffer[N]) ArchiveAtOnce(it *Item[N], owner Owner, now time.Duration) {
	b.archive(it, owner, now)
	it.stage, it.body = gone, nil
}

func (b *Buffer[N]) archive(it *Item[N], owner Owner, now time.Duration) {
	key, k := blockKey[N]{it.Queue(), it.Tenant()}, b.filling
	if k == nil || k.queue != key.queue || k.tenant != key.tenant {
		k = b.open[key]
	}
	if k == nil {
		if b.open == nil {
			b.open = map[blockKey[N]]*Block[N]{}
		}
		k = &Block[N]{id: rand.Uint64() | 1, queue: key.queue, tenant: key.tenant, first: now}
		if b.open[key] = k; len(b.open) <= busyBlocks {
			if array := *takeArray(); cap(array) <= 2*b.blockBytes {
				k.data = array[:0]
			}
		}
	}
	b.filling = k
	if k.append(it, owner, now); max(len(k.data), k.items*itemCost/2) >= b.blockBytes {
		b.seal(k)
	} else {
		b.recount(k)
	}
}

func (b *Buffer[N]) recount(k *Block[N]) {
	cost := int64(blockCost + cap(k.data) + ownerCost*cap(k.owners) + claimCost*cap(k.claims))
	if k.removed {
		cost = 0
	}
	if cost != k.cost {
		b.Memory.Add(k.tenant, History, cost-k.cost)
		k.cost = cost
	}
}

func (b *Buffer[N]) stopFilling(k *Block[N]) {
	delete(b.open, blockKey[N]{k.queue, k.tenant})
	b.filling = nil
}

func (b *Buffer[N]) seal(k *Block[N]) {
	b.stopFilling(k)
	raw, scratch := []byte(k.data), takeArray()
	*scratch = s2.Encode((*scratch)[:cap(*scratch)], raw)
	k.data, k.owners, k.place = bytes.Clone(*scratch), slices.Clone(k.owners), b.storeOf(k.tenant).blocks.PushBack(k)
	if cap(raw) <= 2*b.blockBytes { // Otherwise one huge item made it so.
		arrays.Put(scratch)
		arrays.Put(&raw)
	}
	b.recount(k)
	b.awaitStorage(k)
}

// SealAll compresses the blocks that are still being filled, so that they can be stored.
func (b *Buffer[N]) SealAll() {
	for _, k := range b.open {
		b.seal(k)
	}
}

func (b *Buffer[N]) remove(k *Block[N]) {
	if k.place != nil {
		b.stores[k.tenant].blocks.Remove(k.place)
	} else {
		b.stopFilling(k)
	}
	b.leaveStorage(k)
	k.removed, k.data, k.owners, k.claims = true, nil, nil, nil
	b.recount(k)
}

// sealed yields a tenant's sealed blocks, oldest first. Each may be removed meanwhile.
func (s *tenantStore[N]) sealed(yield func(*Block[N]) bool) {
	for place := s.blocks.Front(); place != nil; {
		k, _ := place.Value.(*Block[N])
		if place = place.Next(); !yield(k) {
			return
		}
	}
}

// blocks is sealed for each tenant in turn.
func (b *Buffer[N]) blocks(yield func(*Block[N]) bool) {
	for _, s := range b.stores {
		for k := range s.sealed {
			if !yield(k) {
				return
			}
		}
	}
}

// ExpireHistory removes the blocks that have no claims, and are older than length. That counts
// back from the tenant's oldest waiting item, which may be a trigger.
func (b *Buffer[N]) ExpireHistory(length, now time.Duration) {
	for _, k := range b.open {
		if now-k.first >= min(maxBlockAge, length) {
			b.seal(k)
		}
	}
	for id, s := range b.stores {
		from := now
		if place := s.groups.Front(); place != nil && length > 0 {
			g, _ := place.Value.(*Group[N])
			from = g.arrived
		}
		for k := range s.sealed {
			if length > 0 && k.last >= from-length {
				break
			}
			if b.match(k, nil); len(k.claims) == 0 {
				b.remove(k)
			}
		}
		if s.groups.Len()+s.blocks.Len() == 0 && (!s.isCut || s.cutAt < now-length) {
			delete(b.stores, id)
		}
	}
}

// CutHistory frees the oldest part of a tenant's look-back, and reports false if that is empty. Data
// that storage has goes first, which loses nothing. Blocks with claims go last.
func (b *Buffer[N]) CutHistory(id tenant.ID) bool {
	if b.Memory.Of(id)[History] == 0 {
		return false
	}
	s := b.storeOf(id)
	if len(s.loaded) > 0 {
		k := s.loaded[0]
		s.loaded[0], s.loaded, k.data = nil, s.loaded[1:], nil
		b.recount(k)
		return true
	}
	for _, q := range b.queues {
		if k := b.open[blockKey[N]{q, id}]; k != nil && s.blocks.Len() == 0 {
			b.seal(k)
		}
	}
	var victim *Block[N]
	for victim = range s.sealed {
		if b.match(victim, nil); len(victim.claims) == 0 {
			break
		}
	}
	if victim != nil {
		b.giveUp(victim)
	}
	return victim != nil
}

// IsCutSince reports whether a tenant's look-back lacks anything from a time on.
func (b *Buffer[N]) IsCutSince(id tenant.ID, since time.Duration) bool {
	s := b.stores[id]
	return s != nil && s.isCut && since <= s.cutAt
}

func (b *Buffer[N]) giveUp(k *Block[N]) {
	s := b.storeOf(k.tenant)
	s.isCut, s.cutAt = true, max(s.cutAt, k.last)
	b.CutAt, b.CutItems = max(b.CutAt, k.last), b.CutItems+int64(k.items)
	b.remove(k)
}

// Claim asks for the items of a session or a trace. Match finds them, and Fetch puts them in their queues.
func (b *Buffer[N]) Claim(owner uint64, claim Claim[N]) {
	if b.lookFor(claim.Since); b.wanted[owner] == nil || claim.Since < b.wanted[owner].Since {
		b.wanted[owner] = &claim
	}
}

// Adopt lets a session claim the items of a trace that were dropped before its key came.
func (b *Buffer[N]) Adopt(owner Owner) {
	b.lookFor(0)
	b.adopted[owner.Trace] = owner.Session
}

func (b *Buffer[N]) lookFor(since time.Duration) {
	if b.wanted == nil {
		b.wanted, b.adopted, b.since = map[uint64]*Claim[N]{}, map[uint64]uint64{}, math.MaxInt64
	}
	b.since = min(b.since, since)
}

// ownerFilter has a bit set for each owner that is looked for, which spares nearly all others the maps.
type ownerFilter [1 << 10]uint64

func (f *ownerFilter) add(owner uint64)        { f[owner>>6%uint64(len(f))] |= 1 << (owner % 64) }
func (f *ownerFilter) bit(owner uint64) uint64 { return f[owner>>6%uint64(len(f))] >> (owner % 64) & 1 }

// Match gives the claims and adoptions made so far to the blocks that have their items.
func (b *Buffer[N]) Match() {
	if b.wanted == nil {
		return
	}
	var filter ownerFilter
	for owner := range b.wanted {
		filter.add(owner)
	}
	for trace := range b.adopted {
		filter.add(trace)
	}
	for k := range b.blocks {
		b.match(k, &filter)
	}
	for _, k := range b.open {
		b.match(k, &filter)
	}
	b.wanted, b.adopted = nil, nil
}

func (b *Buffer[N]) match(k *Block[N], filter *ownerFilter) {
	if b.wanted == nil || k.last < b.since || filter == nil && len(k.claims) > 0 {
		return
	}
	for i, owner := range k.owners {
		if filter != nil && filter.bit(owner.Session)|filter.bit(owner.Trace) == 0 {
			continue
		}
		if session, ok := b.adopted[owner.Trace]; ok {
			k.owners[i].Session, owner.Session = session, session
			b.blockChanged(k)
		}
		claim := b.wanted[owner.Session]
		if claim == nil {
			claim = b.wanted[owner.Trace]
		}
		if claim != nil && claim.Since <= k.last && k.claimOn(i) == nil {
			b.addClaim(k, i, claim)
		}
	}
}

func (b *Buffer[N]) addClaim(k *Block[N], owner int, claim *Claim[N]) {
	if !k.listed {
		k.listed, b.claimed = true, append(b.claimed, k)
	}
	k.setClaim(owner, claim)
	b.blockChanged(k)
	b.recount(k)
}

// HasClaimed reports whether Claimed may return anything.
func (b *Buffer[N]) HasClaimed() bool { return len(b.claimed) > 0 }

// Claimed returns the blocks that have claims.
func (b *Buffer[N]) Claimed() []*Block[N] {
	b.claimed = slices.DeleteFunc(b.claimed, func(k *Block[N]) bool {
		k.listed = k.claims != nil
		return !k.listed
	})
	return slices.Clone(b.claimed)
}

// Tenant returns the tenant that sent the block's items.
func (k *Block[N]) Tenant() tenant.ID { return k.tenant }

// Spilled reports whether the block's data is only in storage.
func (k *Block[N]) Spilled() bool { return k.data == nil && !k.removed }

// Fetch puts a block's claimed items in their queue, and returns them. For a block that is Spilled, loaded is what storage returned.
func (b *Buffer[N]) Fetch(k *Block[N], loaded []byte, now time.Duration) []Item[N] {
	if k.claims == nil {
		return nil
	}
	if k.data != nil {
		loaded = k.data
	}
	scratch := takeArray()
	g := k.claimed(loaded, scratch)
	arrays.Put(scratch)
	if g == nil {
		b.giveUp(k)
		return nil
	}
	b.Fetched[k.queue.Name.Signal] += int64(len(g.Items))
	b.Add(g, now)
	for owner, claim := range k.claims {
		if claim != nil {
			k.owners[owner] = Owner{}
			k.live--
		}
	}
	if k.claims = nil; k.live == 0 {
		b.remove(k)
	}
	b.blockChanged(k)
	b.recount(k)
	return g.Items
}
