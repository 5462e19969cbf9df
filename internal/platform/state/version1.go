package state

import "github.com/otelsketch/otelsketch/internal/platform/wire"

// unframed is the version of every section in format 1. Its records follow each
// other with no lengths, so they have exactly the fields of that release.
const unframed = 1

// sectionOfVersion1 reads the head of a part in format 1, which numbered its sections.
func sectionOfVersion1(part *wire.Reader) (name string, version uint64) {
	return map[uint64]string{1: "streams", 2: "series", 3: "rankings", 4: "requests", 5: "backlog"}[part.Uint()], unframed
}
