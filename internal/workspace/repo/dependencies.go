package repo

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/workspace"
)

const maxDependencies = 100

var (
	// packageDirNames hold third-party code. A Python environment is detected by its content instead.
	packageDirNames = []string{"node_modules", "vendor", "bower_components"}

	// nodeCacheNames are the directories of node_modules that Babel, webpack, Vite, Vitest and tsc write to.
	nodeCacheNames = []string{".cache", ".tmp", ".vite", ".vite-temp", ".vitest-cache"}

	// checkTools are the programs in dependencies that a plan's checks are likely to use.
	checkTools = []string{"python", "pytest", "tox", "nox", "ruff", "mypy", "jest", "vitest", "mocha", "ava", "tsc", "eslint"}

	// noReinstallVariables maps a dependency directory to the variable that stops "uv run" or "pnpm run" from reinstalling
	// it. They treat the workspace as a moved project, and would fail on the read-only mount.
	noReinstallVariables = map[string]string{
		".venv":        "UV_NO_SYNC=1",
		"node_modules": "pnpm_config_verify_deps_before_run=false",
	}

	globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
)

// RefreshDependencies returns s with the dependencies that the repository has now, for a command on tree. The
// user may have installed, rebuilt or removed some since the snapshot. Every mount of the result exists.
func (s Source) RefreshDependencies(ctx context.Context, tree workspace.Tree) Source {
	var previousTargets []string
	var objectMounts []Mount
	for _, mount := range s.Mounts {
		if !filepath.IsAbs(mount.Target) {
			previousTargets = append(previousTargets, mount.Target)
		} else if pathExists(filepath.Join(mount.Host, "pack")) || mount.Target == filepath.Clean(s.ObjectsDir) && pathExists(mount.Host) {
			objectMounts = append(objectMounts, mount)
		}
	}
	s.Mounts, s.PathDirs, s.PythonPathDirs = objectMounts, nil, nil
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return s // the repository is on another machine, or was removed
	}
	defer root.Close()

	builder := &snapshotBuilder{Source: s, root: root, isDirCache: map[string]bool{".": true}}
	// recordIgnoredPaths omits nested repositories, and fails on a machine without git. previousTargets covers both cases.
	_ = builder.recordIgnoredPaths(ctx, "")
	builder.ignoredPaths = append(builder.ignoredPaths, previousTargets...)
	builder.mountDependencies(func(name string) bool {
		// A path that git has ignored only since the snapshot must not shadow the workspace's files.
		return !tree.HasFileAtOrAbove(name) && (slices.Contains(previousTargets, name) || !tree.Has(name))
	})
	return builder.Source
}

// ListScratchDirectories returns the paths inside the read-only dependencies that tools need to write to.
func (s Source) ListScratchDirectories() (paths []string) {
	for _, mount := range s.Mounts {
		if path.Base(mount.Target) != "node_modules" {
			continue
		}
		for _, name := range nodeCacheNames {
			paths = append(paths, path.Join(mount.Target, name))
		}
	}
	return paths
}

// ListCheckTools returns the workspace paths of the well-known test runners and linters in the dependencies.
func (s Source) ListCheckTools() (paths []string) {
	for _, directory := range s.PathDirs {
		for _, name := range checkTools {
			if tool := path.Join(directory, name); pathExists(filepath.Join(s.Dir, tool)) {
				paths = append(paths, tool)
			}
		}
	}
	return paths
}

// recordIgnoredPaths records the ignored paths of the repository at prefix, which is empty or ends in a slash.
func (b *snapshotBuilder) recordIgnoredPaths(ctx context.Context, prefix string) error {
	names, err := gitRunner{dir: filepath.Join(b.Dir, prefix)}.listFiles(ctx, "--others", "--exclude-standard", "--ignored", "--directory")
	for _, name := range names {
		b.ignoredPaths = append(b.ignoredPaths, strings.TrimSuffix(prefix+name, "/"))
	}
	return err
}

// mountDependencies mounts only the ignored paths that tests need. Other ignored paths may hold secrets.
func (b *snapshotBuilder) mountDependencies(isMountable func(name string) bool) {
	slices.SortStableFunc(b.ignoredPaths, compareDepth)
	var mounted []string
	mountEach := func(isSelected func(name string) bool, mount func(name string)) {
		for _, name := range b.ignoredPaths {
			clean, _ := edict.CleanPath(name)
			isNested := slices.ContainsFunc(mounted, func(outer string) bool { return edict.IsWithin(name, outer) })
			if clean != name || isNested || len(mounted) == maxDependencies || !b.isDir(path.Dir(name)) || !isSelected(name) || !isMountable(name) {
				continue
			}
			mount(name)
			mounted = append(mounted, name)
			// No trailing slash: that would match only a directory, and on macOS a mount is a symlink.
			if rule := "/" + globEscaper.Replace(name) + "\n"; !strings.Contains("\n"+b.IgnorePatterns, "\n"+rule) {
				b.IgnorePatterns += rule
			}
		}
	}
	mountEach(b.isDependency, b.mountDependency)
	if slices.ContainsFunc(mounted, b.isPythonEnvironment) {
		mountEach(b.isVersionModule, b.mountInWorkspace)
	}
}

func (b *snapshotBuilder) isDependency(name string) bool {
	return b.isPythonEnvironment(name) || slices.Contains(packageDirNames, path.Base(name)) && b.isDir(name)
}

func (b *snapshotBuilder) mountDependency(name string) {
	if b.isPythonEnvironment(name) {
		b.mountPython(name)
		return
	}
	if name == "node_modules" {
		b.PathDirs = append(b.PathDirs, "node_modules/.bin")
	}
	b.mountInWorkspace(name)
}

// mountInWorkspace mounts the repository's path name, if it exists, at the same path of the workspace.
func (b *snapshotBuilder) mountInWorkspace(name string) {
	if host, err := filepath.EvalSymlinks(filepath.Join(b.Dir, name)); err == nil {
		b.Mounts = append(b.Mounts, Mount{Host: host, Target: name})
	}
}

func pathExists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
