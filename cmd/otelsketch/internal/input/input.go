// Package input opens files as people have them: compressed or not, whatever their names.
package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	maxLayers     = 4
	gzipMagic     = "\x1f\x8b"
	zstdMagic     = "\x28\xb5\x2f\xfd"
	byteOrderMark = "\xef\xbb\xbf"
)

// Opener opens one input after another, and keeps its buffers between them. The zero value is ready.
type Opener struct {
	layers [maxLayers]layer
}

type layer struct {
	buffered *bufio.Reader
	gzip     gzip.Reader
	zstd     *zstd.Decoder
}

// Plain returns the content of r, without gzip, zstd or a byte order mark. It is valid until the next call.
func (o *Opener) Plain(r io.Reader) (*bufio.Reader, error) { return unwrap(r, o.layers[:]) }

func unwrap(r io.Reader, layers []layer) (*bufio.Reader, error) {
	if len(layers) == 0 {
		return nil, errors.New("it is compressed again and again")
	}
	l := &layers[0]
	if l.buffered == nil {
		l.buffered = bufio.NewReaderSize(nil, 1<<16)
	}
	buffered := l.buffered
	buffered.Reset(r)
	// An error comes back with the first read.
	head, _ := buffered.Peek(len(zstdMagic))
	var err error
	switch {
	case bytes.HasPrefix(head, []byte(gzipMagic)):
		r, err = &l.gzip, l.gzip.Reset(buffered)
	case bytes.HasPrefix(head, []byte(zstdMagic)):
		if l.zstd == nil {
			// With no goroutines, the decoder needs no Close.
			l.zstd, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		} else {
			err = l.zstd.Reset(buffered)
		}
		r = l.zstd
	case bytes.HasPrefix(head, []byte(byteOrderMark)):
		_, err = buffered.Discard(len(byteOrderMark))
		return buffered, err
	default:
		return buffered, nil
	}
	if err != nil {
		return nil, err
	}
	return unwrap(r, layers[1:])
}
