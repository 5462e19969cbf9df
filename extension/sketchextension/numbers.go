package sketchextension

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && !math.IsNaN(number)
}

// parseAmount takes 0.3, 300ms and 2KiB alike.
func parseAmount(text string) (inspect.Amount, bool) {
	if number, ok := parseNumber(text); ok {
		return inspect.Amount{Value: number}, true
	}
	digits := strings.TrimRightFunc(text, func(r rune) bool { return !unicode.IsDigit(r) })
	number, ok := parseNumber(digits)
	return inspect.Amount{Value: number, Unit: unitCode(text[len(digits):])}, ok
}

// unitCode returns OpenTelemetry's code for a unit as people type it, in any letter case.
func unitCode(typed string) string {
	codes := map[string]string{
		"sec": "s", "second": "s", "msec": "ms", "minute": "min", "hour": "h", "day": "d", "ms": "ms", "s": "s",
		"b": "By", "kb": "kBy", "mb": "MBy", "gb": "GBy", "tb": "TBy", "kib": "KiBy", "mib": "MiBy", "gib": "GiBy", "tib": "TiBy",
	}
	return cmp.Or(codes[strings.ToLower(typed)], typed)
}

// parseQuantile takes 0.99, p99, 99% and 99 alike.
func parseQuantile(text string) (float64, bool) {
	digits, percent := cutPercent(text)
	q, ok := parseNumber(digits)
	if ok && (percent || q > 1) {
		// 99.9/100 is not the float that 0.999 is, which can shift the rank.
		q, ok = parseNumber(strconv.FormatFloat(q, 'f', -1, 64) + "e-2")
	}
	return q, ok && q >= 0 && q <= 1
}

func cutPercent(text string) (digits string, found bool) {
	digits = strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(text), "p"), "%")
	return strings.TrimSpace(digits), len(digits) < len(text)
}
