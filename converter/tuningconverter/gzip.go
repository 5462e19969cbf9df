package tuningconverter

import (
	"bufio"
	"errors"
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
	if err := r.nextMember(); err != nil {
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

// nextMember starts on each member itself, because the library takes a cut in a later member's header for the end.
func (r *gzipReader) nextMember() error {
	err := r.plain.Reset(&r.source)
	r.plain.Multistream(false)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (r *gzipReader) Read(p []byte) (int, error) {
	n, err := r.plain.Read(p)
	if errors.Is(err, io.EOF) {
		if _, err = r.source.Peek(1); err == nil {
			err = r.nextMember()
		}
	}
	return n, err
}

func (r *gzipReader) Close() error {
	r.source.Reset(nil)
	r.pool.Put(r)
	return nil
}
