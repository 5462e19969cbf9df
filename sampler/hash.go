package sampler

import (
	"encoding/hex"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// Seed selects one of many independent orders of sessions. All who must agree
// use the same one; the default is 0.
type Seed uint64

// Hash returns the randomness of a key.
func (s Seed) Hash(key string) Randomness {
	if s == 0 { // The one-shot form is twice as fast, but takes no seed.
		return top56(xxhash.Sum64String(key))
	}
	var digest xxhash.Digest
	digest.ResetWithSeed(uint64(s))
	_, _ = digest.WriteString(key) // It never fails.
	return top56(digest.Sum64())
}

// HashInt returns the randomness of an integer key: that of its decimal text.
func (s Seed) HashInt(key int64) Randomness {
	var text [20]byte
	return s.Hash(string(strconv.AppendInt(text[:0], key, 10)))
}

// HashBytes returns the randomness of a binary key: that of its lower-case hex text.
func (s Seed) HashBytes(key []byte) Randomness {
	var digest xxhash.Digest
	digest.ResetWithSeed(uint64(s))
	var text [64]byte
	for len(key) > 0 {
		n := min(len(key), len(text)/2)
		_, _ = digest.Write(hex.AppendEncode(text[:0], key[:n])) // It never fails.
		key = key[n:]
	}
	return top56(digest.Sum64())
}

func top56(hash uint64) Randomness { return Randomness(hash >> 8) }
