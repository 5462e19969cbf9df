// Package promql judges the processor's output with Prometheus's own OTLP translator, storage and query engine.
package promql

import (
	"math"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/storage/remote/otlptranslator/prometheusremotewrite"
	"github.com/prometheus/prometheus/util/teststorage"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

const (
	scrapeInterval = 15 * time.Second
	// exporterExpiry is how long the collector's prometheus exporter shows a series that is not updated.
	exporterExpiry = 5 * time.Minute
)

// delivery is a request, and when it was sent. An empty one says that the collector has stopped.
type delivery struct {
	at      time.Time
	metrics pmetric.Metrics
}

// server is a Prometheus that is given deliveries as its clock reaches them.
type server struct {
	t       *testing.T
	db      *teststorage.TestStorage
	engine  *promql.Engine
	pending []delivery
	// exporter is nil if the deliveries are pushed.
	exporter   *exporter
	nextScrape time.Time
}

func newServer(t *testing.T, deliveries []delivery, scrapes bool) *server {
	s := &server{t: t, db: teststorage.New(t), pending: deliveries}
	s.db.DisableCompactions()
	s.engine = promql.NewEngine(promql.EngineOpts{MaxSamples: math.MaxInt32, Timeout: time.Minute, Parser: parser.NewParser(parser.Options{EnableExtendedRangeSelectors: true})})
	if scrapes {
		s.exporter = &exporter{series: map[string]*exposed{}}
		s.nextScrape = deliveries[0].at.Truncate(scrapeInterval).Add(7 * time.Second)
	}
	return s
}

// advance stores all that has reached the server by a time.
func (s *server) advance(to time.Time) {
	if s.exporter == nil {
		s.deliver(to)
		return
	}
	for ; !s.nextScrape.After(to); s.nextScrape = s.nextScrape.Add(scrapeInterval) {
		s.deliver(s.nextScrape)
		appender := s.db.AppenderV2(s.t.Context())
		require.NoError(s.t, s.exporter.scrape(appender, s.nextScrape))
		require.NoError(s.t, appender.Commit())
	}
}

func (s *server) deliver(until time.Time) {
	for ; len(s.pending) > 0 && !s.pending[0].at.After(until); s.pending = s.pending[1:] {
		var appender storage.AppenderV2 = s.exporter
		if s.exporter == nil {
			appender = s.db.AppenderV2(s.t.Context())
		} else {
			s.exporter.receive(s.pending[0])
		}
		settings := prometheusremotewrite.Settings{AddMetricSuffixes: true, DisableTargetInfo: true}
		_, err := prometheusremotewrite.NewPrometheusConverter(appender).FromMetrics(s.t.Context(), s.pending[0].metrics, settings)
		require.NoError(s.t, err)
		require.NoError(s.t, appender.Commit())
	}
}

// query returns the sum of an expression's values at a time, which must not be before that of an earlier query.
func (s *server) query(expression string, at time.Time) (sum float64) {
	s.advance(at)
	query, err := s.engine.NewInstantQuery(s.t.Context(), s.db, nil, expression, at)
	require.NoError(s.t, err)
	defer query.Close()
	vector, err := query.Exec(s.t.Context()).Vector()
	require.NoError(s.t, err)
	for _, sample := range vector {
		sum += sample.F
	}
	return sum
}

// exporter stands for the collector's prometheus exporter: it shows the newest sample of each series, without its time.
type exporter struct {
	now    time.Time
	series map[string]*exposed
}

type exposed struct {
	ref       storage.SeriesRef
	labels    labels.Labels
	value     float64
	histogram *histogram.Histogram
	updated   time.Time
}

func (e *exporter) receive(d delivery) {
	if e.now = d.at; d.metrics.ResourceMetrics().Len() == 0 {
		for _, s := range e.series {
			s.updated = time.Time{}
		}
	}
}

func (e *exporter) Append(_ storage.SeriesRef, ls labels.Labels, _, _ int64, v float64, h *histogram.Histogram,
	_ *histogram.FloatHistogram, _ storage.AOptions,
) (storage.SeriesRef, error) {
	e.series[string(ls.Bytes(nil))] = &exposed{labels: ls, value: v, histogram: h, updated: e.now}
	return 0, nil
}

func (*exporter) Commit() error   { return nil }
func (*exporter) Rollback() error { return nil }

// scrape appends what the exporter shows, and a staleness marker for each series that has gone.
func (e *exporter) scrape(to storage.AppenderV2, now time.Time) (err error) {
	for key, s := range e.series {
		if now.Sub(s.updated) > exporterExpiry || value.IsStaleNaN(s.value) {
			s.value, s.histogram = math.Float64frombits(value.StaleNaN), nil
			delete(e.series, key)
		}
		if s.ref, err = to.Append(s.ref, s.labels, 0, now.UnixMilli(), s.value, s.histogram, nil, storage.AOptions{}); err != nil {
			return err
		}
	}
	return nil
}
