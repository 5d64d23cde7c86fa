package workspace

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"sansheng/internal/edict"
)

// Conflicts returns the changes that were not applied, because they could not be merged with an earlier layer.
func (w *Workspace) Conflicts() Changes { return maps.Clone(w.conflicts) }

// applyLayer applies changes, and returns them as they took effect. A change that was made to another version
// of its file gets a three-way merge, and is left out as a conflict if that fails.
func (w *Workspace) applyLayer(ctx context.Context, changes Changes) (Changes, error) {
	applied := Changes{}
	for _, path := range changes.ListPathsDeletionsFirst() {
		current := w.tree[path]
		merged, isClean, err := w.mergeFile(ctx, changes[path], current)
		switch {
		case err != nil:
			return nil, fmt.Errorf("merge %s: %w", path, err)
		case !isClean || merged.Exists() && w.collides(path):
			w.conflicts[path] = changes[path]
		case merged != current:
			applied[path] = Change{From: current, To: merged}
			w.setFile(path, merged)
		}
	}
	return applied, nil
}

// mergeFile returns the result of applying change to current, which may differ from change.From.
func (w *Workspace) mergeFile(ctx context.Context, change Change, current File) (merged File, isClean bool, err error) {
	base := change.From
	switch versions := []File{base, current, change.To}; {
	case current == base || current == change.To:
		return change.To, true, nil
	case slices.ContainsFunc(versions, func(file File) bool { return !file.Exists() || file.Mode == Symlink }):
		return File{}, false, nil
	case current.Hash == base.Hash || current.Hash == change.To.Hash:
		merged = change.To
	case change.To.Hash == base.Hash:
		merged = current
	case max(base.Size, current.Size, change.To.Size) > maxDiffFileSize:
		return File{}, false, nil
	default:
		if merged, err = w.mergeContent(ctx, change, current); err != nil || !merged.Exists() {
			return File{}, false, err
		}
	}
	merged.Mode = current.Mode
	if change.To.Mode != base.Mode {
		merged.Mode = change.To.Mode
	}
	return merged, true, nil
}

// mergeContent stores and returns the merged file, or returns the zero File for a conflict.
func (w *Workspace) mergeContent(ctx context.Context, change Change, current File) (File, error) {
	base, changed, err := w.ReadVersions(ctx, change)
	if err != nil {
		return File{}, err
	}
	other, err := w.ReadContent(ctx, current)
	if err != nil {
		return File{}, err
	}
	merged, isClean := mergeLines(base, other, changed)
	if !isClean {
		return File{}, nil
	}
	return File{Hash: edict.HashOf(merged), Size: int64(len(merged))}, w.loader.blobs.PutBlobs(ctx, merged)
}

// mergeLines merges two versions of the text base, unless they change the same line or insert at the same position.
func mergeLines(base, first, second []byte) (merged []byte, isClean bool) {
	if slices.ContainsFunc([][]byte{base, first, second}, func(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }) {
		return nil, false
	}
	firstEdits := udiff.Lines(string(base), string(first))
	secondEdits := udiff.Lines(string(base), string(second))
	edits, isClean := udiff.Merge(firstEdits, secondEdits)
	for i := 1; i < len(edits) && isClean; i++ {
		// udiff.Merge accepts two insertions at one position. Reject that: their order is arbitrary and they may declare the
		// same name.
		previous, next := edits[i-1], edits[i]
		isClean = previous.Start != next.End && (previous.End != next.Start || previous.New == "" || previous.New[len(previous.New)-1] == '\n')
	}
	if !isClean {
		return nil, false
	}
	merged, err := udiff.ApplyBytes(base, edits)
	return merged, err == nil
}

// CompareTrees returns the changes that turn from into to.
func CompareTrees(from, to Tree) Changes {
	changes := Changes{}
	for path, file := range to {
		changes.record(path, from[path], file)
	}
	for path, file := range from {
		if !to[path].Exists() {
			changes.record(path, file, File{})
		}
	}
	return changes
}
