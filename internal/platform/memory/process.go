package memory

import (
	"math"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// unknownMemory stands in where the system does not tell.
const unknownMemory = 2 << 30

// OfProcess returns GOMEMLIMIT, or else the container's memory, or else the machine's.
func OfProcess() int64 {
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		return limit
	}
	limit, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	if err != nil {
		return unknownMemory
	}
	return int64(limit)
}

// ProcessIsShort reports whether the live heap has reached half of GOMEMLIMIT, from where the garbage collector must work harder.
func ProcessIsShort() bool {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() > samples[1].Value.Uint64()/2
}
