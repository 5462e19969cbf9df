// Package warn limits the rate of warnings.
package warn

import (
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Limited returns a logger that writes each distinct message at most once a minute.
func Limited(logger *zap.Logger) *zap.Logger {
	return logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Minute, 1, 0)
	}))
}
