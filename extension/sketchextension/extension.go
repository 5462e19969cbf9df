package sketchextension

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

//go:embed page
var embedded embed.FS

// viewer is the extension.
type viewer struct {
	registry
	config    *Config
	telemetry component.TelemetrySettings

	server *http.Server
	served chan struct{}
}

var _ inspect.Viewer = (*viewer)(nil)

func (v *viewer) handler() http.Handler {
	// Sub fails only for a malformed name.
	page, _ := fs.Sub(embedded, "page")
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))
	newAPI(&v.registry, v.config).route(mux)
	return guard(v.config, mux)
}

func (v *viewer) Start(ctx context.Context, host component.Host) error {
	server, err := v.config.Server.ToServer(ctx, host.GetExtensions(), v.telemetry, v.handler())
	if err != nil {
		return err
	}
	listener, err := v.config.Server.ToListener(ctx)
	if err != nil {
		return fmt.Errorf("endpoint %s cannot be served: choose a free one, and check any tls settings: %w", v.config.Server.NetAddr.Endpoint, err)
	}
	v.server, v.served = server, make(chan struct{})
	go func() {
		defer close(v.served)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			componentstatus.ReportStatus(host, componentstatus.NewFatalErrorEvent(err))
		}
	}()
	v.telemetry.Logger.Info("Serving the live view.", zap.Stringer("endpoint", listener.Addr()))
	return nil
}

// Shutdown does not wait for readers, who lose nothing that they cannot ask for again.
func (v *viewer) Shutdown(context.Context) error {
	if v.server == nil {
		return nil
	}
	err := v.server.Close()
	<-v.served
	return err
}
