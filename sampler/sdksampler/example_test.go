package sdksampler_test

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsketch/otelsketch/sampler/sdksampler"
)

func Example() {
	sessions, err := sdksampler.New(sdksampler.Config{Percentage: 25})
	if err != nil {
		log.Fatal(err)
	}
	tracer := sdktrace.NewTracerProvider(sdktrace.WithSampler(sessions)).Tracer("shop")

	for _, key := range []string{"a", "abc"} {
		_, span := tracer.Start(context.Background(), "checkout", trace.WithAttributes(attribute.String("session.id", key)))
		fmt.Printf("%v %q\n", span.SpanContext().IsSampled(), span.SpanContext().TraceState())
		span.End()
	}
	// Output:
	// true "ot=th:c;rv:d24ec4f1a98c6e,otelsketch=c"
	// false "otelsketch=r:44bc2cf5ad7709"
}
