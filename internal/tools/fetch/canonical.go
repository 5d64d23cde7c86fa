package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"sansheng/internal/support/textutil"
)

const (
	maxURLLength      = 8 << 10
	maxQuotedURLBytes = 200
)

// Canonicalize returns the form of a URL that is compared and requested: http or https, a lower-case ASCII host, no default
// port, no fragment, and uniform percent-encoding. The path and query are otherwise unchanged. A bare domain defaults to
// https, and a bare IP address or localhost to http.
func Canonicalize(address string) (string, error) {
	canonical, err := canonicalizeURL(strings.TrimSpace(address))
	if err != nil {
		return "", fmt.Errorf("%q is not a URL that can be fetched: %w", textutil.Truncate(address, maxQuotedURLBytes), err)
	}
	return canonical, nil
}

func canonicalizeURL(address string) (string, error) {
	address, _, _ = strings.Cut(address, "#")
	scheme, rest, found := strings.Cut(address, "://")
	if !found || strings.ContainsAny(scheme, "/?") {
		scheme, rest = "", address
	}
	end := strings.IndexAny(rest+"/", "/?")
	authority, err := url.Parse("//" + rest[:end])
	switch scheme = strings.ToLower(scheme); {
	case scheme != "" && scheme != "http" && scheme != "https":
		return "", errors.New("only http and https are allowed")
	case err != nil:
		return "", errors.New("it must start with http:// or https:// and a host")
	case authority.User != nil:
		return "", errors.New("it must not hold a user name or password")
	}
	host, err := canonicalizeHost(authority.Hostname())
	if err != nil {
		return "", err
	}
	if scheme == "" && (host == "localhost" || net.ParseIP(host) != nil) {
		scheme = "http"
	}
	scheme = cmp.Or(scheme, "https")
	defaultPort := map[string]string{"http": "80", "https": "443"}[scheme]
	port, err := strconv.ParseUint(cmp.Or(authority.Port(), defaultPort), 10, 16)
	if err != nil {
		return "", errors.New("its port is not valid")
	}
	host = strings.TrimSuffix(net.JoinHostPort(host, strconv.FormatUint(port, 10)), ":"+defaultPort)
	address = scheme + "://" + host + "/" + percentEncode(strings.TrimPrefix(rest[end:], "/"))
	if len(address) > maxURLLength {
		return "", fmt.Errorf("it is longer than %d bytes", maxURLLength)
	}
	return address, nil
}

func canonicalizeHost(host string) (string, error) {
	if ip, err := netip.ParseAddr(host); err == nil && ip.Zone() == "" {
		return ip.String(), nil
	}
	// Browsers accept underscores and hyphens that the strict profile rejects.
	ascii, err := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(host)
	if err != nil || ascii == "" || !utf8.ValidString(host) || strings.Trim(ascii, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return "", errors.New("its host is not valid")
	}
	return ascii, nil
}

// percentEncode escapes the bytes that are invalid in a request target, and converts existing escapes to upper case.
func percentEncode(target string) string {
	var out strings.Builder
	for i := 0; i < len(target); i++ {
		c := target[i]
		if c == '%' && i+2 < len(target) {
			if code, err := strconv.ParseUint(target[i+1:i+3], 16, 8); err == nil {
				fmt.Fprintf(&out, "%%%02X", code)
				i += 2
				continue
			}
		}
		if c <= ' ' || c > '~' || strings.IndexByte("%\"<>\\^`{|}", c) >= 0 {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}
