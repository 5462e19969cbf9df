package inspect

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Query chooses a page of one tenant's series or rankings.
type Query struct {
	Paging
	Tenant tenant.ID
	// Rule is the number of the only rule to list, or AnyRule.
	Rule   int
	Filter Filter
	// Largest puts the greatest amounts first. Otherwise the order is that of the output.
	Largest bool
	// Idle gives what had nothing in the last window as it was in its last window with data, where that is kept.
	Idle bool
}

// Ref chooses one series or ranking: by its ID, or else by what it is called, which outlasts a restart.
type Ref struct {
	ID         ID
	Tenant     tenant.ID
	Name, Unit string
	// Attributes is key=value for each, with spaces between them, in the order in which they are listed.
	Attributes string
	// Idle is as in Query.
	Idle bool
}

// Names reports whether a row is called what the Ref says.
func (r *Ref) Names(row Row) bool {
	return row.Name == r.Name && row.Unit == r.Unit && row.Tenant == r.Tenant &&
		strings.TrimPrefix(string(row.Labels.AppendText(nil)), " ") == r.Attributes
}

// AnyRule is the Rule of a Query for all rules.
const AnyRule = -1

// Covers reports whether a row is of the query's tenant and rule.
func (q *Query) Covers(row Row) bool {
	return row.Tenant == q.Tenant && (q.Rule == AnyRule || q.Rule == row.RuleIndex)
}

// Paging is a stretch of a list. Neither field is negative.
type Paging struct{ Offset, Limit int }

// Page is a stretch of a list of Total items.
type Page[T any] struct {
	Total  int `json:"total"`
	Offset int `json:"offset"`
	Items  []T `json:"items"`
}

// PageOf describes the chosen stretch of all.
func PageOf[From, To any](all []From, p Paging, describe func(From) To) Page[To] {
	rest := all[min(p.Offset, len(all)):]
	page := Page[To]{Total: len(all), Offset: p.Offset, Items: make([]To, min(p.Limit, len(rest)))}
	for i := range page.Items {
		page.Items[i] = describe(rest[i])
	}
	return page
}

// Select returns the page of rows that a query asks for. It holds only the rows that may still be on that page or before it.
func Select[T any](rows iter.Seq[Row], q Query, describe func(Row) T) Page[T] {
	var (
		wanted = q.Offset + q.Limit
		total  int
		text   []byte
		kept   []candidate
		// cutoff is the best row that has been let go.
		cutoff *candidate
	)
	for row := range rows {
		if len(q.Filter) > 0 {
			if text = row.Labels.AppendText(append(text[:0], row.Name...)); !q.Filter.Matches(text) {
				continue
			}
		}
		c := candidate{index: total}
		if total++; q.Largest {
			c.end, c.size = row.Period.End.UnixNano(), math.Abs(row.Amount)
		}
		if cutoff != nil && c.compare(*cutoff) > 0 {
			continue
		}
		c.row = new(row)
		if kept = append(kept, c); len(kept) > 2*wanted {
			slices.SortFunc(kept, candidate.compare)
			kept, cutoff = kept[:wanted], new(kept[wanted])
		}
	}
	slices.SortFunc(kept, candidate.compare)
	page := PageOf(kept, q.Paging, func(c candidate) T { return describe(*c.row) })
	page.Total = total
	return page
}

// candidate is a row with what it is sorted by.
type candidate struct {
	// end puts the idle rows last.
	end   int64
	size  float64
	index int
	row   *Row
}

func (c candidate) compare(other candidate) int {
	return cmp.Or(cmp.Compare(other.end, c.end), cmp.Compare(other.size, c.size), c.index-other.index)
}

// Filter is words that must all occur in a text, in any order and case.
type Filter [][]byte

// NewFilter splits text at its spaces.
func NewFilter(text string) Filter { return bytes.Fields([]byte(strings.ToLower(text))) }

// Matches reports whether text has all the words. It may change text.
func (f Filter) Matches(text []byte) bool {
	for i, c := range text {
		if c >= utf8.RuneSelf {
			text = bytes.ToLower(text)
			break
		}
		if 'A' <= c && c <= 'Z' {
			text[i] += 'a' - 'A'
		}
	}
	return !slices.ContainsFunc(f, func(word []byte) bool { return !bytes.Contains(text, word) })
}
