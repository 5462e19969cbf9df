package tracestate

import "strings"

// validKey follows W3C Trace Context Level 2, which allows every key that Level 1 does.
func validKey(key string) bool {
	return key != "" && len(key) <= maxText && isLowerOrDigit(key[0]) && all(key, func(c byte) bool {
		return isLowerOrDigit(c) || c == '_' || c == '-' || c == '*' || c == '/' || c == '@'
	})
}

// validValue takes a value that has no comma in it and no space after it.
func validValue(value string) bool {
	return value != "" && len(value) <= maxText && all(value, func(c byte) bool { return c >= ' ' && c <= '~' && c != '=' })
}

// othersPair reports whether pair is a well-formed part of OpenTelemetry's
// member, other than the threshold and the randomness.
func othersPair(pair string) bool {
	key, value, ok := strings.Cut(pair, ":")
	return ok && key != "" && key != "th" && key != "rv" && isLower(key[0]) && all(key, isLowerOrDigit) &&
		all(value, func(c byte) bool {
			return isLowerOrDigit(c) || c >= 'A' && c <= 'Z' || c == '.' || c == '_' || c == '-'
		})
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

func isLower(c byte) bool { return c >= 'a' && c <= 'z' }

func isLowerOrDigit(c byte) bool { return isLower(c) || c >= '0' && c <= '9' }

func all(text string, allowed func(byte) bool) bool {
	for _, c := range []byte(text) {
		if !allowed(c) {
			return false
		}
	}
	return true
}
