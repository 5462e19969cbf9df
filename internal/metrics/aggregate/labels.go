package aggregate

import (
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
)

// sharedLabels lets the entries of a tenant share the attributes of their resources and scopes.
type sharedLabels map[labelsOf]sharing

type labelsOf struct {
	account *memory.Account
	labels  attr.Labels
}

type sharing struct {
	labels attr.Labels
	users  int
}

// sharingBytes is a place in sharedLabels, which is about two thirds full.
const sharingBytes = 80

// join makes k use the shared copies of its labels, and returns the bytes that its labels add.
func (s sharedLabels) join(k *Key) int {
	bytes := memory.Allocated(len(k.Labels[attr.Point]))
	for level, labels := range k.Labels[:attr.Point] {
		if labels == "" {
			continue
		}
		shared, known := s[labelsOf{k.account, labels}]
		if !known {
			shared.labels = labels
			bytes += sharingBytes + memory.Allocated(len(labels))
		}
		shared.users++
		k.Labels[level], s[labelsOf{k.account, shared.labels}] = shared.labels, shared
	}
	return bytes
}

// leave undoes join, and returns the bytes that are freed.
func (s sharedLabels) leave(k *Key) int {
	bytes := memory.Allocated(len(k.Labels[attr.Point]))
	for _, labels := range k.Labels[:attr.Point] {
		switch of := (labelsOf{k.account, labels}); s[of].users {
		case 0:
		case 1:
			delete(s, of)
			bytes += sharingBytes + memory.Allocated(len(labels))
		default:
			s[of] = sharing{labels, s[of].users - 1}
		}
	}
	return bytes
}
