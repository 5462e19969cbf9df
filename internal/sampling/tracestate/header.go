package tracestate

import (
	"strings"
)

// The keys of the tracestate members that hold a State.
const (
	OTelKey = "ot"
	MarkKey = "otelsketch"
)

const (
	// W3C's limits. Keys and values have the same one.
	maxMembers = 32
	maxText    = 256

	// The stock samplers drop a span whose tracestate is past either of these.
	stockMembers = 31
	stockLength  = 1024
)

// Parse reads a span's tracestate. What is malformed counts as absent, and of
// repeated keys the first counts. It does not allocate.
func Parse(header string) State {
	return ParseMembers(ownMembers(header))
}

// ParseMembers is Parse, given the values of OTelKey and MarkKey.
func ParseMembers(otel, mark string) State {
	if otel == "" && mark == "" {
		return State{}
	}
	return Fields{Threshold: subValue(otel, "th:"), Randomness: subValue(otel, "rv:"), Mark: mark}.State()
}

// Header returns a valid tracestate that records s, followed by the well-formed
// entries of others in old. Those that would take it past a limit that old was
// within are left out, from the right, as W3C prescribes.
func (s State) Header(old string) string {
	var buffer [128]byte
	otel, _ := ownMembers(old)
	header := s.appendOTel(buffer[:0], otel)
	members := min(len(header), 1)
	if s.hasMark {
		header = appendThreshold(append(separate(header, ','), MarkKey+"="...), s.mark)
		members++
	}

	room := stockMembers
	if strings.Count(strings.TrimSuffix(old, ","), ",") >= stockMembers {
		room = maxMembers
	}
	for rest := old; rest != "" && members < room; {
		var key, value string
		key, value, rest = nextMember(rest)
		if key == OTelKey || key == MarkKey || !validKey(key) || !validValue(value) {
			continue
		}
		if len(old) <= stockLength && len(header)+len(",=")+len(key)+len(value) > stockLength {
			break
		}
		header = append(append(append(separate(header, ','), key...), '='), value...)
		members++
	}
	return string(header)
}

// appendOTel writes OpenTelemetry's member, with the sub-keys of old that are
// not ours. It writes nothing if the member would be empty.
func (s State) appendOTel(header []byte, old string) []byte {
	var buffer [64]byte
	value := buffer[:0]
	if s.hasThreshold {
		value = appendThreshold(append(value, "th:"...), s.threshold)
	}
	if s.hasRandomness {
		value = appendHex(append(separate(value, ';'), "rv:"...), uint64(s.randomness))
	}
	for old != "" {
		var pair string
		pair, old, _ = strings.Cut(old, ";")
		if othersPair(pair) && len(value)+len(";")+len(pair) <= maxText {
			value = append(separate(value, ';'), pair...)
		}
	}
	if len(value) == 0 {
		return header
	}
	return append(append(header, OTelKey+"="...), value...)
}

func separate(list []byte, separator byte) []byte {
	if len(list) == 0 {
		return list
	}
	return append(list, separator)
}

func ownMembers(header string) (otel, mark string) {
	for header != "" {
		var key, value string
		key, value, header = nextMember(header)
		switch {
		case key == OTelKey && otel == "":
			otel = value
		case key == MarkKey && mark == "":
			mark = value
		}
	}
	return otel, mark
}

func nextMember(header string) (key, value, rest string) {
	member, rest, _ := strings.Cut(header, ",")
	for member != "" && isSpace(member[0]) { // strings.Trim would build a table for each member.
		member = member[1:]
	}
	for member != "" && isSpace(member[len(member)-1]) {
		member = member[:len(member)-1]
	}
	key, value, _ = strings.Cut(member, "=")
	return key, value, rest
}

func subValue(otel, prefix string) string {
	for otel != "" {
		var pair string
		pair, otel, _ = strings.Cut(otel, ";")
		if value, ok := strings.CutPrefix(pair, prefix); ok {
			return value
		}
	}
	return ""
}
