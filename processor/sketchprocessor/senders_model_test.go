package sketchprocessor_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

// trait is something that a simulated service does.
type trait string

// Honest traits must not cost a single observation, however much they look like faults.
const (
	restarts          trait = "restarts"
	restartsIntoBurst trait = "restarts into a burst"
	firstError        trait = "has a first error"
	burstOnNewRoute   trait = "has a burst on a new route"
	evenTwins         trait = "is evenly loaded twins"
	retries           trait = "retries"
	losesExports      trait = "loses exports"
	runsJobs          trait = "runs jobs"
)

// Faulty traits may, but then there must be a doubt.
const (
	scraperRestarts trait = "has a scraper that restarts"
	dips            trait = "dips"
	readsZero       trait = "reads zero once"
	jitters         trait = "has a start time that jitters"
	lateMetadata    trait = "gets its metadata late"
	scraperPair     trait = "has two scrapers"
	sharedResource  trait = "is replicas with one resource"
	forkedWorkers   trait = "is workers with one identity"
	renamesRoutes   trait = "renames its routes"
	opensFilter     trait = "gets an old stream through a filter"
	sparseBounds    trait = "leaves out empty buckets"
)

// impossible lists the faults that exclude each other: a scraper's targets have resources
// of their own and one start time each, and forked workers inherit theirs.
var impossible = map[trait][]trait{
	scraperRestarts: {evenTwins, sharedResource}, scraperPair: {evenTwins, sharedResource}, sharedResource: {scraperRestarts, scraperPair},
	jitters: {forkedWorkers}, forkedWorkers: {jitters},
}

const (
	simulatedSeconds = 1800
	oldAge           = 9 * 3600
	// seenAfter is the number of exports after which a service may change.
	seenAfter = 4
)

// timedRequest is a request and the second in which it arrives.
type timedRequest struct {
	at     float64
	points []scenario.Point
}

// simulatedService makes the exports of one service, and knows what it has observed since its first.
type simulatedService struct {
	random  *rand.Rand
	name    string
	traits  []trait
	period  float64
	exports int
	// load is the mean increase of its main route in one export.
	load                   int
	old, undated, nameless bool
	// moments says in which export each trait shows, if it does so once.
	moments map[trait]int

	requests []timedRequest
	truth    int
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func newSimulatedService(random *rand.Rand, name string, honest bool) *simulatedService {
	s := &simulatedService{
		random: random, name: name, period: pick(random, 15.0, 30, 60), load: pick(random, 20, 300, 5000), moments: map[trait]int{},
		old: random.IntN(2) == 0, nameless: random.IntN(3) == 0,
	}
	s.exports, s.undated = min(int(simulatedSeconds/s.period)-5, 40), s.old && random.IntN(2) == 0
	// An export lies between any two events, which could otherwise hide each other from anyone.
	moments := random.Perm(s.exports/2 - seenAfter)
	for i := range moments {
		moments[i] = seenAfter + 2*moments[i]
	}
	draw := func(n int, traits ...trait) {
		for range n {
			if t := pick(random, traits...); !s.has(t) && !slices.ContainsFunc(impossible[t], s.has) {
				s.traits, s.moments[t] = append(s.traits, t), moments[len(s.traits)]
			}
		}
	}
	draw(random.IntN(4), pick(random, restarts, restartsIntoBurst), firstError, burstOnNewRoute, evenTwins, retries, losesExports, runsJobs)
	if !honest {
		draw(1+random.IntN(3), scraperRestarts, dips, readsZero, jitters, lateMetadata, scraperPair, sharedResource, forkedWorkers, renamesRoutes, opensFilter, sparseBounds)
	}
	// Twins and replicas have only their start times to be told apart by, and a richer resource only its instance id.
	s.undated = s.undated && !s.has(evenTwins) && !s.has(sharedResource)
	s.nameless = (s.nameless || s.has(sharedResource)) && !s.has(lateMetadata)
	s.simulate()
	return s
}

func (s *simulatedService) has(t trait) bool { return slices.Contains(s.traits, t) }

// isEventful reports whether an export is that of an event, or the one after.
func (s *simulatedService) isEventful(export int) bool {
	return slices.Contains(slices.Collect(maps.Values(s.moments)), export&^1)
}

func (s *simulatedService) String() string {
	return fmt.Sprintf("%v at %v; %d every %v s; old %v, undated %v, nameless %v", s.traits, s.moments, s.load, s.period, s.old, s.undated, s.nameless)
}

// process is one writer of a service.
type process struct {
	// origin is the phase that its start times follow, which workers share.
	start, phase, origin float64
	load                 int
	totals               map[string]int
	// unseen is what it has observed since its last export that arrived.
	unseen int
}

func (s *simulatedService) simulate() {
	first := 1 + s.random.Float64()*s.period
	count, startGap, phaseGap := 1, 0.0, 0.0
	switch {
	case s.has(forkedWorkers):
		count, phaseGap = 2+s.random.IntN(3), pick(s.random, 0.002, s.period/5)
	case s.has(sharedResource):
		count, startGap, phaseGap = 4, 3.3, 3.3
	case s.has(evenTwins):
		count, startGap, phaseGap = 2, 0.3, 0.3
	}
	for n := range count {
		p := &process{start: first + float64(n)*startGap, phase: first + float64(n)*phaseGap, origin: first + float64(n)*startGap, load: s.load, totals: map[string]int{}}
		if s.has(forkedWorkers) {
			p.load = s.load * (count - n)
		}
		if s.old {
			p.start -= oldAge
			lifetime := p.load * int(oldAge/s.period)
			p.totals = map[string]int{"/": lifetime, "/rare": 40, "/filtered": lifetime}
		}
		s.run(p)
	}
	for job := 0; job < 3 && s.has(runsJobs); job++ {
		// Jobs are a service of their own, which has no period.
		at, n := float64(400+300*job), 1+s.random.IntN(9000)
		resource := []string{"service.name=" + s.name + "-job", "service.instance.id=" + strconv.Itoa(job)}
		s.requests, s.truth = append(s.requests, timedRequest{at, s.points(resource, 1, at, map[string]int{"/": n})}), s.truth+n
	}
}

func (s *simulatedService) run(p *process) {
	observe := func(route string, n int) { p.totals[route], p.unseen = p.totals[route]+n, p.unseen+n }
	for i := range s.exports {
		at := p.phase + float64(i+1)*s.period
		now := func(t trait) bool { return s.has(t) && s.moments[t] == i }
		burst := 40 * s.load
		if !s.old {
			// A total that lands on the old one, or a little above, could as well continue it.
			burst = p.totals["/"] * pick(s.random, 1, 6) / 2
		}
		if now(restarts) || now(restartsIntoBurst) {
			p.start, p.totals, p.unseen = at-p.phase+p.origin-s.period/3, map[string]int{}, 0
		}
		if now(restartsIntoBurst) {
			observe("/", burst)
		}
		if now(scraperRestarts) {
			p.start = at - p.phase + p.origin - s.period/3
		}
		if now(firstError) {
			observe("/fails", 1)
		}
		if now(burstOnNewRoute) {
			observe("/import", 50*s.load)
		}
		observe("/", p.load/2+s.random.IntN(p.load))
		if p.totals["/filtered"] > 0 {
			p.totals["/filtered"] += s.load
			if s.has(opensFilter) && i > s.moments[opensFilter] {
				p.unseen += s.load
			}
		}
		if i == 0 && s.old {
			p.unseen = 0
		}
		if s.has(losesExports) && i >= seenAfter && i < s.exports-1 && !s.isEventful(i) && s.random.IntN(4) == 0 {
			continue
		}
		s.truth, p.unseen = s.truth+p.unseen, 0
		s.export(p, i, at)
	}
}

// export adds the requests in which one export arrives.
func (s *simulatedService) export(p *process, i int, at float64) {
	since := func(t trait) bool { return s.has(t) && i >= s.moments[t] }
	totals := map[string]int{}
	for route, total := range p.totals {
		switch {
		case route == "/filtered" && !since(opensFilter):
		case since(renamesRoutes):
			totals["/v2"+route] = total
		case route == "/" && s.has(readsZero) && s.moments[readsZero] == i:
			totals[route] = 0
		case route == "/" && s.has(dips) && i%7 == 6:
			totals[route] = max(0, total-2*s.load)
		default:
			totals[route] = total
		}
	}
	resource, start := []string{"service.name=" + s.name}, p.start
	if !s.nameless {
		resource = append(resource, "service.instance.id=pod")
	}
	if s.has(lateMetadata) && i >= s.moments[lateMetadata]%3+1 {
		resource = append(resource, "k8s.node.name=node")
	}
	if s.has(jitters) {
		start += s.random.Float64() / 1000
	}
	if s.has(scraperPair) {
		s.requests = append(s.requests, timedRequest{at + 0.001, s.points(append(slices.Clip(resource), "prometheus_replica=b"), start, at+0.001, totals)})
		resource = append(resource, "prometheus_replica=a")
	}
	request := timedRequest{at, s.points(resource, start, at, totals)}
	s.requests = append(s.requests, request)
	if s.has(retries) && s.random.IntN(4) == 0 {
		s.requests = append(s.requests, timedRequest{at + 2*s.period*s.random.Float64(), request.points})
	}
}

// points returns a counter and a histogram for each route. A third of the observations are in each of three buckets.
func (s *simulatedService) points(resource []string, start, at float64, totals map[string]int) []scenario.Point {
	var counters, histograms []scenario.Point
	for route, total := range totals {
		point := func(name string, fields map[string]string) scenario.Point {
			if fields["time"] = scenario.List(at); !s.undated || start == 1 {
				fields["start"] = scenario.List(start)
			}
			return scenario.Point{Kind: "cumulative", Name: name, Resource: resource, Attributes: []string{"route=" + route}, Fields: fields}
		}
		n := uint64(total)
		buckets := map[string]string{"bounds": "1,2,4", "counts": scenario.List((n+2)/3, (n+1)/3, n/3, 0)}
		if s.has(sparseBounds) && at < 200 {
			buckets = map[string]string{"bounds": "4", "counts": scenario.List(n, 0)}
		}
		counters, histograms = append(counters, point("requests", map[string]string{"value": strconv.Itoa(total)})), append(histograms, point("latency", buckets))
	}
	return append(counters, histograms...)
}
