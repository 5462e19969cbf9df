package aggregate

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
)

type counter struct {
	Key
	windows [2]int
}

func (c *counter) Compare(other *counter) int { return cmp.Compare(c.ID.Hi, other.ID.Hi) }
func (*counter) Bytes() int                   { return 100 }

func (c *counter) ResetWindow(window int) int {
	c.windows[window] = 0
	return 0
}

type counters struct {
	Table[counter, *counter]
	quota    Quota
	settings Settings
}

func newCounters(entries, overflows int64) *counters {
	c := &counters{settings: Settings{Memory: memory.NewBudget(1 << 20).NewLedger()}}
	c.quota.Entries.Capacity, c.quota.Overflows.Capacity = entries, overflows
	return c
}

func (c *counters) add(id, group uint64, labels attr.Set) *counter {
	e := c.Get(attr.ID{Hi: id})
	if e == nil {
		o := Origin{Meter: c.settings.NewMeter(c.settings.Memory.Of(""), c.Kind), Group: attr.ID{Lo: group}, Quota: &c.quota}
		defer o.Settle()
		e = c.Create(attr.ID{Hi: id}, &o, func() attr.Set { return labels }, func(key Key) *counter { return &counter{Key: key} })
	}
	if e != nil {
		e.windows[c.Open()]++
	}
	return e
}

func TestTheClosedWindowStandsUntilPrepare(t *testing.T) {
	c := newCounters(2, 0)
	second, first := c.add(2, 0, attr.Set{}), c.add(1, 0, attr.Set{})
	c.Swap()
	c.add(1, 0, attr.Set{})
	c.add(1, 0, attr.Set{})
	assert.Equal(t, []*counter{first, second}, c.Sort())
	assert.Equal(t, 1, first.windows[c.Closed()])

	c.Prepare()
	c.Swap()
	assert.Equal(t, 2, first.windows[c.Closed()])
	assert.Zero(t, first.windows[c.Open()])
}

func TestPastTheQuotaEachGroupSharesAnOverflowEntry(t *testing.T) {
	c := newCounters(1, 2)
	assert.False(t, c.add(1, 7, attr.Set{}).Overflow)
	overflow := c.add(2, 7, attr.Set{})
	assert.Equal(t, attr.Overflow(""), overflow.Labels)
	assert.Same(t, overflow, c.add(3, 7, attr.Set{}))
	assert.NotSame(t, overflow, c.add(4, 8, attr.Set{}))
	assert.Nil(t, c.add(5, 9, attr.Set{}))
	assert.EqualValues(t, 4, c.quota.Entries.Hits)
	assert.EqualValues(t, 1, c.quota.Overflows.Hits)

	c.Sort()
	c.RemoveIf(func(e *counter) bool { return !e.Overflow })
	require.Len(t, c.Sorted(), 2)
	assert.Same(t, overflow, c.add(6, 7, attr.Overflow("")), "an earlier tier's overflow takes no entry of its own")
	assert.False(t, c.add(2, 7, attr.Set{}).Overflow)
}

func TestTheLabelsOfAResourceCountOnce(t *testing.T) {
	c, resource := newCounters(100, 0), strings.Repeat("x", 1<<15)
	for id := range uint64(100) {
		c.add(id, 0, attr.Set{attr.Labels(strings.Clone(resource))})
	}
	assert.InDelta(t, len(resource)+100*(100+placeBytes), c.settings.Memory.Used(), sharingBytes)

	c.Sort()
	c.RemoveIf(func(*counter) bool { return true })
	assert.Zero(t, c.settings.Memory.Used())
	assert.Empty(t, c.labels)
}

// Before overflow kept the service, an SDK's overflow in a service was stored as an ordinary entry.
func TestStoredEntriesWithTheAttributesOfOverflowAreOverflow(t *testing.T) {
	for _, service := range []string{"", "shop"} {
		c := newCounters(0, 4)
		o := Origin{Meter: c.settings.NewMeter(c.settings.Memory.Of(""), c.Kind), Group: attr.ID{Lo: 7}, Quota: &c.quota}
		newCounter := func(key Key) *counter { return &counter{Key: key} }
		restored := c.Restore(Key{ID: attr.ID{Hi: 1}, Labels: attr.Overflow(service)}, &o, newCounter)
		require.NotNil(t, restored)
		assert.Same(t, restored, c.OverflowOf(&Key{Labels: attr.Overflow(service).WithString("route", "/")}, &o, newCounter))
	}
}

func TestOverflowDoesNotKeepALongServiceName(t *testing.T) {
	long := attr.Overflow(strings.Repeat("x", 1000))
	assert.Empty(t, long.Service())
	assert.False(t, long.IsOverflow())
}
