package sampling

import "sync"

// eagerMutex tries for some ten microseconds before it sleeps. Senders hold it
// for a few at a time, and one that sleeps loses far more than that on waking.
type eagerMutex struct {
	// A cache line of its own keeps those who try from slowing down the holder.
	_ [64]byte
	sync.Mutex
	_ [64]byte
}

func (m *eagerMutex) Lock() {
	for range 20_000 {
		if m.TryLock() {
			return
		}
	}
	m.Mutex.Lock()
}
