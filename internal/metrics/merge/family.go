package merge

import (
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

const maxDescriptionBytes = 1024

// family is the series of one metric, rule and tenant.
type family struct {
	id      attr.ID
	tenant  tenant.ID
	account *memory.Account
	// bytes is what the family counts as in the account while it has series.
	bytes int64
	rule  *rule.Merge
	kind  batch.Kind
	// name is the input's.
	name string
	// main describes the merged metric. The rest are derived from it.
	main, summary, quantile output.Descriptor
	// explicit is main, for the series that go out as explicit histograms.
	explicit output.Descriptor
	// low and high describe the bounds of a histogram's quantiles, or a gauge's extremes.
	low, high output.Descriptor
	// bounds are those of explicit_histogram. Once set, by a sender or by a flush, they stay.
	bounds atomic.Pointer[[]float64]
	// unit is the one that its senders' units come to.
	unit atomic.Pointer[string]
	// variant says that another family had its name first. It is set before the family has series.
	variant bool
	naming

	// Only the flush goroutine uses these fields: the end of the last window for which the
	// descriptors were settled (-1 if that was before a restart), and whether a name changed then.
	settledAt int64
	renamed   bool

	// These fields are guarded by the table's lock.
	series   int
	contests map[string]*contest
	spelling attr.Spelling
	others   [attr.Levels]attr.ID
}

func (t *Table) newFamily(id attr.ID, of tenant.ID, m *batch.Metric) *family {
	f := &family{id: id, tenant: of, account: t.settings.Memory.Of(of), rule: m.Merge, kind: m.Kind, name: strings.Clone(m.Name)}
	f.main = output.Descriptor{
		Name:        m.Merge.OutputName(f.name),
		Unit:        strings.Clone(m.Unit),
		Description: strings.Clone(strings.ToValidUTF8(m.Description[:min(len(m.Description), maxDescriptionBytes)], "")),
		Type:        pmetric.MetricTypeSum,
		Delta:       t.settings.Delta && !m.Kind.IsGauge(),
		Monotonic:   m.Kind == batch.Counter,
	}
	f.unit.Store(new(f.main.Unit))
	if m.Merge.KeepInput {
		f.main.Name += rule.CopySuffix
	}

	switch m.Kind {
	case batch.Histogram:
		f.main.Type = pmetric.MetricTypeExponentialHistogram
		f.quantile = f.derive(rule.QuantileSuffix, "Quantiles in each window.", output.Quantile)
		f.low = f.derive(rule.LowerSuffix, "The least that each quantile can be.", output.Quantile)
		f.high = f.derive(rule.UpperSuffix, "The most that each quantile can be.", output.Quantile)
		f.summary = f.derive(rule.SummarySuffix, f.main.Description, "")
		f.summary.Type = pmetric.MetricTypeSummary
	case batch.Gauge:
		f.main.Type = pmetric.MetricTypeGauge
		fallthrough
	case batch.UpDown:
		f.low = f.derive(rule.MinSuffix, "The lowest value in each window.", output.Extreme)
		f.high = f.derive(rule.MaxSuffix, "The highest value in each window.", output.Extreme)
	default:
	}
	if len(m.Merge.Bounds) > 0 {
		f.bounds.Store(&m.Merge.Bounds)
	}
	f.bytes = int64(f.measure())
	return f
}

func (f *family) derive(suffix, description string, part output.Part) output.Descriptor {
	return output.Descriptor{Name: f.rule.OutputName(f.name) + suffix, Description: description, Type: pmetric.MetricTypeGauge, Part: part}
}

// isOther reports whether a ranked key is keep_top's `other`, as an earlier tier's may be.
func (f *family) isOther(key []byte) bool { return string(key) == f.rule.Other[attr.KeyLevel(key)] }

// otherID returns what keep_top's `other`, at a level, adds to the identity of a series.
func (f *family) otherID(seed attr.Seed, level attr.Level) attr.ID {
	if f.others[level] == (attr.ID{}) {
		f.others[level] = seed.Text(attr.RankedValue, f.rule.Other[level])
	}
	return f.others[level]
}

// learnBounds takes the bounds of the first explicit source, unless some are set.
func (f *family) learnBounds(run *batch.Run, p *batch.Point) {
	if run.Kind == batch.Histogram && !run.Raw && f.bounds.Load() == nil {
		f.offerBounds(p.Histogram.Bounds(run.Factor))
	}
}

// offerBounds sets the bounds unless some are set, thinned evenly to fit max_buckets.
func (f *family) offerBounds(bounds []float64) {
	if len(bounds) > 0 {
		f.bounds.CompareAndSwap(nil, new(f.thin(bounds)))
	}
}
