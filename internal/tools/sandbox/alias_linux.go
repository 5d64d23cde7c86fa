package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sansheng/internal/tools/sandbox/inside"
)

// getAlias returns the real path of DirAlias, or "" if there is none or it would cover part of the system.
func (j *job) getAlias() string {
	if !filepath.IsAbs(j.DirAlias) || !exists(j.DirAlias) {
		return ""
	}
	alias := resolvePath(j.DirAlias)
	if j.host.isTooBroad(alias) || isWithin(alias, workspacePath) || isWithin(workspacePath, alias) || isWithin(alias, resolvePath(j.host.shell)) {
		return ""
	}
	return alias
}

// isInWorkspace reports whether hostPath is within alias and the workspace has its own version of it.
func (j *job) isInWorkspace(alias, hostPath string) bool {
	if alias == "" || !isWithin(alias, hostPath) {
		return false
	}
	_, err := os.Lstat(j.Dir + strings.TrimPrefix(hostPath, alias))
	return err == nil
}

// planAliasLinks returns the steps that fill alias with symlinks to the workspace's entries. If alias itself were a symlink
// or bind mount, the mounts below it, such as git's objects, would be created in the workspace.
func (j *job) planAliasLinks(alias string, steps []inside.Step) []inside.Step {
	var occupied []string
	for _, step := range steps {
		if path, ok := strings.CutPrefix(step.Path, alias+"/"); ok && step.Op != inside.OpHide {
			occupied = append(occupied, path)
		}
	}
	var links []inside.Step
	addLink := func(path string) {
		links = append(links, inside.Step{Op: inside.OpSymlink, Path: filepath.Join(alias, path), Data: filepath.Join(workspacePath, path)})
	}
	visit := func(path string) (descend bool) {
		if slices.Contains(occupied, path) {
			return false
		}
		if path == "." || slices.ContainsFunc(occupied, func(other string) bool { return isWithin(path, other) }) {
			return true
		}
		addLink(path)
		return false
	}
	// The walk follows no symlink. An unreadable directory gets no links, and the command cannot read it either.
	_ = fs.WalkDir(os.DirFS(j.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		descend := visit(path)
		if entry.IsDir() && !descend {
			return fs.SkipDir
		}
		return nil
	})
	// The walk missed the mount points in the workspace, which do not exist yet.
	for _, mount := range j.Mounts {
		if !filepath.IsLocal(mount.Target) {
			continue
		}
		path := ""
		for name := range strings.SplitSeq(mount.Target, "/") {
			path = filepath.Join(path, name)
			descend := visit(path)
			if !descend {
				break
			}
		}
	}
	return links
}
