package cumulative

import (
	"math"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// instance lists the last two resources that came with one instance id. A processor
// that adds pod metadata may miss a pod's first exports, or lose it for a while.
type instance struct {
	resources [2]resource
	entry
}

type resource struct {
	id      attr.ID
	members batch.Members
}

// inShard runs visit under the lock of another shard, giving up our own meanwhile.
func (v *senderUpdate) inShard(other *shard, visit func()) {
	if other != v.shard {
		v.mu.Unlock()
		defer v.mu.Lock()
		other.mu.Lock()
		defer other.mu.Unlock()
	}
	visit()
}

// relativesOfSender lists the sender's resource in its instance, and returns a copy of that.
// It may give up the lock for a moment.
func (v *senderUpdate) relativesOfSender() *instance {
	if v.relatives != nil {
		return v.relatives
	}
	v.relatives = &instance{}
	if sender := v.sender; sender.Members.Count > 0 {
		s := v.shardOf(sender.Instance)
		v.inShard(s, func() {
			if n := note(v, &s.instances, sender.Instance); n != nil {
				if n.resources[0].id != sender.ID {
					n.resources = [2]resource{{sender.ID, sender.Members}, n.resources[0]}
				}
				*v.relatives = *n
			}
		})
	}
	return v.relatives
}

// isTimeToList reports whether the sender's instance must be renewed, given when the sender last came. That keeps it from expiring.
func (v *senderUpdate) isTimeToList(last seconds) bool {
	step := seconds(max(v.settings.TTL/4/time.Second, 1))
	return last/step != v.now/step
}

// underFormerResource returns the shard and the stream that p would have under the sender's
// resource before this one, and whether that was a richer or a poorer form of it.
func (v *senderUpdate) underFormerResource(p *batch.Point) (_ *shard, stream attr.ID, related bool) {
	own, former := &v.sender.Members, &v.relativesOfSender().resources[1]
	related = former.members.Count > 0 && (own.IsRicher(&former.members) || former.members.IsRicher(own))
	return v.shardOf(former.id), p.Stream.Plus(former.id).Minus(v.sender.ID), related
}

// adopt takes over the incarnation that p continues under a richer or a poorer resource.
// Its start time must be nearer than that of rival, if any. A late point of that incarnation becomes stale.
func (v *senderUpdate) adopt(p *batch.Point, rival *incarnation) {
	reach := uint64(math.MaxUint64)
	if rival != nil {
		reach = distance(rival.start, p.Start)
	}
	s, stream, related := v.underFormerResource(p)
	if !related {
		return
	}
	var found *incarnation
	v.inShard(s, func() {
		key, l := s.nearest(stream, p.Start)
		if latest := s.incarnations.Get(stream); l == nil && latest != nil && latest.begun && !latest.dated && !isDated(p) {
			key, l = stream, latest
		}
		if l == nil || p.Time == l.time || distance(l.start, p.Start) >= reach || l.start != p.Start && l.dated && !l.isAnotherExport(&observation{time: p.Time}) {
			return
		}
		switch o := v.compareWith(l, p); {
		case p.Time < l.time:
			if o.total <= o.baseline {
				p.Outcome = batch.Stale
			}
		case (o.step == histogram.Rose || o.isDip() || l.trial != nil) && (l.dated || l.isRiseOfHighest(o.total-o.baseline, o.total, l.gapTo(o))):
			// With no start time to match, only a total that fits shows that it is the same process.
			s.preserve(key, l)
			s.incarnations.Delete(key)
			delete(s.waiting, l)
			found = l
		}
	})
	if found == nil {
		return
	}

	key := p.Stream
	found.other = false
	if latest := v.incarnations.Get(key); latest != nil && latest.begun {
		key = incarnationKey(p.Stream, found.start)
		v.addSibling(p.Stream, found, found.start)
	}
	// The place may be reserved, or have been taken while the lock was given up.
	if entry := v.incarnations.Get(key); entry != nil {
		v.preserve(key, entry)
		v.abandon(v.shard, entry, &v.decided)
		v.uncount(entry)
	}
	v.move(key, found)
}
