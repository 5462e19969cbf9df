package aggregate

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

type counter struct {
	Key
	windows [2]int
}

func (c *counter) Compare(other *counter) int { return cmp.Compare(c.ID.Hi, other.ID.Hi) }
func (c *counter) ResetWindow(window int)     { c.windows[window] = 0 }

type counters struct {
	Table[counter, *counter]
	quota Quota
}

func newCounters(entries, overflows int64) *counters {
	c := &counters{}
	c.quota.Entries.Capacity, c.quota.Overflows.Capacity = entries, overflows
	return c
}

func (c *counters) add(id, group uint64, labels attr.Set) *counter {
	e := c.Get(attr.ID{Hi: id})
	if e == nil {
		e = c.Create(attr.ID{Hi: id}, attr.ID{Lo: group}, &c.quota, func() attr.Set { return labels }, func(key Key) *counter { return &counter{Key: key} })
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
	assert.Equal(t, attr.Overflow(), overflow.Labels)
	assert.Same(t, overflow, c.add(3, 7, attr.Set{}))
	assert.NotSame(t, overflow, c.add(4, 8, attr.Set{}))
	assert.Nil(t, c.add(5, 9, attr.Set{}))
	assert.EqualValues(t, 4, c.quota.Entries.Hits)
	assert.EqualValues(t, 1, c.quota.Overflows.Hits)

	c.Sort()
	c.RemoveIf(func(e *counter) bool { return !e.Overflow })
	require.Len(t, c.Sorted(), 2)
	assert.Same(t, overflow, c.add(6, 7, attr.Overflow()), "an earlier tier's overflow takes no entry of its own")
	assert.False(t, c.add(2, 7, attr.Set{}).Overflow)
}
