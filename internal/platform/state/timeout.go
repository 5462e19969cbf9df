package state

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// callTimeout is ample for one part.
const callTimeout = 10 * time.Second

var errNoAnswer = errors.New("the storage has not answered for " + callTimeout.String())

// timedClient gives up on a call that hangs, as one to a lost disk does whatever its context says.
// Until that call returns, all others fail at once, so that it cannot overwrite a later write.
type timedClient struct {
	storage.Client
	running sync.WaitGroup
	hanging atomic.Int32
}

func (c *timedClient) call(ctx context.Context, do func(context.Context) ([]byte, error)) ([]byte, error) {
	if c.hanging.Load() > 0 {
		return nil, errNoAnswer
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var (
		value []byte
		err   error
	)
	done := make(chan struct{})
	c.running.Go(func() {
		defer close(done)
		value, err = do(ctx)
	})
	select {
	case <-done:
		return value, err
	case <-time.After(callTimeout):
		c.hanging.Add(1)
		go func() {
			<-done
			c.hanging.Add(-1)
		}()
		return nil, errNoAnswer
	}
}

// Get implements storage.Client.
func (c *timedClient) Get(ctx context.Context, key string) ([]byte, error) {
	return c.call(ctx, func(ctx context.Context) ([]byte, error) { return c.Client.Get(ctx, key) })
}

// Set implements storage.Client.
func (c *timedClient) Set(ctx context.Context, key string, value []byte) error {
	_, err := c.call(ctx, func(ctx context.Context) ([]byte, error) { return nil, c.Client.Set(ctx, key, value) })
	return err
}

// Delete implements storage.Client.
func (c *timedClient) Delete(ctx context.Context, key string) error {
	_, err := c.call(ctx, func(ctx context.Context) ([]byte, error) { return nil, c.Client.Delete(ctx, key) })
	return err
}

// Close implements storage.Client. A client that hangs is closed when it answers, which frees its lock for a successor.
func (c *timedClient) Close(ctx context.Context) error {
	if c.hanging.Load() > 0 {
		go func() {
			c.running.Wait()
			_ = c.Client.Close(context.WithoutCancel(ctx))
		}()
		return errNoAnswer
	}
	_, err := c.call(ctx, func(ctx context.Context) ([]byte, error) { return nil, c.Client.Close(ctx) })
	return err
}
