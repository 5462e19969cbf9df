package state

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/otelsketch/otelsketch/internal/testkit"
)

// replica is a store on a shared storage, from which it can be cut off.
type replica struct {
	*Store
	t      *testing.T
	cutOff atomic.Bool
}

type link struct {
	storage.Client
	cutOff *atomic.Bool
}

func (l link) Get(ctx context.Context, key string) ([]byte, error) {
	if l.cutOff.Load() {
		return nil, os.ErrDeadlineExceeded
	}
	return l.Client.Get(ctx, key)
}

func newReplica(t *testing.T, shared *testkit.Storage, host string) *replica {
	r := &replica{t: t}
	r.Store = &Store{client: notConnected{}, slot: noSlot, host: host, dial: func(context.Context) (storage.Client, error) {
		return link{shared, &r.cutOff}, nil
	}}
	t.Cleanup(func() { _ = r.Close(context.Background()) })
	return r
}

// join connects, and returns the header that it finds. It leaves its own.
func (r *replica) join(header string) (found string) {
	assert.NoError(r.t, r.Connect(r.t.Context()))
	saved, err := r.Load(r.t.Context())
	if assert.NoError(r.t, err) && saved.Header != nil {
		found = saved.Header.Text()
	}
	assert.NoError(r.t, r.Save(r.t.Context(), append([]byte{byte(len(header))}, header...), nil))
	return found
}

func (r *replica) leave() { require.NoError(r.t, r.Close(r.t.Context())) }

func TestReplicasThatStartTogetherGetASlotEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, slots := testkit.NewStorage(nil), make([]int, 5)
		var starting sync.WaitGroup
		for i := range slots {
			r := newReplica(t, shared, "same")
			starting.Go(func() {
				assert.Empty(t, r.join("mine"))
				slots[i] = r.slot
			})
		}
		starting.Wait()
		assert.ElementsMatch(t, []int{0, 1, 2, 3, 4}, slots)
	})
}

func TestAHostGetsItsOwnStateBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := testkit.NewStorage(nil)
		a, b := newReplica(t, shared, "a"), newReplica(t, shared, "b")
		a.join("a's")
		b.join("b's")
		a.cutOff.Store(true) // It has crashed.
		b.leave()

		b, began := newReplica(t, shared, "b"), time.Now()
		assert.Equal(t, "b's", b.join(""))
		assert.Equal(t, settleTime, time.Since(began), "a slot that was given up needs no wait")
		a = newReplica(t, shared, "a")
		assert.Equal(t, "a's", a.join(""))
		assert.False(t, a.Seized() || a.Foreign() || b.Seized() || b.Foreign())
	})
}

func TestALoneReplicaCarriesOnUnderAnotherHostName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := testkit.NewStorage(nil)
		old, renamed := newReplica(t, shared, "old"), newReplica(t, shared, "new")
		old.join("state")
		old.leave()
		assert.Equal(t, "state", renamed.join(""))
		assert.False(t, renamed.Seized() || renamed.Foreign())
	})
}

func TestOnlyOneReplicaKeepsTheIdentityOfOneThatWasCutOff(t *testing.T) {
	for host, wantSeized := range map[string]bool{"first": false, "other": true} {
		t.Run(host, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				shared := testkit.NewStorage(nil)
				first, second := newReplica(t, shared, "first"), newReplica(t, shared, host)
				first.join("first's")
				first.cutOff.Store(true)
				assert.Equal(t, "first's", second.join("second's"))
				assert.Equal(t, wantSeized, second.Seized())

				first.cutOff.Store(false)
				require.ErrorIs(t, first.Save(t.Context(), nil, nil), errDisplaced)
				assert.Empty(t, first.join(""))
				assert.Equal(t, !wantSeized, first.IdentityTaken())
				assert.False(t, first.IdentityTaken())
				assert.Equal(t, "second's", second.join(""))
			})
		})
	}
}

func TestAReloadKeepsItsSlotWhileAnotherIsFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := testkit.NewStorage(nil)
		stopped, reloading, successor := newReplica(t, shared, "same"), newReplica(t, shared, "same"), newReplica(t, shared, "same")
		stopped.join("stopped")
		reloading.join("reloading")
		stopped.leave()
		reloading.leave()
		successor.Follow(reloading.Store)
		assert.Equal(t, "reloading", successor.join(""))
		assert.False(t, successor.IdentityTaken())
	})
}
