package mismatch

import (
	"strings"

	"github.com/otelsketch/otelsketch/internal/metrics/rule"
)

// plain removes the differences between a name in OpenTelemetry and in Prometheus, bar its suffixes.
func plain(name string) string {
	parts := strings.Split(name, "*")
	for i, part := range parts {
		parts[i] = strings.ToLower(rule.PlainName(part))
	}
	return strings.Join(parts, "*")
}

// distance returns the number of bytes to add, remove or replace for a pattern to match a name.
// It is false if the two have too little in common for one to stand for the other.
func distance(pattern, name string) (edits int, related bool) {
	longest := max(len(pattern), len(name))
	if stars := strings.Count(pattern, "*"); stars > 0 {
		longest = len(pattern) - stars
	} else if extra := longest - min(len(pattern), len(name)); 2*extra > longest {
		return extra, strings.Contains("_"+name+"_", "_"+pattern+"_")
	}

	// row[j] is the distance from the pattern so far to name[:j].
	var row [maxNameBytes + 1]int
	for j := range len(name) + 1 {
		row[j] = j
	}
	for i := range len(pattern) {
		if pattern[i] == '*' {
			for j := range len(name) {
				row[j+1] = min(row[j+1], row[j])
			}
			continue
		}
		diagonal := row[0]
		row[0]++
		for j := range len(name) {
			if pattern[i] != name[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(name)], 2*row[len(name)] <= longest
}
