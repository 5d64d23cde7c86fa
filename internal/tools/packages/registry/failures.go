package registry

import (
	"errors"
	"net/http"
	"slices"
	"sync"
)

const maxFailures = 100

// Failure is a request to a registry that did not succeed.
type Failure struct {
	// Package is the package's name. It is empty for a request that concerns the whole registry.
	Package string
	// URL has no userinfo, query or fragment. It is empty if no request was sent.
	URL string
	// Answer is an HTTP status such as "404 Not Found", or a TLS, connection or format error.
	Answer string
}

func (f Failure) isSameRequest(other Failure) bool {
	return f.Package == other.Package && f.URL == other.URL
}

// statusPermanentFailure reports an error that a retry cannot fix. Package managers retry a 5xx status for up to a minute.
const statusPermanentFailure = http.StatusFailedDependency

// requestError is a [Failure] with the HTTP status for the package manager.
type requestError struct {
	Failure
	status int
}

func (e *requestError) Error() string { return e.URL + ": " + e.Answer }

func isNotFound(err error) bool {
	failure, ok := errors.AsType[*requestError](err)
	return ok && (failure.status == http.StatusNotFound || failure.status == http.StatusGone)
}

// failureLog has the last maxFailures failures, one for each package and URL.
type failureLog struct {
	mutex    sync.Mutex
	failures []Failure
	// ignored has the failures that are known to be harmless.
	ignored map[Failure]bool
}

func (l *failureLog) add(failure Failure) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.failures = slices.DeleteFunc(l.failures, failure.isSameRequest)
	if !l.ignored[failure] {
		l.failures = append(l.failures, failure)
		l.failures = l.failures[max(0, len(l.failures)-maxFailures):]
	}
}

func (l *failureLog) remove(failure Failure) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.failures = slices.DeleteFunc(l.failures, failure.isSameRequest)
}

// ignore removes failure, and prevents its later addition.
func (l *failureLog) ignore(failure Failure) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.ignored[failure] = true
	l.failures = slices.DeleteFunc(l.failures, func(f Failure) bool { return f == failure })
}

func (l *failureLog) list() []Failure {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clone(l.failures)
}
