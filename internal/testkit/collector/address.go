package collector

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
)

// These ports lie below those that systems give to outgoing connections, so one stays free while its collector restarts.
const firstPort, portCount = 10_000, 20_000

// portsTried keeps one process from offering a port twice.
var portsTried atomic.Int64

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() (string, error) {
	var err error
	for range 100 {
		// Processes that run side by side start far apart.
		port := firstPort + (int64(os.Getpid())*997+portsTried.Add(1))%portCount
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			return listener.Addr().String(), listener.Close()
		}
	}
	return "", err
}
