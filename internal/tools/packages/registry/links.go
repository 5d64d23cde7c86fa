package registry

import (
	"fmt"
	"net/url"
	"sync"
)

// maxLinkBytes limits the paths and URLs in one linkTable. It allows about a million of PyPI's links.
const maxLinkBytes = 256 << 20

// linkTable maps a gateway path to the file URL that a registry listed. The zero value is empty.
type linkTable struct {
	mutex     sync.Mutex
	urls      map[string]string
	byteCount int
}

func (t *linkTable) add(path string, target *url.URL) error {
	text := target.String()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	byteCount := t.byteCount + len(path) + len(text)
	if previous, exists := t.urls[path]; exists {
		byteCount -= len(path) + len(previous)
	}
	if byteCount > maxLinkBytes {
		return fmt.Errorf("the registries listed more than %d MiB of file links", maxLinkBytes>>20)
	}
	if t.urls == nil {
		t.urls = map[string]string{}
	}
	t.urls[path] = text
	t.byteCount = byteCount
	return nil
}

// get returns the URL for path, or nil.
func (t *linkTable) get(path string) *url.URL {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return resolveLink(&url.URL{}, t.urls[path])
}

// resolveLink resolves reference against base. It returns nil unless the result is an HTTP or HTTPS URL.
func resolveLink(base *url.URL, reference string) *url.URL {
	target, err := base.Parse(reference)
	if err != nil || reference == "" || target.Hostname() == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil
	}
	return target
}

// formatURL returns target without the parts that can have credentials.
func formatURL(target *url.URL) string {
	return (&url.URL{Scheme: target.Scheme, Host: target.Host, Path: target.Path, RawPath: target.RawPath}).String()
}
