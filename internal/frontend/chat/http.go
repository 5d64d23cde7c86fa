package chat

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

const (
	// MaxDownloadBytes limits the size of an attachment. No platform lets a bot download more.
	MaxDownloadBytes  = 100 << 20
	maxErrorBodyBytes = 64 << 10
	// requestTimeout is long enough for a long poll, or a large file on a slow link.
	requestTimeout = 3 * time.Minute
)

// httpClient follows no redirects, which would leak a secret in the URL through the Referer header.
var httpClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// APIError is a platform's response to a request that it rejected.
type APIError struct {
	// Status is an HTTP status. Platform-specific error codes are mapped to one.
	Status int
	Body   []byte
	// RetryAfter is the delay that the platform requested before the next request.
	RetryAfter time.Duration
}

func (e *APIError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the equivalent localized error.
func (e *APIError) Unwrap() error {
	err := i18n.ChatAPIError.Err(e.Status, textutil.TruncateLine(string(e.Body), 300))
	if e.Status == http.StatusUnauthorized {
		return i18n.ChatBadSecret.Err(err)
	}
	return err
}

// isPermanentError reports whether retrying the same request cannot succeed.
func isPermanentError(err error) bool {
	apiErr, ok := errors.AsType[*APIError](err)
	retryableStatuses := []int{http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests}
	return ok && apiErr.Status < http.StatusInternalServerError && !slices.Contains(retryableStatuses, apiErr.Status) || i18n.IsInvalid(err)
}

// Request is an HTTP request to a platform. Its errors never include the URL, which may contain a secret.
type Request struct {
	Method, URL string
	Header      http.Header
	// Body is nil, a [Form], or a value to send as JSON.
	Body any
}

// Form is a multipart body with one file.
type Form struct {
	Fields    map[string]string
	FileField string
	File      *File
}

// Open returns the body of a successful response, with no timeout or size limit. Any other response is an [APIError].
func (r Request) Open(ctx context.Context) (io.ReadCloser, error) {
	body, contentType, err := encodeBody(r.Body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(body))
	if err != nil {
		return nil, stripURL(err)
	}
	maps.Copy(request.Header, r.Header)
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return nil, stripURL(err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBodyBytes))
	seconds, _ := strconv.ParseFloat(cmp.Or(response.Header.Get("Retry-After"), response.Header.Get("X-Ogw-Ratelimit-Reset")), 64)
	return nil, &APIError{Status: response.StatusCode, Body: text, RetryAfter: SecondsToDuration(seconds)}
}

// ReadAll returns the whole body of a successful response.
func (r Request) ReadAll(ctx context.Context) ([]byte, error) {
	const maxBodyBytes = MaxDownloadBytes / 3 * 4 // allows for an attachment that is encoded as base64
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := r.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxBodyBytes+1))
	if len(data) > maxBodyBytes {
		return nil, i18n.ChatFileTooLarge.Invalid(MaxDownloadBytes >> 20)
	}
	return data, err
}

// DecodeJSON decodes a successful response into result, unless result is nil.
func (r Request) DecodeJSON(ctx context.Context, result any) error {
	data, err := r.ReadAll(ctx)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(data, result)
}

// SecondsToDuration converts fractional seconds to a duration.
func SecondsToDuration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second))
}

func stripURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

func encodeBody(body any) (data []byte, contentType string, err error) {
	switch body := body.(type) {
	case nil:
		return nil, "", nil
	case Form:
		var buffer bytes.Buffer
		form := multipart.NewWriter(&buffer)
		for name, value := range body.Fields {
			err = cmp.Or(err, form.WriteField(name, value))
		}
		file, fileErr := form.CreateFormFile(body.FileField, body.File.Name)
		if fileErr == nil {
			_, fileErr = file.Write(body.File.Content)
		}
		err = cmp.Or(err, fileErr, form.Close())
		return buffer.Bytes(), form.FormDataContentType(), err
	default:
		data, err = json.Marshal(body)
		return data, "application/json; charset=utf-8", err
	}
}
