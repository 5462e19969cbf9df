// Package ingest reads a request into a batch. It counts nothing.
package ingest

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/mismatch"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Settings is what all the readers of one engine share.
type Settings struct {
	Rules *rule.Set
	Seed  attr.Seed
	// Mismatches, if set, is told of the names that arrive.
	Mismatches *mismatch.Finder
	// Reserve is set where points that cannot be merged are passed on. It takes
	// a place for a point's stream ahead of the commit, or says why there is none.
	Reserve func(b *batch.Batch, sender attr.ID, p *batch.Point, kind batch.Kind) refusal.Reason
	// ReplicaAttributes are no part of a stream's identity.
	ReplicaAttributes option.Names
	// DryRun leaves in a request what the rules take.
	DryRun bool
	Events
}

// Events says how spans and log records become observations.
type Events struct {
	// Values lists the numeric attributes that are observations.
	Values option.Names
	// SpanWeight and RecordWeight return how many items a sampled one stands for.
	SpanWeight   func(ptrace.Span) float64
	RecordWeight func(plog.LogRecord) float64
}

// Reader reads one request at a time, and reuses its memory for the next.
type Reader struct {
	settings *Settings
	batch    batch.Batch
	admitted bool
	// hasIDs says that the request's items have ids, so its resources and scopes need none.
	hasIDs bool

	plans map[string]*metricPlan
	// unplanned holds the names of the summaries and rankings that Mismatches has been told of.
	unplanned map[string]bool
	scanners  [attr.Levels]*attr.Scanner
	rules     []ruleSelection
	unscanned []*attr.Selection
	parents   [attr.Point]attributeSet
	run       run
	event     event

	// The resource being read.
	fingerprint fingerprint
	firstRun    int
	// exportStart and exportTime are those of its first cumulative point.
	exportStart, exportTime int64

	histogramReader histogram.Reader
	histograms      []histogram.Point
	points          []batch.Point
	routes          []batch.Route
	exemplars       []batch.Exemplar
	exemplarLabels  []byte
	passed          []int
	rankings        map[attr.ID]*partialRanking
	copies          []batch.Copy

	// Scratch space for split.
	groups     []group
	chosen     []*rule.Merge
	outerMeets []bool
}

type ruleSelection struct {
	*attr.Selection
	// merge is nil for a rule of another kind.
	merge   *rule.Merge
	targets []attr.Target
	// scannedSet says which resource and scope the rule has its selection of.
	scannedSet [attr.Point]uint64
	// firstCondition is the place of its conditions in outerMeets.
	firstCondition int
}

// NewReader returns a Reader.
func NewReader(settings *Settings) *Reader {
	rd := &Reader{settings: settings, plans: map[string]*metricPlan{}, unplanned: map[string]bool{}, rankings: map[attr.ID]*partialRanking{}}
	for level := range attr.Levels {
		rd.scanners[level] = attr.NewScanner(settings.Seed, level, settings.Rules.Roles(level))
		rd.scanners[level].NotIdentifying = rd.namesReplica
		rd.scanners[level].Listener = settings.Mismatches
	}
	for _, selector := range settings.Rules.Selectors {
		rd.rules = append(rd.rules, ruleSelection{Selection: attr.NewSelection(selector.Index, len(selector.Ranked), selector.Lengths)})
	}
	for _, m := range settings.Rules.Merges {
		rd.rules[m.Index].merge = m
	}
	return rd
}

// Begin starts a request. If its tenant is not admitted, every point for a rule is refused.
func (rd *Reader) Begin(id tenant.ID, admitted bool) {
	rd.batch = batch.Batch{Tenant: id, Senders: rd.batch.Senders[:0], Runs: rd.batch.Runs[:0]}
	if id != "" {
		rd.batch.TenantID = rd.settings.Seed.Text(attr.Tenant, string(id))
	}
	rd.admitted, rd.hasIDs = admitted, false
	rd.histogramReader.Reset()
	rd.histograms, rd.copies = rd.histograms[:0], rd.copies[:0]
	rd.points, rd.routes, rd.exemplars, rd.exemplarLabels = rd.points[:0], rd.routes[:0], rd.exemplars[:0], rd.exemplarLabels[:0]
	for i := range rd.rules {
		rd.rules[i].Reset()
		rd.rules[i].targets = rd.rules[i].targets[:0]
	}
}

// finish lets go of the request's pdata and returns its batch, which is valid until the next Begin.
func (rd *Reader) finish() *batch.Batch {
	rd.scanners[attr.Point].Report()
	for level := range rd.parents {
		rd.parents[level] = attributeSet{number: rd.parents[level].number}
	}
	// Runs may have moved while it grew.
	runs := rd.batch.Runs
	for i := range rd.batch.Senders {
		sender := &rd.batch.Senders[i]
		sender.Runs, runs = runs[:len(sender.Runs)], runs[len(sender.Runs):]
	}
	return &rd.batch
}

// extend lengthens an arena by one item, which keeps whatever an earlier request left in it.
func extend[T any](arena *[]T) *T {
	n := len(*arena)
	if n == cap(*arena) {
		*arena = slices.Grow(*arena, 1)
	}
	*arena = (*arena)[:n+1]
	return &(*arena)[n]
}
