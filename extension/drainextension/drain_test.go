package drainextension

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

type host map[component.ID]component.Component

func (h host) GetExtensions() map[component.ID]component.Component { return h }

func newDrain() *drain {
	return &drain{config: &Config{Timeout: 20 * time.Second}, logger: zap.NewNop()}
}

// export makes a call that takes some time.
func (d *drain) export(takes time.Duration, result error) {
	_ = d.call(context.Background(), "", nil, nil, nil, func(context.Context, string, any, any, *grpc.ClientConn, ...grpc.CallOption) error {
		time.Sleep(takes)
		return result
	})
}

func (d *drain) receive() codes.Code {
	_, err := d.serve(context.Background(), nil, nil, func(context.Context, any) (any, error) { return "", nil })
	return status.Code(err)
}

func TestShutdownWaitsForTheExporters(t *testing.T) {
	refused := errors.New("refused")
	for name, c := range map[string]struct {
		work   func(d *drain)
		waits  time.Duration
		warned bool
	}{
		"nothing to send": {work: func(*drain) {}},
		"a batch that has yet to go": {waits: 200*time.Millisecond + time.Second + quietTime, work: func(d *drain) {
			d.receive()
			time.Sleep(200 * time.Millisecond)
			d.export(time.Second, nil)
		}},
		"a retry": {waits: 1500*time.Millisecond + time.Second + quietTime, work: func(d *drain) {
			d.export(0, refused)
			d.export(0, nil) // to another owner
			time.Sleep(1500 * time.Millisecond)
			d.export(time.Second, nil)
		}},
		"an owner that stays away": {waits: 20 * time.Second, warned: true, work: func(d *drain) { d.export(time.Minute, refused) }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				core, log := observer.New(zap.WarnLevel)
				d, began := newDrain(), time.Now()
				d.logger = zap.New(core)
				go c.work(d)
				synctest.Wait()
				require.NoError(t, d.NotReady())
				assert.InDelta(t, c.waits, time.Since(began), float64(pollInterval))
				assert.Equal(t, c.warned, log.Len() > 0)
				time.Sleep(time.Minute)
			})
		})
	}
}

func TestSendersAreToldToRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDrain()
		wrap, err := d.GetHTTPHandler(t.Context())
		require.NoError(t, err)
		handler, err := wrap(t.Context(), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		require.NoError(t, err)

		assert.HTTPSuccess(t, handler.ServeHTTP, http.MethodPost, "/", nil)
		assert.Equal(t, codes.OK, d.receive())
		require.NoError(t, d.NotReady())
		assert.Equal(t, codes.Unavailable, d.receive())
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", http.NoBody))
		assert.Equal(t, http.StatusServiceUnavailable, answer.Code)
		assert.Equal(t, "close", answer.Header().Get("Connection"))
	})
}

func TestALaterHopStaysOpenUntilTheEarlierIsEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second, id := newDrain(), newDrain(), component.MustNewID("drain")
		second.config.After = &id
		require.ErrorContains(t, second.Start(t.Context(), host{}), "another drain")
		require.ErrorContains(t, second.Start(t.Context(), host{id: second}), "another drain")
		require.NoError(t, second.Start(t.Context(), host{id: first}))

		go first.export(3*time.Second, nil)
		synctest.Wait()
		go second.wait()
		time.Sleep(3 * time.Second)
		assert.Equal(t, []codes.Code{codes.Unavailable, codes.OK}, []codes.Code{first.receive(), second.receive()})
		time.Sleep(3 * time.Second)
		assert.Equal(t, codes.Unavailable, second.receive())
	})
}

func TestATimeoutNeedsItsUnit(t *testing.T) {
	assert.ErrorContains(t, (&Config{Timeout: 20}).Validate(), "20s")
}
