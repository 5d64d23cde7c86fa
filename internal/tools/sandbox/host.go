package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sansheng/internal/i18n"
)

// host describes the parts of this machine that are visible to commands.
type host struct {
	home        string
	hiddenPaths []string
	// visiblePaths holds the toolchains' real paths. symlinks maps each symlink that leads to a toolchain to its target.
	visiblePaths []string
	symlinks     map[string]string
	// secretPaths are the real paths to mask wherever they would be visible.
	secretPaths []string
	// pathDirs (the entries of PATH) and env let programs find their toolchains.
	pathDirs, env []string
	shell         string
	// goModCacheDir and packageCaches allow offline builds. A cache's Target is relative to the command's home.
	goModCacheDir string
	packageCaches []Mount
}

func inspectHost(options Options) (*host, error) {
	h := &host{symlinks: map[string]string{}, shell: "/bin/sh"}
	home := options.Env("HOME")
	if !filepath.IsAbs(home) {
		home = "/nonexistent"
	}
	h.home = resolvePath(home)
	for _, path := range options.HiddenPaths {
		if path != "" {
			h.hiddenPaths = append(h.hiddenPaths, resolvePath(path))
		}
	}
	h.secretPaths = slices.Concat(h.hiddenPaths, []string{h.home}, privateSystemPaths)
	for _, path := range glob("/", systemPaths) {
		h.expose(path)
	}
	for _, dir := range options.ToolchainDirs {
		if _, err := os.Stat(dir); err != nil || !filepath.IsAbs(dir) {
			return nil, i18n.SandboxBadToolchain.Invalid(dir)
		}
		if !h.exposeToolchain(dir) {
			return nil, i18n.SandboxMountTooBroad.Invalid(dir)
		}
	}
	for _, manager := range versionManagers {
		if dir := cmp.Or(options.Env(manager.envVar), filepath.Join(home, manager.homePath)); h.exposeToolchain(dir) {
			h.env = append(h.env, manager.envVar+"="+dir)
			h.exposeLinkedVersions(dir)
		}
	}
	for _, name := range versionVariables {
		if value := options.Env(name); value != "" {
			h.env = append(h.env, name+"="+value)
		}
	}
	h.findPrograms(options.Env("PATH"))
	h.findPackages(home, options.Env)
	h.exposeCertificates(options.Env)
	return h, nil
}

func (h *host) findPrograms(path string) {
	for _, dir := range append(filepath.SplitList(path), "/usr/local/bin", "/usr/bin", "/bin") {
		dir = filepath.Clean(dir)
		if slices.Contains(h.pathDirs, dir) || !h.exposeBinDirectory(dir) {
			continue
		}
		h.pathDirs = append(h.pathDirs, dir)
		if realPath := resolvePath(dir); realPath == "/usr/bin" || realPath == "/usr/sbin" {
			continue // the many symlinks in these directories point to system directories
		}
		entries, _ := os.ReadDir(dir) // an unreadable directory has no symlinks to follow
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink {
				h.exposeProgram(filepath.Join(dir, entry.Name()))
			}
		}
	}
	if i := slices.IndexFunc(h.pathDirs, func(dir string) bool { return exists(filepath.Join(dir, "bash")) }); i >= 0 {
		h.shell = filepath.Join(h.pathDirs[i], "bash")
	}
}

// exposeProgram exposes the target of a symlink on PATH, which is how pipx, uv and others install a tool.
func (h *host) exposeProgram(symlink string) {
	file := resolvePath(symlink)
	info, err := os.Stat(file)
	switch {
	case err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 || h.isVisible(file):
	case filepath.Base(filepath.Dir(file)) == "bin":
		h.exposeBinDirectory(filepath.Dir(file))
	default:
		h.expose(file)
	}
	if h.isVisible(file) {
		h.addSymlinks(symlink)
	}
}

// exposeLinkedVersions exposes the versions of a version manager that are symlinks out of managerDirectory.
func (h *host) exposeLinkedVersions(managerDirectory string) {
	for _, bin := range glob(managerDirectory, versionBinPatterns) {
		if realPath := resolvePath(bin); !h.isVisible(realPath) && h.exposeBinDirectory(realPath) {
			h.addSymlinks(bin)
		}
	}
}

// addSymlinks records the symlinks that lead to path and are not visible already.
func (h *host) addSymlinks(path string) {
	for symlink, target := range traceSymlinks(path) {
		if !h.isVisible(symlink) {
			h.symlinks[symlink] = target
		}
	}
}

// exposeBinDirectory exposes a directory of programs and the sibling directories that they need. The parent may be a project
// or the home directory, so it is exposed only if it is recognized as an installation.
func (h *host) exposeBinDirectory(dir string) bool {
	if !filepath.IsAbs(dir) || !exists(dir) {
		return false
	}
	prefix := filepath.Dir(dir)
	switch name := filepath.Base(dir); {
	case name == ".bin" && filepath.Base(prefix) == "node_modules":
		h.exposeToolchain(prefix)
	case name != "bin" && name != "condabin" || h.isTooBroad(resolvePath(prefix)):
	case len(glob(prefix, installationMarkers)) > 0:
		h.exposeToolchain(prefix)
	default:
		for _, part := range glob(prefix, binSiblingPaths) {
			h.expose(part)
		}
		h.maskCredentials(prefix)
	}
	return h.exposeToolchain(dir)
}

// findPackages finds the packages that the user has already installed or downloaded.
func (h *host) findPackages(home string, env func(string) string) {
	for _, dir := range glob(home, []string{".local/lib/python*"}) {
		if h.exposeToolchain(dir) {
			h.env = append(h.env, "PYTHONUSERBASE="+filepath.Join(home, ".local"))
		}
	}
	gopath, _, _ := strings.Cut(cmp.Or(env("GOPATH"), filepath.Join(home, "go")), string(filepath.ListSeparator))
	if dir := cmp.Or(env("GOMODCACHE"), filepath.Join(gopath, "pkg/mod")); h.exposeToolchain(dir) {
		h.goModCacheDir = dir
	}
	cargo := cmp.Or(env("CARGO_HOME"), filepath.Join(home, ".cargo"))
	for _, mount := range []Mount{
		{Host: filepath.Join(cargo, "registry/index"), Target: ".cargo/registry/index"},
		{Host: filepath.Join(cargo, "registry/cache"), Target: ".cargo/registry/cache"},
		{Host: filepath.Join(home, ".m2/repository"), Target: ".m2/repository"},
	} {
		mount.Host = resolvePath(mount.Host)
		if h.canExpose(mount.Host) {
			h.packageCaches = append(h.packageCaches, mount)
		}
	}
}

func (h *host) exposeToolchain(dir string) bool {
	ok := h.expose(dir)
	if ok {
		h.maskCredentials(dir)
	}
	return ok
}

func (h *host) maskCredentials(dir string) {
	for _, path := range glob(dir, credentialPatterns) {
		if realPath := resolvePath(path); !slices.Contains(h.secretPaths, realPath) {
			h.secretPaths = append(h.secretPaths, realPath)
		}
	}
}

// expose makes path visible to commands if that is allowed, and reports whether it is visible.
func (h *host) expose(path string) bool {
	realPath := resolvePath(path)
	if !filepath.IsAbs(path) || !h.canExpose(realPath) {
		return false
	}
	if !h.isVisible(realPath) {
		h.visiblePaths = append(h.visiblePaths, realPath)
	}
	h.addSymlinks(path)
	return true
}

func (h *host) canExpose(realPath string) bool {
	return exists(realPath) && !h.isTooBroad(realPath) && !isWithinAny(h.hiddenPaths, realPath)
}

func (h *host) isVisible(realPath string) bool {
	return slices.ContainsFunc(h.visiblePaths, func(dir string) bool {
		return isWithin(dir, realPath) && !slices.ContainsFunc(h.secretPaths, func(secret string) bool {
			return isWithin(dir, secret) && isWithin(secret, realPath)
		})
	})
}

func (h *host) isTooBroad(realPath string) bool {
	return realPath != "/usr" && isWithin(realPath, h.home) || filepath.Dir(realPath) == "/home" ||
		slices.ContainsFunc(broadPaths, func(dir string) bool { return realPath == resolvePath(dir) }) ||
		slices.ContainsFunc(broadHomePaths, func(dir string) bool { return realPath == resolvePath(filepath.Join(h.home, dir)) })
}

// resolveCommandPath returns the real path of a path in a Command, or an error if it must not be exposed.
func (h *host) resolveCommandPath(path string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	realPath := resolvePath(path)
	if h.isTooBroad(realPath) || slices.Contains(h.hiddenPaths, realPath) {
		return "", i18n.SandboxMountTooBroad.Err(realPath)
	}
	return realPath, nil
}
