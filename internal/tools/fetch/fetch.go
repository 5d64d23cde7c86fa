// Package fetch reads public web pages as Markdown.
//
//	allowed := fetch.ExtractLinks(edictText)
//	url, err := fetch.Canonicalize(requested)          // the caller checks that it is in allowed
//	page, err := fetch.New(privateHosts, env).Get(ctx, url) // and adds page.Links
//
// Its error messages are meant for a model.
package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"sansheng/internal/i18n"
	"sansheng/internal/tools/egress"
	"sansheng/internal/workspace/attach/convert"
)

// Limits on one page. Sizes are after decompression.
const (
	MaxPageBytes   = 32 << 20
	maxRedirects   = 10
	requestTimeout = time.Minute
)

// Fetcher reads pages. It is safe for concurrent use.
type Fetcher struct{ client *http.Client }

// New returns a fetcher that may also reach the listed private hosts, each a host or host:port. env looks up the proxy
// variables, and may be nil.
func New(allowedHosts []string, env func(name string) string) *Fetcher {
	return newFetcher(egress.Options{Env: env, IsExempt: newAllowlist(allowedHosts).contains})
}

func newFetcher(options egress.Options) *Fetcher {
	return &Fetcher{&http.Client{Transport: egress.New(options), CheckRedirect: checkRedirect}}
}

// Page is a snapshot of one address.
type Page struct {
	// URL is the canonical requested address, and FinalURL the address after redirects.
	URL, FinalURL, Title, Markdown string
	FetchedAt                      time.Time
	// RawBody is the decompressed response body.
	RawBody []byte
	// Links are the canonical addresses that the page links to or mentions.
	Links []string
}

// Get reads a page. It requests the canonical address, so nothing that Canonicalize drops is ever sent.
func (f *Fetcher) Get(ctx context.Context, address string) (Page, error) {
	address, err := Canonicalize(address)
	if err != nil {
		return Page{}, err
	}
	timeoutCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	page, err := f.get(timeoutCtx, address)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	switch {
	case err == nil:
		return page, nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case timeoutCtx.Err() != nil:
		err = fmt.Errorf("it took more than %v", requestTimeout)
	case errors.Is(err, egress.ErrPrivateAddress):
		err = errors.New("it is at, or redirects to, a private address, and the user's settings do not list that host")
	}
	return Page{}, fmt.Errorf("cannot fetch %s: %w", address, err)
}

func (f *Fetcher) get(ctx context.Context, address string) (Page, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return Page{}, err
	}
	request.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Sansheng)")
	request.Header.Set("Accept", "text/html, */*;q=0.8")
	response, err := f.client.Do(request)
	if err != nil {
		return Page{}, err
	}
	defer func() { _ = response.Body.Close() }()
	page := Page{URL: address, FetchedAt: time.Now().UTC()}
	page.FinalURL, err = Canonicalize(response.Request.URL.String())
	if err != nil {
		return Page{}, err
	}
	page.RawBody, err = readBody(response)
	if err != nil {
		return Page{}, err
	}
	return page, page.parse(ctx, response)
}

func readBody(response *http.Response) ([]byte, error) {
	errTooLarge := fmt.Errorf("it is over the limit of %d MB", MaxPageBytes>>20)
	switch encoding := strings.ToLower(response.Header.Get("Content-Encoding")); {
	case response.StatusCode/100 != 2:
		return nil, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	case encoding == "br" || encoding == "zstd" || encoding == "deflate":
		return nil, fmt.Errorf("the server sent it compressed with %s, which was not asked for", encoding)
	case response.ContentLength > MaxPageBytes:
		return nil, errTooLarge
	}
	raw, err := io.ReadAll(io.LimitReader(response.Body, MaxPageBytes+1))
	if len(raw) > MaxPageBytes {
		return nil, errTooLarge
	}
	return raw, err
}

// parse sets Title, Markdown and Links from RawBody.
func (p *Page) parse(ctx context.Context, response *http.Response) error {
	contentType := strings.ToLower(response.Header.Get("Content-Type"))
	if contentType == "" {
		contentType, _, _ = strings.Cut(http.DetectContentType(p.RawBody), ";")
	}
	var text limitedBuffer
	result, err := convert.ExtractText(ctx, convert.Source{
		Content:     io.NewSectionReader(bytes.NewReader(p.RawBody), 0, int64(len(p.RawBody))),
		ContentType: contentType,
		BaseURL:     response.Request.URL,
	}, &text)
	switch {
	case i18n.AttachNoText.Is(err) && strings.Contains(contentType, "html"):
		return errors.New("the page has no text; it probably needs JavaScript, which fetch does not run")
	case i18n.AttachUnknownFormat.Is(err):
		return fmt.Errorf("it is %s; fetch reads HTML, PDF, JSON and text", http.DetectContentType(p.RawBody))
	case err != nil:
		return err
	}
	p.Markdown = text.String()
	if result.IsPlain {
		p.Markdown = string(p.RawBody)
	}
	p.Title, p.Links = result.Title, canonicalizeAll(append(result.Links, findURLs(p.Markdown)...))
	if warnings := errors.Join(result.Warnings...); warnings != nil {
		p.Markdown = fmt.Sprintf("[Note: %v]\n\n%s", warnings, p.Markdown)
	}
	return nil
}

// limitedBuffer holds up to MaxPageBytes bytes of text, since a compressed document can expand far beyond its size.
type limitedBuffer struct{ text strings.Builder }

func (b *limitedBuffer) String() string { return b.text.String() }

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > MaxPageBytes {
		return 0, i18n.AttachTextTooLong.Invalid(MaxPageBytes >> 20)
	}
	return b.text.Write(p)
}

func checkRedirect(request *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	}
	request.Header.Del("Referer") // the previous URL may contain a token
	address, err := Canonicalize(request.URL.String())
	if err != nil {
		return fmt.Errorf("it redirects, and %w", err)
	}
	canonicalURL, err := url.Parse(address)
	if err != nil {
		return err
	}
	request.URL.Host = canonicalURL.Host // egress accepts only ASCII host names
	return nil
}

// allowlist holds the endpoints that may be private. An empty port allows every port of the host.
type allowlist map[endpoint]bool

type endpoint struct{ host, port string }

func newAllowlist(entries []string) allowlist {
	allowed := allowlist{}
	for _, entry := range entries {
		allowed[parseEndpoint(strings.TrimSpace(entry))] = true
	}
	return allowed
}

func (a allowlist) contains(address string) bool {
	target := parseEndpoint(address)
	return target.host != "" && (a[target] || a[endpoint{host: target.host}])
}

func parseEndpoint(address string) endpoint {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	host, _ = canonicalizeHost(host) // empty if the host is invalid
	return endpoint{host, port}
}
