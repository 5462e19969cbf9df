package state

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
	"github.com/otelsketch/otelsketch/internal/testkit"
)

func newStore(storage *testkit.Storage) *Store { return &Store{client: storage} }

// texts is a section whose records are one or more strings.
func texts(name string, version uint64, records ...[]string) Section {
	return Section{Name: name, Version: version, Save: func(write func([]byte)) {
		for _, fields := range records {
			var w wire.Writer
			w.Record(func() {
				for _, field := range fields {
					w.Text(field)
				}
			})
			write(w)
		}
	}}
}

// load reads section "a" as a release that knows that many of its fields.
func load(t *testing.T, values map[string][]byte, version uint64, fields int) (saved *Saved, records []string) {
	saved, err := newStore(testkit.NewStorage(values)).Load(t.Context())
	require.NoError(t, err)
	require.NoError(t, saved.Restore(t.Context(), []Section{{Name: "a", Version: version, Restore: func(r Record) bool {
		read := []string{r.Text()}
		for len(read) < fields && r.HasMore() {
			read = append(read, r.Text())
		}
		records = append(records, strings.Join(read, "+"))
		return true
	}}}))
	return saved, records
}

func stored(t *testing.T, sections ...Section) map[string][]byte {
	storage := testkit.NewStorage(nil)
	require.NoError(t, newStore(storage).Save(t.Context(), []byte("header"), sections))
	return storage.Values()
}

func TestFieldsCanBeAdded(t *testing.T) {
	values := stored(t, texts("a", 2, []string{"old"}, []string{"new", "field"}, []string{"last"}))
	for fields, want := range map[int][]string{1: {"old", "new", "last"}, 2: {"old", "new+field", "last"}} {
		saved, records := load(t, values, 2, fields)
		assert.Equal(t, want, records)
		assert.NoError(t, saved.Damage)
		assert.Empty(t, saved.Unused)
	}
}

func TestAnUnknownOrNewerSectionCostsNoOther(t *testing.T) {
	values := stored(t, texts("b", 2, []string{"unknown"}), texts("a", 3, []string{"kept"}))
	saved, records := load(t, values, 4, 1)
	assert.Equal(t, []string{"kept"}, records)
	assert.Equal(t, map[string]bool{"b": true}, saved.Unused)

	saved, records = load(t, values, 2, 1)
	assert.Empty(t, records)
	assert.Equal(t, map[string]bool{"a": true, "b": true}, saved.Unused)
}

func large(tag string, parts int) (records [][]string) {
	for i := range parts {
		records = append(records, []string{fmt.Sprint(tag, i), strings.Repeat("x", partBytes)})
	}
	return records
}

func TestASaveThatIsCutShortLeavesTheOneBeforeWhole(t *testing.T) {
	storage := testkit.NewStorage(nil)
	store := newStore(storage)
	require.NoError(t, store.Save(t.Context(), nil, []Section{texts("a", 2, large("first", 2)...)}))
	writes := 0
	storage.OnSet(func(string) error {
		saved, records := load(t, storage.Values(), 2, 1)
		assert.NoError(t, saved.Damage)
		assert.Equal(t, []string{"first0", "first1"}, records)
		writes++
		return nil
	})
	require.NoError(t, store.Save(t.Context(), nil, []Section{texts("a", 2, large("second", 3)...)}))
	assert.Equal(t, 4, writes)
	_, records := load(t, storage.Values(), 2, 1)
	assert.Equal(t, []string{"second0", "second1", "second2"}, records)
}

func TestAShorterSaveLeavesNoPartsBehind(t *testing.T) {
	storage := testkit.NewStorage(nil)
	store := newStore(storage)
	for _, parts := range []int{3, 3, 1, 1} {
		require.NoError(t, store.Save(t.Context(), nil, []Section{texts("a", 2, large("", parts)...)}))
	}
	assert.Len(t, storage.Values(), 3, "the manifest, and one part of each of the last two saves")
}

func TestAFailedSaveWithdrawsTheOneBefore(t *testing.T) {
	storage := testkit.NewStorage(stored(t, texts("a", 2, []string{"stale"})))
	storage.OnSet(func(string) error { return os.ErrPermission })
	require.ErrorIs(t, newStore(storage).Save(t.Context(), nil, nil), os.ErrPermission)
	saved, records := load(t, storage.Values(), 2, 1)
	assert.Nil(t, saved.Header)
	assert.Empty(t, records)
}

func TestADamagedPartCostsNoOther(t *testing.T) {
	values := stored(t, texts("a", 2, large("part", 3)...))
	values["1/1"] = slices.Delete(values["1/1"], 100, 101)
	saved, records := load(t, values, 2, 1)
	assert.ErrorIs(t, saved.Damage, errDamaged)
	assert.Equal(t, []string{"part0", "part2"}, records)
}

func TestProgressBelongsToOneSave(t *testing.T) {
	storage := testkit.NewStorage(nil)
	store := newStore(storage)
	require.NoError(t, store.Save(t.Context(), nil, nil))
	require.NoError(t, store.SaveProgress(t.Context(), []byte{7}))
	saved, _ := load(t, storage.Values(), 2, 1)
	assert.EqualValues(t, 7, saved.Progress.Uint())

	require.NoError(t, store.Save(t.Context(), nil, nil))
	saved, _ = load(t, storage.Values(), 2, 1)
	assert.Nil(t, saved.Progress)
}
