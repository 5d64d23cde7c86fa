package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sansheng/internal/edict"
)

const (
	maxShallowFileSize = 16 << 20
	// privateConfig sets an author so that stash and commit work, and disables gc, which would copy the history.
	privateConfig = "[user]\nname = Sansheng\nemail = sansheng@localhost\n[gc]\nauto = 0\n[core]\nquotePath = false\n"
)

// CreateGitDir creates a private .git in a step's directory, unless one exists. It has the snapshot's HEAD and refs, and
// reads the user's objects through [Source.Mounts]; it has no remote, credential, hook or stash. It creates nothing if the
// repository is inaccessible, as on another machine.
func (s Source) CreateGitDir(ctx context.Context, dir string) error {
	// Leave an existing .git alone: a command could have modified it, so running git on it is unsafe.
	target := filepath.Join(dir, ".git")
	if _, err := os.Lstat(target); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.Stat(s.ObjectsDir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	privateGitDir, err := os.MkdirTemp(filepath.Dir(dir), "git-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(privateGitDir)
	if err := s.writeGitDir(privateGitDir); err != nil {
		return err
	}
	if s.Head != "" {
		g := gitRunner{dir: privateGitDir, privateGitDir: privateGitDir}
		if _, err := g.run(ctx, "read-tree", "HEAD"); err != nil {
			return err
		}
		for _, name := range slices.Concat(s.Submodules, s.SkippedNames) {
			g.runOptional(ctx, "update-index", "--skip-worktree", "--", name) // or status would report it as deleted
		}
	}
	return os.Rename(privateGitDir, target)
}

// writeGitDir writes a git directory with no index.
func (s Source) writeGitDir(dir string) error {
	config := privateConfig + s.CoreConfig
	if s.UsesSHA256 {
		config += "repositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
	}
	head := s.Head
	if s.Branch != "" || s.Head == "" {
		head = "ref: " + cmp.Or(s.Branch, "refs/heads/main")
	}
	var refs strings.Builder
	for _, ref := range slices.Sorted(maps.Keys(s.Refs)) {
		fmt.Fprintf(&refs, "%s %s\n", s.Refs[ref], ref)
	}
	files := map[string]string{
		"config": config, "HEAD": head + "\n", "packed-refs": refs.String(),
		"objects/info/alternates": s.ObjectsDir + "\n",
		"info/exclude":            s.IgnorePatterns + "/" + edict.InputsDir + "/\n",
		"shallow":                 readSmallFile(filepath.Join(filepath.Dir(s.ObjectsDir), "shallow"), maxShallowFileSize),
	}
	err := os.Mkdir(filepath.Join(dir, "refs"), 0o755)
	for name, content := range files {
		if content != "" {
			name = filepath.Join(dir, name)
			err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644))
		}
	}
	return err
}
