package sketchprocessor

import (
	"context"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/multierr"

	"github.com/otelsketch/otelsketch/internal/testkit"
)

const faultInterval = 10 * time.Second

// dice is a source of chance for several goroutines. Once mended, nothing fails.
type dice struct {
	mu     sync.Mutex
	random *rand.Rand
	mended bool
}

func newDice(random *rand.Rand) *dice {
	return &dice{random: rand.New(rand.NewPCG(random.Uint64(), 4))}
}

func (d *dice) fails(chance float64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return !d.mended && d.random.Float64() < chance
}

func (d *dice) repair() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.mended = true
}

// exporterFault is how an exporter treats a share of its calls: it takes delay, and then answers err.
type exporterFault struct {
	chance float64
	delay  time.Duration
	err    error
	// tenant, if set, is the only one that it affects.
	tenant string
}

func (f exporterFault) answer(ctx context.Context, d *dice) error {
	if f.tenant != "" && f.tenant != testkit.TenantOf(ctx) || !d.fails(f.chance) {
		return nil
	}
	select {
	case <-time.After(f.delay):
		return f.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// drawExporters returns a pipeline's exporters, of which sink is healthy for the tenant red, and how long they may hold red up.
func drawExporters(random *rand.Rand, d *dice, sink *testkit.Sink) (exporters []consumer.ConsumeMetricsFunc, delay time.Duration) {
	if random.IntN(2) == 0 {
		fault := exporterFault{
			tenant: "blue", chance: oneOf(random, 0.3, 0.7),
			delay: oneOf(random, 0, 3*time.Second, 25*time.Second), err: oneOf(random, nil, errBusy),
		}
		return []consumer.ConsumeMetricsFunc{func(ctx context.Context, md pmetric.Metrics) error {
			if err := fault.answer(ctx, d); err != nil {
				return err
			}
			return sink.ConsumeMetrics(ctx, md)
		}}, 0
	}

	fault := exporterFault{
		tenant: oneOf(random, "", "blue"), chance: oneOf(random, 0.3, 1),
		delay: oneOf(random, 0, time.Hour), err: oneOf(random, errBusy, consumererror.NewPermanent(errBusy)),
	}
	exporters = []consumer.ConsumeMetricsFunc{sink.ConsumeMetrics, func(ctx context.Context, _ pmetric.Metrics) error { return fault.answer(ctx, d) }}
	random.Shuffle(2, func(i, j int) { exporters[i], exporters[j] = exporters[j], exporters[i] })
	if fault.tenant == "" && fault.delay > 0 {
		// A call can run into the timeout of five seconds, and so can the one before it.
		delay = 10 * time.Second
	}
	return exporters, delay
}

// fanOut calls exporters as the collector does.
func fanOut(t *testing.T, exporters []consumer.ConsumeMetricsFunc) consumer.Metrics {
	next, err := consumer.NewMetrics(func(ctx context.Context, md pmetric.Metrics) (errs error) {
		for _, consume := range exporters {
			errs = multierr.Append(errs, consume(ctx, clone(md)))
		}
		return errs
	})
	require.NoError(t, err)
	return next
}

// breakStorage makes calls fail: now and then, or in outages of a minute and a half, and of any one method or all.
func breakStorage(random *rand.Rand, d *dice, after time.Duration) func(method, key string) error {
	chance, only := oneOf(random, 0.1, 0.5, 1, 1), oneOf(random, "", "", "", "Get", "Set", "Delete")
	begins := time.Now().Add(after)
	return func(method, _ string) error {
		age := time.Since(begins)
		if age > 0 && age%(2*time.Minute) < 90*time.Second && (only == "" || only == method) && d.fails(chance) {
			return os.ErrPermission
		}
		return nil
	}
}

// promises holds what the backend must have of a tenant, and from when.
type promises struct {
	mu  sync.Mutex
	due []promise
}

type promise struct {
	by     time.Time
	sender *sender
	totals totals
}

func (p *promises) add(s *sender, within time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.due = append(p.due, promise{time.Now().Add(within), s, maps.Clone(s.observed)})
}

func (p *promises) check(t *testing.T, got totals) {
	p.mu.Lock()
	defer p.mu.Unlock()
	latest, want := map[*sender]totals{}, totals{}
	for _, promise := range p.due {
		if promise.by.Before(time.Now()) {
			latest[promise.sender] = promise.totals
		}
	}
	for _, own := range latest {
		for key, count := range own {
			want[key] += count
		}
	}
	for key, count := range want {
		assert.GreaterOrEqual(t, got[key], count, "%s is late at %v", key, time.Now())
	}
}

// A second exporter or another tenant fails or blocks, storage fails at any call, and the collector reloads.
func TestAHealthyBackendIsExactAndOnTime(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		d, sink, got := newDice(random), &testkit.Sink{}, newBackend(t)
		yaml, storage, service := randomRules(random), testkit.NewStorage(nil), testkit.NewService()
		exporters, delay := drawExporters(random, d, sink)
		service.Exporters = len(exporters)
		// A window closes within an interval, and a series' first value follows half an interval later.
		deadline := faultInterval*3/2 + delay
		if id := oneOf(random, "", testkit.StorageID, testkit.SharedStorageID); id != "" {
			yaml += "\nstorage: " + id
			if random.IntN(3) > 0 {
				storage.OnCall(breakStorage(random, d, time.Duration(1+random.IntN(40))*time.Second))
				// Output is held back for five windows and goes with the next flush, which a reload can put off.
				deadline += 8 * faultInterval
			}
		}
		var r running
		load := func() {
			rig := testkit.NewRig(t)
			rig.Storage, rig.Service, rig.Next = storage, service, fanOut(t, exporters)
			r = running{rig, rig.Processor(NewFactory(), yaml), t}
		}
		load()
		elapse(time.Second)

		senders, owed := newSenders(random), &promises{}
		// A reload takes every place, as a receiver waits for its requests. A mutex would stop the test's clock.
		receiver := make(chan struct{}, len(senders))
		var traffic sync.WaitGroup
		for _, s := range senders {
			traffic.Go(func() {
				for range 30 {
					time.Sleep(time.Duration(1+s.random.IntN(5)) * time.Second)
					request := export(s.observe(true)...)
					for err := errBusy; err != nil; {
						receiver <- struct{}{}
						err = r.ConsumeMetrics(testkit.AsTenant(t.Context(), s.tenant), clone(request))
						<-receiver
						assert.False(t, consumererror.IsPermanent(err), err)
					}
					if s.tenant == "red" {
						owed.add(s, deadline)
					}
				}
			})
		}
		traffic.Go(func() {
			for range 4 {
				time.Sleep(time.Duration(random.IntN(30_000)) * time.Millisecond)
				for range senders {
					receiver <- struct{}{}
				}
				assert.NoError(t, r.Stop())
				load()
				for range senders {
					<-receiver
				}
			}
		})

		watch := func(seconds int) {
			for range seconds {
				elapse(time.Second)
				owed.check(t, got.take(sink).totals())
			}
		}
		watch(200)
		d.repair()
		traffic.Wait()
		watch(60)
		require.NoError(t, r.Stop())
		assert.Equal(t, observedBy(senders), got.take(sink).totals())
		assertOneWriter(t, got)
	})
}

// assertOneWriter checks that no series has come under two writer identities.
func assertOneWriter(t *testing.T, got *backend) {
	writer, seen := regexp.MustCompile(`service.instance.id:[^ \]]+`), map[seriesKey]bool{}
	for key := range got.series {
		key.resource = writer.ReplaceAllString(key.resource, "")
		assert.False(t, seen[key], "%v has two writers", key)
		seen[key] = true
	}
}

// tally adds up output across gaps and unchanged repeats, which a crash may leave.
type tally map[tallyKey]uint64

type tallyKey struct {
	seriesKey
	start time.Time
}

func (c tally) take(t *testing.T, sink *testkit.Sink) {
	for _, request := range sink.Take() {
		for key, s := range newBackend(t).addAll([]testkit.Request{request}).series {
			incarnation := tallyKey{key, s.start.AsTime()}
			c[incarnation] = max(c[incarnation], s.value)
		}
	}
}

func (c tally) totals() totals {
	sum := totals{}
	for key, count := range c {
		sum[tenantMetric(key.tenant, key.metric)] += count
	}
	return sum
}

// Storage fails at any call, and the collector is stopped or killed at any time.
func TestFailingStorageNeverMakesARestartCountTwice(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		yaml := randomRules(random) + "\nstorage: " + oneOf(random, testkit.StorageID, testkit.SharedStorageID)
		got := tally{}
		var (
			stored  map[string][]byte
			senders []*sender
		)
		for range 5 {
			rig := testkit.NewRig(t)
			rig.Storage = testkit.NewStorage(stored)
			rig.Storage.OnCall(breakStorage(random, newDice(random), time.Duration(random.IntN(40)-5)*time.Second))
			p := create(t, NewFactory(), yaml, rig.Sink)
			if err := p.Start(t.Context(), rig); err != nil {
				require.ErrorContains(t, err, "cannot be used")
				stored = rig.Storage.Values()
				elapse(30 * time.Second)
				continue
			}
			if elapse(time.Second); senders == nil {
				senders = newSenders(random)
			}
			for range random.IntN(30) {
				elapse(time.Duration(1+random.IntN(6)) * time.Second)
				for _, s := range senders {
					require.NoError(t, p.ConsumeMetrics(testkit.AsTenant(t.Context(), s.tenant), export(s.observe(false)...)))
				}
			}

			elapse(0)
			stored = rig.Storage.Values()
			got.take(t, rig.Sink)
			_ = p.Shutdown(t.Context()) // It fails if output is still held back.
			if killed := random.IntN(2) == 0; !killed {
				stored = rig.Storage.Values()
				got.take(t, rig.Sink)
			}
			for key, count := range got.totals() {
				require.LessOrEqual(t, count, observedBy(senders)[key], key)
			}
			elapse(oneOf(random, 0, 0, 20*time.Second, 2*time.Minute))
		}
	})
}
