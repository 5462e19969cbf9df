// Package mismatch finds the names in rules that match nothing that arrives, as a misspelt one does.
// It keeps no list of what arrives: only, for each such name, the nearest that has come.
package mismatch

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
)

const (
	// maxNameBytes caps the names that are suggested.
	maxNameBytes = telemetry.MaxNameBytes
	// maxTypo is the most edits between a name and a sure misspelling of it.
	maxTypo = 2
)

// Finder is told of the names that arrive. It is safe for concurrent use, and a nil Finder does nothing.
// Its callers remember what they have told it, since each call takes time for every name not yet matched.
type Finder struct {
	// sawMetric says that some metric has come, and reached that a rule, by index, has had a point.
	sawMetric atomic.Bool
	reached   []atomic.Bool
	// conditions is by the rule's index.
	conditions [][]*Lookup
	values     map[string]*Lookup

	mu                  sync.Mutex
	rules               []*rule.Selector
	metrics, attributes []*unmatched
	// matchedRules says, by index, that some name in a rule's metrics has matched. It is nil for spans and logs.
	matchedRules []bool
}

// unmatched is a name that nothing has matched so far.
type unmatched struct {
	rule.Named
	plain string

	nearest string
	edits   int
	// otherType says that nearest matches, but has a type that the rule does not take. That is 0 for a summary.
	otherType bool
	itsType   rule.Types
}

// NewFinder returns a Finder. Without ofMetrics it looks only at attributes: the metrics of spans and logs have fixed names.
func NewFinder(rules *rule.Set, ofMetrics bool, values option.Names) *Finder {
	f := &Finder{rules: rules.Selectors, reached: make([]atomic.Bool, len(rules.Selectors))}
	if ofMetrics {
		f.matchedRules = make([]bool, len(f.rules))
	}
	for _, named := range rules.Named() {
		if u := (&unmatched{Named: named, plain: plain(named.Name)}); named.Takes == 0 {
			f.attributes = append(f.attributes, u)
		} else if ofMetrics {
			f.metrics = append(f.metrics, u)
		}
	}
	f.conditions, f.values = make([][]*Lookup, len(f.rules)), map[string]*Lookup{}
	for _, m := range rules.Merges {
		for _, c := range m.Where {
			f.conditions[m.Index] = append(f.conditions[m.Index], f.newLookup(&m.Selector, "where", c.Attribute))
		}
	}
	for _, name := range values {
		f.values[string(name)] = f.newLookup(nil, "values", string(name))
	}
	return f
}

// Metric notes a metric that has come. The type of a summary is 0.
func (f *Finder) Metric(name string, of rule.Types) {
	if f == nil {
		return
	}
	f.sawMetric.Store(true)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.metrics = slices.DeleteFunc(f.metrics, func(u *unmatched) bool {
		if !u.Matches(name) {
			return false
		}
		if u.Takes&of != 0 {
			f.matchedRules[u.Rule.Index] = true
			return true
		}
		u.nearest, u.otherType, u.itsType = strings.Clone(telemetry.Shorten(name)), true, of
		return false
	})
	offer(f.metrics, name)
}

// Attribute notes an attribute that has come, and returns the indexes of the rules that wait to hear of it by Carried.
func (f *Finder) Attribute(name string) (waiting []int) {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, u := range f.attributes {
		if u.Matches(name) && !slices.Contains(waiting, u.Rule.Index) {
			waiting = append(waiting, u.Rule.Index)
		}
	}
	offer(f.attributes, name)
	return waiting
}

// Carried notes that a rule's input has had an attribute.
func (f *Finder) Carried(ruleIndex int, name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.attributes = slices.DeleteFunc(f.attributes, func(u *unmatched) bool { return u.Rule.Index == ruleIndex && u.Matches(name) })
}

// Reached notes that a rule has had a point. It is cheap enough to call for every run of points.
func (f *Finder) Reached(ruleIndex int) {
	// A store for every run would make the cores fight over the cache line.
	if flag := &f.reached[ruleIndex]; !flag.Load() {
		flag.Store(true)
	}
}

// offer makes name the nearest of those that have none nearer. What an option lists already is not what was meant.
func offer(to []*unmatched, name string) {
	if len(to) == 0 || len(name) > maxNameBytes {
		return
	}
	text := strings.ToLower(rule.PlainName(name))
	text = text[:min(len(text), maxNameBytes)]
	for _, u := range to {
		if u.otherType || u.Listed(name) && !u.Matches(name) {
			continue
		}
		if edits, related := distance(u.plain, text); related && (u.nearest == "" || edits < u.edits) {
			u.nearest, u.edits = strings.Clone(name), edits
		}
	}
}
