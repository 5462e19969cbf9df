package state

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

const (
	ownerKey  = "owner"
	noSlot    = -1
	heartbeat = time.Second
	// An owner whose record has not changed for this long is gone.
	silence = 3 * heartbeat
	// settleTime lets the write of a replica that claims the same slot arrive.
	settleTime = 200 * time.Millisecond
)

var errDisplaced = errors.New("another replica has taken this one's place in the storage")

// lease is a client whose keys no other replica uses, on a storage that has no locks.
//
// Each replica has a numbered slot, which is a prefix of its keys, and rewrites the slot's
// owner record at every heartbeat. Only changes count, so clocks need not agree.
type lease struct {
	storage.Client
	slot int
	// foreign says that the slot's state is that of another replica, which had senders of its own.
	foreign bool
	lost    atomic.Bool
	own     owner
	stop    func()
}

// owner is a slot's record. Its token is empty once the slot is given up.
type owner struct {
	host, token string
	beats       uint64
	// seized says that it took the slot from a silent owner on another host. That
	// one may only be cut off from the storage, and so keeps the stored identity.
	seized bool
}

func slotKey(slot int, key string) string {
	if slot == 0 {
		return key
	}
	return "replica" + strconv.Itoa(slot) + "/" + key
}

func (l *lease) readOwner(ctx context.Context, slot int) (_ owner, used bool, _ error) {
	value, err := l.Client.Get(ctx, slotKey(slot, ownerKey))
	r := wire.NewReader(value)
	return owner{r.Text(), r.Text(), r.Uint(), r.Bool()}, value != nil, err
}

func (l *lease) writeOwner(ctx context.Context) error {
	var w wire.Writer
	w.Text(l.own.host)
	w.Text(l.own.token)
	w.Uint(l.own.beats)
	w.Bool(l.own.seized)
	return l.Client.Set(ctx, slotKey(l.slot, ownerKey), w)
}

func (l *lease) readOwners(ctx context.Context) (owners []owner, _ error) {
	for {
		o, used, err := l.readOwner(ctx, len(owners))
		if !used || err != nil {
			return owners, err
		}
		owners = append(owners, o)
	}
}

// claim takes a free slot for host, and returns the owners that it found.
// previous is the slot that this replica had before, or noSlot.
func (l *lease) claim(ctx context.Context, host string, previous int) ([]owner, error) {
	l.own = owner{host: host, token: rand.Text()}
	for {
		owners, err := l.chooseSlot(ctx, previous)
		if err != nil {
			return nil, err
		}
		if err := l.writeOwner(ctx); err != nil {
			return nil, err
		}
		time.Sleep(settleTime)
		now, _, err := l.readOwner(ctx, l.slot)
		if err != nil {
			return nil, err
		}
		if now == l.own {
			l.startHeartbeat()
			return owners, nil
		}
	}
}

// chooseSlot prefers the previous slot, then one of this host, then any that is free, then a new one.
func (l *lease) chooseSlot(ctx context.Context, previous int) ([]owner, error) {
	owners, err := l.readOwners(ctx)
	var earlier []owner
	isFree := func(slot int) bool {
		return owners[slot].token == "" || slot < len(earlier) && owners[slot] == earlier[slot]
	}
	isOwn := func(slot int) bool { return owners[slot].host == l.own.host }
	first := func(fits func(slot int) bool) int {
		for slot := range owners {
			if isFree(slot) && fits(slot) {
				return slot
			}
		}
		return noSlot
	}
	isBest := func(slot int) bool { return isOwn(slot) && (previous == noSlot || slot == previous) }

	if err == nil && first(isBest) == noSlot && slices.ContainsFunc(owners, func(o owner) bool { return o.token != "" }) {
		earlier = owners
		time.Sleep(silence)
		owners, err = l.readOwners(ctx)
	}
	for _, fits := range []func(int) bool{isBest, isOwn, func(int) bool { return true }} {
		if l.slot = first(fits); l.slot != noSlot {
			l.own.seized = !isOwn(l.slot) && owners[l.slot].token != ""
			l.foreign = l.own.seized || !isOwn(l.slot) && len(owners) > 1
			return owners, err
		}
	}
	l.slot, l.own.seized, l.foreign = len(owners), false, false
	return owners, err
}

func (l *lease) startHeartbeat() {
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	running.Go(func() {
		ticker := time.NewTicker(heartbeat)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			// Saves report a storage that fails.
			if err := l.check(ctx); errors.Is(err, errDisplaced) {
				return
			} else if l.own.beats++; err == nil {
				_ = l.writeOwner(ctx)
			}
		}
	})
	l.stop = func() {
		cancel()
		running.Wait()
	}
}

// check reports whether the slot is still ours.
func (l *lease) check(ctx context.Context) error {
	now, used, err := l.readOwner(ctx, l.slot)
	if err == nil && used && now.token != l.own.token {
		l.lost.Store(true)
		return errDisplaced
	}
	return err
}

// Get implements storage.Client.
func (l *lease) Get(ctx context.Context, key string) ([]byte, error) {
	return l.Client.Get(ctx, slotKey(l.slot, key))
}

// Set implements storage.Client.
func (l *lease) Set(ctx context.Context, key string, value []byte) error {
	if err := l.check(ctx); err != nil {
		return err
	}
	return l.Client.Set(ctx, slotKey(l.slot, key), value)
}

// Delete implements storage.Client.
func (l *lease) Delete(ctx context.Context, key string) error {
	if err := l.check(ctx); err != nil {
		return err
	}
	return l.Client.Delete(ctx, slotKey(l.slot, key))
}

// Close implements storage.Client. It gives the slot up, so that a successor need not wait.
func (l *lease) Close(ctx context.Context) error {
	l.stop()
	var err error
	if l.check(ctx) == nil {
		l.own.token = ""
		err = l.writeOwner(ctx)
	}
	return errors.Join(err, l.Client.Close(ctx))
}
