package tuningconverter

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
)

const (
	// largestFloor is the size from which a larger heap saves little more time.
	largestFloor = 64 << 20
	// The floor is at most this share of the usable memory.
	shareOfMemory = 8

	// defaultPercent is Go's own GOGC. A new percent takes hold a moment after each collection, so maxPercent
	// bounds what a heap that has just grown can reach meanwhile: five times the floor.
	defaultPercent, maxPercent = 100, 400
)

// pacer lets a small heap grow to a floor before its garbage is collected. Decoding OTLP makes much garbage,
// and Go would collect it every few requests. A heap of half the floor or more is collected as Go does by default,
// so a full collector needs no more memory, which a fixed GOGC cannot promise.
type pacer struct {
	floor atomic.Int64
	start sync.Once
}

// heap is process-wide, as the garbage collector is.
var heap pacer

// fit sets the floor for the given bytes of usable memory.
func (p *pacer) fit(usable int64) {
	p.floor.Store(min(largestFloor, usable/shareOfMemory))
	p.start.Do(p.pace)
}

// pace sets GOGC, and runs again after the next collection.
func (p *pacer) pace() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percent(p.floor.Load(), int64(live[0].Value.Uint64())))
	// It holds a pointer, because Go packs tiny objects without one together and may never free them.
	runtime.AddCleanup(new(*byte), (*pacer).pace, p)
}

// percent returns the GOGC with which a live heap grows to the floor.
func percent(floor, live int64) int {
	return int(min(maxPercent, max(defaultPercent, 100*(floor-live)/max(live, 1))))
}
