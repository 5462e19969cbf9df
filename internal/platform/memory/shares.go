package memory

import (
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

const longestRequest = time.Minute

// Shares divides something that is limited, bytes or a number of things, between tenants. One tenant may use all that
// is free. Past the limit, those that use the most are over their share. The zero value is ready, and safe for concurrent use.
type Shares struct {
	used atomic.Int64

	mu      sync.Mutex
	tenants map[tenant.ID]*Share
	pruned  time.Time
	// sorted has the tenants' use, in rising order. With many tenants it serves for some more looks.
	sorted []int64
	looks  int
}

// Share is one tenant's use. Keep it only while it counts something, or for the length of a request.
type Share struct {
	of   *Shares
	used atomic.Int64
	// asked is when Of last returned it.
	asked time.Time
}

// Of returns a tenant's Share.
func (s *Shares) Of(id tenant.ID) *Share {
	s.mu.Lock()
	defer s.mu.Unlock()
	share, now := s.tenants[id], time.Now()
	if share == nil {
		s.prune(now)
		share, s.looks = &Share{of: s}, 0
		s.tenants[id] = share
	}
	share.asked = now
	return share
}

// prune drops the tenants that hold nothing, and whose last request is long over.
func (s *Shares) prune(now time.Time) {
	if s.tenants == nil {
		s.tenants = map[tenant.ID]*Share{}
	}
	if now.Sub(s.pruned) >= longestRequest {
		s.pruned = now
		maps.DeleteFunc(s.tenants, func(_ tenant.ID, share *Share) bool {
			return share.used.Load() == 0 && now.Sub(share.asked) > longestRequest
		})
	}
}

// Used returns the use of all tenants.
func (s *Shares) Used() int64 { return s.used.Load() }

// level returns the most that a tenant can keep, if all who have more give up the rest to meet the limit.
func (s *Shares) level(limit int64) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.looks--; s.looks < 0 {
		s.sorted = s.sorted[:0]
		for _, share := range s.tenants {
			s.sorted = append(s.sorted, share.used.Load())
		}
		slices.Sort(s.sorted)
		s.looks = len(s.sorted) / 16
	}
	for i, used := range s.sorted {
		// The largest has all that the others leave.
		if even := limit / int64(len(s.sorted)-i); used >= even || i == len(s.sorted)-1 {
			return even
		}
		limit -= used
	}
	return math.MaxInt64
}

// Add counts what the tenant takes, or gives back if n is negative.
func (s *Share) Add(n int64) {
	s.used.Add(n)
	s.of.used.Add(n)
}

// Used returns the tenant's use.
func (s *Share) Used() int64 { return s.used.Load() }

// Room returns how much more the tenant may take. If it is negative, the tenant is that much over its share.
// It is positive past the limit for a tenant under its share, since the others are to give some back.
func (s *Share) Room(limit int64) int64 {
	if free := limit - s.of.used.Load(); free > 0 {
		return free
	}
	return s.of.level(limit) - s.used.Load()
}

// Admits reports whether the tenant may have one more of the things that a limit counts. Until the tenants
// over their share have given some back, which they do once in a window, there may be up to twice the limit.
func (s *Share) Admits(limit int64) bool { return s.Room(limit) > 0 && s.of.used.Load() < 2*limit }
