package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// createSymlink creates or replaces the symlink name in the home directory, and returns its path.
func (f *fixture) createSymlink(name, target string) string {
	path := filepath.Join(f.home, name)
	require.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(f.t, os.RemoveAll(path))
	require.NoError(f.t, os.Symlink(target, path))
	return path
}

// newHostMount returns a mount of path at the same path.
func newHostMount(path string) Mount { return Mount{Host: path, Target: path} }

func TestMountThroughSymlink(t *testing.T) {
	for name, layout := range map[string]struct {
		symlinks map[string]string
		mounted  string
	}{
		"pyenv version": {map[string]string{".pyenv/versions/3.15": "../../opt/python"}, ".pyenv/versions/3.15/lib"},
		"uv minor version": {
			map[string]string{".local/share/uv/python/3.15": "3.15.1", ".local/share/uv/python/3.15.1": "../../../../opt/python"},
			".local/share/uv/python/3.15/lib",
		},
		"Homebrew opt":         {map[string]string{"brew/opt/python": "../Cellar/3.15", "brew/Cellar": "../cellar", "cellar/3.15": "../opt/python"}, "brew/opt/python/lib"},
		"directory on PATH":    {map[string]string{"conda": "opt/python"}, "conda/bin"},
		"outside of toolchain": {map[string]string{"current": "opt/python"}, "current/lib"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.writeFile("opt/python/lib/name", "expected")
			f.writeFile("opt/python/bin/name", "expected")
			f.writeFile("opt/private", secret)
			f.env["PATH"] += ":" + f.home + "/conda/bin"
			for symlink, target := range layout.symlinks {
				f.createSymlink(symlink, target)
			}
			mount := newHostMount(filepath.Join(f.home, layout.mounted))

			require.Equal(t, "expected", f.mustSucceed(`cat "$USER_HOME/`+layout.mounted+`/name"`, mount))
			f.mustFail(`touch "$USER_HOME/`+layout.mounted+`/new"`, mount)
			f.mustFail(`cat "$USER_HOME/opt/private"`, mount)
		})
	}

	t.Run("system directory", func(t *testing.T) {
		require.Equal(t, "started\n", newFixture(t).mustSucceed("/bin/echo started", newHostMount("/bin"), newHostMount("/bin/sh")))
	})

	t.Run("below /var/tmp", func(t *testing.T) {
		f := newFixture(t)
		mount := Mount{Host: filepath.Dir(f.writeFile("objects/name", "expected")), Target: "/var/tmp/project/objects"}
		require.Equal(t, "expected", f.mustSucceed("cat /var/tmp/project/objects/name", mount))
	})

	t.Run("symlink changes between commands", func(t *testing.T) {
		f := newFixture(t)
		for _, version := range []string{"old", "new"} {
			f.writeFile(version+"/lib/name", version)
			mount := newHostMount(f.createSymlink("current", version) + "/lib")
			require.Equal(t, version, f.mustSucceed(`cat "$USER_HOME/current/lib/name"`, mount))
		}
	})
}

func TestToolchainThroughSymlink(t *testing.T) {
	const printLibrary = "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/name\"\n"
	for name, layout := range map[string]struct {
		symlinks map[string]string
		program  string
	}{
		"pyenv version":    {map[string]string{".pyenv/versions/3.15": "../../sdk"}, `"$PYENV_ROOT/versions/3.15/bin/tool"`},
		"nvm version":      {map[string]string{".nvm/versions/node/v26": "../../../sdk"}, `"$NVM_DIR/versions/node/v26/bin/tool"`},
		"rustup toolchain": {map[string]string{".rustup/toolchains/local": "../../sdk"}, `"$RUSTUP_HOME/toolchains/local/bin/tool"`},
		"program on PATH":  {map[string]string{".local/bin/tool": "../../current/bin/tool", "current": "sdk"}, "tool"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.writeFile("sdk/bin/tool", printLibrary)
			f.writeFile("sdk/lib/name", "expected")
			f.writeFile("sdk/notes.txt", secret)
			f.env["PATH"] += ":" + f.home + "/.local/bin"
			for symlink, target := range layout.symlinks {
				f.createSymlink(symlink, target)
			}

			require.Equal(t, "expected", f.mustSucceed(layout.program))
			f.mustFail(`cat "$USER_HOME/sdk/notes.txt"`)
		})
	}
}
