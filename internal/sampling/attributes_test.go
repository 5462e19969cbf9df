package sampling

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/sampler"
)

func TestAKeyOfAnyLengthIsFoundAmongItsLookalikes(t *testing.T) {
	for length := range 200 {
		for _, last := range []string{"d", "0", "é"} {
			stem := strings.Repeat("k", length)
			f := newFinder(&policy{keys: option.Names{"absent", option.Name(stem + last)}}, true)
			attributes := pcommon.NewMap()
			for _, name := range []string{"", stem + "$", stem + "p", strings.Repeat("x", max(length, 1)) + last, strings.Repeat("k", length+64) + last} {
				attributes.PutStr(name, "another value")
			}
			var found findings
			f.find(attributes, &found)
			require.EqualValues(t, 2, found.rank)

			attributes.PutStr(stem+last, "a")
			f.find(attributes, &found)
			require.EqualValues(t, 1, found.rank)
			require.Equal(t, sampler.Seed(0).Hash("a"), found.randomness)
		}
	}
}
