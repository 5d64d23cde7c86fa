package repo

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace"
)

// commitTree lists the files of a commit.
type commitTree struct {
	source  Source
	entries map[string]treeEntry
	// fileCounts is the number of files under each directory.
	fileCounts map[string]int
	// submoduleTrees caches the tree of each submodule's commit, by directory.
	submoduleTrees map[string]commitTree
}

type treeEntry struct{ mode, objectID string }

// readCommitTree returns an empty tree if commit is empty, and with an error.
func (s Source) readCommitTree(ctx context.Context, commit string) (commitTree, error) {
	tree := commitTree{source: s, entries: map[string]treeEntry{}, fileCounts: map[string]int{}, submoduleTrees: map[string]commitTree{}}
	if commit == "" {
		return tree, nil
	}
	listing, err := gitRunner{dir: s.Dir}.runWithLimit(ctx, maxListingSize, "ls-tree", "-r", "-z", commit)
	if len(listing) > maxListingSize {
		return tree, i18n.RepoTooManyFiles.Invalid(s.Dir, MaxFiles)
	}
	for entry := range strings.SplitSeq(listing, "\x00") {
		details, name, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(details); len(fields) == 3 { // the mode, type and ID
			tree.entries[name] = treeEntry{fields[0], fields[2]}
			tree.addToFileCounts(name, 1)
		}
	}
	return tree, err
}

func (t commitTree) addToFileCounts(name string, delta int) {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		t.fileCounts[dir] += delta
	}
}

func (t commitTree) markDeleted(name string) {
	delete(t.entries, name)
	t.addToFileCounts(name, -1)
}

// isObstructed reports whether name is a directory, or is under a file.
func (t commitTree) isObstructed(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, isFile := t.entries[dir]; isFile {
			return true
		}
	}
	return t.fileCounts[name] > 0
}

// hasContent reports whether name has the content of version, or is absent like it.
func (t commitTree) hasContent(name string, version fileVersion) bool {
	entry, exists := t.entries[name]
	return exists == version.exists && (!exists || entry.objectID == t.source.computeObjectID("blob", []byte(version.content)))
}

// readVersion returns the file at history.path. isSupported is false for a submodule and for an oversized file.
func (t commitTree) readVersion(ctx context.Context, history fileHistory) (version fileVersion, isSupported bool, err error) {
	entry, exists := t.entries[history.path]
	if !exists || entry.mode == submoduleMode {
		return fileVersion{}, !exists, nil
	}
	version = fileVersion{exists: true, content: history.snapshot.content}
	for mode, gitMode := range gitModes {
		if entry.mode == gitMode {
			version.mode = mode
		}
	}
	if !t.hasContent(history.path, version) { // most files equal the snapshot, which saves a process for each
		version.content, err = gitRunner{dir: t.source.Dir}.runWithLimit(ctx, workspace.MaxFileSize, "cat-file", "blob", entry.objectID)
	}
	return version, len(version.content) <= workspace.MaxFileSize, err
}

// objectWriter adds objects to the user's repository, through an index of its own in tempDir.
type objectWriter struct {
	gitRunner
	tempDir string
}

func newObjectWriter(ctx context.Context, dir, tempDir string) objectWriter {
	g := gitRunner{dir: dir}
	g.extraEnv = append(disableConfiguredHooks(ctx, g), "GIT_INDEX_FILE="+filepath.Join(tempDir, "index"))
	g.extraConfig = []string{"core.splitIndex=false", "core.sparseCheckout=false", "index.sparse=false", "user.useConfigOnly=true", "i18n.commitEncoding=UTF-8"}
	for _, name := range []string{"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"} {
		if value := os.Getenv(name); value != "" {
			g.extraEnv = append(g.extraEnv, name+"="+value)
		}
	}
	return objectWriter{g, tempDir}
}

// disableConfiguredHooks returns the variables that disable the hook.NAME entries, which git 2.54 and later run whatever
// core.hooksPath is. The option -c cannot express a NAME that contains an equals sign.
func disableConfiguredHooks(ctx context.Context, g gitRunner) (env []string) {
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for key := range strings.SplitSeq(g.runOptional(ctx, "config", "--name-only", "--get-regexp", `^hook\.`), "\n") {
		if prefix, isHook := strings.CutSuffix(key, ".event"); isHook {
			env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s.enabled", count, prefix), fmt.Sprintf("GIT_CONFIG_VALUE_%d=false", count))
			count++
		}
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}

func (w objectWriter) runWithInput(ctx context.Context, stdin string, args ...string) (string, error) {
	w.stdin = stdin
	return w.run(ctx, args...)
}

// resolveCommit returns "" if revision names no commit.
func (w objectWriter) resolveCommit(ctx context.Context, revision string) string {
	return w.runOptional(ctx, "rev-parse", "--quiet", "--verify", revision+"^{commit}")
}

// writeCommit writes an unsigned commit, because signing runs a configured program.
func (w objectWriter) writeCommit(ctx context.Context, parent string, updates []fileUpdate, message string) (string, error) {
	for _, variable := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		if w.runOptional(ctx, "var", variable) == "" {
			return "", i18n.ApplyNoIdentity.Err(w.dir)
		}
	}
	tree, err := w.writeTree(ctx, parent, updates)
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return w.runWithInput(ctx, message, args...)
}

// writeTree returns the ID of the tree of parent with updates.
func (w objectWriter) writeTree(ctx context.Context, parent string, updates []fileUpdate) (string, error) {
	blobIDs, err := w.writeBlobs(ctx, updates)
	if err != nil {
		return "", err
	}
	var entries strings.Builder
	for i, update := range updates {
		mode := gitModes[update.after.mode]
		if !update.after.exists {
			mode = "0" // removes the entry
		}
		fmt.Fprintf(&entries, "%s %s\t%s\x00", mode, blobIDs[i], update.path)
	}
	if parent == "" {
		parent = "--empty"
	}
	if _, err := w.run(ctx, "read-tree", "--no-recurse-submodules", parent); err != nil {
		return "", err
	}
	if _, err := w.runWithInput(ctx, entries.String(), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	if err := w.verifyIndex(ctx, updates); err != nil {
		return "", err
	}
	return w.run(ctx, "write-tree", "--missing-ok") // a partial clone lacks some blobs
}

// verifyIndex detects the paths that update-index skips with only a warning, such as a symlink called .gitmodules.
func (w objectWriter) verifyIndex(ctx context.Context, updates []fileUpdate) error {
	names, err := w.listFiles(ctx)
	if err != nil {
		return err
	}
	isIndexed := make(map[string]bool, len(names))
	for _, name := range names {
		isIndexed[name] = true
	}
	for _, update := range updates {
		if isIndexed[update.path] != update.after.exists {
			return i18n.ApplyInvalidPath.Err(update.path)
		}
	}
	return nil
}

// writeBlobs returns one ID for each update. That of a deletion is the empty blob's.
func (w objectWriter) writeBlobs(ctx context.Context, updates []fileUpdate) ([]string, error) {
	var paths strings.Builder
	for i, update := range updates {
		name := filepath.Join(w.tempDir, "blob-"+strconv.Itoa(i))
		if err := os.WriteFile(name, []byte(update.after.content), 0o600); err != nil {
			return nil, err
		}
		paths.WriteString(name + "\n")
	}
	ids, err := w.runWithInput(ctx, paths.String(), "hash-object", "-w", "--no-filters", "--stdin-paths")
	return strings.Fields(ids), err
}
