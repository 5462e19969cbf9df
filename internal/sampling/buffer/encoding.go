package buffer

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Codec stores the notes of items, as the fields of a record.
type Codec[N any] struct {
	Write func(*wire.Writer, *N)
	Read  func(state.Record, *N)
}

func (c Codec[N]) write(w *wire.Writer, note *N) { w.Record(func() { c.Write(w, note) }) }

func (c Codec[N]) read(r state.Record, note *N) {
	r.Nested(func(fields state.Record) { c.Read(fields, note) })
}

// A stored item begins with its stage, and these bits say what follows.
const (
	stageBits   = 3
	hasNote     = 4
	hasScope    = 8
	hasResource = 16
)

// changed puts a group on the list of those to save.
func (b *Buffer[N]) changed(g *Group[N]) {
	if b.Journaled && !g.unsaved {
		g.unsaved, b.unsaved = true, append(b.unsaved, g)
	}
}

// Unsaved returns the groups that have changed since the last call. For a checkpoint it
// returns all, and each will be written whole.
func (b *Buffer[N]) Unsaved(checkpoint bool) []*Group[N] {
	if checkpoint {
		b.checkpoints++
		for _, s := range b.stores {
			for place := s.groups.Front(); place != nil; place = place.Next() {
				g, _ := place.Value.(*Group[N])
				b.changed(g)
			}
		}
		for _, q := range b.queues {
			for _, items := range q.ready {
				for _, it := range items {
					b.changed(it.scope.group)
				}
			}
		}
	}
	groups := b.unsaved
	for _, g := range groups {
		g.unsaved = false
	}
	b.unsaved = nil
	return groups
}

// WriteGroup appends a group's record: with its bodies the first time, and then only with what has become of its items.
func (b *Buffer[N]) WriteGroup(w *wire.Writer, g *Group[N], codec Codec[N]) {
	whole := g.checkpoint != b.checkpoints
	if whole && g.held == 0 {
		return
	}
	g.checkpoint = b.checkpoints
	w.Record(func() {
		w.Uint(g.id)
		if w.Bool(whole); whole {
			g.queue.Name.write(w)
			w.Text(string(g.tenant))
			w.Int(int64(g.arrived))
		}
		w.Len(len(g.Items))
		scope := &parent[N]{}
		for i := range g.Items {
			it := &g.Items[i]
			switch {
			case it.stage != gone && whole:
				it.writeWhole(w, scope, codec)
				scope = it.scope
			case it.stage != gone && it.noteChanged:
				w.Uint(uint64(it.stage) | hasNote)
				codec.write(w, &it.Note)
			default:
				w.Uint(uint64(it.stage))
			}
			it.noteChanged = false
		}
	})
}

func (it *Item[N]) writeWhole(w *wire.Writer, lastScope *parent[N], codec Codec[N]) {
	tag := uint64(it.stage) | hasNote
	if it.scope != lastScope {
		tag |= hasScope
	}
	if it.scope.resource != lastScope.resource {
		tag |= hasResource
	}
	w.Uint(tag)
	codec.write(w, &it.Note)
	if tag&hasResource != 0 {
		w.Bytes(it.scope.resource.body)
	}
	if tag&hasScope != 0 {
		w.Bytes(it.scope.body)
	}
	w.Fixed(it.Trace.High)
	w.Fixed(it.Trace.Low)
	w.Bytes(it.body)
}

// Loader puts the records of groups back into a Buffer.
type Loader[N any] struct {
	buffer *Buffer[N]
	codec  Codec[N]
	groups map[uint64]*Group[N]
	blocks map[uint64]*Block[N]
}

// NewLoader returns a Loader for an empty buffer.
func (b *Buffer[N]) NewLoader(codec Codec[N]) *Loader[N] {
	return &Loader[N]{buffer: b, codec: codec, groups: map[uint64]*Group[N]{}, blocks: map[uint64]*Block[N]{}}
}

// ReadGroup reads what WriteGroup wrote.
func (l *Loader[N]) ReadGroup(r state.Record) bool {
	id, whole := r.Uint(), r.Bool()
	g := l.groups[id]
	if whole {
		g = &Group[N]{id: id, queue: l.buffer.Queue(readName(r)), tenant: tenant.ID(r.Text()), arrived: time.Duration(r.Int())}
	}
	items := r.Len()
	if whole {
		g.Items, g.overhead = make([]Item[N], items), overheadOf(g.tenant, items)
	}
	if g == nil || items != len(g.Items) {
		return true // Its first record was in a part that is damaged.
	}

	var resource, scope *parent[N]
	held := false
	for i := range g.Items {
		it, tag := &g.Items[i], r.Uint()
		if it.stage = stage(tag & stageBits); tag&hasNote != 0 {
			l.codec.read(r, &it.Note)
		}
		if tag&hasResource != 0 {
			resource = g.newParent(bytes.Clone(r.Bytes()), nil)
		}
		if tag&hasScope != 0 && resource != nil {
			scope = g.newParent(bytes.Clone(r.Bytes()), resource)
		}
		if it.stage == gone {
			it.body = nil
			continue
		}
		if held = true; whole {
			it.scope, it.Trace, it.body = scope, TraceKey{High: r.Fixed(), Low: r.Fixed()}, bytes.Clone(r.Bytes())
		}
		if it.scope == nil || it.stage > ready {
			r.Fail()
		}
	}
	if l.groups[id] = g; !held || r.Err() != nil {
		delete(l.groups, id)
	}
	return true
}

// Finish adds the groups and blocks that still have items.
func (l *Loader[N]) Finish() {
	l.finishBlocks()
	byAge := func(a, b *Group[N]) int { return cmp.Or(cmp.Compare(a.arrived, b.arrived), cmp.Compare(a.id, b.id)) }
	for _, g := range slices.SortedFunc(maps.Values(l.groups), byAge) {
		l.buffer.Add(g, g.arrived)
	}
}

func (n QueueName) write(w *wire.Writer) {
	w.Uint(uint64(n.Signal))
	w.Text(n.Pipeline)
}

func readName(r state.Record) QueueName {
	return QueueName{Signal: Signal(r.Uint() % uint64(Signals)), Pipeline: r.Text()}
}

// Backlog is one tenant's requests that have left a queue.
type Backlog struct {
	queue    QueueName
	tenant   tenant.ID
	requests []outbox.Request
}

// UnsavedBacklogs is Unsaved for backlogs. They do not refer to the buffer.
func (b *Buffer[N]) UnsavedBacklogs(checkpoint bool) (changed []Backlog) {
	same := func(a, b outbox.Request) bool { return a.ID == b.ID && a.Items == b.Items }
	for _, q := range b.queues {
		for id, requests := range q.backlog {
			if checkpoint || !slices.EqualFunc(requests, q.savedBacklog[id], same) {
				changed = append(changed, Backlog{q.Name, id, requests})
			}
		}
		for id := range q.savedBacklog {
			if q.backlog[id] == nil {
				changed = append(changed, Backlog{q.Name, id, nil})
			}
		}
		q.savedBacklog = q.backlog
	}
	return changed
}

// Write appends a record that replaces any earlier one of the same queue and tenant.
func (b Backlog) Write(w *wire.Writer) {
	w.Record(func() {
		b.queue.write(w)
		w.Text(string(b.tenant))
		w.Len(len(b.requests))
		for _, request := range b.requests {
			w.Fixed(request.ID)
			w.Len(request.Items)
			w.Bytes(request.Body)
		}
	})
}

// ReadBacklog reads what Backlog.Write wrote.
func (l *Loader[N]) ReadBacklog(r state.Record) bool {
	q, id := l.buffer.Queue(readName(r)), tenant.ID(r.Text())
	backlog := slices.DeleteFunc(q.Backlog(), func(request outbox.Request) bool { return request.Tenant == id })
	for range r.Len() {
		backlog = append(backlog, outbox.Request{Tenant: id, ID: r.Fixed(), Items: int(uint32(r.Uint())), Body: bytes.Clone(r.Bytes())})
	}
	if r.Err() == nil {
		q.SetBacklog(backlog)
	}
	return true
}
