package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Points parses lines, of which empty ones are skipped.
func Points(tb testing.TB, lines string) []Point {
	tb.Helper()
	var points []Point
	for line := range strings.Lines(lines) {
		if strings.TrimSpace(line) != "" {
			p, err := parse(line)
			require.NoError(tb, err)
			points = append(points, p)
		}
	}
	return points
}

// Diff lists the wanted points that are missing and the others that came, in any
// order. It is empty if there are none. Fields that a wanted point leaves out may have any value.
func Diff(want, got []Point) string {
	var diff strings.Builder
	got = slices.Clone(got)
	for _, w := range want {
		if i := slices.IndexFunc(got, w.matches); i >= 0 {
			got = slices.Delete(got, i, i+1)
		} else {
			fmt.Fprintln(&diff, "missing:   ", w)
		}
	}
	for _, g := range got {
		fmt.Fprintln(&diff, "unexpected:", g)
	}
	return diff.String()
}

func (p Point) matches(got Point) bool {
	if p.Name != got.Name || p.Series() != got.Series() || p.Is("ended") != got.Is("ended") || p.Is("updown") != got.Is("updown") {
		return false
	}
	for key, want := range p.Fields {
		have := cmp.Or(got.Fields[key], "absent")
		if edge, ok := strings.CutPrefix(key, "upto:"); ok {
			have = List(got.UpTo(parseNumber(edge)))
		}
		if !fits(want, have) {
			return false
		}
	}
	return true
}

func fits(want, have string) bool {
	v := parseNumber(have)
	if low, high, isRange := strings.Cut(want, "~"); isRange {
		from, to := parseNumber(low), parseNumber(high)
		return from <= v && v <= to || near(v, from) || near(v, to)
	}
	// Past 2^53, different integers would be the same float.
	const exactDigits = 15
	return want == have || (len(want) <= exactDigits || strings.Contains(want, ".")) && near(parseNumber(want), v)
}
