package tracestate

import "strings"

// W3C's limits on the halves of a key of the form tenant@system.
const (
	maxTenant = 241
	maxSystem = 14
)

func validKey(key string) bool {
	tenant, system, shared := strings.Cut(key, "@")
	if !shared {
		return validName(key, maxText) && isLower(key[0])
	}
	return validName(tenant, maxTenant) && isLowerOrDigit(tenant[0]) && validName(system, maxSystem) && isLower(system[0])
}

func validName(name string, longest int) bool {
	return name != "" && len(name) <= longest && all(name, func(c byte) bool {
		return isLowerOrDigit(c) || c == '_' || c == '-' || c == '*' || c == '/'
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
