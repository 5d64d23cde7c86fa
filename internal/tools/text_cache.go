package tools

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"sansheng/internal/edict"
)

const (
	maxTextCacheBytes = 128 << 20
	// cacheEntryBytes approximates the memory of an entry, apart from its text.
	cacheEntryBytes = 256
)

// searchedTexts saves a search from reading and decoding a repository again. Its keys are hashes of content, so no entry is stale.
var searchedTexts = newTextCache(maxTextCacheBytes)

// textCache is an LRU cache that limits the total size of its texts. It is safe for concurrent use.
type textCache struct {
	mutex         sync.Mutex
	entries       *simplelru.LRU[edict.Hash, string]
	size, maxSize int
}

func newTextCache(maxSize int) *textCache {
	cache := &textCache{maxSize: maxSize}
	// NewLRU fails only for a capacity below 1.
	cache.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ edict.Hash, text string) { cache.size -= len(text) + cacheEntryBytes })
	return cache
}

func (c *textCache) get(hash edict.Hash) (string, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.entries.Get(hash)
}

func (c *textCache) add(hash edict.Hash, text string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if len(text) > maxSearchFileBytes || c.entries.Contains(hash) {
		return
	}
	c.entries.Add(hash, text)
	c.size += len(text) + cacheEntryBytes
	for c.size > c.maxSize {
		c.entries.RemoveOldest()
	}
}
