package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/workspace"
)

// HistoryDir is the directory of a snapshot in which agents with no shell read the repository's history: log.txt,
// uncommitted.diff, branch.diff and last-commit.diff. Empty files are omitted.
const HistoryDir = edict.InputsDir + "/.git-history"

// Limits on the files in HistoryDir.
const (
	MaxHistorySize   = 1 << 20
	maxLoggedCommits = 50
)

// diffOptions keep git out of submodules, where it would read their configuration.
var diffOptions = []string{"--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", "--stat=160", "--patch"}

func (b *snapshotBuilder) addHistory(ctx context.Context, tree workspace.Tree, blobs BlobStore) error {
	privateGitDir, err := os.MkdirTemp("", "sansheng-git-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(privateGitDir)
	if err := errors.Join(b.writeGitDir(privateGitDir), b.copyIndex(ctx, privateGitDir)); err != nil {
		return err
	}
	g := gitRunner{dir: b.Dir, privateGitDir: privateGitDir}
	// A clone may lack some of its objects, which must not fail the snapshot.
	runGit := func(args ...string) string {
		text, err := g.runWithLimit(ctx, MaxHistorySize, args...)
		if err != nil {
			return fmt.Sprintf("[not available: %v]\n", err)
		}
		return text
	}
	runDiff := func(subcommand string, args ...string) string {
		return runGit(slices.Concat([]string{subcommand}, diffOptions, args)...)
	}

	texts := map[string]string{}
	baseID := b.Head
	if baseID == "" {
		baseID = b.computeObjectID("tree", nil)
	} else {
		texts["log.txt"] = runGit("log", "--decorate", "--date=iso", fmt.Sprint("--max-count=", maxLoggedCommits), b.Head, "--")
		texts["last-commit.diff"] = runDiff("show", "--diff-merges=first-parent", b.Head, "--")
		if mergeBase := g.runOptional(ctx, "merge-base", b.Refs[b.defaultBranch], b.Head); mergeBase != "" && mergeBase != b.Head {
			if text := runDiff("diff", mergeBase, b.Head, "--"); text != "" {
				texts["branch.diff"] = fmt.Sprintf("What has been committed since this branch left %s, at %s.\n\n%s", b.defaultBranch, mergeBase, text)
			}
		}
	}
	if texts["uncommitted.diff"], err = b.appendUntracked(ctx, runDiff("diff", baseID, "--"), tree, blobs); err != nil {
		return err
	}

	var contents [][]byte
	for name, text := range texts {
		if text == "" {
			continue
		}
		if len(text) > MaxHistorySize {
			text = text[:MaxHistorySize] + "\n[cut here; git shows the rest]\n"
		}
		// One file in another encoding must not make the whole diff unreadable.
		content := []byte(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD"))
		tree[HistoryDir+"/"+name] = workspace.File{Hash: edict.HashOf(content), Size: int64(len(content))}
		contents = append(contents, content)
	}
	return errors.Join(ctx.Err(), blobs.PutBlobs(ctx, contents...))
}

// appendUntracked adds the untracked files to diff. They are often the main part of a change.
func (b *snapshotBuilder) appendUntracked(ctx context.Context, diff string, tree workspace.Tree, blobs BlobStore) (string, error) {
	out := new(strings.Builder)
	out.WriteString(diff)
	for _, name := range b.untrackedPaths {
		file := tree[name]
		if !file.Exists() || out.Len() > MaxHistorySize {
			continue
		}
		out.WriteString(formatPatchHeader(name, workspace.Change{To: file}))
		if file.Size > MaxHistorySize/4 {
			fmt.Fprintf(out, "[%d bytes; read the file]\n", file.Size)
			continue
		}
		content, err := blobs.GetBlob(ctx, file.Hash)
		if err != nil {
			return "", err
		}
		if isBinary(content) {
			fmt.Fprintf(out, "[binary, %d bytes]\n", file.Size)
		} else {
			out.WriteString(formatTextPatch(name, workspace.Change{To: file}, nil, content))
		}
	}
	return out.String(), nil
}

// copyIndex copies the index, so that git diff can skip unchanged files and rewrites only the copy.
func (b *snapshotBuilder) copyIndex(ctx context.Context, privateGitDir string) error {
	index, err := gitRunner{dir: b.Dir}.resolveGitPath(ctx, "index")
	if err != nil {
		return err
	}
	indexDir := os.DirFS(filepath.Dir(index))
	names, _ := fs.Glob(indexDir, "sharedindex.*")
	for _, name := range append(names, "index") {
		info, err := fs.Stat(indexDir, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		data, readErr := fs.ReadFile(indexDir, name)
		if err := errors.Join(err, readErr); err != nil {
			return err
		}
		// Preserve mtime: git rechecks the entries that are as new as the index itself.
		copyPath := filepath.Join(privateGitDir, name)
		if err := errors.Join(os.WriteFile(copyPath, data, 0o600), os.Chtimes(copyPath, info.ModTime(), info.ModTime())); err != nil {
			return err
		}
	}
	return nil
}
