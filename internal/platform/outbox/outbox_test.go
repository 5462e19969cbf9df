package outbox

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/multierr"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
	"github.com/otelsketch/otelsketch/internal/testkit"
)

var errBusy = errors.New("busy")

func tenantNamed(name string) tenant.ID {
	id, _ := tenant.NewTable(tenant.DefaultConfig(), time.Hour).Admit(testkit.AsTenant(context.Background(), name))
	return id
}

func records(bodies ...string) plog.Logs {
	ld := plog.NewLogs()
	for _, body := range bodies {
		ld.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Body().SetStr(body)
	}
	return ld
}

// exporter keeps the bodies of what it takes. With no answer set, it takes everything.
type exporter struct {
	mu     sync.Mutex
	answer func(context.Context) error
	bodies []string
}

func answering(answer func(context.Context) error) *exporter { return &exporter{answer: answer} }

func refusal(err error) func(context.Context) error {
	return func(context.Context) error { return err }
}

func takes(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return ctx.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func onlyFor(name string, answer func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if testkit.TenantOf(ctx) != name {
			return nil
		}
		return answer(ctx)
	}
}

func (e *exporter) heal() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.answer = nil
}

func (e *exporter) consume(ctx context.Context, ld plog.Logs) error {
	e.mu.Lock()
	answer := e.answer
	e.mu.Unlock()
	if answer != nil {
		if err := answer(ctx); err != nil {
			return err
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, rl := range ld.ResourceLogs().All() {
		e.bodies = append(e.bodies, rl.ScopeLogs().At(0).LogRecords().At(0).Body().Str())
	}
	return nil
}

// after returns all that the exporter has taken, once some time has passed.
func (e *exporter) after(d time.Duration) string {
	time.Sleep(d)
	synctest.Wait()
	e.mu.Lock()
	defer e.mu.Unlock()
	return strings.Join(e.bodies, " ")
}

// unstarted returns an outbox whose next consumer empties what it is given, as a later processor may.
func unstarted(t *testing.T, exporters ...*exporter) *Outbox[plog.Logs] {
	next, err := consumer.NewLogs(func(ctx context.Context, ld plog.Logs) (errs error) {
		for _, e := range exporters {
			errs = multierr.Append(errs, e.consume(ctx, ld))
		}
		ld.ResourceLogs().RemoveIf(func(plog.ResourceLogs) bool { return true })
		return errs
	})
	require.NoError(t, err)
	o := New(ToLogs(next), zap.NewNop())
	t.Cleanup(func() { o.Close(context.Background(), false) })
	return o
}

func started(t *testing.T, exporters ...*exporter) *Outbox[plog.Logs] {
	o := unstarted(t, exporters...)
	o.Start(len(exporters))
	return o
}

func sendEach(o *Outbox[plog.Logs], tenantName, bodies string) {
	for body := range strings.FieldsSeq(bodies) {
		o.Send(tenantNamed(tenantName), records(body))
	}
}

func TestRefusedRequestsGoOutLaterUnchangedAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := answering(refusal(errBusy))
		o := started(t, e)
		sendEach(o, "a", "1 2 3 4 5 6")
		assert.Empty(t, e.after(time.Minute))
		assert.EqualValues(t, 6, o.Stats().Items)
		e.heal()
		assert.Equal(t, "1 2 3 4 5 6", e.after(time.Second))
		assert.Equal(t, Stats{Sent: 6}, o.Stats())
		assert.Zero(t, o.decoded)
	})
}

func TestOnlyTheNamedPartIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := answering(refusal(consumererror.NewLogs(errBusy, records("2"))))
		o := started(t, e)
		o.Send("", records("1", "2", "3"))
		e.after(time.Second / 2)
		e.heal()
		assert.Equal(t, "2", e.after(time.Second))
		assert.Equal(t, Stats{Sent: 3}, o.Stats())
	})
}

func TestARefusalForGoodDropsOneRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := answering(refusal(consumererror.NewPermanent(errBusy)))
		o := started(t, e)
		sendEach(o, "a", "1")
		e.after(0)
		e.heal()
		sendEach(o, "a", "2")
		assert.Equal(t, "2", e.after(time.Minute))
		assert.Equal(t, Stats{Sent: 1, Dropped: 1}, o.Stats())
	})
}

func TestOneTenantDelaysNoOther(t *testing.T) {
	for name, answer := range map[string]func(context.Context) error{"refused": refusal(errBusy), "slow": takes(time.Hour)} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e := answering(onlyFor("a", answer))
				o := started(t, e)
				sendEach(o, "a", "a1 a2 a3 a4 a5")
				sendEach(o, "b", "b1 b2")
				assert.Equal(t, "b1 b2", e.after(0))
			})
		})
	}
}

func TestAFullBacklogHoldsBackOnlyTheTenantsThatFillIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := started(t, answering(refusal(errBusy)))
		sendEach(o, "large", "1 2 3")
		sendEach(o, "small", "1")
		assert.Empty(t, o.OverShare(o.Stats().Bytes+1))
		assert.Equal(t, map[tenant.ID]bool{tenantNamed("large"): true}, o.OverShare(o.Stats().Bytes))
	})
}

func TestAHealthyExporterGetsEachRequestOnce(t *testing.T) {
	for name, test := range map[string]struct {
		dead   func(context.Context) error
		within time.Duration
	}{
		"refusing":      {refusal(errBusy), 0},
		"naming a part": {refusal(consumererror.NewLogs(errBusy, records("1"))), 0},
		"blocking":      {takes(time.Hour), usualTimeout + 3*shortTimeout},
		"retrying by itself": {func(ctx context.Context) error {
			_ = takes(3 * time.Second)(ctx)
			return errBusy
		}, 3*time.Second + 3*shortTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				healthy := &exporter{}
				o := started(t, answering(test.dead), healthy)
				sendEach(o, "a", "1 2 3 4")
				assert.Equal(t, "1 2 3 4", healthy.after(test.within))
				require.NoError(t, o.Forward(t.Context(), tenantNamed("a"), records("5")))
				assert.Equal(t, "1 2 3 4 5", healthy.after(time.Hour))
				assert.Equal(t, Stats{Sent: 4, Dropped: 4}, o.Stats())
			})
		})
	}
}

func TestWhatEveryExporterRefusesIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := answering(refusal(errBusy))
		o := started(t, answering(refusal(consumererror.NewPermanent(errBusy))), busy)
		sendEach(o, "a", "1 2")
		assert.True(t, Retryable(o.Forward(t.Context(), "", records("3"))))
		busy.after(time.Minute)
		busy.heal()
		assert.Equal(t, "1 2", busy.after(time.Second))
	})
}

func TestAnExporterWithoutAQueueGetsTheTimeItNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		healthy := answering(takes(time.Second))
		timesOut := answering(func(ctx context.Context) error {
			_ = takes(30 * time.Second)(ctx)
			return errBusy
		})
		sendEach(started(t, timesOut, healthy), "a", "1 2 3")
		assert.Equal(t, "1 2 3", healthy.after(3*time.Minute))
	})
}

func TestOneTenantsBlockedExporterCutsNoOtherTenantsCallShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		second := answering(func(ctx context.Context) error {
			return errors.Join(onlyFor("a", takes(time.Hour))(ctx), takes(time.Second)(ctx))
		})
		o := started(t, &exporter{}, second)
		sendEach(o, "a", "a1")
		second.after(2 * usualTimeout)
		sendEach(o, "b", "b1")
		assert.Equal(t, "b1", second.after(time.Second))
	})
}

func TestHeldAndDelayedRequestsWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &exporter{}
		o := unstarted(t, e)
		o.Hold()
		o.SendLater("", records("2"))
		o.Send("", records("1"))
		o.Start(1)
		assert.Empty(t, e.after(time.Minute))
		o.Resume()
		assert.Equal(t, "1", e.after(time.Minute))
		o.SendDelayed()
		assert.Equal(t, "1 2", e.after(0))
	})
}

func TestCloseEndsInTimeAndKeepsTheRest(t *testing.T) {
	for name, test := range map[string]struct {
		answer  func(context.Context) error
		persist bool
		took    time.Duration
		left    int
	}{
		"healthy":                {nil, true, 0, 0},
		"refusing":               {refusal(errBusy), true, closeIdleTimeout, 10},
		"refusing, with a save":  {refusal(errBusy), false, 0, 10},
		"blocking":               {takes(time.Hour), true, closeIdleTimeout, 10},
		"slow but moving along":  {takes(4 * time.Second), true, closeTimeout, 7},
		"deaf to being canceled": {func(context.Context) error { time.Sleep(time.Minute); return errBusy }, true, closeIdleTimeout + abortTimeout, 10},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o, began := started(t, answering(test.answer)), time.Now()
				sendEach(o, "a", "0 1 2 3 4 5 6 7 8 9")
				o.Close(t.Context(), test.persist)
				assert.Equal(t, test.took, time.Since(began))
				assert.Len(t, o.Backlog(), test.left)
				time.Sleep(time.Minute)
			})
		})
	}
}

func TestASavedBacklogLeavesOutWhatWasSentSince(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		before := unstarted(t, answering(onlyFor("a", refusal(errBusy))))
		sendEach(before, "a", "a1 a2")
		sendEach(before, "b", "b1")
		section, saved := before.Section("backlog", nil), []byte(nil)
		section.Save(func(records []byte) { saved = slices.Concat(saved, records) })
		section.Save = func(write func([]byte)) { write(saved) }
		before.Start(1)
		synctest.Wait()

		e := answering(onlyFor("", refusal(errBusy)))
		after := started(t, e)
		assert.Empty(t, state.Copy([]state.Section{after.Section("backlog", wire.NewReader(before.Progress()))}, []state.Section{section}))
		assert.Equal(t, "a1 a2", e.after(0))
	})
}
