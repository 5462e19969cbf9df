package service

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// reloadingHost is a host that can tell by itself.
type reloadingHost interface{ Reloading() bool }

// hangUps notices the signal on which a collector reloads. The collector listens
// to it too, so listening changes nothing. It is global, as the signal is.
var hangUps struct {
	sync.Mutex
	signals chan os.Signal
	seen    bool
}

// watchForReload forgets an earlier signal, since a component is starting, and returns the test for the next.
func watchForReload() func() bool {
	hangUps.Lock()
	defer hangUps.Unlock()
	if hangUps.signals == nil {
		hangUps.signals = make(chan os.Signal, 1)
		signal.Notify(hangUps.signals, syscall.SIGHUP)
	}
	hangUps.seen = false
	return func() bool {
		hangUps.Lock()
		defer hangUps.Unlock()
		select {
		case <-hangUps.signals:
			hangUps.seen = true
		default:
		}
		return hangUps.seen
	}
}

// Reloading reports whether a shutdown is known to be for a reload. One that a config provider
// asks for is not, so whatever must survive a reload has to be handed over in any case.
func (p Place) Reloading() bool { return p.reloading != nil && p.reloading() }
