package sampling

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/sampler"
)

func TestTheTraceCacheHasExactlyTheLatestEntries(t *testing.T) {
	for _, limit := range []int{1, 2, 7, 1024, 3000} {
		random := rand.New(rand.NewPCG(uint64(limit), 0))
		mask := tenantMask{random.Uint64(), random.Uint64()}
		someTrace := func() buffer.TraceKey {
			return buffer.TraceKey{High: mask.high, Low: mask.low ^ random.Uint64N(uint64(3*limit))}
		}
		m, lastAdded := newTraceCache(&tracePool{limit: limit}, func(int64) {}), map[buffer.TraceKey]int{}
		for i := range 30_000 {
			if i == 20_000 {
				renumber(m, math.MaxUint32-100)
			}
			added := someTrace()
			m.add(added, &session{randomness: sampler.Randomness(i)})
			lastAdded[added] = i

			asked := someTrace()
			if last, ok := lastAdded[asked]; ok && i-last < limit {
				require.Equal(t, &session{randomness: sampler.Randomness(last)}, m.find(asked))
			} else {
				require.Nil(t, m.find(asked))
			}
		}
		require.Equal(t, limit, m.size)
	}
}

// renumber stands in for the billions of entries after which the numbers wrap.
func renumber(m *traceCache, next uint32) {
	shift := next - m.next
	m.next = next
	for i := range m.buckets {
		m.buckets[i].newest += shift
	}
	for i := range m.size {
		m.aged(i + 1).older += shift
	}
}
