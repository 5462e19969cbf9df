package sketchconnector_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

func TestWhereSeesASpansFieldsAndAttributes(t *testing.T) {
	withTraffic(t, func(_ *testing.T, r *traffic) {
		r.span(time.Second, attributes{"tier": 1, "tokens": 7}).Status().SetCode(ptrace.StatusCodeError)
		r.span(2*time.Second, attributes{"tier": 2, "tokens": 5}).Status().SetCode(ptrace.StatusCodeError)
		r.span(4*time.Second, attributes{"tier": 1})
		r.sendSpans(`
values: [tokens]
merge:
  - {metrics: ["*"], name: "{metric}.failed", where: {status.code: STATUS_CODE_ERROR, tier: 1, service.name: "sh*"}, group_by: [], outputs: [histogram]}
  - {metrics: [span.duration], group_by: [], outputs: [histogram]}`, 2)
		r.expect(`
			cumulative span.duration.failed[s] count=1 sum=1 scale=6
			cumulative tokens.failed count=1 sum=7
			cumulative span.duration[s] count=3 sum=7`)
	})
}

func TestWhereSeesARecordsSeverity(t *testing.T) {
	withTraffic(t, func(_ *testing.T, r *traffic) {
		r.record(nil).SetSeverityNumber(plog.SeverityNumberError2)
		r.record(nil).SetSeverityNumber(plog.SeverityNumberInfo)
		r.sendLogs("merge: [{metrics: [log.records], where: {log.severity: [ERROR, FATAL]}, group_by: []}]", 1)
		r.expect("cumulative log.records[{record}] value=1")
	})
}

func TestADryRunEmitsNothing(t *testing.T) {
	withTraffic(t, func(t *testing.T, r *traffic) {
		r.record(nil)
		r.sendLogs("dry_run: true\n"+recordsOnly, 1)
		assert.Empty(t, r.flush())
		assert.Equal(t, int64(1), r.Own()["rule_series{merge::0}"])
	})
}
