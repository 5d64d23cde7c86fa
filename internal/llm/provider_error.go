package llm

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sansheng/internal/llm/internal/rawjson"
	"sansheng/internal/support/redact"
	"sansheng/internal/support/textutil"
)

// providerError is a provider's error in any shape. It may hold secrets, so it never leaves the package.
type providerError struct {
	status      int // for an error in a 200 response, the status that its code maps to
	messages    []string
	codes       []string
	text        string // messages, codes and parameter names, in lower case
	retryAfter  time.Duration
	redirectURL *url.URL
	defaultKind Kind
}

// The keys of an error body. Others are ignored, because they may echo the conversation.
var (
	textKeys = []string{
		"error", "errors", "message", "msg", "detail", "details", "status_msg", "error_msg", "errmsg",
		"metadata", "raw", "innererror", "base_resp", "choices",
	}
	codeKeys = []string{"code", "type", "status", "status_code", "error_code", "reason", "param", "loc"}
)

var (
	pageTitlePattern = regexp.MustCompile(`(?is)<title>(.*?)</title>`)
	retryHintPattern = regexp.MustCompile(`(?:try again|retry) (?:in|after) (\d+(?:\.\d+)?) ?(ms|s)`)
)

// ParseProviderError parses an error that came in a response with status 200. defaultKind applies if
// nothing in body identifies another.
func ParseProviderError(body []byte, defaultKind Kind) error {
	parsed := parseProviderError(http.StatusOK, body)
	parsed.defaultKind = defaultKind
	return parsed
}

// IsProviderError reports whether err came from [ParseProviderError] or from an HTTP error status.
func IsProviderError(err error) bool {
	_, ok := errors.AsType[*providerError](err)
	return ok
}

// isErrorBody reports whether body is a JSON object with an error member.
func isErrorBody(body []byte) bool {
	var object struct {
		Error json.RawMessage `json:"error"`
	}
	return json.Unmarshal(body, &object) == nil && rawjson.IsSet(object.Error)
}

func parseProviderError(status int, body []byte) *providerError {
	parsed := &providerError{status: status}
	body = bytes.TrimPrefix(bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))), []byte("data:"))
	var tree any
	if json.NewDecoder(bytes.NewReader(body)).Decode(&tree) == nil {
		parsed.collectStrings(tree, &parsed.messages)
	}
	text := string(body[:min(len(body), maxErrorBytes)])
	if title := pageTitlePattern.FindStringSubmatch(text); tree == nil && title != nil {
		text = "the response is a web page: " + title[1]
	}
	if _, numeric := tree.(float64); numeric || len(parsed.messages)+len(parsed.codes) == 0 {
		parsed.messages = []string{text}
	}
	parsed.text = strings.ToLower(strings.Join(slices.Concat(parsed.messages, parsed.codes), "\n"))
	parsed.text = parsed.text[:min(len(parsed.text), maxErrorBytes)]
	for _, code := range parsed.codes {
		if n, _ := strconv.Atoi(code); parsed.status == http.StatusOK && n >= 400 && n < 600 {
			parsed.status = n
		}
	}
	if hint := retryHintPattern.FindStringSubmatch(parsed.text); hint != nil {
		parsed.retryAfter = parseRetryDelay(hint[1] + hint[2])
	}
	return parsed
}

func (e *providerError) collectStrings(node any, target *[]string) {
	switch node := node.(type) {
	case string:
		// Python servers print the offending input after the message.
		if text, _, _ := strings.Cut(node, "'input': "); text != "" {
			*target = append(*target, text)
		}
	case float64:
		*target = append(*target, strconv.FormatFloat(node, 'f', -1, 64))
	case []any:
		for _, item := range node {
			e.collectStrings(item, target)
		}
	case map[string]any:
		for _, key := range codeKeys {
			e.collectStrings(node[key], &e.codes)
		}
		for _, key := range textKeys {
			e.collectStrings(node[key], &e.messages)
		}
	}
}

func (e *providerError) withHeaders(response *http.Response) *providerError {
	retryAfter := response.Header.Get("Retry-After")
	if date, err := http.ParseTime(retryAfter); err == nil {
		now, err := http.ParseTime(response.Header.Get("Date")) // the server's clock may differ from the local clock
		if err != nil {
			now = time.Now()
		}
		retryAfter = strconv.FormatFloat(date.Sub(now).Seconds(), 'f', 3, 64)
	}
	e.retryAfter = cmp.Or(parseRetryDelay(response.Header.Get("Retry-After-Ms")+"ms"), parseRetryDelay(retryAfter+"s"), parseRetryDelay(retryAfter), e.retryAfter)

	if targetURL, err := response.Location(); err == nil && response.StatusCode < http.StatusBadRequest {
		e.messages = []string{"the address redirects to " + targetURL.Scheme + "://" + targetURL.Host + targetURL.Path}
		requestURL := response.Request.URL
		preservesBody := response.StatusCode == http.StatusTemporaryRedirect || response.StatusCode == http.StatusPermanentRedirect
		if preservesBody && targetURL.Host == requestURL.Host && (targetURL.Scheme == requestURL.Scheme || targetURL.Scheme == "https") {
			e.redirectURL = targetURL
		}
	}
	return e
}

func parseRetryDelay(text string) time.Duration {
	if seconds, _ := strconv.ParseFloat(strings.TrimSuffix(text, "s"), 64); seconds > MaxRetryAfter.Seconds() {
		return MaxRetryAfter // it may be too large for a Duration
	}
	d, _ := time.ParseDuration(text)
	return min(max(d, 0), MaxRetryAfter)
}

func (e *providerError) Error() string {
	return cmp.Or(strings.Join(e.messages, ": "), strings.Join(e.codes, " "), http.StatusText(e.status))
}

const maxDetailBytes = 400

// listSecrets includes every configured header and query value, because gateways accept keys under custom names.
func listSecrets(endpoint Endpoint) []string {
	secrets := []string{endpoint.APIKey, base64.RawStdEncoding.EncodeToString([]byte(endpoint.APIKey))}
	_, rawQuery, _ := strings.Cut(endpoint.BaseURL, "?")
	query, _ := url.ParseQuery(rawQuery) // it returns the pairs that it could parse
	for _, set := range []map[string][]string{endpoint.Header, query} {
		for _, values := range set {
			for _, value := range values {
				secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
			}
		}
	}
	return slices.DeleteFunc(secrets, func(s string) bool { return len(s) < redact.MinAffixBytes })
}

// redactSecrets truncates text to one short line, and redacts whole, partial or masked occurrences of secrets.
func redactSecrets(text string, secrets []string) string {
	text = textutil.TruncateLine(text, 8*maxDetailBytes)
	return textutil.Truncate(redact.Heuristic(text, "[redacted]", secrets), maxDetailBytes)
}
