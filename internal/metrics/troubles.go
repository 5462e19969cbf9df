package metrics

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
)

// metricsPerRefusal caps the metrics that are named for each rule and reason.
const metricsPerRefusal = 5

// troubles holds what the live view says of faults, beyond their counts. It is safe for concurrent use.
type troubles struct {
	mu      sync.Mutex
	refused map[batch.Rejection]refusedMetrics
	// backlogSince is the first of an unbroken run of flushes that found earlier output unsent.
	backlogSince time.Time
}

// refusedMetrics has the latest name last.
type refusedMetrics struct {
	names []string
	last  time.Time
}

func (t *troubles) noteRefusal(rejection batch.Rejection, metric string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.refused == nil {
		t.refused = map[batch.Rejection]refusedMetrics{}
	}
	names := t.refused[rejection].names
	if !slices.Contains(names, metric) {
		// Readers may hold the old list.
		names = slices.Concat(names[max(0, len(names)+1-metricsPerRefusal):], []string{strings.Clone(metric)})
	}
	t.refused[rejection] = refusedMetrics{names, time.Now()}
}

func (t *troubles) refusal(rejection batch.Rejection) refusedMetrics {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.refused[rejection]
}

// noteBacklog is told, before each flush, how many items of the earlier ones are still unsent.
func (t *troubles) noteBacklog(items int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if items == 0 {
		t.backlogSince = time.Time{}
	} else if t.backlogSince.IsZero() {
		t.backlogSince = time.Now()
	}
}

// overdueSince returns since when output has been overdue, or zero, given the items that are unsent now.
func (t *troubles) overdueSince(items int64) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if items == 0 {
		t.backlogSince = time.Time{}
	}
	return t.backlogSince
}
