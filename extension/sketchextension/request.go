package sketchextension

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

const (
	defaultLimit  = 50
	maxLimit      = 200
	maxQuestions  = 32
	maxFilterText = 256
)

// requestError is a fault of the request, with its HTTP status.
type requestError struct {
	status int
	cause  string
	// parameter is the one at fault, if any.
	parameter string
}

func (e *requestError) Error() string { return e.cause }

func notFound(format string, args ...any) error {
	return &requestError{http.StatusNotFound, fmt.Sprintf(format, args...), ""}
}

// request reads parameters. It keeps the first fault in err, which a handler checks once it has read them all.
type request struct {
	ctx    context.Context
	values url.Values
	err    error
}

func (r *request) reject(name, text, remedy string) {
	if r.err == nil {
		r.err = &requestError{http.StatusBadRequest, fmt.Sprintf("%s is %.64q: %s", name, text, remedy), name}
	}
}

func (r *request) text(name string) string { return strings.TrimSpace(r.values.Get(name)) }

// word returns one of choices, by default the first.
func (r *request) word(name string, choices ...string) string {
	word := strings.ToLower(r.text(name))
	if slices.Contains(choices, word) {
		return word
	}
	if word != "" {
		r.reject(name, word, "write "+strings.Join(choices, " or "))
	}
	return choices[0]
}

func (r *request) whole(name string, absent, least, most int) int {
	text := r.text(name)
	if text == "" {
		return absent
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		r.reject(name, text, fmt.Sprintf("write a whole number from %d to %d", least, most))
	}
	return n
}

func (r *request) paging() inspect.Paging {
	return inspect.Paging{Offset: r.whole("offset", 0, 0, math.MaxInt32), Limit: r.whole("limit", defaultLimit, 1, maxLimit)}
}

func (r *request) filter() inspect.Filter {
	text := r.text("filter")
	if len(text) > maxFilterText {
		r.reject("filter", text, fmt.Sprintf("shorten it to %d bytes", maxFilterText))
	}
	return inspect.NewFilter(text)
}

func (r *request) flag(name string) bool { return r.word(name, "false", "true") == "true" }

// spacedUnit finds the space in "99 %" and "300 ms". A word that starts with p or inf is a number of its own.
var spacedUnit = regexp.MustCompile(`(?i)(\d)\s+(%|[^\s\d.,+\-pi])`)

// several reads a parameter that may be repeated, or hold several numbers with spaces between them.
func several[T any](r *request, name string, parse func(string) (T, bool), remedy string) []T {
	var numbers []T
	text := spacedUnit.ReplaceAllString(strings.Join(r.values[name], " "), "$1$2")
	for word := range strings.FieldsSeq(text) {
		number, ok := parse(strings.TrimSuffix(word, ","))
		if !ok {
			r.reject(name, word, remedy)
		}
		if numbers = append(numbers, number); len(numbers) > maxQuestions {
			r.reject(name, text, fmt.Sprintf("ask for at most %d at a time", maxQuestions))
			break
		}
	}
	return numbers
}

func (r *request) percentile(name string, absent float64) float64 {
	text := r.text(name)
	if text == "" {
		return absent
	}
	digits, _ := cutPercent(text)
	percentile, ok := parseNumber(digits)
	if !ok || percentile < 0 || percentile > 100 {
		r.reject(name, text, "write a percentile from 0 to 100")
	}
	return percentile
}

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

// unitCode returns OpenTelemetry's code for a unit as people type it.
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
