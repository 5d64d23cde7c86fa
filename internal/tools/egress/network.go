package egress

import (
	"context"
	"net"
	"net/netip"
	"syscall"
)

// AddressCheck returns an error if no connection may be made to an IP address.
type AddressCheck = func(netip.Addr) error

// Network is the resolver, the dialer and the interfaces of a machine.
type Network interface {
	// LookupHost resolves a host name.
	LookupHost(ctx context.Context, host string) ([]netip.Addr, error)
	// Dial opens a TCP connection to a host:port. It calls check, unless nil, immediately before it connects to an IP
	// address, so that DNS rebinding cannot bypass check.
	Dial(ctx context.Context, address string, check AddressCheck) (net.Conn, error)
	// ListLocalPrefixes returns each interface's own address, with the length of its network prefix.
	ListLocalPrefixes() ([]netip.Prefix, error)
}

type systemNetwork struct{}

func (systemNetwork) LookupHost(ctx context.Context, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

func (systemNetwork) Dial(ctx context.Context, address string, check AddressCheck) (net.Conn, error) {
	dialer := net.Dialer{Control: func(_, resolvedAddress string, _ syscall.RawConn) error {
		endpoint, err := netip.ParseAddrPort(resolvedAddress)
		if err != nil || check == nil {
			return err
		}
		return check(endpoint.Addr())
	}}
	return dialer.DialContext(ctx, "tcp", address)
}

func (systemNetwork) ListLocalPrefixes() (prefixes []netip.Prefix, err error) {
	addresses, err := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes, err
}
