package remote

import (
	"cmp"

	"github.com/VictoriaMetrics/easyproto"
	"github.com/klauspost/compress/snappy"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

const remoteWritePath = "/api/v1/write"

// The fields of Prometheus's WriteRequest, TimeSeries, Label and Sample.
const (
	seriesField             = 1
	labelField, sampleField = 1, 2
	nameField, textField    = 1, 2
	valueField              = 1
)

// decodeRemoteWrite turns each series of a remote write request into a gauge with its last sample.
func decodeRemoteWrite(body []byte) (pmetric.Metrics, error) {
	md := pmetric.NewMetrics()
	metrics := md.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
	request, err := snappy.Decode(nil, body)
	if err != nil {
		return md, err
	}
	return md, eachMessage(request, seriesField, func(series []byte) error {
		metric := metrics.AppendEmpty()
		point := metric.SetEmptyGauge().DataPoints().AppendEmpty()
		labelErr := eachMessage(series, labelField, func(label []byte) error {
			name, _, nameErr := easyproto.GetString(label, nameField)
			text, _, textErr := easyproto.GetString(label, textField)
			if point.Attributes().PutStr(name, text); name == "__name__" {
				metric.SetName(text)
			}
			return cmp.Or(nameErr, textErr)
		})
		return cmp.Or(labelErr, eachMessage(series, sampleField, func(sample []byte) error {
			value, _, err := easyproto.GetDouble(sample, valueField)
			point.SetDoubleValue(value)
			return err
		}))
	})
}

func eachMessage(parent []byte, number uint32, visit func([]byte) error) (err error) {
	var field easyproto.FieldContext
	for len(parent) > 0 && err == nil {
		if parent, err = field.NextField(parent); err == nil && field.FieldNum == number {
			message, _ := field.MessageData()
			err = visit(message)
		}
	}
	return err
}
