package llm

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

const (
	maxErrorBytes = 64 << 10
	// trailerTimeout is how long usage and [DONE] may lag behind the finish reason.
	trailerTimeout = 5 * time.Second
	// A connection is reusable only after its body ends, which some servers never do. close blocks for up to
	// drainBlockingTimeout, and then drains the body in the background until drainTimeout.
	drainBlockingTimeout = 2 * time.Millisecond
	drainTimeout         = time.Second
)

// Exchange is one HTTP request and its response. It is the HTTP client of the vendors' SDKs.
type Exchange struct {
	client      *Client
	endpoint    Endpoint
	header      http.Header
	redirectURL *url.URL

	ctx                                   context.Context
	cancel                                context.CancelCauseFunc
	stopParentCancellation                func() bool
	idleTimer, requestTimer, trailerTimer *time.Timer
	isConnected                           atomic.Bool

	response      *http.Response
	receivedBytes int
	tail          []byte // the last bytes received, at least maxErrorBytes of them
	isComplete    bool
}

// startExchange starts the timers. After close, cancelling parent no longer interrupts draining the body.
func (c *Client) startExchange(parent context.Context, endpoint Endpoint, header http.Header) *Exchange {
	x := &Exchange{client: c, endpoint: endpoint, header: header}
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { x.isConnected.Store(true) }}
	x.ctx, x.cancel = context.WithCancelCause(httptrace.WithClientTrace(context.WithoutCancel(parent), trace))
	x.stopParentCancellation = context.AfterFunc(parent, func() { x.cancel(nil) })
	x.idleTimer = x.cancelAfter(c.IdleTimeout, "the provider sent nothing for %s")
	x.requestTimer = x.cancelAfter(c.RequestTimeout, "the reply was not complete after %s")
	return x
}

func (x *Exchange) cancelAfter(timeout time.Duration, format string) *time.Timer {
	return time.AfterFunc(timeout, func() { x.cancel(Errorf(Temporary, format, timeout)) })
}

// Context returns the context that a codec must give its request.
func (x *Exchange) Context() context.Context { return x.ctx }

// SetFinished starts a timer that ends a stream that stays open after its finish reason, or stops it if finished is false.
func (x *Exchange) SetFinished(finished bool) {
	switch {
	case finished && x.trailerTimer == nil:
		x.trailerTimer = x.cancelAfter(trailerTimeout, "the stream stayed open for %s after its end")
	case !finished && x.trailerTimer != nil:
		x.trailerTimer.Stop()
	}
}

// MarkComplete records that the last event has been read, so that the connection can be reused.
func (x *Exchange) MarkComplete() { x.isComplete = true }

func (x *Exchange) close() {
	x.stopParentCancellation()
	x.idleTimer.Stop()
	x.requestTimer.Stop()
	x.SetFinished(false)
	release := func() {
		if x.response != nil {
			_ = x.response.Body.Close()
		}
		x.cancel(nil)
	}
	if !x.isComplete {
		release()
		return
	}
	go func() {
		defer x.cancelAfter(drainTimeout, "the response was not drained in %s").Stop()
		_, _ = io.CopyN(io.Discard, x.response.Body, maxErrorBytes)
		release()
	}()
	select {
	case <-x.ctx.Done():
	case <-time.After(drainBlockingTimeout):
	}
}

// Send makes the request for a codec that has no SDK, and returns the response body.
func (x *Exchange) Send(method, address string, header http.Header, body []byte) (io.Reader, error) {
	request, err := http.NewRequestWithContext(x.ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := x.Do(request) //nolint:bodyclose // the exchange closes the body
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Do sends request with the endpoint's headers and query. A status of 300 or above is an error.
func (x *Exchange) Do(request *http.Request) (*http.Response, error) {
	x.prepareRequest(request)
	response, err := x.client.HTTPClient.Do(request)
	if err != nil {
		return nil, err
	}
	x.response = response
	if response.StatusCode >= http.StatusMultipleChoices {
		x.requestTimer.Reset(min(trailerTimeout, x.client.RequestTimeout)) // the status is enough if the body never ends
		body, _ := io.ReadAll(io.LimitReader(x, maxErrorBytes))
		return nil, parseProviderError(response.StatusCode, body).withHeaders(response)
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(x)}, nil
}

func (x *Exchange) prepareRequest(request *http.Request) {
	if _, query, found := strings.Cut(x.endpoint.BaseURL, "?"); found { // Azure's api-version
		request.URL.RawQuery = strings.Trim(query+"&"+request.URL.RawQuery, "&")
	}
	if x.redirectURL != nil {
		request.URL, request.Host = x.redirectURL, x.redirectURL.Host
	}
	for _, header := range []http.Header{x.endpoint.Header, x.header} {
		for name, values := range header {
			request.Header[http.CanonicalHeaderKey(name)] = values
		}
	}
	// With these headers net/http would resend a request that the server may have received.
	if request.Header["Idempotency-Key"] != nil || request.Header["X-Idempotency-Key"] != nil {
		request.GetBody = nil
	}
}

// Read reads the response body. Any byte, even a keep-alive, resets the idle timer.
func (x *Exchange) Read(p []byte) (int, error) {
	n, err := x.response.Body.Read(p)
	x.idleTimer.Reset(x.client.IdleTimeout)
	x.receivedBytes += n
	if x.receivedBytes > MaxStreamBytes {
		return 0, Errorf(TooLarge, "the stream exceeded %d MiB", MaxStreamBytes>>20)
	}
	if len(x.tail) > 2*maxErrorBytes {
		x.tail = append(x.tail[:0], x.tail[len(x.tail)-maxErrorBytes:]...)
	}
	x.tail = append(x.tail, p[:n]...)
	return n, err
}

// DiagnoseEarlyEnd returns the error for a stream that an SDK stopped reading early; readErr may be nil. It inspects the raw
// bytes, because the SDKs discard a web page, a JSON error or a relay's error event.
func (x *Exchange) DiagnoseEarlyEnd(readErr error) error {
	_, isClassified := errors.AsType[*Error](readErr)
	switch {
	case x.response == nil || x.response.StatusCode >= http.StatusMultipleChoices || isClassified:
		return readErr
	case errors.Is(readErr, bufio.ErrTooLong):
		return Errorf(TooLarge, "one event of the reply exceeded %d MiB", MaxEventBytes>>20)
	}
	tail := bytes.TrimSpace(x.tail)
	isFramed := false
	for line := range bytes.Lines(tail) {
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if isData && isErrorBody(data) {
			return ParseProviderError(data, Temporary)
		}
		isFramed = isFramed || isData || bytes.HasPrefix(line, []byte("event:")) || line[0] == ':'
	}
	switch {
	case bytes.Contains(tail, []byte(`"choices"`)) && !isErrorBody(tail):
		return ErrChatCompletionsResponse
	case x.ctx.Err() != nil:
		return context.Cause(x.ctx)
	case isFramed || len(tail) <= len("event:") || x.receivedBytes > len(x.tail):
		return ErrStreamEndedEarly
	case json.Valid(tail):
		return ParseProviderError(tail, Temporary)
	}
	return ParseProviderError(tail, BadURL)
}

// classifyError converts every returned error, so that each has a Kind and none contains a secret.
func (x *Exchange) classifyError(parent context.Context, err error) error {
	if parent.Err() != nil {
		return parent.Err()
	}
	classified := x.convertError(err)
	if x.response != nil {
		classified.Status = x.response.StatusCode
	}
	classified.Detail = redactSecrets(classified.Detail, listSecrets(x.endpoint))
	return &classified
}

func (x *Exchange) convertError(err error) Error {
	if rejection, ok := errors.AsType[*providerError](err); ok {
		return Error{Kind: rejection.getKind(), Detail: rejection.Error(), RetryAfter: rejection.retryAfter}
	}
	for _, candidate := range []error{err, context.Cause(x.ctx)} {
		if classified, ok := errors.AsType[*Error](candidate); ok {
			return *classified
		}
	}
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	kind := Unreachable
	switch {
	case x.isConnected.Load():
		kind = Temporary
	case isUntrusted || errors.Is(err, http.ErrSchemeMismatch):
		kind = BadURL
	case strings.Contains(err.Error(), "invalid header field"):
		kind = BadKey
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	return Error{Kind: kind, Detail: err.Error()}
}
