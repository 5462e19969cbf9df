package topk

import (
	"reflect"

	"github.com/otelsketch/otelsketch/internal/cms"
)

var (
	sketchBytes  = int(reflect.TypeFor[Sketch]().Size())
	entryBytes   = int(reflect.TypeFor[entry]().Size())
	keeperBytes  = int(reflect.TypeFor[Keeper]().Size())
	historyBytes = int(reflect.TypeFor[history]().Size())
)

// Bytes returns the memory of s, which may be nil, in constant time.
func (s *Sketch) Bytes() int {
	if s == nil {
		return 0
	}
	return sketchBytes + cap(s.entries)*entryBytes + 4*(cap(s.slots)+cap(s.index)) + s.keyBytes + s.outside.Bytes()
}

// HasRoom reports whether Add is sure to take no more memory for key.
func (s *Sketch) HasRoom(key []byte) bool {
	return s.find(cms.HashOf(key), key) != noSlot ||
		s.used < min(len(s.slots), s.capacity) && len(key) <= cap(s.entries[s.slots[s.used]].key)
}

// Bytes returns the memory of kp, in constant time.
func (kp *Keeper) Bytes() int {
	return keeperBytes + kp.sketch.Bytes() + cap(kp.past)*historyBytes
}

// HasRoom reports whether Add is sure to take no more memory for key.
func (kp *Keeper) HasRoom(key []byte) bool { return kp.sketch.HasRoom(key) }
