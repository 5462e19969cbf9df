package tuningconverter

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
)

const mib = 1 << 20

var stockGzip = encoding.GetCompressor("gzip")

func parse(t *testing.T, yaml string) *confmap.Conf {
	t.Helper()
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	require.NoError(t, err)
	config, err := retrieved.AsConf()
	require.NoError(t, err)
	return config
}

func runtimeFigure(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// The pacer never stops, so one test has all that needs it, in order.
func TestOnlyASmallHeapIsCollectedLessOften(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1024 * mib))
	c := NewFactory().Create(confmap.ConverterSettings{})
	convert := func(yaml string) {
		config := parse(t, yaml)
		require.NoError(t, c.Convert(t.Context(), config))
		assert.Equal(t, parse(t, yaml).ToStringMap(), config.ToStringMap())
	}
	settles := func(holds func() bool, what string) {
		require.Eventually(t, func() bool { runtime.GC(); return holds() }, time.Minute, time.Millisecond, what)
	}
	isDefault := func() bool { return runtimeFigure("/gc/gogc:percent") == defaultPercent }
	isAtFloor := func() bool { return (runtimeFigure("/gc/heap/goal:bytes")+2*mib)/(8*mib) == largestFloor/(8*mib) }

	t.Setenv("GOGC", "37")
	heap.floor.Store(0)
	convert("{}")
	assert.Zero(t, heap.floor.Load(), "the user's own setting wins")

	t.Setenv("GOGC", "")
	small := make([]byte, 16*mib)
	convert("{}")
	settles(isAtFloor, "a small heap grows to the floor")
	large := make([]byte, largestFloor/2)
	settles(isDefault, "a large heap only doubles")
	runtime.KeepAlive(large)
	settles(isAtFloor, "the heap is small again")

	convert("processors: {memory_limiter: {limit_mib: 128}}")
	settles(isDefault, "a reload has lowered the floor")
	runtime.KeepAlive(small)
	assert.EqualValues(t, 1024*mib, runtimeFigure("/gc/gomemlimit:bytes"))
}

func TestTheTightestLimitCounts(t *testing.T) {
	for yaml, want := range map[string]int64{
		"processors:": 1000,
		"processors: {memory_limiter: {limit_mib: 4000}}":                                                        1000,
		"processors: {memory_limiter: {limit_mib: 0, limit_percentage: 30, spike_limit_percentage: 5}}":          300,
		"processors: {memory_limiter: {limit_mib: 400, spike_limit_mib: 9}, memory_limiter/b: {limit_mib: 200}}": 200,
		"extensions: {memory_limiter: {limit_mib: 100}}":                                                         100,
		"processors: {memory_limiter: {limit_mib: lots}, other: {limit_mib: 5}}":                                 1000,
	} {
		assert.Equal(t, want*mib, usableMemory(parse(t, yaml), 1000*mib), yaml)
	}
}

func TestALimitCountsHoweverItIsWritten(t *testing.T) {
	t.Setenv("LIMIT", "200")
	t.Setenv("LIMITER", "{check_interval: 1s, limit_mib: 200}")
	t.Setenv("PROCESSORS", "{memory_limiter/a: {limit_mib: 200}}")
	for _, yaml := range []string{
		"processors: {memory_limiter: {limit_mib: 200.0}}",
		"processors: {memory_limiter: {limit_percentage: 20.0}}",
		"processors: {memory_limiter: {limit_mib: '${env:LIMIT}'}}",
		"processors: {memory_limiter: '${env:LIMITER}'}",
		"processors: ${env:PROCESSORS}",
		"processors: {memory_limiter: {limit_mib: 200, limit_percentage: 1}, memory_limiter/empty: }",
		"processors: {memory_limiter: {limit_mib: 500, spike_limit_mib: 400}}",
		"processors: {memory_limiter: {limit_percentage: 80, spike_limit_percentage: 70}}",
	} {
		t.Setenv("CONFIG", yaml)
		resolver, err := confmap.NewResolver(confmap.ResolverSettings{URIs: []string{"env:CONFIG"}, ProviderFactories: []confmap.ProviderFactory{environment}})
		require.NoError(t, err)
		config, err := resolver.Resolve(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, 200*mib, usableMemory(config, 1000*mib), yaml)
	}
}

var environment = confmap.NewProviderFactory(func(confmap.ProviderSettings) confmap.Provider { return envProvider{} })

type envProvider struct{}

func (envProvider) Scheme() string                 { return "env" }
func (envProvider) Shutdown(context.Context) error { return nil }

func (envProvider) Retrieve(_ context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	return confmap.NewRetrievedFromYAML([]byte(os.Getenv(strings.TrimPrefix(uri, "env:"))))
}

func TestGzipReadsSeveralMembersWholeOrNotAtAll(t *testing.T) {
	read := func(g encoding.Compressor, message []byte) string {
		r, err := g.Decompress(mem.BufferSlice{mem.SliceBuffer(message[:len(message)/2]), mem.SliceBuffer(message[len(message)/2:])}.Reader())
		if err != nil {
			return "refused"
		}
		defer r.(io.Closer).Close()
		plain, err := io.ReadAll(r)
		if err != nil {
			return "refused"
		}
		return string(plain)
	}
	var readers sync.WaitGroup
	ours := &fastGzip{}
	for _, text := range []string{"", "one", strings.Repeat("session.id ", 5000)} {
		var compressed bytes.Buffer
		w := gzip.NewWriter(&compressed)
		w.Name = "a name"
		_, err := io.WriteString(w, text)
		require.NoError(t, errors.Join(err, w.Close()))
		twoMembers := bytes.Repeat(compressed.Bytes(), 2)
		require.Equal(t, text+text, read(ours, twoMembers))
		readers.Go(func() {
			for i := range twoMembers {
				damaged := bytes.Clone(twoMembers)
				damaged[i] ^= 1 << (i % 8)
				assert.Contains(t, []string{text + text, "refused"}, read(ours, damaged), "damaged at %d", i)
				assert.Equal(t, read(stockGzip, twoMembers[:i]), read(ours, twoMembers[:i]), "cut at %d", i)
			}
		})
	}
	readers.Wait()
}

func TestGzipReadsWhatGRPCWritesAndRefusesDamage(t *testing.T) {
	useFastGzip()
	g, random := encoding.GetCompressor("gzip"), rand.New(rand.NewPCG(1, 2))
	read := func(compressed []byte) ([]byte, error) {
		r, err := g.Decompress(bytes.NewReader(compressed))
		if err != nil {
			return nil, err
		}
		defer r.(io.Closer).Close()
		return io.ReadAll(r)
	}
	for size := range 20 {
		plain := make([]byte, 1<<size-1)
		for i := range plain {
			plain[i] = byte(random.IntN(8))
		}
		var compressed bytes.Buffer
		w, err := g.Compress(&compressed)
		require.NoError(t, err)
		_, err = w.Write(plain)
		require.NoError(t, errors.Join(err, w.Close()))

		got, err := read(compressed.Bytes())
		require.NoError(t, err)
		require.Equal(t, plain, got)

		_, err = read(compressed.Bytes()[:random.IntN(compressed.Len())])
		require.Error(t, err, "cut short")
		compressed.Bytes()[compressed.Len()-5]++
		_, err = read(compressed.Bytes())
		require.Error(t, err, "a wrong checksum")
	}
}

func BenchmarkGzip(b *testing.B) {
	var compressed bytes.Buffer
	w, random := gzip.NewWriter(&compressed), rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		fmt.Fprintf(w, "%x http.route /api/%d session.id %x %s", random.Uint64(), random.IntN(100), random.Uint64(), strings.Repeat("the same in each span ", 12))
	}
	require.NoError(b, w.Close())
	for name, g := range map[string]encoding.Compressor{"ours": &fastGzip{}, "stock": stockGzip} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r, err := g.Decompress(mem.BufferSlice{mem.SliceBuffer(compressed.Bytes())}.Reader())
				require.NoError(b, err)
				n, err := io.Copy(io.Discard, r)
				require.NoError(b, errors.Join(err, r.(io.Closer).Close()))
				b.SetBytes(n)
			}
		})
	}
}
