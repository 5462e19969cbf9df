package sampler

import "strings"

// Placeholders lists values that a sender writes where it has no session. They count as
// no key, in any letter case: otherwise all their traces would be kept or dropped as one session.
type Placeholders []string

// DefaultPlaceholders returns the list that the collector and the SDK adapter use unless told otherwise.
func DefaultPlaceholders() Placeholders {
	return Placeholders{"00000000-0000-0000-0000-000000000000", "null", "undefined", "unknown", "none"}
}

// Has reports whether key is listed. Give an integer key in decimal, and a binary one in hex.
func (p Placeholders) Has(key string) bool {
	for _, placeholder := range p {
		if len(key) == len(placeholder) && strings.EqualFold(key, placeholder) {
			return true
		}
	}
	return false
}
