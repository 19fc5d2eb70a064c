// Package freeport finds ports for the servers that tests start.
package freeport

import (
	"net"
	"sync"
)

// given holds the ports that were handed out, since each looks free until its server is up.
var given sync.Map

// Take returns n ports on 127.0.0.1, and never one of them again.
func Take(n int) (ports []int, _ error) {
	for len(ports) < n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		port := listener.Addr().(*net.TCPAddr).Port
		if _, taken := given.LoadOrStore(port, nil); !taken {
			ports = append(ports, port)
		}
	}
	return ports, nil
}
