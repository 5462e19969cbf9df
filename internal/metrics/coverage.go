package metrics

import (
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// coverage is a digest of the options that say which streams an engine follows, and what tells them apart.
// When it changes, a stream that is new to the engine may be no new stream.
func (s *Settings) coverage() uint64 {
	var parts []string
	add := func(field string, values []string) {
		for _, value := range values {
			parts = append(parts, field+" "+value)
		}
	}
	for i := range s.Config.Merge {
		m := &s.Config.Merge[i]
		add("metrics", option.Strings(m.Metrics))
		add("exclude", option.Strings(m.Exclude))
		add("types", option.Strings(m.Types))
		for name, values := range m.Where {
			add("where "+strconv.Quote(name), option.Strings(values))
		}
	}
	for i := range s.Config.TopK {
		add("metrics", option.Strings(s.Config.TopK[i].Metrics))
	}
	add("tenants", strings.Fields(strings.ToLower(strings.Join(s.Config.Tenants.MetadataKeys, " "))))
	add("replicas", option.Strings(s.ReplicaAttributes))

	var w wire.Writer
	for _, part := range slices.Compact(slices.Sorted(slices.Values(parts))) {
		w.Text(part)
	}
	return xxh3.Hash(w)
}
