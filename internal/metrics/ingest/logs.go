package ingest

import (
	"encoding/binary"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// LogRecords is the metric that every log record is part of.
const LogRecords = "log.records"

// severityKey is the key under which a record's severity counts as an attribute.
const severityKey = "log.severity"

// Logs reads the number and values of log records. It leaves ld as it is.
func (rd *Reader) Logs(ld plog.Logs) *batch.Batch {
	records := signal[plog.LogRecord]{LogRecords, "{record}", batch.Counter, plog.LogRecord.Attributes, recordField, (*Reader).readRecord}
	for i := range ld.ResourceLogs().Len() {
		rl := ld.ResourceLogs().At(i)
		rd.enterResource(rl.Resource())
		for j := range rl.ScopeLogs().Len() {
			sl := rl.ScopeLogs().At(j)
			rd.enterScope(sl.Scope())
			readEvents(rd, &records, sl.LogRecords().Len(), sl.LogRecords().At)
		}
		rd.leaveResource()
	}
	return rd.finish()
}

func (rd *Reader) readRecord(e *event, record plog.LogRecord) {
	made, observed := record.Timestamp(), record.ObservedTimestamp()
	e.traceID, e.spanID, e.time = record.TraceID(), record.SpanID(), max(made, observed)
	e.weight = wholeWeight(rd.settings.RecordWeight(record))
	e.own = batch.Number{Int: int64(e.weight)}

	// Records have no ids. They are known by their times and spans, and by all of the first,
	// for a clock that gives several the same time. Where that proves nothing, their bodies count too.
	var content attr.ID
	scanner := rd.scanners[attr.Point]
	if len(rd.fingerprint.words) == 0 {
		scanner.Use(nil, true)
		scanner.Begin()
		scanner.Map(record.Attributes())
		content, _ = scanner.End()
		scanner.Use(rd.run.selections, false)
	}
	f, span := &rd.fingerprint, binary.LittleEndian.Uint64(e.spanID[:])
	if f.evidence < enoughEvidence || f.lastTime == e.time {
		content = content.Plus(rd.settings.Seed.Text(attr.Body, record.Body().AsString()))
		f.noteTime(uint64(made))
		f.noteTime(uint64(observed))
		f.noteValue(span, evidenceOfID)
	}
	f.lastTime = e.time
	f.add(content.Plus(attr.ID{Lo: span}), uint64(made), uint64(observed))

	scanner.Begin()
	scanner.Map(record.Attributes())
	scanner.String(severityKey, severity(record))
}

func recordField(record plog.LogRecord, name string) string {
	if name == severityKey {
		return severity(record)
	}
	return ""
}

// severity names the range of a record's severity number, which, unlike its
// text, is spelled the same by every logger.
func severity(record plog.LogRecord) string {
	n := record.SeverityNumber()
	if n < plog.SeverityNumberTrace || n > plog.SeverityNumberFatal4 {
		return record.SeverityText()
	}
	return [...]string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"}[(n-1)/4]
}
