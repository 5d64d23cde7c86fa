package formats

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/convert"
)

// Limits on the cache of conversions.
const (
	maxCacheEntries = 1024
	maxCacheBytes   = 2 * convert.MaxUntrustedTextSize
)

var conversions = newConversionCache(maxCacheBytes)

// ExtractText returns the text of a document or prose file: HTML as Markdown with its links, and a workbook with every sheet.
// A localized error gives the reason why there is no text; if [i18n.IsInvalid] holds, the reason is an exceeded limit. If ctx
// is done, the error is ctx.Err().
func ExtractText(ctx context.Context, name string, content []byte) (string, error) {
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	extension := getExtension(name)
	needsConverter := IsDocument(name) || slices.Contains([]string{".html", ".htm", ".xhtml"}, extension)
	if !needsConverter && isUTF8Text(content) {
		return strings.TrimPrefix(string(content), "\ufeff"), nil
	}
	key := conversionKey{sha256.Sum256(content), extension}
	if cached, isCached := conversions.get(key); isCached {
		return cached.text, cached.err
	}
	text, err := convertContent(ctx, name, content)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err == nil || isLocalized(err) && !i18n.AttachTimeout.Is(err) { // other errors may be transient
		conversions.add(key, conversion{text, err})
	}
	return text, err
}

func convertContent(ctx context.Context, name string, content []byte) (string, error) {
	var text strings.Builder
	result, err := convert.ExtractText(ctx, newSource(name, content), &text)
	switch {
	case err != nil:
		return "", err
	case result.IsPlain:
		return string(content), nil
	}
	return text.String(), nil
}

func newSource(name string, content []byte) convert.Source {
	return convert.Source{Name: name, Content: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), IsUntrusted: true}
}

func isUTF8Text(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }

func isLocalized(err error) bool { return i18n.GetCode(err).ID != "" }

type conversionKey struct {
	contentHash [sha256.Size]byte
	extension   string
}

type conversion struct {
	text string
	err  error
}

// conversionCache is an LRU cache that limits the total size of its texts.
type conversionCache struct {
	mutex         sync.Mutex
	entries       *simplelru.LRU[conversionKey, conversion]
	size, maxSize int
}

func newConversionCache(maxSize int) *conversionCache {
	cache := &conversionCache{maxSize: maxSize}
	// NewLRU fails only for a capacity below 1.
	cache.entries, _ = simplelru.NewLRU(maxCacheEntries, func(_ conversionKey, evicted conversion) { cache.size -= len(evicted.text) })
	return cache
}

func (c *conversionCache) get(key conversionKey) (conversion, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.entries.Get(key)
}

func (c *conversionCache) add(key conversionKey, entry conversion) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if len(entry.text) > c.maxSize || c.entries.Contains(key) {
		return
	}
	c.entries.Add(key, entry)
	c.size += len(entry.text)
	for c.size > c.maxSize {
		c.entries.RemoveOldest()
	}
}
