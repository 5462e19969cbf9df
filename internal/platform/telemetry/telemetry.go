// Package telemetry holds what every component says about itself in the same way:
// the use of its limits, and its warnings.
package telemetry

import (
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// ComponentKey is the attribute that names the component of an internal metric. The collector's
// own Prometheus endpoint leaves scopes out, and fails as a whole if two series are alike.
const ComponentKey attribute.Key = "component"

// RateLimited returns a logger that writes each distinct message at most once a minute.
func RateLimited(logger *zap.Logger) *zap.Logger {
	return logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Minute, 1, 0)
	}))
}

// MaxNameBytes caps a sender's name for something, in messages and in the live view.
const MaxNameBytes = 128

// Shorten returns a name as messages show it. The result may alias it.
func Shorten(name string) string { return strings.ToValidUTF8(name[:min(len(name), MaxNameBytes)], "") }
