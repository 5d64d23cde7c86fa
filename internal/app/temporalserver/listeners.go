package temporalserver

import (
	"errors"
	"fmt"
	"net"
	"strconv"
)

const loopbackIP = "127.0.0.1"

// listeners are all the ports of a server. They are passed to the services already bound, so that no other process can take
// a port before its service starts.
type listeners struct {
	frontend, history, matching net.Listener
}

func listen(preferredPort int) (listeners, error) {
	frontend, frontendErr := listenOn(preferredPort)
	if frontendErr != nil {
		frontend, frontendErr = listenOn(0)
	}
	history, historyErr := listenOn(0)
	matching, matchingErr := listenOn(0)

	l := listeners{frontend: frontend, history: history, matching: matching}
	if err := errors.Join(frontendErr, historyErr, matchingErr); err != nil {
		l.close()
		return listeners{}, fmt.Errorf("open a port on %s: %w", loopbackIP, err)
	}
	return l, nil
}

func listenOn(port int) (net.Listener, error) {
	return net.Listen("tcp4", net.JoinHostPort(loopbackIP, strconv.Itoa(port)))
}

func (l listeners) all() []net.Listener {
	return []net.Listener{l.frontend, l.history, l.matching}
}

func (l listeners) close() {
	for _, listener := range l.all() {
		if listener != nil {
			_ = listener.Close() // a service that ran has already closed its listener
		}
	}
}
