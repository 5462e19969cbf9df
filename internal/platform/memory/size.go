package memory

import (
	"math/bits"
	"reflect"
)

// Allocated returns about what the allocator takes for an object of n bytes.
func Allocated(n int) int {
	const leastStep, page, largestClass = 16, 8 << 10, 32 << 10
	step := page
	if n <= largestClass {
		step = max(leastStep, 1<<bits.Len(uint(n))/16)
	}
	return (n + step - 1) / step * step
}

// SizeOf returns about what the allocator takes for a T.
func SizeOf[T any]() int { return Allocated(int(reflect.TypeFor[T]().Size())) }
