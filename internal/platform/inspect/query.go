package inspect

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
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
}

// AnyRule is the Rule of a Query for all rules.
const AnyRule = -1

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

// Row is a series or a ranking, taken from a window. It stays valid when the window has passed.
type Row[T any] interface {
	// Labels returns what a Filter looks in.
	Labels() (name string, attributes *attr.Set)
	// View is the number of its rule.
	View() int
	Amount() float64
	Describe() T
}

// Select answers q from one tenant's rows, which it reorders.
func Select[T any, R Row[T]](rows []R, q Query) Page[T] {
	if q.Rule != AnyRule {
		rows = slices.DeleteFunc(rows, func(row R) bool { return row.View() != q.Rule })
	}
	if len(q.Filter) > 0 {
		var text []byte
		rows = slices.DeleteFunc(rows, func(row R) bool {
			name, attributes := row.Labels()
			text = attributes.AppendText(append(text[:0], name...))
			return !q.Filter.Matches(text)
		})
	}
	if !q.Largest {
		return PageOf(rows, q.Paging, R.Describe)
	}

	type place struct {
		size  float64
		index int
	}
	places := make([]place, len(rows))
	for i, row := range rows {
		places[i] = place{math.Abs(row.Amount()), i}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(cmp.Compare(b.size, a.size), a.index-b.index) })
	return PageOf(places, q.Paging, func(p place) T { return rows[p.index].Describe() })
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
