package tuningconverter

import (
	"bufio"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/grpc/encoding"
	grpcgzip "google.golang.org/grpc/encoding/gzip"
)

// useFastGzip has gRPC decompress with a faster library than Go's own. Call it before gRPC is in use.
func useFastGzip() {
	encoding.RegisterCompressor(&fastGzip{Compressor: encoding.GetCompressor(grpcgzip.Name)})
}

// fastGzip compresses as gRPC does, so that what is sent stays the same.
type fastGzip struct {
	encoding.Compressor
	readers sync.Pool
}

// Decompress implements encoding.Compressor. gRPC limits the size of the result, and closes it once.
func (g *fastGzip) Decompress(compressed io.Reader) (io.Reader, error) {
	r, pooled := g.readers.Get().(*gzipReader)
	if !pooled {
		r = &gzipReader{pool: &g.readers}
	}
	r.source.Reset(compressed)
	if err := r.plain.Reset(&r.source); err != nil {
		return nil, err
	}
	return r, nil
}

type gzipReader struct {
	plain gzip.Reader
	// The library has a fast path for this type, and none for gRPC's own reader.
	source bufio.Reader
	pool   *sync.Pool
}

func (r *gzipReader) Read(p []byte) (int, error) { return r.plain.Read(p) }

func (r *gzipReader) Close() error {
	r.source.Reset(nil)
	r.pool.Put(r)
	return nil
}
