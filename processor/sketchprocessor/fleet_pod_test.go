package sketchprocessor_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

// fleetObservation is one true value and its source's bucket, in seconds.
type fleetObservation struct{ value, lower, upper float64 }

// fleetPod measures and exports as an SDK does.
type fleetPod struct {
	resource   []string
	kind, unit string
	// perSecond converts seconds to the pod's unit.
	perSecond float64
	// bounds is nil for an exponential histogram.
	bounds         []float64
	scale          int
	median, spread float64
	hasExtremes    bool
	// old pods were running before the collector, and undated ones send no start time.
	old, undated bool
	start        float64
	// values holds what each route has measured since start, in the pod's unit.
	values map[string][]float64
}

func newFleetPod(random *rand.Rand, number int) *fleetPod {
	p := &fleetPod{
		resource: []string{fmt.Sprint("service.name=s", random.IntN(2)), fmt.Sprint("service.instance.id=pod", number)},
		kind:     []string{"delta", "cumulative", "cumulative"}[random.IntN(3)],
		unit:     "s", perSecond: 1, scale: random.IntN(10) - 1, hasExtremes: random.IntN(4) > 0,
		median: math.Exp(random.NormFloat64() - 2), spread: 0.2 + 1.5*random.Float64(),
		start: 0.5, values: map[string][]float64{},
	}
	if random.IntN(2) == 0 {
		p.unit, p.perSecond = "ms", 1000
	}
	p.bounds = [][]float64{
		nil, nil, nil,
		{0, 5, 10, 25, 50, 75, 100, 250, 500, 750, 1000, 2500, 5000, 7500, 10000},
		{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10},
		{0.3 * p.perSecond, 1.2 * p.perSecond},
	}[random.IntN(6)]
	if p.old = p.kind == "cumulative" && random.IntN(3) == 0; p.old {
		p.start, p.undated = -5000, random.IntN(2) == 0
	}
	return p
}

// measure records a value, which is now and then 0, and returns it in the pod's unit.
func (p *fleetPod) measure(random *rand.Rand, route string) float64 {
	v := p.perSecond * p.median * math.Exp(p.spread*random.NormFloat64())
	if random.IntN(100) == 0 && (p.bounds == nil || p.bounds[0] == 0) {
		v = 0
	}
	p.values[route] = append(p.values[route], v)
	return v
}

func (p *fleetPod) index(v float64) int {
	if p.bounds != nil {
		i, _ := slices.BinarySearch(p.bounds, v)
		return i
	}
	return int(math.Ceil(math.Ldexp(math.Log2(v), p.scale))) - 1
}

func (p *fleetPod) observation(v float64) fleetObservation {
	if v == 0 {
		return fleetObservation{}
	}
	i := p.index(v)
	lower, upper := math.Exp2(math.Ldexp(float64(i), -p.scale)), math.Exp2(math.Ldexp(float64(i+1), -p.scale))
	if p.bounds != nil {
		edges := slices.Concat([]float64{math.Inf(-1)}, p.bounds, []float64{math.Inf(1)})
		lower, upper = edges[i], edges[i+1]
	}
	return fleetObservation{v / p.perSecond, lower / p.perSecond, upper / p.perSecond}
}

func (p *fleetPod) restart(at float64) {
	p.start, p.old = at, false
	clear(p.values)
}

// export returns one request, with a histogram and a counter for each route.
func (p *fleetPod) export(at float64) []scenario.Point {
	var histograms, counters []scenario.Point
	for _, route := range slices.Sorted(maps.Keys(p.values)) {
		point := func(name, unit string, fields map[string]string) scenario.Point {
			if fields["time"] = scenario.List(at); !p.undated {
				fields["start"] = scenario.List(p.start)
			}
			return scenario.Point{Kind: p.kind, Name: name, Unit: unit, Resource: p.resource, Attributes: []string{"route=" + route}, Fields: fields}
		}
		values := p.values[route]
		histograms = append(histograms, point("latency", p.unit, p.histogram(values)))
		counters = append(counters, point("requests", "", map[string]string{"value": strconv.Itoa(len(values))}))
	}
	if p.kind == "delta" {
		p.restart(at)
	}
	return append(histograms, counters...)
}

func (p *fleetPod) histogram(values []float64) map[string]string {
	var (
		sum    float64
		zeros  uint64
		filled = map[int]uint64{}
	)
	for _, v := range values {
		if sum += v; v == 0 && p.bounds == nil {
			zeros++
		} else {
			filled[p.index(v)]++
		}
	}
	counts := func(first, last int) string {
		list := make([]uint64, last-first+1)
		for i, n := range filled {
			list[i-first] = n
		}
		return scenario.List(list...)
	}

	fields := map[string]string{"sum": scenario.List(sum)}
	if p.hasExtremes {
		fields["min"], fields["max"] = scenario.List(slices.Min(values)), scenario.List(slices.Max(values))
	}
	if p.bounds != nil {
		fields["bounds"], fields["counts"] = scenario.List(p.bounds...), counts(0, len(p.bounds))
		return fields
	}
	fields["scale"], fields["zero"] = strconv.Itoa(p.scale), scenario.List(zeros)
	if indexes := slices.Sorted(maps.Keys(filled)); len(indexes) > 0 {
		fields["positive"] = fmt.Sprint(indexes[0], ":", counts(indexes[0], indexes[len(indexes)-1]))
	}
	return fields
}
