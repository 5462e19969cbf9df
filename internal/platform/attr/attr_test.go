package attr

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// scan reads m as a point's attributes under a selection that ranks "ranked" and keeps the rest.
func scan(t *testing.T, seed Seed, m pcommon.Map) (ID, Set, string) {
	selection := NewSelection(0, 1, AnyLength)
	scanner := NewScanner(seed, Point, func(name string) []Role {
		if name == "ranked" {
			return []Role{Ranked}
		}
		return []Role{Kept}
	})
	scanner.Use([]*Selection{selection}, true)
	scanner.Begin()
	scanner.Map(m)
	id, fits := scanner.End()
	require.True(t, fits)
	var target Target
	selection.Target(&target)
	return id, Parent{}.Set(&target), string(target.Key)
}

// fill draws from few choices, so that equal and nearly equal sets are common. order decides nothing but the order of keys.
func fill(m pcommon.Map, content, order *rand.Rand, depth int) {
	keys := []string{"a", "ab", "b", ""}
	seeds := []uint64{content.Uint64(), content.Uint64(), content.Uint64(), content.Uint64()}
	for _, i := range order.Perm(len(keys)) {
		if own := rand.New(rand.NewPCG(seeds[i], 0)); own.IntN(2) == 0 {
			fillValue(m.PutEmpty(keys[i]), own, order, depth)
		}
	}
}

func fillValue(v pcommon.Value, content, order *rand.Rand, depth int) {
	texts := []string{"", "1", "bc", "c", "\x01"}
	switch kind := content.IntN(8); {
	case kind == 0:
		v.SetStr(texts[content.IntN(len(texts))])
	case kind == 1:
		v.SetInt(content.Int64N(3) - 1)
	case kind == 2:
		v.SetDouble(float64(content.IntN(2)) + 0.5)
	case kind == 3:
		v.SetBool(content.IntN(2) == 0)
	case kind == 4:
		v.SetEmptyBytes().FromRaw([]byte(texts[1+content.IntN(len(texts)-1)]))
	case kind == 5 && depth < 2:
		fill(v.SetEmptyMap(), content, order, depth+1)
	case kind == 6 && depth < 2:
		values := v.SetEmptySlice()
		for range content.IntN(3) {
			fillValue(values.AppendEmpty(), content, order, depth+1)
		}
	}
}

func TestSetsShareAnIDAndLabelsExactlyWhenTheyAreEqual(t *testing.T) {
	order := rand.New(rand.NewPCG(1, 1))
	ids, labels, texts := map[string]ID{}, map[string]Labels{}, map[ID]string{}
	for i := range uint64(20_000) {
		m := pcommon.NewMap()
		fill(m, rand.New(rand.NewPCG(i/2, 2)), order, 0)
		text := fmt.Sprintf("%#v", m.AsRaw())
		id, set, _ := scan(t, 7, m)

		if _, seen := ids[text]; !seen {
			require.Empty(t, texts[id], "it has the ID of %s", text)
			ids[text], labels[text], texts[id] = id, set[Point], text
			decoded := pcommon.NewMap()
			set[Point].CopyTo(decoded)
			require.Equal(t, m.AsRaw(), decoded.AsRaw())
		}
		require.Equal(t, ids[text], id, text)
		require.Equal(t, labels[text], set[Point], text)
	}
	assert.Greater(t, len(ids), 2000)
}

func TestIDsDependOnTheSeed(t *testing.T) {
	m := pcommon.NewMap()
	m.PutStr("a", "b")
	first, _, _ := scan(t, 1, m)
	second, _, _ := scan(t, 2, m)
	assert.NotEqual(t, first.Hi, second.Hi)
	assert.NotEqual(t, first.Lo, second.Lo)
}

func TestLongRankedValuesAreShortenedOnceAndStayApart(t *testing.T) {
	ranked := func(value string) string {
		m := pcommon.NewMap()
		m.PutStr("ranked", value)
		_, set, key := scan(t, 1, m)
		m.Clear()
		set.With([]string{"ranked"}, key)[Point].CopyTo(m)
		v, _ := m.Get("ranked")
		return v.Str()
	}
	fits, long := strings.Repeat("é", 128), strings.Repeat("é", 1000)
	assert.Equal(t, fits, ranked(fits))

	short := ranked(long + "a")
	assert.LessOrEqual(t, len(short), MaxRankedBytes)
	assert.True(t, utf8.ValidString(short) && strings.HasPrefix(short, long[:200]))
	assert.NotEqual(t, short, ranked(long+"b"))
	assert.Equal(t, short, ranked(short), "the next tier leaves it as it is")
}
