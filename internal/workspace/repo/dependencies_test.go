//go:build linux || darwin

package repo

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/workspace"
)

// layoutShellFunctions defines shell functions that create the layout of a Python installation and of a venv.
const layoutShellFunctions = `printf '.venv\nenv/\nnode_modules\n_version.py\n.env\n' > .gitignore
	prefix() { put ~/$1/bin/python3 ~/$1/lib/python3.15/os.py ~/$1/pip.conf; }
	venv() { rm -rf $1; mkdir -p $1/bin; echo "home = $HOME/$2" > $1/pyvenv.cfg; ln -s ~/$2/python3 $1/bin/python; }
	`

// listMountPoints returns the targets of source's mounts, except for git's objects. "~" is the home directory.
func listMountPoints(f *repoFixture, source Source) (paths []string) {
	shorten := strings.NewReplacer(f.dir, "~/repo", filepath.Dir(f.dir), "~")
	for _, mount := range source.Mounts {
		if mount.Target != source.ObjectsDir {
			paths = append(paths, shorten.Replace(mount.Target))
		}
	}
	return paths
}

func TestMountPython(t *testing.T) {
	venvMounts := []string{".venv", "~/repo/.venv"}
	baseMounts := append([]string{"~/python/bin", "~/python/lib", "~/repo/.venv/bin/python"}, venvMounts...)
	for name, test := range map[string]struct {
		script   string
		expected []string
	}{
		"installation is a symlink": {
			"prefix python; ln -s python ~/link; venv .venv link/bin", append([]string{"~/link/bin", "~/link/lib"}, baseMounts...),
		},
		"interpreter is a symlink": {
			"prefix python; put ~/.local/bin/other; ln -s ~/python/bin/python3 ~/.local/bin; venv .venv .local/bin", baseMounts,
		},
		"venv is a symlink":           {"prefix python; venv ~/shared python/bin; ln -s ~/shared .venv", baseMounts},
		"home is not an installation": {"put ~/private/bin/python3 ~/private/lib/key; venv .venv private/bin", venvMounts},
		"conda environment": {
			"put env/conda-meta/history env/conda-meta/state env/bin/python env/lib/libz.so",
			[]string{"env/bin", "env/lib", "~/repo/env/bin", "~/repo/env/lib"},
		},
		"generated version module": {
			"venv .venv absent/bin; put src/__init__.py src/_version.py src/.env; ln -s src/.env _version.py",
			append([]string{"src/_version.py"}, venvMounts...),
		},
		"version module without an environment": {"put src/__init__.py src/_version.py", nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := newRepoFixture(t, layoutShellFunctions+test.script)
			w, source := f.createSnapshot(f.dir)

			require.ElementsMatch(t, test.expected, listMountPoints(f, source))
			require.Equal(t, source, source.RefreshDependencies(t.Context(), w.Tree()))
		})
	}
}

func TestRefreshDependencies(t *testing.T) {
	t.Run("rebuilt venv", func(t *testing.T) {
		f := newRepoFixture(t, layoutShellFunctions+"prefix old; prefix new; venv .venv old/bin")
		w, source := f.createSnapshot(f.dir)
		f.runShell(f.dir, layoutShellFunctions+"venv .venv new/bin")

		mountPoints := listMountPoints(f, source.RefreshDependencies(t.Context(), w.Tree()))

		require.Contains(t, mountPoints, "~/new/lib")
		require.NotContains(t, mountPoints, "~/old/lib")
	})

	t.Run("installed and removed since the snapshot", func(t *testing.T) {
		f := newRepoFixture(t, layoutShellFunctions+"venv .venv absent/bin")
		w, source := f.createSnapshot(f.dir)
		require.Equal(t, ".venv/bin/python", source.FindInterpreter())
		f.runShell(f.dir, "rm -r .venv; put node_modules/.bin/jest node_modules/.bin/other")

		source = source.RefreshDependencies(t.Context(), w.Tree())

		require.Equal(t, []string{"node_modules"}, listMountPoints(f, source))
		require.Equal(t, []string{"node_modules/.bin/jest"}, source.ListCheckTools())
		require.Empty(t, source.FindInterpreter())
	})

	t.Run("nested repository", func(t *testing.T) {
		f := newRepoFixture(t, "git init -q web; echo node_modules > web/.gitignore; put web/node_modules/index.js")
		w, source := f.createSnapshot(f.dir)

		require.Equal(t, []string{"web/node_modules"}, listMountPoints(f, source.RefreshDependencies(t.Context(), w.Tree())))
	})

	t.Run("ignored since the snapshot", func(t *testing.T) {
		f := newRepoFixture(t, "put vendor/code.go")
		w, source := f.createSnapshot(f.dir)
		f.runShell(f.dir, "echo vendor > .gitignore")

		require.Empty(t, listMountPoints(f, source.RefreshDependencies(t.Context(), w.Tree())))
	})

	t.Run("parent replaced by a symlink in the workspace", func(t *testing.T) {
		f := newRepoFixture(t, layoutShellFunctions+"put web/app.js web/node_modules/index.js")
		_, source := f.createSnapshot(f.dir)
		tree := workspace.Tree{"web": {Hash: "target", Mode: workspace.Symlink}}

		require.Empty(t, listMountPoints(f, source.RefreshDependencies(t.Context(), tree)))
	})

	t.Run("repository removed", func(t *testing.T) {
		f := newRepoFixture(t, layoutShellFunctions+"prefix python; venv .venv python/bin")
		w, source := f.createSnapshot(f.dir)
		require.NoError(t, os.RemoveAll(f.dir))

		require.Empty(t, source.RefreshDependencies(t.Context(), w.Tree()).Mounts)
	})
}

func TestPrelude(t *testing.T) {
	for name, test := range map[string]struct{ script, expected string }{
		"no dependencies":           {"put code", "uv= pnpm=\n"},
		"uv does not sync":          {"venv .venv absent/bin", "uv=1 pnpm=\n"},
		"pnpm does not reinstall":   {"put node_modules/index.js", "uv= pnpm=false\n"},
		"nested venv does not sync": {"put api/code; venv api/.venv absent/bin", "uv=1 pnpm=\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("UV_NO_SYNC", "")
			t.Setenv("pnpm_config_verify_deps_before_run", "")
			f := newRepoFixture(t, layoutShellFunctions+test.script)
			w, source := f.createSnapshot(f.dir)

			require.Equal(t, test.expected, f.runInStep(w, source, `echo "uv=$UV_NO_SYNC pnpm=$pnpm_config_verify_deps_before_run"`))
		})
	}
}
