package sandbox

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestScratchDirectories(t *testing.T) {
	f := newFixture(t)
	f.writeFile("project/node_modules/.cache/old", "")
	modules := filepath.Dir(f.writeFile("project/node_modules/index.js", "module "))
	runScript := func(script string) Result {
		return f.run(Command{
			Script:             "set -e; cd 'a,b:c/node_modules'; " + script,
			Mounts:             []Mount{{Host: modules, Target: "a,b:c/node_modules"}},
			ScratchDirectories: []string{"a,b:c/node_modules/.cache", "a,b:c/node_modules/.vite-temp"},
		})
	}

	require.Empty(t, runScript("printf 'one ' > .cache/new; printf two > .vite-temp/new").Output)
	require.Equal(t, "module one two", runScript("cat index.js .cache/* .vite-temp/new").Output)
	require.Contains(t, runScript("echo changed > index.js").Output, "Read-only file system")
	require.Contains(t, runScript("mkdir other").Output, "Read-only file system")
	require.NoFileExists(t, filepath.Join(modules, ".cache/new"))
	require.NoDirExists(t, filepath.Join(modules, ".vite-temp"))
	require.NoDirExists(t, filepath.Join(f.dir, "a,b:c"))
}
