package tracestate

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/sampler"
)

func TestHexIsThatOfTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 5000 {
		zeros := i % 57
		n := random.Uint64N(whole) >> zeros << zeros
		want := fmt.Sprintf("%014x", n)
		require.Equal(t, want, string(appendHex(nil, n)))
		require.Equal(t, want[:1]+strings.TrimRight(want[1:], "0"), string(appendThreshold(nil, sampler.Threshold(n))))
	}
	for c := range 256 {
		text := string([]byte{byte(c)})
		want, err := strconv.ParseUint(text, 16, 64)
		got, ok := parseHex(text)
		require.Equal(t, err == nil, ok, text)
		require.Equal(t, want<<52, got, text)
	}
}
