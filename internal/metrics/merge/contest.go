package merge

import (
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// contest is the series among which keep_top chooses k values: those of a family that
// agree in the attributes of `per`. It is guarded by the table's lock.
type contest struct {
	family *family
	// group holds the values of those attributes.
	group  string
	series int
	top    *topKeeper
}

// enter returns the contest of a new series, or nil if the rule has no keep_top.
func (f *family) enter(labels *attr.Set) *contest {
	if f.rule.K == 0 {
		return nil
	}
	var group wire.Writer
	for _, name := range f.rule.Per {
		group.Text(labels.Printed(name))
	}
	c := f.contests[string(group)]
	if c == nil {
		if f.contests == nil {
			f.contests = map[string]*contest{}
		}
		c = &contest{family: f, group: string(group)}
		f.contests[c.group] = c
		f.account.Add(memory.Series, c.bytes())
	}
	c.series++
	return c
}

func (t *Table) leaveContest(c *contest) {
	if c.series--; c.series == 0 {
		delete(c.family.contests, c.group)
		t.dropKeeper(c)
		c.family.account.Add(memory.Series, -c.bytes())
	}
}

// alwaysKeeps reports whether keep_top's `always` has the value of a ranked key.
func (f *family) alwaysKeeps(key []byte) bool {
	var text [64]byte
	return len(f.rule.Always) > 0 && f.rule.Always[string(attr.AppendPrintedKey(text[:0], key))]
}
