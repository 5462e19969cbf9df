package measure

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTimedLapsCount(t *testing.T) {
	const mebibyte = 1 << 20
	held := make([][]byte, 0, 4)
	hold := func() { held = append(held, make([]byte, mebibyte)) }
	sample := CPU().Run(t, func(*testing.T) Trial {
		return Trial{
			Laps: slices.Values([]Lap{
				{Work: hold, Items: 1000, Untimed: true},
				{Work: func() { go hold() }, Items: 1},
				{Work: func() { clear(held) }, Items: 1000, Untimed: true},
			}),
			Finish: func() (string, error) { return "", nil },
		}
	})
	assert.GreaterOrEqual(t, sample.Allocations, 1.0, "background work is part of its lap")
	assert.InEpsilon(t, 2*mebibyte, sample.LiveBytes, 0.1)
}

func TestVerdicts(t *testing.T) {
	line := func(target Target, wrong error) string {
		fixed := func(s Sample) func(*testing.T) Sample { return func(*testing.T) Sample { return s } }
		var table strings.Builder
		WriteResults(&table, Row{Name: "job"}, Compare(t, []Contender{
			{Name: "ours", Run: fixed(Sample{Nanos: 100, LiveBytes: 1000, Wrong: wrong})},
			{Name: "peer", Target: target, Run: fixed(Sample{Nanos: 300, LiveBytes: 2000})},
		}, 1))
		return table.String()
	}
	assert.Contains(t, line(Target{Time: 3, Memory: 3}, nil), "| 100 / 300 | **3.00x** | 3x: met; 3x in memory: **missed** (2.00x) |")
	assert.Contains(t, line(Target{Time: 4, Memory: 2}, nil), "| 4x: **missed**; 2x in memory: met (2.00x) |")
	assert.Regexp(t, `2x: \*\*missed\*\* .* ours: \*\*wrong output\*\*: lost`, line(Target{Time: 2}, errors.New("lost")))
}
