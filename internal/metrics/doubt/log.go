// Package doubt reports the cases in which the true figure cannot be known from the input.
package doubt

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// casesPerReason caps the cases that are listed. All are counted.
const casesPerReason = 50

// Case is one kind of doubt about one metric of one service.
type Case struct {
	Reason          Reason
	Tenant          tenant.ID
	Service, Metric string
}

// Entry is a case, how many points it concerned, and when it last did.
type Entry struct {
	Case
	Points uint64
	Last   time.Time
}

// Log counts doubts, warns of them, and lists the latest. It is safe for concurrent use.
type Log struct {
	logger *zap.Logger

	mu      sync.Mutex
	points  [Reasons]uint64
	entries [Reasons][]Entry
}

// NewLog returns an empty Log. The logger should limit its own rate.
func NewLog(logger *zap.Logger) *Log { return &Log{logger: logger} }

// Add reports a doubt about a number of points.
func (l *Log) Add(c Case, points uint64) {
	c.Service, c.Metric = telemetry.Shorten(c.Service), telemetry.Shorten(c.Metric)
	if entry := l.logger.Check(zap.WarnLevel, c.Reason.Cause()+". "+c.Reason.Remedy()+"."); entry != nil {
		entry.Write(zap.Stringer("reason", c.Reason), zap.String("service", c.Service), zap.String("metric", c.Metric))
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.points[c.Reason] += points
	entries := l.entries[c.Reason]
	entry := Entry{Case: c}
	if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Case == c }); i >= 0 {
		entry = entries[i]
		entries = slices.Delete(entries, i, i+1)
	} else {
		entry.Service, entry.Metric = strings.Clone(c.Service), strings.Clone(c.Metric)
		entries = slices.Delete(entries, 0, max(0, len(entries)+1-casesPerReason))
	}
	entry.Points, entry.Last = entry.Points+points, time.Now()
	l.entries[c.Reason] = append(entries, entry)
}

// Points returns the number of points that each reason has concerned.
func (l *Log) Points() [Reasons]uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.points
}

// Entries returns the listed cases, those with the most points first.
func (l *Log) Entries() []Entry {
	l.mu.Lock()
	entries := slices.Concat(l.entries[:]...)
	l.mu.Unlock()
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(b.Points, a.Points) })
	return entries
}
