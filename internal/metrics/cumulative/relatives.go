package cumulative

import (
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// instance lists the last two resources that came with one instance id. A processor
// that adds pod metadata may miss a pod's first exports, or lose it for a while.
type instance struct {
	resources [2]resource
	seen      seconds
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
func (v *senderUpdate) relativesOfSender() *instance {
	if v.relatives != nil {
		return v.relatives
	}
	v.relatives = &instance{}
	if sender := v.sender; sender.Members.Count > 0 {
		s := v.shardOf(sender.Instance)
		v.inShard(s, func() {
			if n := note(v.Tracker, &s.instances, sender.Instance); n != nil {
				if n.seen = v.now; n.resources[0].id != sender.ID {
					n.resources = [2]resource{{sender.ID, sender.Members}, n.resources[0]}
				}
				*v.relatives = *n
			}
		})
	}
	return v.relatives
}

// adopt takes over the stream that p continues under a richer or a poorer resource, if there is one.
// It returns the entry of p's own stream, or nil.
func (v *senderUpdate) adopt(p *batch.Point) *incarnation {
	own, relative := &v.sender.Members, &v.relativesOfSender().resources[1]
	if relative.members.Count == 0 || !own.IsRicher(&relative.members) && !relative.members.IsRicher(own) {
		return v.incarnations.Get(p.Stream)
	}

	var found *incarnation
	s, key := v.shardOf(relative.id), p.Stream.Plus(relative.id).Minus(v.sender.ID)
	v.inShard(s, func() {
		l := s.incarnations.Get(key)
		if l == nil || !l.begun || l.start != p.Start && (l.dated || isDated(p)) {
			return
		}
		if p.Time > l.time && l.compare(p, v.run.Kind) == histogram.Rose {
			s.preserve(key, l)
			s.incarnations.Delete(key)
			delete(s.waiting, l)
			found = l
		}
	})

	entry := v.incarnations.Get(p.Stream)
	switch {
	case found == nil:
		return entry
	case entry != nil && entry.begun:
		// Another request began the stream while the lock was given up.
		v.abandon(v.shard, found, &v.decided)
		v.uncount(found)
		return entry
	case entry != nil:
		v.preserve(p.Stream, entry)
		v.uncount(entry)
	}
	v.move(p.Stream, found)
	return found
}
