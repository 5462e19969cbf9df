package drainextension

import (
	"context"
	"net/http"

	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const refusal = "this collector is shutting down: send the request again"

var (
	_ extensionmiddleware.HTTPServer = (*drain)(nil)
	_ extensionmiddleware.GRPCServer = (*drain)(nil)
	_ extensionmiddleware.GRPCClient = (*drain)(nil)
)

func (d *drain) GetHTTPHandler(context.Context) (extensionmiddleware.WrapHTTPHandlerFunc, error) {
	return func(_ context.Context, next http.Handler) (http.Handler, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !d.beginRequest() {
				// On a new connection, the retry can reach another collector.
				w.Header().Set("Connection", "close")
				http.Error(w, refusal, http.StatusServiceUnavailable)
				return
			}
			defer d.end(quietTime)
			next.ServeHTTP(w, r)
		}), nil
	}, nil
}

func (d *drain) GetGRPCServerOptions(context.Context) ([]grpc.ServerOption, error) {
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(d.serve)}, nil
}

func (d *drain) GetGRPCClientOptions(context.Context) ([]grpc.DialOption, error) {
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(d.call)}, nil
}

func (d *drain) serve(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	if !d.beginRequest() {
		return nil, status.Error(codes.Unavailable, refusal)
	}
	defer d.end(quietTime)
	return next(ctx, request)
}

func (d *drain) call(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, next grpc.UnaryInvoker, options ...grpc.CallOption) error {
	d.beginCall()
	err := next(ctx, method, request, reply, conn, options...)
	if err != nil {
		d.end(retryTime)
	} else {
		d.end(quietTime)
	}
	return err
}
