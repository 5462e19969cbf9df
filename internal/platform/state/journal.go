package state

import (
	"context"
	"math/rand/v2"
	"strconv"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// A journal is replaced by a new checkpoint once it has this many entries, or
// is larger than both its checkpoint and minJournalBytes.
const (
	maxJournalEntries = 2000
	minJournalBytes   = 16 << 20
)

// Journal keeps state that is too large to save whole every second: a checkpoint, and after it
// entries with only the records that have changed. It belongs to one goroutine.
type Journal struct {
	*Store
	// id is in the checkpoint's header and in each of its entries. It is 0 while nothing can be appended.
	id                     uint64
	entries                int
	bytes, checkpointBytes int
	// loaded says that Load has seen the present slot.
	loaded bool
}

func entryKey(number int) string { return "journal/" + strconv.Itoa(number) }

// Prepare connects if need be. In a slot that it has not read, the next save is a checkpoint.
func (j *Journal) Prepare(ctx context.Context) error {
	slot := j.slot
	err := j.Connect(ctx)
	if j.loaded = j.loaded && j.slot == slot; err != nil || j.loaded {
		return err
	}
	// That checkpoint must not overwrite the parts of the last one.
	_, err = j.Load(ctx)
	j.id, j.loaded = 0, err == nil
	return err
}

// NeedsCheckpoint reports whether the next save must be a Checkpoint.
func (j *Journal) NeedsCheckpoint() bool {
	return j.id == 0 || j.entries >= maxJournalEntries || j.bytes > max(j.checkpointBytes, minJournalBytes)
}

// Checkpoint saves all state, as Store.Save does, and starts an empty journal.
func (j *Journal) Checkpoint(ctx context.Context, header []byte, sections []Section) error {
	id := rand.Uint64() | 1
	var w wire.Writer
	w.Fixed(id)
	j.id = 0
	if err := j.Save(ctx, append(w, header...), sections); err != nil {
		return err
	}
	// Entries that stay behind have another id, and are never read.
	for j.entries > 0 && j.client.Delete(ctx, entryKey(j.entries-1)) == nil {
		j.entries--
	}
	j.id, j.entries, j.bytes, j.checkpointBytes = id, 0, 0, j.parts*partBytes
	return nil
}

// Append adds what the sections save to the journal. After a failure it needs a checkpoint.
func (j *Journal) Append(ctx context.Context, sections []Section) error {
	w := partWriter{generation: j.id, set: func(_ string, value []byte) error {
		j.entries, j.bytes = j.entries+1, j.bytes+len(value)
		return j.client.Set(ctx, entryKey(j.entries-1), value)
	}}
	for _, section := range sections {
		section.Save(func(records []byte) { w.add(&section, records) })
		w.endPart()
	}
	if w.err != nil {
		j.id = 0
	}
	return w.err
}

// Replay gives the sections the records of the checkpoint, and then those of each entry. The
// result's Header is the one that Checkpoint was given. The error is the storage's own.
func (j *Journal) Replay(ctx context.Context, sections []Section) (*Saved, error) {
	saved, err := j.Load(ctx)
	if j.loaded = err == nil; err != nil || saved.Header == nil {
		return saved, err
	}
	id := saved.Header.Fixed()
	if err := saved.Restore(ctx, sections); err != nil {
		return saved, err
	}
	for ; ; j.entries++ {
		value, err := j.client.Get(ctx, entryKey(j.entries))
		if value == nil {
			return saved, err
		}
		if entry, damage := openFrame(value); damage != nil {
			saved.Damage = damage
		} else if entry.generation == id {
			saved.restorePart(entry, sections)
		}
	}
}
