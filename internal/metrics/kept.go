package metrics

import (
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// For the live view, a small engine keeps a copy of each row's last window with data. These are its bounds.
const (
	maxKeptRows  = 1000
	maxKeptBytes = 4 << 20
	keptFor      = time.Hour
)

type keptRow struct {
	inspect.Row
	bytes int
}

// successor is what a later row must share with a kept one to replace it. A tenant's
// rankings of one rule are replaced together, so that they can always be added up.
type successor struct {
	id     inspect.ID
	tenant tenant.ID
	rule   int
}

func successorOf(row inspect.Row) successor {
	if row.Series != nil {
		return successor{id: row.ID}
	}
	return successor{tenant: row.Tenant, rule: row.RuleIndex}
}

// keepWindow copies the window that has just closed. A window is kept whole or not at all, and newer ones come first.
func (e *Engine) keepWindow() {
	earlier := e.kept
	if e.kept = nil; !e.registration.Shown() {
		return
	}
	var rows []keptRow
	replaced := map[successor]bool{}
	for row := range e.rows {
		if !row.HasData() {
			continue
		}
		if len(rows) == maxKeptRows {
			return
		}
		rows, replaced[successorOf(row)] = append(rows, keptRow{Row: row}), true
	}
	latest := len(rows)
	rows = append(rows, slices.DeleteFunc(earlier, func(k keptRow) bool {
		return replaced[successorOf(k.Row)] || time.Since(k.Period.End) > keptFor
	})...)

	bytes := 0
	for i := range rows {
		k := &rows[i]
		if k.Period.Idle = i >= latest; !k.Period.Idle {
			k.Row, k.bytes = k.Copy()
		}
		if bytes += k.bytes; i == maxKeptRows || bytes > maxKeptBytes {
			oldest := k.Period.End
			rows = slices.DeleteFunc(rows, func(other keptRow) bool { return !other.Period.End.After(oldest) })
			break
		}
	}
	e.kept = rows
}

// rowsOrKept is rows, in which what has gone idle stands as it was last kept. It is for use within read.
func (e *Engine) rowsOrKept(yield func(inspect.Row) bool) {
	idle := map[inspect.ID]bool{}
	for _, k := range e.kept {
		idle[k.ID] = k.Period.Idle
	}
	for row := range e.rows {
		if !idle[row.ID] && !yield(row) {
			return
		}
	}
	for _, k := range e.kept {
		if k.Period.Idle && !yield(k.Row) {
			return
		}
	}
}
