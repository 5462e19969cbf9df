package sketchconnector_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

const (
	durationsOnly = "merge: [{metrics: [span.duration], group_by: [], outputs: [exponential_histogram]}]"
	recordsOnly   = "merge: [{metrics: [log.records], group_by: []}]"
)

func TestDurationsAreGroupedByNameKindAndStatus(t *testing.T) {
	withTraffic(t, func(_ *testing.T, r *traffic) {
		for _, duration := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
			span := r.span(duration, attributes{"user": duration.String()})
			span.SetName("pay")
			span.SetKind(ptrace.SpanKindServer)
		}
		failed := r.span(250*time.Millisecond, nil)
		failed.SetName("pay")
		failed.SetKind(ptrace.SpanKindClient)
		failed.Status().SetCode(ptrace.StatusCodeError)
		r.span(0, nil).Status().SetCode(ptrace.StatusCodeOk)

		r.sendSpans("merge: [{metrics: [span.duration], group_by: [service.name, span.name, span.kind, status.code], outputs: [exponential_histogram]}]", 1)
		r.expect(`
			cumulative span.duration[s] (service.name=shop) {span.name=pay span.kind=SPAN_KIND_SERVER status.code=STATUS_CODE_UNSET} 0..60 scale=6 count=3 sum=7 min=1 max=4 upto:1=1 upto:2=2 exemplars=1:0,2:0.001,4:0.002
			cumulative span.duration[s] (service.name=shop) {span.name=pay span.kind=SPAN_KIND_CLIENT status.code=STATUS_CODE_ERROR} positive=-129:1 sum=0.25
			cumulative span.duration[s] (service.name=shop) {span.kind=SPAN_KIND_UNSPECIFIED status.code=STATUS_CODE_OK} count=1 zero=1`)
	})
}

func TestDurationsConvertToTheRulesUnitAndBounds(t *testing.T) {
	withTraffic(t, func(_ *testing.T, r *traffic) {
		for _, ms := range []int{5, 40, 41, 300} {
			r.span(time.Duration(ms)*time.Millisecond, nil)
		}
		r.sendSpans("{temporality: delta, merge: [{metrics: [span.duration], group_by: [], unit: ms, outputs: [explicit_histogram], bounds: [10, 100]}]}", 1)
		r.expect("delta span.duration[ms] bounds=10,100 counts=1,2,1 sum=386 min=5 max=300")
	})
}

func TestAValueOnABoundCountsInTheBucketThatEndsThere(t *testing.T) {
	withTraffic(t, func(_ *testing.T, r *traffic) {
		for _, tokens := range []int{1, 10, 10, 10, 10, 100, 100, 100, 100, 500} {
			r.span(0, attributes{"tokens": tokens})
		}
		r.sendSpans("{values: [tokens], merge: [{metrics: [tokens], group_by: [], outputs: [explicit_histogram], bounds: [10, 100]}]}", 1)
		r.expect("cumulative tokens bounds=10,100 counts=5,4,1")
	})
}

func TestASpanWithoutATimeIsLeftOutAndOneThatEndsEarlyTakesNone(t *testing.T) {
	withTraffic(t, func(t *testing.T, r *traffic) {
		r.span(time.Second, nil)
		r.span(time.Second, nil).SetStartTimestamp(0)
		r.span(time.Second, nil).SetEndTimestamp(0)
		r.span(-time.Second, nil)
		r.sendSpans(durationsOnly, 1)
		r.expect("cumulative span.duration[s] count=2 zero=1 sum=1")
		require.EqualValues(t, 2, r.Own()["refused_points{value}"])
	})
}

func TestASpansAttributeNamedLikeAFieldMakesNoSecondSeries(t *testing.T) {
	withTraffic(t, func(_ *testing.T, r *traffic) {
		r.span(time.Second, attributes{"status.code": 200})
		r.span(time.Second, attributes{"status.code": 200}).Status().SetCode(ptrace.StatusCodeOk)
		r.sendSpans("merge: [{metrics: [span.duration], group_by: [status.code], outputs: [exponential_histogram]}]", 1)
		r.expect("cumulative span.duration[s] {status.code=200} count=2")
	})
}

func TestRecordsAreCountedBySeverity(t *testing.T) {
	withTraffic(t, func(_ *testing.T, r *traffic) {
		for _, severity := range []plog.SeverityNumber{plog.SeverityNumberInfo, plog.SeverityNumberInfo4, plog.SeverityNumberWarn, plog.SeverityNumberFatal4} {
			record := r.record(nil)
			record.SetSeverityNumber(severity)
			record.SetSeverityText("Whatever")
		}
		r.record(nil).SetSeverityText("notice")
		r.record(nil)
		r.sendLogs("merge: [{metrics: [log.records], group_by: [log.severity]}]", 1)
		r.expect(`
			cumulative log.records[{record}] {log.severity=INFO}   value=2 type=int
			cumulative log.records[{record}] {log.severity=WARN}   value=1
			cumulative log.records[{record}] {log.severity=FATAL}  value=1
			cumulative log.records[{record}] {log.severity=notice} value=1
			cumulative log.records[{record}]                       value=1`)
	})
}

func TestValuesBecomeSketchesAndSplitNoSeries(t *testing.T) {
	const config = `{values: [tokens], merge: [{metrics: [tokens], drop: ["service.*", "span.*", status.code], outputs: [exponential_histogram]}]}`
	for _, signal := range []string{"spans", "logs"} {
		t.Run(signal, func(t *testing.T) {
			withTraffic(t, func(t *testing.T, r *traffic) {
				for _, tokens := range []any{100, 2.5, "40", -8, 0, nil, "many", true, "NaN"} {
					r.span(time.Second, attributes{"model": "m", "tokens": tokens})
					r.record(attributes{"model": "m", "tokens": tokens})
				}
				r.span(time.Second, attributes{"model": "m"})
				r.record(attributes{"model": "m"})
				if signal == "spans" {
					r.sendSpans(config, 1)
				} else {
					r.sendLogs(config, 1)
				}
				r.expect("cumulative tokens {model=m} count=5 zero=1 sum=134.5 min=-8 max=100")
				require.EqualValues(t, 3, r.Own()["refused_points{value}"])
			})
		})
	}
}

func TestKeepTopAndTopKRankRawValues(t *testing.T) {
	withTraffic(t, func(_ *testing.T, r *traffic) {
		for range 3 {
			r.span(time.Second, attributes{"customer": "frequent", "tokens": 10})
		}
		r.span(8*time.Second, attributes{"customer": "slow", "tokens": 1})
		r.span(time.Second, attributes{"customer": "wordy", "tokens": 500})
		r.sendSpans(`
values: [tokens]
merge: [{metrics: [span.duration], group_by: [], keep_top: {attribute: customer, k: 1, weight: sum}, outputs: [exponential_histogram]}]
top_k:
  - {name: calls, metrics: [span.duration], attributes: [customer], k: 1}
  - {name: spend, metrics: [tokens], attributes: [customer], k: 1, weight: sum}`, 1)
		r.expect(`
			cumulative span.duration[s] {customer=slow}   count=1 sum=8
			cumulative span.duration[s] {customer=_other} count=4 sum=4
			gauge calls[{observation}]             {customer=frequent} value=3
			gauge calls.lower_bound[{observation}] {customer=frequent} value=3
			gauge calls.total[{observation}]        value=5
			gauge calls.unlisted_max[{observation}] value=1
			gauge spend             {customer=wordy} value=500
			gauge spend.lower_bound {customer=wordy} value=500
			gauge spend.total        value=531
			gauge spend.unlisted_max value=30`)
	})
}

func TestSpansSentTwiceCountOnce(t *testing.T) {
	withTraffic(t, func(t *testing.T, r *traffic) {
		r.span(time.Second, nil)
		r.span(time.Second, nil)
		r.sendSpans(durationsOnly, 2)
		r.expect("cumulative span.duration[s] count=2")
		require.EqualValues(t, 2, r.Own()["input_points{duplicate}"])
	})
}

func TestRecordsSentTwiceCountOnceWhereTheirTimesTellThemApart(t *testing.T) {
	for want, clock := range map[string]time.Duration{"2": 123 * time.Microsecond, "4": time.Second} {
		t.Run(clock.String(), func(t *testing.T) {
			withTraffic(t, func(_ *testing.T, r *traffic) {
				time.Sleep(clock)
				r.record(nil)
				r.record(nil)
				r.sendLogs(recordsOnly, 2)
				r.expect("cumulative log.records[{record}] value=" + want)
			})
		})
	}
}

func TestAWeightIsCheckedAgainstTheItemsRandomnessAndCapped(t *testing.T) {
	high := pcommon.TraceID{9: 0xf0}
	for name, c := range map[string]struct {
		threshold, randomness string
		trace                 pcommon.TraceID
		want                  string
	}{
		"by trace id":                {threshold: "c", trace: high, want: "4"},
		"against its trace id":       {threshold: "ffffffffffffff", trace: high, want: "1"},
		"by its own randomness":      {threshold: "c", randomness: "c0000000000000", trace: pcommon.TraceID{1}, want: "4"},
		"against its own randomness": {threshold: "c", randomness: "bfffffffffffff", trace: high, want: "1"},
		"consistent but huge":        {threshold: "ffffffffffffff", randomness: "ffffffffffffff", trace: high, want: "1000000"},
		"with no randomness":         {threshold: "8", want: "2"},
	} {
		t.Run(name, func(t *testing.T) {
			withTraffic(t, func(_ *testing.T, r *traffic) {
				span := r.span(time.Second, nil)
				span.SetTraceID(c.trace)
				span.TraceState().FromRaw("ot=th:" + c.threshold + ";rv:" + c.randomness)
				r.sendSpans(durationsOnly, 1)
				r.expect("cumulative span.duration[s] count=" + c.want)
			})
			withTraffic(t, func(_ *testing.T, r *traffic) {
				r.record(attributes{"sampling.threshold": c.threshold, "sampling.randomness": c.randomness}).SetTraceID(c.trace)
				r.sendLogs(recordsOnly, 1)
				r.expect("cumulative log.records[{record}] value=" + c.want)
			})
		})
	}
}

func TestHistoryWeighsNothingAndRescueSplitsNoSeries(t *testing.T) {
	withTraffic(t, func(_ *testing.T, r *traffic) {
		r.span(time.Second, nil)
		r.span(2*time.Second, attributes{"otelsketch.rescued_by": "error"})
		r.span(time.Hour, attributes{"otelsketch.rescued_by": "error", "otelsketch.history": true})
		r.span(time.Hour, attributes{"otelsketch.history": true, "route": "/only/in/history"})
		r.sendSpans(`merge: [{metrics: [span.duration], drop: ["service.*", "span.*", status.code], outputs: [exponential_histogram]}]`, 1)
		r.expect("cumulative span.duration[s] count=2 sum=3 min=1 max=2")
	})
}
