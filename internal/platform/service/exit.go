package service

import (
	"bytes"
	"runtime/debug"
)

// lastShutdown is the method by which a collector stops for good. A reload does not go through it.
const lastShutdown = "go.opentelemetry.io/collector/otelcol.(*Collector).shutdown("

// Exiting reports whether the Shutdown that calls it is known to end the collector. An earlier SIGHUP does not rule
// that out: it may have reloaded only receivers, or have come while the collector was starting or stopping.
func Exiting() bool { return bytes.Contains(debug.Stack(), []byte(lastShutdown)) }
