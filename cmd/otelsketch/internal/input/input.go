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

// Plain returns the content of r, without gzip, zstd or a byte order mark.
func Plain(r io.Reader) (*bufio.Reader, error) { return unwrap(r, maxLayers) }

func unwrap(r io.Reader, layers int) (*bufio.Reader, error) {
	if layers == 0 {
		return nil, errors.New("it is compressed again and again")
	}
	buffered := bufio.NewReaderSize(r, 1<<16)
	// An error comes back with the first read.
	head, _ := buffered.Peek(len(zstdMagic))
	var err error
	switch {
	case bytes.HasPrefix(head, []byte(gzipMagic)):
		r, err = gzip.NewReader(buffered)
	case bytes.HasPrefix(head, []byte(zstdMagic)):
		// With no goroutines, the decoder needs no Close.
		r, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
	case bytes.HasPrefix(head, []byte(byteOrderMark)):
		_, err = buffered.Discard(len(byteOrderMark))
		return buffered, err
	default:
		return buffered, nil
	}
	if err != nil {
		return nil, err
	}
	return unwrap(r, layers-1)
}
