package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Version is the version of the stored format that this release writes. It reads all earlier ones.
const Version = 2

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

// frame is a stored value that has passed its checksum.
type frame struct {
	version, generation uint64
	body                *wire.Reader
}

func openFrame(value []byte) (frame, error) {
	end := len(value) - checksumBytes
	if end < len(magic) || !bytes.HasPrefix(value, []byte(magic)) || xxhash.Sum64(value[:end]) != binary.LittleEndian.Uint64(value[end:]) {
		return frame{}, errDamaged
	}
	body := wire.NewReader(value[len(magic):end])
	f := frame{version: body.Uint(), generation: body.Uint(), body: body}
	if f.version < 1 || f.version > Version {
		return frame{}, fmt.Errorf("its format is version %d, and this release reads up to version %d", f.version, Version)
	}
	return f, nil
}
