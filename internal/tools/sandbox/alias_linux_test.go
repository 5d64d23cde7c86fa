package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDirAlias(t *testing.T) {
	// newProject returns a fixture whose workspace is an edited copy of ~/sdk/project.
	newProject := func(t *testing.T) *fixture {
		f := newFixture(t)
		for _, name := range []string{"src/code", "lib/code", "bin/tool"} {
			f.writeFile("sdk/project/"+name, "original ")
			f.writeFile(".sansheng/work/"+name, "copy ")
		}
		f.writeFile("sdk/project/ignored.txt", secret)
		f.writeFile("sdk/project/src/.venv/bin/name", "venv ")
		return f
	}
	runScript := func(f *fixture, script string, mounts ...Mount) string {
		alias := filepath.Join(f.home, "sdk/project")
		return f.run(Command{Script: `cd "$USER_HOME/sdk/project"; ` + script, DirAlias: alias, Mounts: mounts}).Output
	}

	t.Run("reads and writes the workspace", func(t *testing.T) {
		f := newProject(t)
		require.Equal(t, "copy /sandbox/work/src/code\nbin\nlib\nsrc\n", runScript(f, "cat src/code; realpath src/code; ls -A; touch src/new"))
		require.FileExists(t, filepath.Join(f.dir, "src/new"))
		require.NoFileExists(t, filepath.Join(f.home, "sdk/project/src/new"))
	})

	t.Run("keeps mounts below it", func(t *testing.T) {
		f := newProject(t)
		venv := filepath.Join(f.home, "sdk/project/src/.venv")
		output := runScript(f, "cat src/code src/.venv/bin/name deps/bin/name", newHostMount(venv), Mount{Host: venv, Target: "deps"})
		require.Equal(t, "copy venv venv ", output)
		require.NoDirExists(t, filepath.Join(f.dir, "src/.venv"))
	})

	t.Run("replaces toolchains that the workspace has", func(t *testing.T) {
		f := newProject(t)
		f.env["PATH"] += ":" + f.home + "/sdk/project/bin:" + f.home + "/sdk/project/src/.venv/bin"
		require.Equal(t, "copy copy venv ", runScript(f, "cat bin/tool lib/code src/.venv/bin/name"))
	})

	t.Run("covers the original inside a toolchain", func(t *testing.T) {
		f := newProject(t)
		f.toolchains = []string{f.home + "/sdk"}
		require.Equal(t, "copy bin\nlib\nsrc\n", runScript(f, "cat src/code; ls -A"))
	})

	t.Run("follows a deletion in the workspace", func(t *testing.T) {
		f := newProject(t)
		require.Equal(t, "bin\nlib\nsrc\n", runScript(f, "ls -A"))
		require.NoError(t, os.RemoveAll(filepath.Join(f.dir, "lib")))
		require.Equal(t, "bin\nsrc\n", runScript(f, "ls -A"))
	})

	t.Run("is ignored for a system directory", func(t *testing.T) {
		for _, alias := range []string{"/", "/tmp", "/etc", "/usr", "/sandbox", workspacePath} {
			require.Equal(t, "copy ", newProject(t).run(Command{Script: "touch /tmp/new && cat src/code", DirAlias: alias}).Output, alias)
		}
	})
}
