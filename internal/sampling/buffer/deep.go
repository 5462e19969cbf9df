package buffer

import (
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"
)

// pdata writes values of any depth, and its JSON decoder reads them, but its protobuf decoder stops
// at about 30 nested maps. So each value is passed to it as opaque bytes, and is decoded here.

// The fields of OTLP's AnyValue.
const (
	stringField protowire.Number = iota + 1
	boolField
	intField
	doubleField
	arrayField
	mapField
	bytesField
)

// valuePaths lists the fields of a message that lead to values. An empty list is a value.
type valuePaths map[protowire.Number]valuePaths

var keyValuePaths = valuePaths{2: {}}

func requestPaths(item valuePaths) valuePaths {
	scope := valuePaths{1: {3: keyValuePaths}, childrenField: item}
	return valuePaths{resourcesField: {1: {1: keyValuePaths}, childrenField: scope}}
}

// UnmarshalDeepTraces decodes a request whose values may be nested to any depth.
func UnmarshalDeepTraces(request []byte) (ptrace.Traces, error) {
	span := valuePaths{9: keyValuePaths, 11: {3: keyValuePaths}, 13: {4: keyValuePaths}}
	data, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(wrapValues(request, requestPaths(span)))
	if err != nil {
		return data, err
	}
	for _, resource := range data.ResourceSpans().All() {
		unwrapAll(resource.Resource().Attributes())
		for _, scope := range resource.ScopeSpans().All() {
			unwrapAll(scope.Scope().Attributes())
			for _, span := range scope.Spans().All() {
				unwrapAll(span.Attributes())
				for _, event := range span.Events().All() {
					unwrapAll(event.Attributes())
				}
				for _, link := range span.Links().All() {
					unwrapAll(link.Attributes())
				}
			}
		}
	}
	return data, nil
}

// UnmarshalDeepLogs is UnmarshalDeepTraces for logs.
func UnmarshalDeepLogs(request []byte) (plog.Logs, error) {
	data, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(wrapValues(request, requestPaths(valuePaths{5: {}, 6: keyValuePaths})))
	if err != nil {
		return data, err
	}
	for _, resource := range data.ResourceLogs().All() {
		unwrapAll(resource.Resource().Attributes())
		for _, scope := range resource.ScopeLogs().All() {
			unwrapAll(scope.Scope().Attributes())
			for _, record := range scope.LogRecords().All() {
				unwrapAll(record.Attributes())
				unwrap(record.Body())
			}
		}
	}
	return data, nil
}

// wrapValues returns a message in which each value has become a bytes value that holds it.
func wrapValues(message []byte, paths valuePaths) []byte {
	if len(paths) == 0 {
		if len(message) == 0 {
			return nil
		}
		return appendField(nil, bytesField, message)
	}
	for field, within := range paths {
		var wrapped []byte
		others := split(message, field, func(child []byte) { wrapped = appendField(wrapped, field, wrapValues(child, within)) })
		message = append(others, wrapped...) //nolint:gocritic // others is the rest of message.
	}
	return message
}

func unwrapAll(attributes pcommon.Map) {
	for _, value := range attributes.All() {
		unwrap(value)
	}
}

func unwrap(value pcommon.Value) {
	if value.Type() == pcommon.ValueTypeBytes {
		decodeValue(value.Bytes().AsRaw(), value)
	}
}

func decodeValue(message []byte, into pcommon.Value) {
	field, _, length := protowire.ConsumeTag(message)
	if length < 0 {
		return
	}
	number, _ := protowire.ConsumeVarint(message[length:])
	contents, _ := protowire.ConsumeBytes(message[length:])
	switch field {
	case stringField:
		into.SetStr(string(contents))
	case boolField:
		into.SetBool(number != 0)
	case intField:
		into.SetInt(int64(number))
	case doubleField:
		bits, _ := protowire.ConsumeFixed64(message[length:])
		into.SetDouble(math.Float64frombits(bits))
	case arrayField:
		values := into.SetEmptySlice()
		split(contents, 1, func(value []byte) { decodeValue(value, values.AppendEmpty()) })
	case mapField:
		entries := into.SetEmptyMap()
		split(contents, 1, func(entry []byte) {
			var key, value []byte
			split(split(entry, 2, func(v []byte) { value = v }), 1, func(k []byte) { key = k })
			decodeValue(value, entries.PutEmpty(string(key)))
		})
	case bytesField:
		into.SetEmptyBytes().FromRaw(contents)
	default:
	}
}
