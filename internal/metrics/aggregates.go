package metrics

import (
	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/merge"
	"github.com/otelsketch/otelsketch/internal/metrics/ranking"
)

// newAggregates lists every kind of aggregate, in the order in which they get each batch.
func newAggregates(settings aggregate.Settings) []aggregate.Aggregate {
	return []aggregate.Aggregate{
		merge.New(settings),
		ranking.New(settings),
	}
}
