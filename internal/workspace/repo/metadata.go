package repo

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Limits that keep a Source small.
const (
	maxRefs         = 60
	maxExcludesSize = 32 << 10
)

// defaultBranchRefs are the usual names of a default branch, the most likely first.
var defaultBranchRefs = []string{
	"refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master",
	"refs/heads/main", "refs/heads/master", "refs/heads/trunk", "refs/heads/develop",
}

// readMetadata records what a private git directory will need.
func (b *snapshotBuilder) readMetadata(ctx context.Context) (err error) {
	g := gitRunner{dir: b.Dir}
	b.Head = g.runOptional(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	b.Branch = g.runOptional(ctx, "symbolic-ref", "--quiet", "HEAD")
	b.UsesSHA256 = g.runOptional(ctx, "rev-parse", "--show-object-format") == "sha256"
	for _, key := range []string{"autocrlf", "filemode"} {
		value := g.runOptional(ctx, "config", "--type=bool-or-str", "core."+key)
		if slices.Contains([]string{"true", "false", "input"}, value) {
			b.CoreConfig += key + " = " + value + "\n"
		}
	}
	if b.ObjectsDir, err = g.resolveGitPath(ctx, "objects"); err != nil {
		return err
	}
	b.mountAtHostPath(b.ObjectsDir)
	for line := range strings.SplitSeq(g.runOptional(ctx, "count-objects", "-v"), "\n") {
		if alternate, ok := strings.CutPrefix(line, "alternate: "); ok {
			if unquoted, err := strconv.Unquote(alternate); err == nil {
				alternate = unquoted
			}
			// The repository's own files supply this path, so mount it only if it looks like an object directory.
			if pathExists(filepath.Join(alternate, "pack")) {
				b.mountAtHostPath(alternate)
			}
		}
	}
	b.readExcludes(ctx, g)
	return b.readRefs(ctx, g)
}

func (b *snapshotBuilder) readRefs(ctx context.Context, g gitRunner) error {
	listing, err := g.run(ctx, "for-each-ref", "--sort=-creatordate", "--format=%(objectname) %(refname)",
		"refs/heads", "refs/remotes", "refs/tags")
	b.Refs = map[string]string{}
	for line := range strings.SplitSeq(listing, "\n") {
		id, ref, ok := strings.Cut(line, " ")
		if ok && (len(b.Refs) < maxRefs || ref == b.Branch || slices.Contains(defaultBranchRefs, ref)) {
			b.Refs[ref] = id
		}
	}
	if i := slices.IndexFunc(defaultBranchRefs, func(ref string) bool { return b.Refs[ref] != "" }); i >= 0 {
		b.defaultBranch = defaultBranchRefs[i]
	}
	return err
}

// readExcludes records the user's global ignore rules, and those of this clone.
func (b *snapshotBuilder) readExcludes(ctx context.Context, g gitRunner) {
	home, _ := os.UserHomeDir()
	defaultPath := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")
	// Read only the global setting: the repository's configuration could name any file and so expose it to commands.
	global := cmp.Or(g.runOptional(ctx, "config", "--global", "--includes", "--type=path", "core.excludesFile"), defaultPath)
	local, _ := g.resolveGitPath(ctx, "info/exclude")
	for _, name := range []string{global, local} {
		for line := range strings.Lines(readSmallFile(name, maxExcludesSize)) {
			if rule := strings.TrimRight(line, "\r\n"); rule != "" && rule[0] != '#' {
				b.IgnorePatterns += rule + "\n"
			}
		}
	}
}

// readSmallFile returns the content of name, or "" unless it is a regular file of at most limit bytes.
func readSmallFile(name string, limit int64) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return ""
	}
	data, _ := os.ReadFile(name)
	return string(data)
}

// mountAtHostPath mounts dir at the same path as on the host, because other files refer to it by that path.
func (b *snapshotBuilder) mountAtHostPath(dir string) {
	host, err := filepath.EvalSymlinks(dir)
	if mount := (Mount{Host: host, Target: filepath.Clean(dir)}); err == nil && !slices.Contains(b.Mounts, mount) {
		b.Mounts = append(b.Mounts, mount)
	}
}
