package workspace

import (
	"context"
	"maps"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"sansheng/internal/edict"
)

const maxCachedBases = 16

// BlobStore stores file contents and trees.
type BlobStore interface {
	GetBlob(ctx context.Context, hash edict.Hash) ([]byte, error)
	PutBlobs(ctx context.Context, blobs ...[]byte) error
	GetJSON(ctx context.Context, hash edict.Hash, value any) error
}

// Loader opens workspaces. It is safe for concurrent use.
type Loader struct {
	blobs BlobStore
	// bases caches base trees, because a base can be a whole repository and is opened on every turn.
	bases *lru.Cache[edict.Hash, indexedTree]
}

type indexedTree struct {
	tree   Tree
	counts pathCounts
}

// NewLoader returns a Loader that reads from blobs.
func NewLoader(blobs BlobStore) *Loader {
	bases, _ := lru.New[edict.Hash, indexedTree](maxCachedBases) // fails only for a size below one
	return &Loader{blobs: blobs, bases: bases}
}

// Open returns the layers as one workspace. own is the hash of the caller's earlier changes, which form the top layer.
func (l *Loader) Open(ctx context.Context, layers edict.Layers, own edict.Hash) (*Workspace, error) {
	base, cached := l.bases.Get(layers.Base)
	if !cached {
		base = indexedTree{Tree{}, pathCounts{}}
		if err := l.blobs.GetJSON(ctx, layers.Base, &base.tree); err != nil {
			return nil, err
		}
		for path := range base.tree {
			base.counts.add(path, 1)
		}
		l.bases.Add(layers.Base, base)
	}
	w := &Workspace{
		loader: l, base: base.tree, tree: maps.Clone(base.tree),
		index: pathIndex{base: base.counts, added: pathCounts{}}, unsavedBlobs: map[edict.Hash][]byte{}, conflicts: Changes{},
	}
	for _, hash := range append(slices.Clone(layers.Changes), own) {
		changes, err := l.LoadChanges(ctx, hash)
		if err != nil {
			return nil, err
		}
		if w.ownChanges, err = w.applyLayer(ctx, changes); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// LoadChanges returns one layer.
func (l *Loader) LoadChanges(ctx context.Context, hash edict.Hash) (Changes, error) {
	changes := Changes{}
	return changes, l.blobs.GetJSON(ctx, hash, &changes)
}
