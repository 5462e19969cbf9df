package query

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// demand is what a query takes from an expression: for each group of series that agree in
// some labels, their sum, their least or greatest, or only that there are any.
type demand struct {
	op     parser.ItemType
	labels labelSet
	// why says what asks for each series by itself.
	why string
}

func eachSeries(why string) demand { return demand{parser.SUM, labelSet{inverted: true}, why} }

// need is a demand on stored series.
type need struct {
	demand
	// name tests a series' name. Each name that passes begins with one of the prefixes.
	name     func(string) bool
	prefixes []string
	// window is the range of the rate or increase that is taken of them, or 0 if their values are read. It may be oneStep.
	window time.Duration
	// absence names what asks whether they have stopped, if anything does.
	absence string
	// required has the labels without which no series matches.
	required []string
}

// needs returns what a query needs. If it cannot be parsed, that is everything of every metric that it may name.
func (q *Query) needs() (all []need, err error) {
	p := parser.NewParser(parser.Options{EnableExperimentalFunctions: true, ExperimentalDurationExpr: true, EnableExtendedRangeSelectors: true, EnableBinopFillModifiers: true})
	for _, text := range q.variables.expand(q.Text) {
		d := eachSeries("it shows each series")
		if q.listsLabels {
			if text, d = unwrapVariable(text, d); text == "" {
				continue
			}
		}
		expr, parseErr := p.ParseExpr(text)
		if parseErr != nil {
			all, err = append(all, wordsOf(text)), parseErr
			continue
		}
		all = append(all, needsOf(expr, d)...)
	}
	for i := range all {
		all[i].labels = all[i].labels.or(setOf(q.variables.filters, false))
	}
	return all, err
}

var word = regexp.MustCompile(`[\w:.]+`)

func wordsOf(text string) need {
	var (
		tests    []func(string) bool
		prefixes []string
	)
	for _, name := range word.FindAllString(strings.NewReplacer(".*", unknown, ".+", unknown).Replace(text), -1) {
		if name != unknown {
			m := labels.MustNewMatcher(labels.MatchEqual, model.MetricNameLabel, name)
			tests, prefixes = append(tests, nameTest(m)), append(prefixes, namePrefix(m))
		}
	}
	return need{demand: eachSeries(unparsed), prefixes: prefixes, name: func(name string) bool {
		return slices.ContainsFunc(tests, func(test func(string) bool) bool { return test(name) })
	}}
}

const unparsed = "it cannot be parsed, and names the metric"

func needsOf(expr parser.Expr, d demand) []need {
	switch e := expr.(type) {
	case *parser.VectorSelector:
		return []need{selectorNeed(e, d)}
	case *parser.MatrixSelector:
		return needsOf(e.VectorSelector, d)
	case *parser.ParenExpr:
		return needsOf(e.Expr, d)
	case *parser.SubqueryExpr:
		return needsOf(e.Expr, d)
	case *parser.UnaryExpr:
		return needsOf(e.Expr, d.linear())
	case *parser.AggregateExpr:
		return slices.Concat(needsOf(e.Expr, d.through(e)), needsOf(e.Param, eachSeries("it reads a single series")))
	case *parser.BinaryExpr:
		return binaryNeeds(e, d)
	case *parser.Call:
		return callNeeds(e, d)
	}
	return nil
}

func selectorNeed(e *parser.VectorSelector, d demand) need {
	var (
		tests    []func(string) bool
		required []string
		prefix   string
	)
	for _, m := range e.LabelMatchers {
		if !m.Matches("") && !strings.Contains(m.Name+m.Value, unknown) && m.Name != model.MetricNameLabel && m.Name != model.BucketLabel {
			required = append(required, m.Name)
		}
		if m.Name == model.MetricNameLabel {
			tests, prefix = append(tests, nameTest(m)), cmp.Or(prefix, namePrefix(m))
		} else if m.Type != labels.MatchRegexp || m.Value != ".*" {
			d.labels = d.labels.or(setOf([]string{m.Name}, false))
		}
	}
	return need{demand: d, required: required, prefixes: []string{prefix}, name: func(name string) bool {
		return !slices.ContainsFunc(tests, func(test func(string) bool) bool { return !test(name) })
	}}
}

func takesEach(what string) demand { return eachSeries(what + " takes each series by itself") }

// linear returns the demand on the operand of something that a sum can be taken before or after.
func (d demand) linear() demand {
	if d.op == parser.SUM || d.op == parser.GROUP {
		return d
	}
	return takesEach(d.op.String())
}

// through returns the demand on the operand of an aggregation.
func (d demand) through(e *parser.AggregateExpr) demand {
	grouping := setOf(e.Grouping, e.Without)
	inner := demand{op: e.Op, labels: grouping, why: "its result has every label but those in `without`"}
	if !e.Without {
		inner.why = "a variable chooses its labels"
	}
	switch choosesSeries := e.Op == parser.TOPK || e.Op == parser.BOTTOMK || e.Op == parser.LIMITK || e.Op == parser.LIMIT_RATIO; {
	case d.op == parser.GROUP && !choosesSeries && e.Op != parser.COUNT_VALUES, d.op == e.Op:
		inner.op, inner.labels = d.op, grouping.and(d.labels)
	case e.Op == parser.COUNT:
		inner = takesEach("count")
		inner.op = parser.GROUP
	case e.Op != parser.SUM && e.Op != parser.MIN && e.Op != parser.MAX && e.Op != parser.GROUP:
		inner = takesEach(e.Op.String())
	}
	return inner
}

func binaryNeeds(e *parser.BinaryExpr, d demand) []need {
	if over, under, isMean := meanOfHistogram(e); isMean {
		return slices.Concat(needsOf(over, takesEach("/")), needsOf(under, takesEach("/")))
	}
	left, right := takesEach(e.Op.String()), takesEach(e.Op.String())
	switch {
	case e.Op == parser.LAND || e.Op == parser.LUNLESS:
		matched := setOf(e.VectorMatching.MatchingLabels, !e.VectorMatching.On)
		left.op, left.labels = d.op, d.labels.or(matched)
		right.op, right.labels = parser.GROUP, matched
		if e.Op == parser.LUNLESS && !filters(e.RHS) {
			return slices.Concat(needsOf(e.LHS, left), awaitEnd(needsOf(e.RHS, right), "unless"))
		}
	case (e.Op == parser.MUL || e.Op == parser.DIV) && e.RHS.Type() == parser.ValueTypeScalar && e.LHS.Type() == parser.ValueTypeVector:
		left = d.linear()
	case e.Op == parser.MUL && e.LHS.Type() == parser.ValueTypeScalar && e.RHS.Type() == parser.ValueTypeVector:
		right = d.linear()
	}
	return slices.Concat(needsOf(e.LHS, left), needsOf(e.RHS, right))
}

// filters reports whether an expression has a comparison, which lets idle series go before they end.
func filters(expr parser.Expr) (found bool) {
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		e, isBinary := node.(*parser.BinaryExpr)
		found = found || isBinary && e.Op.IsComparisonOperator() && !e.ReturnBool
		return nil
	})
	return found
}

// meanOfHistogram rewrites avg(x_sum) / avg(x_count) with sums. Both average as many series, so that number cancels.
func meanOfHistogram(e *parser.BinaryExpr) (over, under parser.Expr, isMean bool) {
	var (
		sums   [2]parser.AggregateExpr
		series [2]string
	)
	for i, side := range []parser.Expr{e.LHS, e.RHS} {
		average, ok := side.(*parser.AggregateExpr)
		if e.Op != parser.DIV || !ok || average.Op != parser.AVG {
			return nil, nil, false
		}
		selectors := parser.ExtractSelectors(average)
		if len(selectors) != 1 {
			return nil, nil, false
		}
		sums[i], series[i] = *average, fmt.Sprint(average.Without, average.Grouping, selectors[0])
		sums[i].Op = parser.SUM
	}
	return &sums[0], &sums[1], series[0] != series[1] && strings.Replace(series[0], `_sum"`, `_count"`, 1) == series[1]
}

func callNeeds(e *parser.Call, d demand) (all []need) {
	switch name := e.Func.Name; name {
	case "rate", "increase", "irate":
		matrix, isStored := e.Args[0].(*parser.MatrixSelector)
		if !isStored {
			break
		}
		all = needsOf(matrix, d.linear())
		if all[0].window = matrix.Range; matrix.RangeExpr != nil {
			all[0].window = time.Hour // An expression, such as 2*step(), is not worked out.
		}
		return all
	case "histogram_count", "histogram_sum":
		return needsOf(e.Args[0], d.linear())
	case "label_replace", "label_join":
		sources := e.Args[3:]
		if name == "label_replace" {
			sources = e.Args[3:4]
		}
		if d.labels.has(literal(e.Args[1])) || strings.Contains(literal(e.Args[1]), unknown) {
			for _, source := range sources {
				d.labels = d.labels.or(setOf([]string{literal(source)}, false))
			}
		}
		return needsOf(e.Args[0], d)
	}
	for _, argument := range e.Args {
		all = append(all, needsOf(argument, takesEach(e.Func.Name))...)
	}
	if strings.HasPrefix(e.Func.Name, "absent") {
		return awaitEnd(all, e.Func.Name)
	}
	return all
}

func awaitEnd(needs []need, what string) []need {
	for i := range needs {
		needs[i].absence = what
	}
	return needs
}

func literal(expr parser.Expr) string {
	switch e := expr.(type) {
	case *parser.StringLiteral:
		return e.Val
	case *parser.ParenExpr:
		return literal(e.Expr)
	}
	return unknown
}
