package remote

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/bench/internal/pipeline"
)

// patience is how long a process may take to start, or to send its last window.
const patience = 30 * time.Second

// backend takes a process's output and has it judged.
type backend struct {
	server *httptest.Server

	mu       sync.Mutex
	judge    pipeline.Judge
	arrivals []time.Time
}

func newBackend(judge pipeline.Judge) *backend {
	b, mux := &backend{judge: judge}, http.NewServeMux()
	mux.Handle("/v1/metrics", receive(b, (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics, judge.Metrics))
	mux.Handle("/v1/traces", receive(b, (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces, judge.Spans))
	mux.Handle(remoteWritePath, receive(b, decodeRemoteWrite, judge.Metrics))
	b.server = httptest.NewServer(mux)
	return b
}

func receive[Data any](b *backend, decode func([]byte) (Data, error), take func(Data)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, readErr := io.ReadAll(r.Body)
		data, err := decode(body)
		if err := cmp.Or(readErr, err); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", protobuf)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.arrivals = append(b.arrivals, time.Now())
		take(data)
	}
}

// Arrivals returns the times at which output has reached the backend, in order.
func (b *backend) Arrivals() []time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.arrivals)
}

// Await waits until the output is that of an input with the given total. Some peers do not flush at shutdown.
func (b *backend) Await(total int64) error {
	return eventually(func() error { return b.check(total) })
}

func (b *backend) check(total int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.judge.Check(total)
}

// eventually returns nil once try does, or else its last error.
func eventually(try func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
