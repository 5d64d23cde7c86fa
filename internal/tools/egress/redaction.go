package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
)

// proxyStatusError is the status code with which a proxy rejected a request.
type proxyStatusError int

func (e proxyStatusError) Error() string {
	return fmt.Sprintf("it answered %d %s", int(e), http.StatusText(int(e)))
}

// redactError describes err without the proxy's address, its host name or any text that it sent.
func (p *proxyServer) redactError(err error) error {
	_, isOpError := errors.AsType[*net.OpError](err)
	cause := stripAddresses(err)
	switch cause.(type) { //nolint:errorlint // a wrapper's text could contain an address
	case proxyStatusError:
	case *net.DNSError, *net.AddrError:
		cause = errors.New("its address does not resolve")
	case *tls.CertificateVerificationError:
		cause = errors.New("its TLS certificate is not trusted")
	default:
		if !isOpError && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
			cause = errors.New("it sent no valid response")
		}
	}
	return fmt.Errorf("the request through the user's %s failed: %w", p.variable, cause)
}

// stripAddresses returns the cause of the innermost [net.OpError] in err, or err if there is none.
func stripAddresses(err error) error {
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return stripAddresses(opErr.Err)
	}
	return err
}

// redactingConn is a connection to a proxy, whose I/O errors contain no address.
type redactingConn struct{ net.Conn }

func (c redactingConn) Read(buffer []byte) (int, error) {
	byteCount, err := c.Conn.Read(buffer)
	return byteCount, stripAddresses(err)
}

func (c redactingConn) Write(buffer []byte) (int, error) {
	byteCount, err := c.Conn.Write(buffer)
	return byteCount, stripAddresses(err)
}
