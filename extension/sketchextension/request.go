package sketchextension

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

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
