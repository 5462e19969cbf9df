package mismatch

import (
	"sync/atomic"

	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

// Lookup is an attribute that decides whether a point is read at all, so that no scanner would tell of it:
// a key of a rule's where, or one of a connector's values.
type Lookup struct {
	unmatched
	finder *Finder
	found  atomic.Bool
	misses atomic.Uint64
}

func (f *Finder) newLookup(of *rule.Selector, option, name string) *Lookup {
	is := func(other string) bool { return other == name }
	named := rule.Named{Rule: of, Option: option, Name: name, Matches: is, Listed: is}
	return &Lookup{unmatched: unmatched{Named: named, plain: plain(name)}, finder: f}
}

// Conditions returns a Lookup for each entry of a rule's where, in order.
func (f *Finder) Conditions(ruleIndex int) []*Lookup {
	if f == nil {
		return nil
	}
	return f.conditions[ruleIndex]
}

// Value returns the Lookup of one of a connector's values.
func (f *Finder) Value(name string) *Lookup {
	if f == nil {
		return nil
	}
	return f.values[name]
}

// Pending reports whether the attribute has yet to be found. It is false for nil.
func (l *Lookup) Pending() bool { return l != nil && !l.found.Load() }

// Found notes that some input has had the attribute.
func (l *Lookup) Found() { l.found.Store(true) }

// Missed notes some input that lacked the attribute, and reports whether to Offer the names that it has.
func (l *Lookup) Missed() bool { return attr.IsSurvey(l.misses.Add(1)) }

// Offer notes a name that may be the one that was meant.
func (l *Lookup) Offer(name string) {
	l.finder.mu.Lock()
	defer l.finder.mu.Unlock()
	offer([]*unmatched{&l.unmatched}, name)
}

func (l *Lookup) isMissing() bool { return l.Pending() && l.misses.Load() > 0 }

func (l *Lookup) describeLookup() inspect.Mismatch {
	m := l.describe()
	if l.Rule != nil {
		m.Cause, m.Remedy = "No point of the rule's metrics has had this attribute, so the rule takes none", writeItsName
		return m
	}
	m.Cause, m.Remedy = "Nothing in this pipeline has had this attribute, so it makes no metric", writeItsName
	if m.Nearest == l.Name {
		m.Nearest, m.Remedy = "", "It is read from each span or log record, and not from a resource or a scope: copy it there"
	}
	// One list serves a connector's spans and its logs.
	m.Harmless = l.nearest == ""
	return m
}
