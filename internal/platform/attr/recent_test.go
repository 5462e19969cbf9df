package attr

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestASetKeepsItsLastCapacityAndAtMostTwiceThat(t *testing.T) {
	s, now := NewRecentSet(10, time.Hour), time.Now()
	for i := range uint64(95) {
		s.Add(ID{Lo: i}, now)
		for earlier := range i + 1 {
			if age := i - earlier; age < 10 || age >= 20 {
				assert.Equal(t, age < 10, s.Has(ID{Lo: earlier}), "%d after %d", earlier, i)
			}
		}
	}
}

func TestASetKeepsAnIDForItsSpanAndASnapshotForGood(t *testing.T) {
	s, began := NewRecentSet(1000, time.Minute), time.Now()
	s.Add(ID{Lo: 1}, began)
	s.Add(ID{Lo: 2}, began.Add(59*time.Second))
	snapshot := s.Snapshot()
	s.Add(ID{Lo: 3}, began.Add(60*time.Second))
	s.Add(ID{Lo: 4}, began.Add(119*time.Second))
	assert.True(t, s.Has(ID{Lo: 2}))
	s.Add(ID{Lo: 5}, began.Add(120*time.Second))
	assert.False(t, s.Has(ID{Lo: 2}))
	assert.Equal(t, [2][]ID{nil, {{Lo: 1}, {Lo: 2}}}, snapshot)
}
