package engine

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/tools"
	"sansheng/internal/workspace"
)

const (
	// maxSavedOutputBytes limits the total size of the command outputs that one conversation saves.
	maxSavedOutputBytes = 64 << 20
	maxFullDiffBytes    = 16 << 20
)

// saveOutput stores the masked output of a command for readOverflow, and returns a note for the model. The response refers to
// the blob, so the output survives a crash and is deleted with the edict.
func (c *conversation) saveOutput(ctx context.Context, output string) (note string) {
	file := workspace.File{Hash: edict.HashOf([]byte(output)), Size: int64(len(output))}
	// The path depends only on the content, so that a repeated command has a repeated result and is detected as a loop.
	path := fmt.Sprintf("%s/%.12s.log", tools.OverflowDir, file.Hash)
	outputs := c.listSavedOutputs()
	outputs[path] = file
	var totalSize int64
	for _, saved := range outputs {
		totalSize += saved.Size
	}
	if totalSize > maxSavedOutputBytes {
		return fmt.Sprintf("[The full output was not saved, because saved outputs are limited to %d MiB in total]", maxSavedOutputBytes>>20)
	}
	c.Snapshot.RecordError(c.Store.PutBlobs(ctx, []byte(output)))
	if c.response.SavedOutputs == nil {
		c.response.SavedOutputs = workspace.Tree{}
	}
	c.response.SavedOutputs[path] = file
	return fmt.Sprintf("[The full output is in %s, for read_file and search]", path)
}

func (c *conversation) listSavedOutputs() workspace.Tree {
	outputs := workspace.Tree{}
	for _, turn := range c.thread.History {
		maps.Copy(outputs, turn.Response.SavedOutputs)
	}
	maps.Copy(outputs, c.response.SavedOutputs)
	return outputs
}

// readOverflow returns the text of a file in [tools.OverflowDir]. A diff is computed from the current files.
func (c *conversation) readOverflow(ctx context.Context, path string) (string, error) {
	switch path {
	case tools.FilesDiffPath:
		return c.Files.Diff(ctx, c.Files.ChangesFromBase(), maxFullDiffBytes)
	case tools.ConflictsDiffPath:
		return c.Files.Diff(ctx, c.Files.Conflicts(), maxFullDiffBytes)
	}
	outputs := c.listSavedOutputs()
	if !outputs[path].Exists() {
		return "", fmt.Errorf("there is no file %q; you can read: %s", path, strings.Join(append(outputs.Paths(), tools.FilesDiffPath), ", "))
	}
	return c.Store.GetText(ctx, outputs[path].Hash)
}
