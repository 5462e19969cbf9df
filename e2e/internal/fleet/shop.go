package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/log"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// SessionKey is the attribute that names a session.
const SessionKey = "session.id"

// What one visit makes: a root span, a client and a server span for each of two calls, and a record in each service.
const (
	SpansPerVisit = 5
	LogsPerVisit  = 3
)

// Shop is three services that call each other over HTTP: app, then checkout, then payments.
// Of all their spans and logs, only the app's root span has the session key.
type Shop struct {
	services []*Service // the last to be called comes first
	servers  []*httptest.Server
	enter    func(context.Context) error
}

// ShopConfig wires up the services, by name.
type ShopConfig struct {
	// Addresses are OTLP/HTTP receivers, shared out among the services.
	Addresses []string
	// Samplers, from sdksampler, replace the SDK's default.
	Samplers map[string]sdktrace.Sampler
}

// OpenShop starts the services on loopback.
func OpenShop(ctx context.Context, config ShopConfig) (*Shop, error) {
	shop := &Shop{}
	next := ""
	for i, name := range []string{"payments", "checkout", "app"} {
		sender := Sender{Address: config.Addresses[i%len(config.Addresses)], Service: name, Instance: "0"}
		service, err := NewService(ctx, sender, config.Samplers[name])
		if err != nil {
			return nil, errors.Join(err, shop.Close(ctx))
		}
		shop.services = append(shop.services, service)
		work := service.work(next)
		if name == "app" {
			shop.enter = work
			break
		}
		server := httptest.NewServer(service.handler(name, work))
		shop.servers, next = append(shop.servers, server), server.URL
	}
	return shop, nil
}

// Visit makes one trace in a session and returns its id.
func (s *Shop) Visit(ctx context.Context, session string) (traceID string, err error) {
	return s.VisitWith(ctx, session, Failure{})
}

// Failure is something that goes wrong in one service, and that only it reports. The zero value is none.
type Failure struct {
	Service string
	// Logged makes its record an error, in place of its span.
	Logged bool
}

func (f Failure) String() string { return fmt.Sprint(f.Service, ":", f.Logged) }

const failureKey = "failure"

// VisitWith is Visit with a failure.
func (s *Shop) VisitWith(ctx context.Context, session string, failure Failure) (traceID string, err error) {
	// Baggage lets a sampler inside a service see the key. It reaches no span or record.
	bag, err := baggage.Parse(SessionKey + "=" + session + "," + failureKey + "=" + failure.String())
	if err != nil {
		return "", err
	}
	app := s.services[len(s.services)-1]
	ctx, root := app.Start(baggage.ContextWithBaggage(ctx, bag), "visit", trace.WithAttributes(attribute.String(SessionKey, session)))
	defer root.End()
	return root.SpanContext().TraceID().String(), s.enter(ctx)
}

// Flush sends what is pending. The spans with the key go last, as a real client's do.
func (s *Shop) Flush(ctx context.Context) error {
	return errors.Join(s.FlushBackends(ctx), s.services[len(s.services)-1].Flush(ctx))
}

// FlushBackends is Flush for all but the app, whose spans have the key.
func (s *Shop) FlushBackends(ctx context.Context) error {
	var err error
	for _, service := range s.services[:len(s.services)-1] {
		err = errors.Join(err, service.Flush(ctx))
	}
	return err
}

// Close stops the services, sending what is pending in the same order as Flush.
func (s *Shop) Close(ctx context.Context) error {
	for _, server := range s.servers {
		server.Close()
	}
	var err error
	for _, service := range s.services {
		err = errors.Join(err, service.Close(ctx))
	}
	return err
}

func (s *Service) instrumentation() []otelhttp.Option {
	return []otelhttp.Option{
		otelhttp.WithTracerProvider(s.traces),
		otelhttp.WithPropagators(propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{})),
	}
}

// work logs, then calls the next service if there is one.
func (s *Service) work(nextURL string) func(context.Context) error {
	client := &http.Client{Transport: otelhttp.NewTransport(&http.Transport{}, s.instrumentation()...)}
	return func(ctx context.Context) error {
		switch baggage.FromContext(ctx).Member(failureKey).Value() {
		case Failure{Service: s.name, Logged: true}.String():
			s.emit(ctx, log.SeverityError, "the card was declined")
		case Failure{Service: s.name}.String():
			trace.SpanFromContext(ctx).SetStatus(codes.Error, "the card was declined")
			fallthrough
		default:
			s.Log(ctx, "working")
		}
		if nextURL == "" {
			return nil
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, nextURL, http.NoBody)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answered %s", nextURL, response.Status)
		}
		return nil
	}
}

func (s *Service) handler(name string, work func(context.Context) error) http.Handler {
	return otelhttp.NewHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := work(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	}), name, s.instrumentation()...)
}
