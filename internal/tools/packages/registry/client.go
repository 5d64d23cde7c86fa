package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"sansheng/internal/support/redact"
)

const (
	// defaultMaxMetadataBytes is above the size of the largest full packuments on npmjs.org.
	defaultMaxMetadataBytes = 256 << 20
	// defaultIdleTimeout limits the wait for a response's headers, and for each read of its body.
	defaultIdleTimeout = 2 * time.Minute
	maxAnswerLength    = 500
	maxRedirects       = 10
	// minDistinctiveSecretBytes is the length from which a secret is redacted from metadata. A shorter one, such as "test", is
	// likely to occur in a package name.
	minDistinctiveSecretBytes = 12
	redactedText              = "REDACTED"
)

var (
	errIdleTimeout     = errors.New("timeout: the registry sent no data")
	errRefusedRedirect = errors.New("redirect refused")
)

// resource is a URL that the gateway requests for a package.
type resource struct {
	packageName string
	url         *url.URL
	// accept is the Accept header, if not empty.
	accept string
}

// metadata is a response that was read into memory.
type metadata struct {
	body []byte
	// url is the URL after redirects, against which relative links resolve.
	url *url.URL
}

// client requests resources from registries. Every error that its requests return is a *requestError.
type client struct {
	transport          *transport
	failures           failureLog
	secrets            []string
	distinctiveSecrets []string
	maxMetadataBytes   int64
	idleTimeout        time.Duration
}

func newClient() *client {
	return &client{
		failures:         failureLog{ignored: map[Failure]bool{}},
		maxMetadataBytes: defaultMaxMetadataBytes,
		idleTimeout:      defaultIdleTimeout,
	}
}

func (c *client) configure(config *settings) error {
	var err error
	c.transport, err = newTransport(config)
	c.secrets = config.secrets
	for _, secret := range c.secrets {
		if len(secret) >= minDistinctiveSecretBytes || strings.HasSuffix(secret, "@") {
			c.distinctiveSecrets = append(c.distinctiveSecrets, secret)
		}
	}
	return err
}

func (c *client) redactMessage(text string) string {
	return redact.Exact(text, redactedText, c.secrets)
}

func (c *client) formatFailure(target resource, answer string) Failure {
	return Failure{Package: target.packageName, URL: c.redactMessage(formatURL(target.url)), Answer: answer}
}

// newError reports that the request for target failed with cause.
func (c *client) newError(target resource, status int, cause error) error {
	if wrapper, ok := errors.AsType[*url.Error](cause); ok {
		// The wrapper's message has the whole URL, including a redirect's signed query.
		cause = wrapper.Err
	}
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](cause); isUntrusted || errors.Is(cause, errRefusedRedirect) {
		status = statusPermanentFailure
	}
	// The cause can quote a malformed response of any length.
	answer := fmt.Sprintf("%.*s", maxAnswerLength, c.redactMessage(cause.Error()))
	return &requestError{Failure: c.formatFailure(target, answer), status: status}
}

// formatStatus does not use the registry's reason phrase, which is arbitrary text.
func formatStatus(status int) string {
	return strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
}

func checkRedirect(request *http.Request, previous []*http.Request) error {
	if len(previous) > maxRedirects {
		return fmt.Errorf("%w: more than %d redirects", errRefusedRedirect, maxRedirects)
	}
	if previous[len(previous)-1].URL.Scheme == "https" && request.URL.Scheme != "https" {
		return fmt.Errorf("%w: from HTTPS to HTTP", errRefusedRedirect)
	}
	request.Header.Del("Referer")
	return nil
}

// open returns a response with the status 200. header has additional request headers.
func (c *client) open(ctx context.Context, target resource, header http.Header) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(c.idleTimeout, func() { cancel(errIdleTimeout) })
	defer timer.Stop()
	if target.accept != "" {
		header.Set("Accept", target.accept)
	}
	request := &http.Request{Method: http.MethodGet, URL: target.url, Header: header}
	response, err := (&http.Client{Transport: c.transport, CheckRedirect: checkRedirect}).Do(request.WithContext(ctx))
	if err != nil {
		cancel(nil)
		return nil, c.newError(target, http.StatusBadGateway, err)
	}
	response.Body = &timeoutBody{body: response.Body, timer: timer, timeout: c.idleTimeout, cancel: cancel}
	status := response.StatusCode
	failure := c.formatFailure(target, formatStatus(status))
	if status == http.StatusOK {
		c.failures.remove(failure)
		return response, nil
	}
	// A drained connection can be reused.
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	response.Body.Close()
	switch {
	case status == http.StatusUnauthorized:
		// A 401 would make the package manager prompt for credentials.
		status = http.StatusForbidden
	case status < http.StatusBadRequest:
		status = statusPermanentFailure
	}
	return nil, &requestError{Failure: failure, status: status}
}

func (c *client) fetchMetadata(ctx context.Context, target resource) (metadata, error) {
	response, err := c.open(ctx, target, http.Header{})
	if err != nil {
		return metadata{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, c.maxMetadataBytes+1))
	if err != nil {
		return metadata{}, c.newError(target, http.StatusBadGateway, err)
	}
	if int64(len(body)) > c.maxMetadataBytes {
		return metadata{}, c.newError(target, statusPermanentFailure, fmt.Errorf("the metadata exceeds the limit of %d bytes", c.maxMetadataBytes))
	}
	return metadata{body: body, url: response.Request.URL}, nil
}

// writeMetadata sends body without the secrets that a registry echoed.
func (c *client) writeMetadata(w http.ResponseWriter, contentType string, body []byte) {
	if len(c.distinctiveSecrets) > 0 {
		body = []byte(redact.Exact(string(body), redactedText, c.distinctiveSecrets))
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body)
}

// serveMetadata sends a text resource that has no links to rewrite.
func (c *client) serveMetadata(w http.ResponseWriter, r *http.Request, target resource) error {
	document, err := c.fetchMetadata(r.Context(), target)
	if err == nil {
		c.writeMetadata(w, "text/plain; charset=utf-8", document.body)
	}
	return err
}

// serveFile streams an archive. It sends GET for HEAD too, because a CDN's signed URL is valid for one method.
func (c *client) serveFile(w http.ResponseWriter, r *http.Request, target resource) error {
	// Some servers label a .tar.gz as gzip-encoded, and decoding it would change its hash.
	response, err := c.open(r.Context(), target, http.Header{"Accept-Encoding": {"identity"}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	if response.ContentLength >= 0 {
		w.Header().Set("Content-Length", strconv.FormatInt(response.ContentLength, 10))
	}
	if r.Method == http.MethodHead {
		return nil
	}
	if _, err := io.Copy(w, response.Body); err != nil {
		if r.Context().Err() == nil {
			c.failures.add(c.formatFailure(target, c.redactMessage(err.Error())))
		}
		// Without an aborted connection, a truncated chunked response would look complete.
		panic(http.ErrAbortHandler)
	}
	return nil
}

// timeoutBody is a response body whose timer cancels the request if one read takes longer than timeout.
type timeoutBody struct {
	body    io.ReadCloser
	timer   *time.Timer
	timeout time.Duration
	cancel  context.CancelCauseFunc
}

func (b *timeoutBody) Read(buffer []byte) (int, error) {
	b.timer.Reset(b.timeout)
	defer b.timer.Stop()
	return b.body.Read(buffer)
}

func (b *timeoutBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}
