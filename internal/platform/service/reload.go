package service

import (
	"bytes"
	"runtime/debug"
)

// A collector tells its components nothing of why it stops them. Only the methods that call Shutdown differ.
const (
	reloadMethod = "otelcol.(*Collector).reloadConfiguration("
	// startMethod stops the new components again if one of them fails, and the process then ends.
	startMethod = "otelcol.(*Collector).setupConfigurationComponents("
)

// reloadingHost is a host that can tell by itself.
type reloadingHost interface{ Reloading() bool }

func isCalledByReload() bool {
	stack := debug.Stack()
	return bytes.Contains(stack, []byte(reloadMethod)) && !bytes.Contains(stack, []byte(startMethod))
}

// Reloading reports whether a shutdown is known to be for a reload. Call it on Shutdown's own goroutine.
// It may not know, so whatever must survive a reload has to be handed over in any case.
func (p Place) Reloading() bool { return p.reloading != nil && p.reloading() }
