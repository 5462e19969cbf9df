package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Version is the version of the stored format.
const Version = 1

const (
	magic         = "otelsketch"
	checksumBytes = 8
)

var errDamaged = errors.New("a value is missing or fails its checksum")

// beginFrame starts a stored value: the magic, the version, the generation of
// its save, then a body and the XXH64 of all that.
func beginFrame(w *wire.Writer, generation uint64) {
	*w = append((*w)[:0], magic...)
	w.Uint(Version)
	w.Uint(generation)
}

func endFrame(w *wire.Writer) []byte {
	w.Fixed(xxhash.Sum64(*w))
	return *w
}

func openFrame(value []byte) (generation uint64, body *wire.Reader, err error) {
	end := len(value) - checksumBytes
	if end < len(magic) || !bytes.HasPrefix(value, []byte(magic)) || xxhash.Sum64(value[:end]) != binary.LittleEndian.Uint64(value[end:]) {
		return 0, nil, errDamaged
	}
	body = wire.NewReader(value[len(magic):end])
	if version := body.Uint(); version != Version {
		return 0, nil, fmt.Errorf("its format is version %d, and this release reads version %d", version, Version)
	}
	return body.Uint(), body, nil
}
