package query

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"
)

const (
	// unknown stands in a query for a variable that could be anything.
	unknown     = "__variable__"
	maxVariants = 256
)

var (
	reference   = regexp.MustCompile(`^(?:\$(\w+)|\$\{(\w+)[^}]*\}|\[\[(\w+)(?::\w+)?\]\])`)
	afterOffset = regexp.MustCompile(`(?i)\boffset\s*-?\s*$`)
)

// variables is what Grafana puts into a query.
type variables struct {
	// choices gives the values that each variable can have, where those are known, and current the one that was saved.
	choices map[string][]string
	current map[string]string
	// filters has the labels of the ad hoc filters and groupings that were saved.
	filters []string
	// minStep is the least interval of the panel or the query, if it has one.
	minStep string
}

// define adds a variable of a dashboard.
func (vs *variables) define(kind string, v object) {
	name := v.text("name")
	vs.choices[name], vs.current[name] = choicesOf(kind, v), v.child("current").text("value")
	for _, filter := range slices.Concat(v.list("filters"), v.list("baseFilters")) {
		vs.filters = append(vs.filters, asObject(filter).text("key"))
	}
	if kind == "groupby" {
		vs.filters = append(vs.filters, vs.current[name])
		for _, label := range v.child("current").list("value") {
			vs.filters = append(vs.filters, fmt.Sprint(label))
		}
	}
}

func choicesOf(kind string, v object) (choices []string) {
	current := v.child("current").text("value")
	switch kind {
	case "custom", "interval":
		for choice := range strings.SplitSeq(v.text("query"), ",") {
			if _, value, labelled := strings.Cut(choice, " : "); labelled {
				choice = value
			}
			if choice = strings.TrimSpace(choice); choice != "" && choice != "auto" {
				choices = append(choices, choice)
			}
		}
	case "constant":
		if value := cmp.Or(v.text("query"), current); !strings.Contains(value, "${") {
			choices = []string{value}
		}
	default:
		// A threshold or a range stays one, whatever is typed.
		value := cmp.Or(current, v.text("query"))
		if _, err := strconv.ParseFloat(value, 64); err == nil || timeOf(value) > 0 {
			choices = []string{value}
		}
	}
	return choices
}

// piece is some text of a query, or a variable outside a string.
type piece struct{ text, variable string }

// expand returns a query with each combination of its variables' values. Past maxVariants, a variable is unknown.
func (vs variables) expand(text string) []string {
	pieces := vs.cut(text)
	combinations := []map[string]string{{}}
	for _, p := range pieces {
		choices := vs.choices[p.variable]
		if _, chosen := combinations[0][p.variable]; p.variable == "" || chosen {
			continue
		}
		if len(choices) == 0 || len(choices)*len(combinations) > maxVariants {
			choices = []string{unknown}
		}
		var more []map[string]string
		for _, choice := range choices {
			for _, combination := range combinations {
				combination = maps.Clone(combination)
				combination[p.variable] = choice
				more = append(more, combination)
			}
		}
		combinations = more
	}

	var variants []string
	for _, combination := range combinations {
		var b strings.Builder
		for _, p := range pieces {
			b.WriteString(p.text + combination[p.variable])
		}
		variants = append(variants, b.String())
	}
	return variants
}

// cut splits a query at its variables, and fills in those that stand in a string or for a time.
func (vs variables) cut(text string) (pieces []piece) {
	var (
		b       strings.Builder
		quote   byte
		inRange bool
	)
	for i := 0; i < len(text); i++ {
		c := text[i]
		if name, size := referenceAt(text[i:]); name != "" {
			i += size - 1
			hasUnit := i+1 < len(text) && strings.ContainsRune("smhdwy", rune(text[i+1]))
			switch {
			case quote != 0:
				b.WriteString(unknown)
			case (inRange || afterOffset.MatchString(b.String())) && hasUnit:
				b.WriteString(vs.amountOf(name))
			case inRange || afterOffset.MatchString(b.String()):
				b.WriteString(model.Duration(vs.rangeOf(name)).String())
			case strings.HasPrefix(name, "__"):
				// Grafana's own variables are numbers here, such as $__interval_ms.
				b.WriteString("1")
			default:
				pieces = append(pieces, piece{b.String(), name})
				b.Reset()
			}
			continue
		}
		switch {
		case quote != 0 && c == '\\' && quote != '`' && i+1 < len(text):
			b.WriteByte(c)
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '#':
			i += strings.IndexByte(text[i:]+"\n", '\n') - 1
			continue
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '[' || c == ']':
			inRange = c == '['
		}
		b.WriteByte(text[i])
	}
	return append(pieces, piece{text: b.String()})
}

// referenceAt returns the variable that text begins with, if any. $1 belongs to label_replace.
func referenceAt(text string) (name string, size int) {
	if !strings.HasPrefix(text, "$") && !strings.HasPrefix(text, "[") {
		return "", 0
	}
	match := reference.FindStringSubmatch(text)
	if match == nil {
		return "", 0
	}
	if name = cmp.Or(match[1:]...); name[0] >= '0' && name[0] <= '9' {
		return "", 0
	}
	return name, len(match[0])
}

var (
	variableCall = regexp.MustCompile(`(?s)^\s*(label_values|label_names|metrics|query_result)\s*\((.*)\)\s*$`)
	lastLabel    = regexp.MustCompile(`(?s)^(?:(.*),)?\s*"?([\w.]+)"?\s*$`)
)

// unwrapVariable returns the PromQL in one of Grafana's queries for a variable's values, or "" if it has none.
func unwrapVariable(text string, d demand) (string, demand) {
	call := variableCall.FindStringSubmatch(text)
	switch {
	case call == nil:
		return text, demand{parser.GROUP, d.labels, "it lists each series"}
	case call[1] == "query_result":
		return call[2], d
	case call[1] == "label_values":
		parts := lastLabel.FindStringSubmatch(call[2])
		if parts == nil {
			return text, d
		}
		// With no metric it lists a label's values in the whole backend. Panels say which metrics need it.
		return parts[1], demand{op: parser.GROUP, labels: setOf(parts[2:], false)}
	}
	return "", d
}
