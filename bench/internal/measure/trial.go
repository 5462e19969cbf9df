// Package measure times contenders side by side, and prints the results as Markdown.
package measure

import (
	"context"
	"iter"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
)

// ProfileLabel is set, in CPU profiles, on the timed work and on the goroutines that a trial starts.
const ProfileLabel = "timed"

// minGarbage is the least that is allocated between two collections.
const minGarbage = 32 << 20

// Epoch returns the time at which the simulated clock of every trial starts.
func Epoch() time.Time { return time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC) }

// Sample is the result of one run of one contender.
type Sample struct {
	// Nanos and Allocations are for one item. Allocations is NaN where it is not known.
	Nanos, Allocations float64
	// LiveBytes is the memory that the contender held after its last timed lap.
	LiveBytes float64
	// Remark says something about the quality of the output.
	Remark string
	// Wrong says how the output differed from the truth.
	Wrong error
}

// Lap is a piece of timed work.
type Lap struct {
	Work  func()
	Items int
	// Untimed laps come before the others, as a warm-up, or after them.
	Untimed bool
}

// Trial is a contender that has been started.
type Trial struct {
	// Laps yields the work. What it does between laps is not timed.
	Laps iter.Seq[Lap]
	// Finish stops the contender and checks its output.
	Finish func() (remark string, wrong error)
}

// Timer says how a trial is timed.
type Timer struct {
	threads int
	clock   int32
}

// CPU times all that the process does, on one thread.
func CPU() Timer { return Timer{1, unix.CLOCK_PROCESS_CPUTIME_ID} }

// Elapsed goes by the real clock, on the given number of threads.
func Elapsed(threads int) Timer { return Timer{threads, unix.CLOCK_MONOTONIC} }

func (tm Timer) now() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(tm.clock, &now) // It fails only for an unknown clock.
	return time.Duration(now.Nano())
}

// Run starts a trial on a simulated clock and times it. A lap lasts until every goroutine
// of the trial is idle, so flushes and other background work are part of it.
func (tm Timer) Run(t *testing.T, start func(*testing.T) Trial) (sample Sample) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(tm.threads))
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	synctest.Test(t, func(t *testing.T) {
		m := meter{Timer: tm, floor: liveBytes()}
		m.live = m.floor
		var trial Trial
		labelled(func() { trial = start(t) })
		conclude := sync.OnceValue(m.conclude)
		for lap := range trial.Laps {
			if lap.Untimed && m.items > 0 {
				conclude()
			}
			m.time(lap)
		}
		sample = conclude()
		sample.Remark, sample.Wrong = trial.Finish()
	})
	return sample
}

// meter adds up laps. It collects garbage only between them, as often as the runtime
// would, and charges them for their share of it: the rest is the decoder's.
type meter struct {
	Timer
	spent       time.Duration
	items       int
	allocations uint64

	// floor is the heap before the trial, and live the heap after the last collection.
	floor, live float64
	// garbage is what timed work has allocated since then.
	garbage float64
}

func (m *meter) time(lap Lap) {
	work := func() {
		lap.Work()
		synctest.Wait()
	}
	if lap.Untimed {
		work()
	} else {
		labelled(func() {
			before, start := heap(), m.now()
			work()
			m.spent += m.now() - start
			after := heap()
			m.items += lap.Items
			m.allocations += after.Mallocs - before.Mallocs
			m.garbage += float64(after.TotalAlloc - before.TotalAlloc)
		})
	}
	if float64(heap().HeapAlloc)-m.live > max(minGarbage, m.live-m.floor) {
		m.collect()
	}
}

func (m *meter) conclude() Sample {
	m.collect()
	items := float64(m.items)
	return Sample{Nanos: float64(m.spent) / items, Allocations: float64(m.allocations) / items, LiveBytes: max(0, liveBytes()-m.floor)}
}

func (m *meter) collect() {
	// A collection that comes early is charged as the part of a whole cycle that it is.
	share := m.garbage / max(float64(heap().HeapAlloc)-m.live, minGarbage, m.live-m.floor)
	start := m.now()
	runtime.GC()
	m.spent += time.Duration(share * float64(m.now()-start))
	m.live, m.garbage = float64(heap().HeapAlloc), 0
}

func liveBytes() float64 {
	// The second collection empties sync.Pools.
	runtime.GC()
	runtime.GC()
	return float64(heap().HeapAlloc)
}

func heap() (stats runtime.MemStats) {
	runtime.ReadMemStats(&stats)
	return stats
}

func labelled(f func()) {
	pprof.Do(context.Background(), pprof.Labels(ProfileLabel, ProfileLabel), func(context.Context) { f() })
}
