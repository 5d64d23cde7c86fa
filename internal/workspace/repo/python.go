package repo

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const maxMetadataFileSize = 256 << 10

var (
	pythonHomePattern = regexp.MustCompile(`(?m)^home *= *(.*?)\r?$`)
	mappedPathPattern = regexp.MustCompile(`': '([^']+)'`)

	// prefixDirectories are the parts of a Python installation that the interpreter needs. Other parts may hold credentials.
	prefixDirectories = []string{"bin", "lib", "lib64", "include"}

	// versionModules are generated in the source tree by setuptools-scm and hatch-vcs, and the package imports them.
	versionModules = []string{"_version.py", "__version__.py", "version.py"}
)

// FindInterpreter returns the workspace path of the Python in the first top-level environment, or "" if there is none.
func (s Source) FindInterpreter() string {
	for _, directory := range s.PathDirs {
		interpreter := directory + "/python"
		_, err := os.Lstat(filepath.Join(s.Dir, interpreter))
		if err == nil && path.Base(directory) == "bin" && strings.Count(directory, "/") == 1 {
			return interpreter
		}
	}
	return ""
}

func (b *snapshotBuilder) isPythonEnvironment(name string) bool {
	return b.readVenvConfig(name) != "" || pathExists(filepath.Join(b.Dir, name, "conda-meta", "history"))
}

func (b *snapshotBuilder) readVenvConfig(name string) string {
	return readSmallFile(filepath.Join(b.Dir, name, "pyvenv.cfg"), maxMetadataFileSize)
}

func (b *snapshotBuilder) isVersionModule(name string) bool {
	if !slices.Contains(versionModules, path.Base(name)) {
		return false
	}
	info, err := b.root.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}

// mountPython mounts a virtual or conda environment in the workspace, and also at its host path, because the shebang lines
// of its scripts use that path.
func (b *snapshotBuilder) mountPython(environment string) {
	hostPath := filepath.Join(b.Dir, environment)
	b.PathDirs = append(b.PathDirs, environment+"/bin")
	if config := b.readVenvConfig(environment); config != "" {
		b.mountInWorkspace(environment)
		b.mountAtHostPath(hostPath)
		b.mountBaseInterpreter(hostPath, config)
	} else {
		for _, name := range prefixDirectories {
			b.mountInWorkspace(environment + "/" + name)
			b.mountAtHostPath(filepath.Join(hostPath, name))
		}
	}
	b.addEditableInstalls(hostPath)
}

// mountBaseInterpreter mounts the installation that venv was created from.
func (b *snapshotBuilder) mountBaseInterpreter(venv, config string) {
	if home := pythonHomePattern.FindStringSubmatch(config); home != nil && isPythonBinDir(home[1]) {
		b.mountPrefix(filepath.Dir(home[1]))
	}
	// The "home" directory in pyvenv.cfg may hold only a symlink to the interpreter, as ~/.local/bin does for uv.
	interpreter := filepath.Join(venv, "bin", "python")
	if target, err := filepath.EvalSymlinks(interpreter); err == nil && isPythonBinDir(filepath.Dir(target)) {
		b.mountPrefix(filepath.Dir(filepath.Dir(target)))
		b.mountAtHostPath(interpreter) // the sandbox reproduces each symlink in the chain
	}
}

// isPythonBinDir reports whether directory is the bin directory of a Python installation. This check prevents an environment
// from having arbitrary host paths mounted.
func isPythonBinDir(directory string) bool {
	if !filepath.IsAbs(directory) || filepath.Base(directory) != "bin" {
		return false
	}
	osModules, _ := fs.Glob(os.DirFS(filepath.Dir(directory)), "lib*/py*3*/os.py") // the pattern is well formed
	return len(osModules) > 0
}

func (b *snapshotBuilder) mountPrefix(prefix string) {
	if prefix == "/" || prefix == "/usr" {
		return // every sandbox already mounts these prefixes
	}
	for _, name := range prefixDirectories {
		b.mountAtHostPath(filepath.Join(prefix, name))
	}
}

// addEditableInstalls adds to PythonPathDirs the repository directories that the environment imports from. Tracebacks and
// coverage then show workspace paths, and Python imports the workspace's files even on macOS, which has no bind mounts.
func (b *snapshotBuilder) addEditableInstalls(environment string) {
	const packages = "lib/python*/site-packages/"
	files := os.DirFS(environment)
	pthFiles, _ := fs.Glob(files, packages+"*.pth")
	for _, name := range pthFiles {
		for line := range strings.Lines(readSmallFile(filepath.Join(environment, name), maxMetadataFileSize)) {
			b.addPythonPath(strings.TrimSpace(line))
		}
	}
	finders, _ := fs.Glob(files, packages+"__editable__*_finder.py")
	for _, name := range finders {
		for _, mapped := range mappedPathPattern.FindAllStringSubmatch(readSmallFile(filepath.Join(environment, name), maxMetadataFileSize), maxDependencies) {
			b.addPythonPath(filepath.Dir(mapped[1]))
		}
	}
}

func (b *snapshotBuilder) addPythonPath(hostPath string) {
	dir, err := filepath.Rel(b.Dir, hostPath)
	dir = filepath.ToSlash(dir)
	if err != nil || !b.isDir(dir) || len(b.PythonPathDirs) == maxDependencies || slices.Contains(b.PythonPathDirs, dir) {
		return
	}
	b.PythonPathDirs = append(b.PythonPathDirs, dir)
	// setuptools' strict mode imports from an ignored tree of symlinks to the source files.
	if strings.HasPrefix(path.Base(dir), "__editable__.") {
		b.mountAtHostPath(hostPath)
	}
}
