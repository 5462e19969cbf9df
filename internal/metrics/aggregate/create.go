package aggregate

import (
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Origin is what the entries that one run of points reaches have in common.
type Origin struct {
	Meter
	// Group identifies the entries that share their overflow entries.
	Group  attr.ID
	Tenant tenant.ID
	Quota  *Quota
	Parent attr.Parent
	// OutOfMemory says that it was for lack of memory that the last overflow entry was not made.
	OutOfMemory bool

	// overflow is the key of the Parent's overflow entry, once that is known.
	overflow Key
}

// OverflowKey returns the key of a group's overflow entry for a service, or for all services if that is empty.
func (t *Table[E, P]) OverflowKey(group attr.ID, service string) Key {
	var of attr.ID
	if service != "" {
		of = t.Seed.Text(attr.RankedValue, service)
	}
	return Key{ID: group.Bind(of.Hi, of.Lo), Labels: attr.Overflow(service), Overflow: true}
}

// Create adds an entry for an id that Get did not find. If the tenant has no room for it, it returns
// an overflow entry instead, or nil if there is no room for that either.
func (t *Table[E, P]) Create(id attr.ID, o *Origin, labels func() attr.Set, newEntry func(Key) *E) *E {
	if t.Admits(o) {
		// An earlier tier's overflow entry joins ours, or two would have the same attributes.
		if key := (Key{ID: id, Labels: labels()}); !key.Labels.IsOverflow() {
			return t.Insert(key, o, newEntry)
		}
	}
	if !o.overflow.Overflow {
		o.overflow = t.OverflowKey(o.Group, o.Parent.Service())
	}
	return t.overflow(&o.overflow, o, newEntry)
}

// Admits reports whether the tenant may have one more entry with its own attributes, and counts a hit if not.
func (t *Table[E, P]) Admits(o *Origin) bool {
	switch limit := &o.Quota.Entries; {
	case !limit.Shares.Of(o.Tenant).Admits(limit.Capacity):
		limit.Hits++
	case !o.HasRoom():
		o.Account.Hit()
	default:
		return true
	}
	return false
}

// OverflowOf returns the entry that takes what the entry of k cannot, or nil if there is none.
func (t *Table[E, P]) OverflowOf(k *Key, o *Origin, newEntry func(Key) *E) *E {
	var service string
	switch k.detail() {
	case allAttributes:
		service = k.Labels.Service()
	case serviceOnly:
	case noAttributes:
		o.OutOfMemory = true
		return nil
	}
	return t.overflow(new(t.OverflowKey(o.Group, service)), o, newEntry)
}

// overflow finds or makes the overflow entry of key, or else the group's last, which keeps no attributes.
func (t *Table[E, P]) overflow(key *Key, o *Origin, newEntry func(Key) *E) *E {
	if e := t.Get(key.ID); e != nil {
		return e
	}
	limit := &o.Quota.Overflows
	if key.detail() == serviceOnly && (!limit.Shares.Of(o.Tenant).Admits(limit.Capacity/2) || !o.MayGrow(key)) {
		return t.OverflowOf(key, o, newEntry)
	}
	if o.OutOfMemory = !o.MayGrow(key); o.OutOfMemory {
		return nil
	}
	return t.Insert(*key, o, newEntry)
}

// Insert adds the entry that newEntry makes, whatever the memory. It returns nil if the quota is full or the ID is taken.
func (t *Table[E, P]) Insert(key Key, o *Origin, newEntry func(Key) *E) *E {
	limit := o.Quota.limitOf(&key)
	if key.share, key.account = limit.Shares.Of(o.Tenant), o.Account; !key.share.Admits(limit.Capacity) {
		limit.Hits++
		return nil
	}
	if t.Get(key.ID) != nil {
		return nil
	}
	key.share.Add(1)
	if t.labels == nil {
		t.labels = sharedLabels{}
	}
	e := newEntry(key)
	o.Grow(placeBytes + P(e).Bytes() + t.labels.join(P(e).key()))
	t.byID.Put(key.ID, e)
	t.added = append(t.added, e)
	return e
}

// Restore is Insert for a stored entry, which may take all the memory that is free.
func (t *Table[E, P]) Restore(key Key, o *Origin, newEntry func(Key) *E) *E {
	if o.Account.Free() <= 0 {
		o.Account.Hit()
		return nil
	}
	// The ID of an overflow entry tells it too: its aggregate may have added to its labels.
	if overflow := t.OverflowKey(o.Group, key.Labels.Service()); key.Labels.IsOverflow() || key.ID == overflow.ID {
		key.ID, key.Overflow = overflow.ID, true
	}
	defer o.Settle()
	return t.Insert(key, o, newEntry)
}
