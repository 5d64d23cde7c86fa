package provider

import (
	"hash/maphash"
	"slices"
	"sync"
)

// A token is approximated as four bytes, and the cache stores whole blocks of sixteen tokens.
const (
	bytesPerToken = 4
	bytesPerBlock = 16 * bytesPerToken
)

// prefixCache holds the prefixes of the prompts that have been answered. It never evicts.
type prefixCache struct {
	seed   maphash.Seed
	mu     sync.Mutex
	hashes map[uint64]bool
}

func newPrefixCache() *prefixCache {
	return &prefixCache{seed: maphash.MakeSeed(), hashes: map[uint64]bool{}}
}

// hashBlocks returns the hash of prompt up to the end of each whole block.
func (c *prefixCache) hashBlocks(prompt []byte) (hashes []uint64) {
	var hash maphash.Hash
	hash.SetSeed(c.seed)
	for block := range slices.Chunk(prompt[:len(prompt)/bytesPerBlock*bytesPerBlock], bytesPerBlock) {
		_, _ = hash.Write(block) // never fails
		hashes = append(hashes, hash.Sum64())
	}
	return hashes
}

// getCachedLength returns the length in bytes of the cached prefix.
func (c *prefixCache) getCachedLength(blocks []uint64) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if miss := slices.IndexFunc(blocks, func(hash uint64) bool { return !c.hashes[hash] }); miss >= 0 {
		return miss * bytesPerBlock
	}
	return len(blocks) * bytesPerBlock
}

func (c *prefixCache) add(blocks []uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, hash := range blocks {
		c.hashes[hash] = true
	}
}
