package state

import (
	"slices"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Section is one kind of stored state, as a list of records.
//
// A record grows by fields at its end: read them only if HasMore says so, and leave
// Version alone. Raise Version for any other change, and keep reading the earlier ones.
type Section struct {
	// Name is stored, so it never changes.
	Name    string
	Version uint64
	// Save calls write with whole records, each made by wire.Writer.Record.
	Save func(write func(records []byte))
	// Restore reads one record, and reports false if it no longer fits the rules or the limits.
	Restore func(Record) bool
}

// Record is the fields of one stored record.
type Record struct {
	*wire.Reader
	// Version is that of the section when it was saved.
	Version uint64
}

// HasMore reports whether the release that saved the record wrote further fields.
func (r Record) HasMore() bool { return r.Version != unframed && r.More() }

// Nested reads the next record within r with read. If that record is malformed, so is r.
func (r Record) Nested(read func(Record)) {
	if r.Version == unframed {
		read(r)
		return
	}
	nested := Record{wire.NewReader(r.Bytes()), r.Version}
	if read(nested); nested.Err() != nil {
		r.Fail()
	}
}

// restoreRecords gives records to the section of a name, and reports whether it used them all.
func restoreRecords(records Record, name string, sections []Section) bool {
	i := slices.IndexFunc(sections, func(section Section) bool { return section.Name == name && records.Version <= section.Version })
	whole := i >= 0
	for i >= 0 && records.More() {
		records.Nested(func(record Record) { whole = sections[i].Restore(record) && whole })
	}
	return whole
}

// Copy restores into one list of sections what another saves, with no storage between them.
// It returns the names of those that had records which were not used.
func Copy(into, from []Section) (unused map[string]bool) {
	unused = map[string]bool{}
	for _, section := range from {
		section.Save(func(records []byte) {
			if len(records) > 0 && !restoreRecords(Record{wire.NewReader(records), section.Version}, section.Name, into) {
				unused[section.Name] = true
			}
		})
	}
	return unused
}
