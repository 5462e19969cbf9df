package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
)

const (
	requestDuration = "http.server.request.duration"
	queryDuration   = "db.client.operation.duration"

	podsPerService   = 8
	customers        = 2000
	requestsPerRound = 24_000
	sessionsPerRound = 250
	visitsPerSession = 3
	// One session in so many fails, in its last visit.
	failingEvery = 50
)

// service is one kind of pod.
type service struct {
	name    string
	median  float64 // seconds
	buckets string
	format  fleet.Format
}

func services() []service {
	return []service{
		{"catalog", 0.03, "exponential, cumulative", fleet.Format{}},
		{"checkout", 0.2, "exponential, delta", fleet.Format{Delta: true}},
		{"search", 0.08, "14 bounds, cumulative", fleet.Format{Bounds: fleet.HTTPBounds()}},
	}
}

// truth is what the fleet really did.
type truth struct {
	series    map[[3]string]bool   // pod, customer and metric
	byService map[string][]float64 // request durations
	requests  map[string]float64   // by customer
	queries   map[string][]float64 // query durations, by customer
	visits    fleet.Visits
	// failed has the traces of each session that failed, in order.
	failed map[string][]string
}

func newTruth() *truth {
	return &truth{
		series: map[[3]string]bool{}, byService: map[string][]float64{},
		requests: map[string]float64{}, queries: map[string][]float64{}, visits: fleet.Visits{}, failed: map[string][]string{},
	}
}

type pod struct {
	*fleet.Pod
	service
	id string
}

// traffic is the simulated fleet and its users.
type traffic struct {
	pods      []pod
	shop      *fleet.Shop
	random    *rand.Rand
	customers *rand.Zipf
	sessions  int
}

func newTraffic(ctx context.Context, receiver string) (*traffic, error) {
	t := &traffic{random: rand.New(rand.NewPCG(1, 1))}
	t.customers = rand.NewZipf(t.random, 1.1, 1, customers-1)
	for _, s := range services() {
		for n := range podsPerService {
			sdk, err := fleet.NewPod(ctx, fleet.Sender{Address: receiver, Service: s.name, Instance: strconv.Itoa(n)}, s.format)
			if err != nil {
				return nil, err
			}
			t.pods = append(t.pods, pod{sdk, s, fmt.Sprint(s.name, n)})
		}
	}
	var err error
	t.shop, err = fleet.OpenShop(ctx, fleet.ShopConfig{Addresses: []string{receiver}})
	return t, err
}

// round has every pod serve requests and export, and new users visit the shop.
func (t *traffic) round(ctx context.Context, sent *truth) error {
	for _, p := range t.pods {
		for range requestsPerRound / len(t.pods) {
			t.serve(ctx, p, sent)
		}
		if err := p.Export(ctx); err != nil {
			return err
		}
	}
	return t.browse(ctx, sent)
}

func (t *traffic) browse(ctx context.Context, sent *truth) error {
	first := t.sessions
	t.sessions += sessionsPerRound
	for visit := 1; visit <= visitsPerSession; visit++ {
		for n := first; n < t.sessions; n++ {
			var failure fleet.Failure
			session, fails := fmt.Sprint("session-", n), n%failingEvery == 0
			if fails && visit == visitsPerSession {
				failure = fleet.Failure{Service: "payments", Logged: true}
			}
			traceID, err := t.shop.VisitWith(ctx, session, failure)
			if err != nil {
				return err
			}
			if sent.visits[traceID] = session; fails {
				sent.failed[session] = append(sent.failed[session], traceID)
			}
		}
		if err := t.shop.Flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *traffic) serve(ctx context.Context, p pod, sent *truth) {
	rank := t.customers.Uint64()
	id := fmt.Sprintf("customer-%04d", (rank*739+421)%customers) // so that a name says nothing of its rank
	request := p.median * math.Exp(0.6*t.random.NormFloat64())
	if t.random.IntN(25) == 0 {
		request *= 6 // a cache miss
	}
	query := 0.004 * float64(1+rank%4) * math.Exp(0.5*t.random.NormFloat64())
	customer := attribute.String("customer.id", id)
	p.Record(ctx, requestDuration, "s", request, customer)
	// The service with coarse buckets has no database, so that each customer's p99 comes from fine ones.
	if p.format.Bounds == nil {
		p.Record(ctx, queryDuration, "s", query, customer)
		sent.queries[id] = append(sent.queries[id], query)
		sent.series[[3]string{p.id, id, queryDuration}] = true
	}
	sent.series[[3]string{p.id, id, requestDuration}] = true
	sent.byService[p.name] = append(sent.byService[p.name], request)
	sent.requests[id]++
}
