package egress

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"code.dny.dev/ssrf"
)

// ErrPrivateAddress is wrapped by the error for a destination that is not on the public internet.
var ErrPrivateAddress = errors.New("the host is a private address or a local name")

// lookupTimeout limits the local lookup of a proxied name, because a network that requires a proxy may drop DNS queries.
const lookupTimeout = 5 * time.Second

var (
	// azureHostPrefix serves a virtual machine's settings, although it is in a public range.
	azureHostPrefix = netip.MustParsePrefix("168.63.129.16/32")
	// fakeIPPrefix has the addresses that a proxy's DNS server assigns to names. The proxy maps each back to its name.
	fakeIPPrefix = netip.MustParsePrefix("198.18.0.0/15")
	// placeholderPrefixes have AAAA answers that identify no host: forged ones, and the fake IPs of sing-box and Clash.
	placeholderPrefixes = []netip.Prefix{
		netip.MustParsePrefix("2001::/32"), netip.MustParsePrefix("fc00::/18"), netip.MustParsePrefix("fdfe:dcba:9876::/64"),
	}
	localTopLevelDomains = []string{"localhost", "localdomain", "local", "internal", "intranet", "private", "corp", "home", "lan", "arpa"}

	// hostNamePattern allows only ASCII, because a proxy may normalize other characters to digits and dots.
	hostNamePattern = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
	// numericLabelPattern matches the last label of the IPv4 forms that inet_aton accepts, such as 127.1 and 0x7f000001.
	numericLabelPattern = regexp.MustCompile(`^([0-9]+|0x[0-9a-f]*)$`)
)

// addressGuard rejects reserved addresses, and this machine's networks, whose addresses may be public.
type addressGuard struct {
	reserved      *ssrf.Guardian
	localPrefixes []netip.Prefix
}

func newAddressGuard(localPrefixes []netip.Prefix) addressGuard {
	return addressGuard{ssrf.New(ssrf.WithDeniedV4Prefixes(azureHostPrefix)), localPrefixes}
}

// checkHost validates host without DNS. isName is false for an IP literal.
func (g addressGuard) checkHost(host string) (isName bool, err error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return false, g.checkLiteralAddress(address)
	}
	name := strings.TrimSuffix(host, ".")
	lastLabel := strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
	switch {
	case !hostNamePattern.MatchString(name):
		return false, fmt.Errorf("host %q is not a valid ASCII host name", host)
	case numericLabelPattern.MatchString(lastLabel):
		return false, fmt.Errorf("host %q is not an IP address in standard notation", host)
	case !strings.Contains(name, ".") || slices.Contains(localTopLevelDomains, lastLabel):
		return false, ErrPrivateAddress
	}
	return true, nil
}

func (g addressGuard) checkLiteralAddress(address netip.Addr) error {
	address = address.Unmap()
	if g.reserved.SafeAddr(address) != nil || containsAddress(g.localPrefixes, address) {
		return ErrPrivateAddress
	}
	return nil
}

// checkResolvedAddress also allows a fake IP, except that of a TUN interface, at which this machine's servers listen.
func (g addressGuard) checkResolvedAddress(address netip.Addr) error {
	address = address.Unmap()
	isOwnAddress := slices.ContainsFunc(g.localPrefixes, func(prefix netip.Prefix) bool { return prefix.Addr() == address })
	if fakeIPPrefix.Contains(address) && !isOwnAddress {
		return nil
	}
	return g.checkLiteralAddress(address)
}

// checkProxiedName rejects host if any of its addresses is private, because the proxy chooses among them. A name that does
// not resolve locally is left to the proxy.
func (g addressGuard) checkProxiedName(ctx context.Context, network Network, host string) error {
	lookupCtx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, _ := network.LookupHost(lookupCtx, host)
	hasAllowedAddress := slices.ContainsFunc(addresses, func(address netip.Addr) bool { return g.checkResolvedAddress(address) == nil })
	for _, address := range addresses {
		isIgnored := hasAllowedAddress && containsAddress(placeholderPrefixes, address)
		if err := g.checkResolvedAddress(address); err != nil && !isIgnored {
			return err
		}
	}
	return ctx.Err()
}

func containsAddress(prefixes []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(prefixes, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}
