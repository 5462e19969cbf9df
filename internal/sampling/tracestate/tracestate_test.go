package tracestate

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsketch/otelsketch/sampler"
)

const record = "ot=th:c;rv:d24ec4f1a98c6e,otelsketch=c"

func TestParse(t *testing.T) {
	for header, want := range map[string]Fields{
		"":                                  {},
		record:                              {"c", "d24ec4f1a98c6e", "c"},
		"a=b ,\tot=p:1;th:C00 ,, c=d":       {Threshold: "c"},
		"ot=th:0":                           {Threshold: "0"},
		"ot=th:08":                          {Threshold: "08"},
		"ot=th:4;th:8,ot=rv:d24ec4f1a98c6e": {Threshold: "4"},
		"otelsketch=c;later:1":              {Mark: "c"},
		"ot=th:;rv:d24ec4f1a98c6":           {},
		"ot=th:123456789abcdef":             {},
		"ot=th:-1;rv:d24ec4f1a98c6g":        {},
		"not=th:8,ot,=,ot=":                 {},
	} {
		assert.Equal(t, want, Parse(header).Fields(), header)
	}
	assert.True(t, Parse(record).Marked())
	for _, header := range []string{"ot=rv:d24ec4f1a98c6e,otelsketch=c", "ot=th:c;rv:d24ec4f1a98c6e"} {
		assert.True(t, Parse(header).Foreign(), header)
	}
}

func TestAdjustedCount(t *testing.T) {
	for th, want := range map[string]float64{"": 1, "0": 1, "8": 2, "c": 4, "e6666666666666": 10, "ffffffffffffff": 1 << 56, "zz": 1} {
		assert.InEpsilon(t, want, Fields{Threshold: th}.State().AdjustedCount(), 1e-15, th)
		assert.InEpsilon(t, want, Parse("a=b,ot=p:1;th:"+th).AdjustedCount(), 1e-15, th)
	}
	assert.Equal(t, 1.0, Parse("").AdjustedCount())
}

func TestAllocations(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		for _, header := range []string{record + ",a=b", "ot=th:zz"} {
			Parse(header)
			Parse(header).Weight([16]byte{1})
		}
	}))
	state := Parse(record)
	assert.Equal(t, 1.0, testing.AllocsPerRun(10, func() { state.Header("dd=s:1,ot=th:8") }))
}

func TestPublishedRecords(t *testing.T) {
	text, err := os.ReadFile("../../../testdata/hash_vectors.json")
	require.NoError(t, err)
	var vectors struct {
		Records []struct{ Randomness, Threshold, Incoming, Tracestate string }
	}
	require.NoError(t, json.Unmarshal(text, &vectors))
	require.NotEmpty(t, vectors.Records)
	for _, v := range vectors.Records {
		session := Fields{Threshold: v.Threshold, Randomness: v.Randomness}.State()
		got := Fields{Threshold: v.Incoming}.State().BySession(session.randomness, session.threshold)
		assert.Equal(t, v.Tracestate, got.Header(""))
	}
}

func TestSamplingAgainKeepsTheOrderOfSessions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	someThreshold := func() sampler.Threshold { return sampler.Threshold(whole - 1 - random.Uint64N(whole>>random.IntN(12))) }
	for i := range 20_000 {
		incoming := State{threshold: someThreshold() * sampler.Threshold(i%2), hasThreshold: true}
		first, second := someThreshold(), someThreshold()
		r := atDepth(random.Uint64N(width(first)))
		once := incoming.BySession(r, first)

		product := new(big.Int).Mul(big.NewInt(int64(width(first))), big.NewInt(int64(width(incoming.threshold))))
		require.Equal(t, product.Add(product, big.NewInt(int64(whole-1))).Rsh(product, 56).Uint64(), width(once.threshold))
		require.True(t, once.Marked() && once.threshold.Keeps(once.randomness))
		// Two roundings in the shrunken range, and one in the full one.
		require.InDelta(t, 0, int64(once.Session()-r), 1+2/incoming.threshold.Fraction())
		if incoming.threshold == sampler.KeepAll {
			require.Equal(t, r, once.Session())
		}

		twice, keep := once.ByMark(second)
		require.Equal(t, second.Keeps(r), keep)
		direct := incoming.BySession(r, max(first, second))
		require.InDelta(t, 0, int64(twice.threshold-direct.threshold), 1)
		require.Equal(t, direct.mark, twice.mark)
		again, _ := twice.ByMark(second)
		require.Equal(t, twice, again)
	}
}

func vendors(n, valueLength int) string {
	members := make([]string, n)
	for i := range members {
		members[i] = fmt.Sprintf("v%02d=%s", i, strings.Repeat("x", valueLength))
	}
	return strings.Join(members, ",")
}

func TestHeaderStaysWithinLimits(t *testing.T) {
	long := "p:" + strings.Repeat("1", 240)
	for old, want := range map[string]string{
		vendors(29, 1):        record + "," + vendors(29, 1),
		vendors(31, 1):        record + "," + vendors(29, 1),
		vendors(32, 1):        record + "," + vendors(30, 1),
		vendors(31, 1) + ",":  record + "," + vendors(29, 1),
		vendors(4, 250):       record + "," + vendors(3, 250),
		vendors(5, 250):       record + "," + vendors(5, 250),
		"ot=" + long + ";q:1": "ot=th:c;rv:d24ec4f1a98c6e;q:1,otelsketch=c",

		"A=1,_a=1,1a@b=1,@=1,a=b=c,b=": record + ",1a@b=1",
	} {
		assert.Equal(t, want, Parse(record).Header(old))
	}
}

func FuzzHeader(f *testing.F) {
	for _, header := range []string{"", record, "ot=th:8;p:2,a@b=c d", " a=1 ,, b=2", "ot=rv:0123456789abcd;th:0", "ot=;;,otelsketch=", "ot=th:f;rv:00000000000000,otelsketch=0", vendors(32, 1), vendors(5, 250)} {
		f.Add(header, uint64(1)<<63, uint64(1)<<62)
	}
	f.Fuzz(func(t *testing.T, header string, hash, limit uint64) {
		r, threshold := sampler.Randomness(max(hash, limit)>>8), sampler.Threshold(min(hash, limit)>>8)
		old := Parse(header)
		state := old.BySession(r, threshold)
		if old.Marked() {
			require.Less(t, uint64(old.Session()), whole)
			state, _ = old.ByMark(threshold)
		}
		written := state.Header(header)
		require.Equal(t, state, Parse(written))
		require.Equal(t, state, state.Fields().State())
		require.GreaterOrEqual(t, Parse(written).AdjustedCount(), 1.0)

		before, err := trace.ParseTraceState(header)
		if err != nil {
			return
		}
		after, err := trace.ParseTraceState(written)
		require.NoError(t, err, strconv.Quote(written))
		before.Delete(OTelKey).Delete(MarkKey).Walk(func(key, value string) bool {
			if before.Len() < 30 && len(header) < 900 && validKey(key) {
				require.Equal(t, value, after.Get(key))
			}
			return true
		})
	})
}
