package advisor

import (
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// watch counts one tenant's streams. A stream's hash is the sum of its attributes' hashes,
// so each reduction of it costs one addition for each attribute.
type watch struct {
	mu                sync.Mutex
	replicaAttributes option.Names
	metrics           map[metricKey]*metric
	since             time.Time
	// Only Tick uses reviewed.
	reviewed time.Time
	// earlier is the last whole period.
	earlier   *inspect.Survey
	unwatched uint64
	// replaying says that the input has been seen before, and only trials count it.
	replaying bool
	// bytes is all that it holds, and may grow to limit in this request.
	bytes, limit int64

	// The request under way.
	now   time.Time
	outer []outerValue
	text  []byte
}

// outerValue is an attribute of the resource or the scope being read.
type outerValue struct {
	name  string
	level attr.Level
	hash  uint64
}

// identity is a stream, or a part of one: as it is, across pods, and under its metric's trial.
type identity struct{ all, acrossPods, trial uint64 }

// parent is the resource and the scope being read.
type parent struct {
	identity
	// names covers the names of the attributes, which are the first so many of watch.outer.
	names       uint64
	attributes  int
	hasInstance bool
}

// hash is 0 for an empty value, which a backend takes for absent. Values that print alike hash alike.
func (w *watch) hash(seed uint64, v pcommon.Value) uint64 {
	if text := v.Str(); text != "" {
		return mix(xxh3.HashString(text) ^ seed)
	}
	if w.text = attr.AppendPrinted(w.text[:0], v); len(w.text) == 0 {
		return 0
	}
	return mix(xxh3.Hash(w.text) ^ seed)
}

func (w *watch) addOuter(p *parent, level attr.Level, name string, seed, hash uint64) {
	if hash == 0 {
		return
	}
	w.outer = append(w.outer[:p.attributes], outerValue{name, level, hash})
	p.all, p.names, p.attributes = p.all+hash, p.names+seed, p.attributes+1
	if !rule.NamesPod(level, name) && !w.namesReplica(name) {
		p.acrossPods += hash
	}
	p.hasInstance = p.hasInstance || level == attr.Resource && name == attr.InstanceKey
}

func (w *watch) namesReplica(name string) bool {
	return slices.Contains(w.replicaAttributes, option.Name(name))
}

func (w *watch) addOuterMap(p *parent, level attr.Level, attributes pcommon.Map) {
	for name, v := range attributes.All() {
		seed := seedOf(level, name)
		w.addOuter(p, level, name, seed, w.hash(seed, v))
	}
}

func (w *watch) addScopeField(p *parent, name, text string) {
	if seed := seedOf(attr.Scope, name); text != "" {
		w.addOuter(p, attr.Scope, name, seed, mix(xxh3.HashString(text)^seed))
	}
}

func (w *watch) observe(md pmetric.Metrics) {
	for _, rm := range md.ResourceMetrics().All() {
		var resource parent
		w.addOuterMap(&resource, attr.Resource, rm.Resource().Attributes())
		for _, sm := range rm.ScopeMetrics().All() {
			scope := resource
			w.addScopeField(&scope, attr.ScopeName, sm.Scope().Name())
			w.addScopeField(&scope, attr.ScopeVersion, sm.Scope().Version())
			w.addOuterMap(&scope, attr.Scope, sm.Scope().Attributes())
			for _, m := range sm.Metrics().All() {
				w.observeMetric(m, &scope)
			}
		}
	}
	clear(w.outer[:cap(w.outer)])
}

// reading is what a point says beside its attributes.
type reading struct {
	// amount is its observations or its value, and series its backend series.
	amount float64
	series int
	// bounds is a digest of its explicit bounds.
	bounds uint64
}

func (w *watch) observeMetric(m pmetric.Metric, p *parent) {
	form := inspect.MetricForm{Unit: m.Unit()}
	switch m.Type() {
	case pmetric.MetricTypeHistogram:
		form.Type, form.Delta = inspect.ExplicitHistogram, m.Histogram().AggregationTemporality() == pmetric.AggregationTemporalityDelta
		observePoints(w, m.Name(), form, p, m.Histogram().DataPoints(), readExplicit)
	case pmetric.MetricTypeExponentialHistogram:
		form.Type, form.Delta = inspect.ExponentialHistogram, m.ExponentialHistogram().AggregationTemporality() == pmetric.AggregationTemporalityDelta
		observePoints(w, m.Name(), form, p, m.ExponentialHistogram().DataPoints(), func(dp pmetric.ExponentialHistogramDataPoint) reading {
			return reading{amount: float64(dp.Count()), series: 1}
		})
	case pmetric.MetricTypeSum:
		if form.Type, form.Delta = inspect.UpDownCounter, m.Sum().AggregationTemporality() == pmetric.AggregationTemporalityDelta; m.Sum().IsMonotonic() {
			form.Type = inspect.Counter
		}
		observePoints(w, m.Name(), form, p, m.Sum().DataPoints(), readNumber)
	case pmetric.MetricTypeGauge:
		form.Type = inspect.Gauge
		observePoints(w, m.Name(), form, p, m.Gauge().DataPoints(), readNumber)
	case pmetric.MetricTypeSummary:
		form.Type = inspect.Summary
		observePoints(w, m.Name(), form, p, m.Summary().DataPoints(), func(dp pmetric.SummaryDataPoint) reading {
			return reading{series: inspect.SummarySeries(dp.QuantileValues().Len())}
		})
	default:
	}
}

func readExplicit(dp pmetric.HistogramDataPoint) reading {
	bounds := dp.ExplicitBounds()
	r := reading{amount: float64(dp.Count()), series: inspect.HistogramSeries(bounds.Len() + 1), bounds: 1}
	for i := range bounds.Len() {
		r.bounds = r.bounds*31 + math.Float64bits(bounds.At(i))
	}
	return r
}

func readNumber(dp pmetric.NumberDataPoint) reading {
	r := reading{amount: dp.DoubleValue() + float64(dp.IntValue()), series: 1}
	// The limit keeps sums of weights finite.
	if !(r.amount >= 0 && r.amount < 1e24) {
		r.amount = 0
	}
	return r
}

type point interface {
	Attributes() pcommon.Map
	Timestamp() pcommon.Timestamp
}

type pointSlice[P point] interface {
	Len() int
	At(int) P
}

func observePoints[P point, S pointSlice[P]](w *watch, name string, form inspect.MetricForm, p *parent, points S, read func(P) reading) {
	count := points.Len()
	m := w.metric(metricKey{name, form.Type.AddsUp()}, count)
	if m == nil {
		return
	}
	m.noteForm(form, &w.bytes)
	base := w.enter(m, form, p)
	var (
		weight float64
		bounds uint64
	)
	isHistogram := form.Type == inspect.ExplicitHistogram || form.Type == inspect.ExponentialHistogram
	for i := range count {
		if w.bytes > w.limit {
			w.unwatched += uint64(count - i)
			break
		}
		dp := points.At(i)
		r := read(dp)
		if isHistogram && (i == 0 || r.bounds != bounds) {
			bounds = r.bounds
			m.groups.add(fingerprint(base.acrossPods), &w.bytes)
			m.shapes.add(fingerprint(base.acrossPods+mix(bounds)), &w.bytes)
		}
		weight += r.amount
		w.observePoint(m, base, dp.Attributes(), &r)
	}
	if w.replaying {
		return
	}
	before := m.trial
	if w.leave(m, p, int64(points.At(0).Timestamp()), uint64(count), weight); m.trial != before {
		// The points that called for a trial may be all that come for a minute.
		w.replaying = true
		observePoints(w, name, form, p, points, read)
		w.replaying = false
	}
}

// metric returns nil if there are no points, or no room for them.
func (w *watch) metric(key metricKey, points int) *metric {
	m := w.metrics[key]
	switch {
	case points == 0 || w.replaying && (m == nil || m.trial == nil):
		return nil
	case w.bytes > w.limit || len(key.name) > maxNameBytes:
		w.unwatched += uint64(points)
		return nil
	case m == nil:
		key.name = strings.Clone(key.name)
		m = &metric{metricKey: key, nextReview: firstReview}
		w.metrics[key], w.bytes = m, w.bytes+metricBytes+int64(len(key.name))
	}
	return m
}

// enter returns the part of a stream's identity that all the points of a metric in a scope share.
func (w *watch) enter(m *metric, form inspect.MetricForm, p *parent) identity {
	// Histograms of both kinds, and all ways to write a plain count, merge.
	output := xxh3.HashString(rule.Measure(form.Unit))
	if form.Type == inspect.Counter {
		output = ^output
	}
	base := identity{all: p.all + xxh3.HashString(form.Unit) ^ xxh3.HashString(string(form.Type)), acrossPods: p.acrossPods + output, trial: output}
	if m.trial != nil {
		for _, v := range w.outer[:p.attributes] {
			base.trial += m.hashInTrial(m.attribute(v.level, v.name, w), v.hash)
		}
	}
	return base
}

func (w *watch) observePoint(m *metric, id identity, attributes pcommon.Map, r *reading) {
	position := 0
	attributes.Range(func(name string, v pcommon.Value) bool {
		a := m.attributeAt(position, name, w)
		position++

		hash := w.hash(a.seed, v)
		if hash == 0 {
			return true
		}
		id.all, id.trial = id.all+hash, id.trial+m.hashInTrial(a, hash)
		if a.isCounted(m) && !w.replaying {
			id.acrossPods += hash
			a.observe(hash, 1, r.amount, &w.bytes)
		}
		return true
	})

	if m.trial != nil {
		m.trial.left.Add(id.trial, r.series, &w.bytes)
	}
	if w.replaying {
		return
	}
	if m.all.Add(id.all, r.series, &w.bytes); m.addsUp {
		m.acrossPods.Add(id.acrossPods, r.series, &w.bytes)
	}
	if m.points++; r.amount <= 1 {
		m.singles++
	}
	if r.bounds != m.bounds && r.bounds != 0 {
		m.bounds, m.mixedBounds = r.bounds, m.bounds != 0
	}
}

// leave notes the resource's and the scope's attributes, and what else all the points share.
func (w *watch) leave(m *metric, p *parent, at int64, points uint64, weight float64) {
	if m.first == 0 || at != 0 && at < m.first {
		m.first = at
	}
	m.last, m.lacksInstance = max(m.last, at), m.lacksInstance || !p.hasInstance
	// The weights of these attributes matter only where they have many values.
	if m.parents.add(fingerprint(p.acrossPods+p.names), &w.bytes) || m.parents.count > advisedK {
		for _, v := range w.outer[:p.attributes] {
			if a := m.attribute(v.level, v.name, w); a.isCounted(m) {
				a.observe(v.hash, points, weight, &w.bytes)
			}
		}
	}
	if m.points >= m.nextReview {
		m.nextReview = 2 * m.points
		w.review(m)
	}
}

// review gives a metric the trial that its attributes call for.
func (w *watch) review(m *metric) {
	hasMany := func(a *attribute) bool { return a.values.count >= manyValues }
	if slices.ContainsFunc(m.attributes, hasMany) {
		facts := m.facts(w.now)
		m.try(propose(&facts, nil), w.now, &w.bytes)
	}
}
