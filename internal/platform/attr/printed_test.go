package attr

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// keepAll scans a point's attributes under a rule that keeps them all.
func keepAll(t *testing.T, attributes map[string]any) (stream ID, target Target) {
	m := pcommon.NewMap()
	require.NoError(t, m.FromRaw(attributes))
	scanner, selection := NewScanner(5, Point, func(string) []Role { return []Role{Kept} }), NewSelection(0, 0, AnyLength)
	scanner.Use([]*Selection{selection}, true)
	scanner.Begin()
	scanner.Map(m)
	stream, _ = scanner.End()
	selection.Target(&target)
	return stream, target
}

func someValues() []any {
	values := []any{0, -7, 200, math.MinInt64, 0.0, 200.0, 1e-6, 9e-7, 1e21, math.Inf(1), math.NaN(), true, false, []byte("ab"), []any{1, "a"}, map[string]any{"b": 1, "a": 2}, nil}
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		values = append(values, random.NormFloat64()*math.Pow10(random.IntN(40)-12))
	}
	return values
}

func TestAValueMakesTheSameSeriesAsItsTextButNotTheSameStream(t *testing.T) {
	for _, raw := range someValues() {
		v := pcommon.NewValueEmpty()
		require.NoError(t, v.FromRaw(raw))
		typedStream, typed := keepAll(t, map[string]any{"code": raw})
		textStream, text := keepAll(t, map[string]any{"code": v.AsString()})
		assert.Equal(t, text.ID, typed.ID, "%v", raw)
		assert.NotEqual(t, textStream, typedStream, "%v", raw)
	}
}

// In version 1 of stored state, the ID of kept attributes was that of a stream with no others.
func TestAnIDOfVersion1BecomesTodays(t *testing.T) {
	for _, raw := range append(someValues(), "", "text") {
		old, target := keepAll(t, map[string]any{"code": raw, "route": "/a"})
		set := Parent{}.Set(&target).With([]string{"customer"}, string(appendWord([]byte{byte(Point)}, tagInt, 42)))
		assert.Equal(t, target.ID, Seed(5).UpgradeID(old, &set, []string{"customer"}), "%v", raw)
	}
	old, target := keepAll(t, map[string]any{"code": "200"})
	assert.Equal(t, old, target.ID, "a string's has not changed")
}

func TestSpellingAllocatesNothingForKeysOfOneType(t *testing.T) {
	var spelling Spelling
	key := appendWord([]byte(StringKey(Resource, "acme")+absent+string(rune(Point))), tagInt, 200)
	require.Equal(t, key, spelling.Of(key))
	assert.Zero(t, testing.AllocsPerRun(10, func() { spelling.Of(key) }))
	assert.Equal(t, key, spelling.Of([]byte(StringKey(Resource, "acme")+absent+StringKey(Point, "200"))))
	padded := []byte(StringKey(Resource, "acme") + absent + StringKey(Point, "0200"))
	assert.Equal(t, padded, spelling.Of(padded))
}
