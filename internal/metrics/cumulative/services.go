package cumulative

import (
	"sync"

	"github.com/zeebo/xxh3"
)

const (
	maxServices = 1 << 14
	// A service that has had this many senders, and no period, runs jobs.
	sendersOfJobs = 8
)

// service identifies the sender's service and tenant. It is 0 for a sender that names none.
func (v *senderUpdate) service() uint64 {
	if v.sender.Service == "" {
		return 0
	}
	return xxh3.HashStringSeed(v.sender.Service, v.batch.TenantID.Lo)
}

// services is what the senders of each service have shown. It is soon learnt again, so it is not stored.
type services struct {
	mu   sync.Mutex
	byID map[uint64]service
}

type service struct {
	// period is that of the last sender that showed one.
	period  float32
	senders uint32
}

func (s *services) periodOf(id uint64) float32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byID[id].period
}

func (s *services) setPeriod(id uint64, period float32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.byID[id]; known.period != period {
		s.put(id, service{period, known.senders})
	}
}

// addSender reports whether silence after the new sender's first export would mean that it has ended.
func (s *services) addSender(id uint64) (mayBeJob bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.byID[id]
	known.senders = min(known.senders+1, sendersOfJobs)
	s.put(id, known)
	return known.period == 0 && known.senders == sendersOfJobs || known.period > 0 && silenceOf(known.period) == patience
}

func (s *services) put(id uint64, known service) {
	if s.byID == nil || len(s.byID) >= maxServices {
		s.byID = map[uint64]service{}
	}
	if id != 0 {
		s.byID[id] = known
	}
}
