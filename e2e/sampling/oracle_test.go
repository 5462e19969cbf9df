package sampling

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	stock "github.com/open-telemetry/opentelemetry-collector-contrib/pkg/sampling"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
	"github.com/otelsketch/otelsketch/sampler"
)

func TestThresholdsAreTheStockOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		percentage := 100 * random.Float64() / float64(int(1)<<random.IntN(20))
		ours, err := sampler.NewThreshold(percentage)
		require.NoError(t, err)
		theirs, err := stock.ProbabilityToThreshold(percentage / 100)
		require.NoError(t, err)
		require.Equal(t, theirs.Unsigned(), uint64(ours))

		var id [16]byte
		for i := range id {
			id[i] = byte(random.Uint32())
		}
		state, keep := tracestate.State{}.ByTraceID(id, ours)
		require.Equal(t, theirs.ShouldSample(stock.TraceIDToRandomness(id)), keep)
		require.Equal(t, theirs.TValue(), state.Fields().Threshold)
		require.InEpsilon(t, theirs.AdjustedCount(), tracestate.Fields{Threshold: theirs.TValue()}.State().AdjustedCount(), 1e-12)
	}
}

func TestHeadersAgreeWithTheStockParser(t *testing.T) {
	members := []string{
		"ot=th:0", "ot=th:8;p:3", "ot=x:;rv:0123456789abcd", "ot=rv:F123456789ABCD;th:C", "ot=th:zz", "ot=th:8;", "ot=p:" + strings.Repeat("1", 230),
		"otelsketch=8", "otelsketch=r:0123456789abcd", "", " ", "Bad=1", "bad", "bad=a=b", "t@s=a b", "1@s=1", "long=" + strings.Repeat("x", 240),
	}
	random := rand.New(rand.NewPCG(1, 2))
	valid := 0
	for range 20_000 {
		var header []string
		for i := range []int{0, 2, 28, 29, 30}[random.IntN(5)] {
			header = append(header, "v"+strconv.Itoa(i)+"="+strings.Repeat("x", 1+random.IntN(50)))
		}
		for range random.IntN(4) {
			header = slices.Insert(header, random.IntN(len(header)+1), members[random.IntN(len(members))])
		}
		if checkHeader(t, strings.Join(header, ","), random.Uint64(), random.Uint64()) {
			valid++
		}
	}
	require.Greater(t, valid, 5000)
}

func FuzzHeadersAgreeWithTheStockParser(f *testing.F) {
	for _, header := range []string{"", "ot=th:8;p:2,a@b=c d", " a=1 ,, b=2", "00=D", "ot=rv:0123456789abcd;th:0", "ot=th:c;rv:d24ec4f1a98c6e,otelsketch=c"} {
		f.Add(header, uint64(1)<<63, uint64(1)<<62)
	}
	f.Fuzz(func(t *testing.T, header string, hash, limit uint64) { checkHeader(t, header, hash, limit) })
}

// checkHeader samples a span that has a header, and reports whether the stock parser took that header.
func checkHeader(t *testing.T, header string, hash, limit uint64) bool {
	r, threshold := sampler.Randomness(max(hash, limit)>>8), sampler.Threshold(min(hash, limit)>>8)
	old := tracestate.Parse(header)
	state := old.BySession(r, threshold)
	if old.Marked() {
		state, _ = old.ByMark(threshold)
	}
	written := state.Header(header)

	before, invalid := stock.NewW3CTraceState(header)
	if invalid != nil {
		written = withoutLevel2Keys(written)
	}
	after, err := stock.NewW3CTraceState(written)
	if invalid == nil || strings.Count(header, ",") < 31 && len(header) <= 1024 {
		require.NoError(t, err, "%q became %q", header, written)
		requireSame(t, after.OTelValue(), written)
	}
	if invalid != nil {
		return false
	}
	// Of repeated keys the stock parser takes the last, and we take the first.
	if strings.Count(header, "ot=") <= 1 && strings.Count(header, "th:") <= 1 && strings.Count(header, "rv:") <= 1 {
		requireSame(t, before.OTelValue(), header)
		if len(header) < 200 {
			require.Equal(t, before.OTelValue().ExtraValues(), after.OTelValue().ExtraValues())
		}
	}
	was, is := vendors(before), vendors(after)
	require.True(t, slices.Equal(was[:len(is)], is), "%q became %q", header, written)
	if len(was) < 30 && len(header) < 950 {
		require.Len(t, is, len(was))
	}
	return true
}

// The keys that the two levels of W3C Trace Context allow.
var (
	level1Key = regexp.MustCompile(`^([a-z][a-z0-9_*/-]{0,255}|[a-z0-9][a-z0-9_*/-]{0,240}@[a-z][a-z0-9_*/-]{0,13})$`)
	level2Key = regexp.MustCompile(`^[a-z0-9][a-z0-9_*/@-]{0,255}$`)
)

// withoutLevel2Keys removes the members that we pass on because Level 2 allows them. The stock parser knows only Level 1.
func withoutLevel2Keys(header string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(header, ","), func(member string) bool {
		key, _, _ := strings.Cut(member, "=")
		return level2Key.MatchString(key) && !level1Key.MatchString(key)
	}), ",")
}

func requireSame(t *testing.T, want *stock.OpenTelemetryTraceState, header string) {
	fields, count := tracestate.Parse(header).Fields(), 1.0
	require.Equal(t, strings.ToLower(want.RValue()), fields.Randomness, header)
	if threshold, ok := want.TValueThreshold(); ok {
		require.Equal(t, threshold.TValue(), fields.Threshold, header)
		count = threshold.AdjustedCount()
	} else {
		require.Empty(t, fields.Threshold, header)
	}
	require.InEpsilon(t, count, tracestate.Parse(header).AdjustedCount(), 1e-12, header)
}

func vendors(state stock.W3CTraceState) []stock.KV {
	return slices.DeleteFunc(state.ExtraValues(), func(kv stock.KV) bool { return kv.Key == tracestate.MarkKey })
}
