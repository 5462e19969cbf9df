package query

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheIndexFindsWhatASearchOfAllQueriesDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(most int, parts ...string) (text string) {
		for range 1 + random.IntN(most) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	matcher := func() string {
		return fmt.Sprintf("__name__%s%q", join(1, "=", "=~", "=~", "!=", "!~"), join(4, "a", "b", "ab", "A", "|", "?", "*", ".", "(?i)", "(a|b)", "^", "${x}"))
	}
	queries := make([]Query, 3000)
	for i := range queries {
		queries[i].Text = join(1, "{job='j',"+matcher()+"}", "{job='j',"+matcher()+","+matcher()+"}", join(4, "a", "b", "${x}", " + ", "(", ".*"))
	}
	s := NewSet(queries)
	for range 100 {
		names := []string{join(3, "a", "b", "A"), join(4, "a", "b", ".")}
		var want []reader
		for i, needs := range s.needs {
			for j := range needs {
				if slices.ContainsFunc(names, needs[j].name) {
					want = append(want, reader{i, j, &needs[j]})
				}
			}
		}
		require.NotEmpty(t, want)
		require.True(t, slices.Equal(want, s.index.find(names)), names)
	}
}
