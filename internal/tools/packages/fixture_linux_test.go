package packages

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/packages/packagestest"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace"
)

// mirrorToken is the credential that the fixture's index requires.
const mirrorToken = "mirror-token-4f9a7c"

type files = map[string]string

// fixture is an installer with an empty cache, whose registries are a local index.
type fixture struct {
	*Installer
	t     testing.TB
	index *packagestest.Index
}

func newFixture(t testing.TB, programs ...string) *fixture {
	for _, program := range programs {
		testutil.RequireProgram(t, program)
	}
	box := sandbox.New(sandbox.Options{})
	testutil.SkipOnError(t, box.CheckReady(t.Context()))
	index := packagestest.NewIndex(t, packagestest.Options{Token: mirrorToken})
	directory := filepath.Join(t.TempDir(), "user's cache, 缓存")
	return &fixture{Installer: NewInstaller(Options{Dir: directory, Sandbox: box, Env: index.Getenv}), t: t, index: index}
}

// newRequest returns the request for a repository that has workspace and no installed dependencies.
func newRequest(declared edict.Packages, workspace files) Request {
	request := Request{Declared: declared, Manifests: map[string][]byte{}}
	for _, name := range SelectManifests(slices.Collect(maps.Keys(workspace)), nil) {
		request.Manifests[name] = []byte(workspace[name])
	}
	return request
}

// requireInstall installs request with no warning.
func (f *fixture) requireInstall(request Request) *Installation {
	f.t.Helper()
	installation, err := f.Install(f.t.Context(), request)
	require.NoError(f.t, err)
	f.t.Cleanup(installation.Release)
	for _, warning := range installation.Warnings {
		require.NoError(f.t, warning)
	}
	return installation
}

// requireRun runs script offline in a new directory that has workspace, and returns the output and the directory.
func (f *fixture) requireRun(installation *Installation, command sandbox.Command, workspace files, script string) (output, directory string) {
	f.t.Helper()
	command.Dir = f.t.TempDir()
	writeFiles(f.t, command.Dir, workspace)
	installation.Apply(&command, buildTree(workspace))
	require.NotContains(f.t, command.Script, "\n")
	command.Script += "set -e; " + script
	result, err := f.options.Sandbox.Run(f.t.Context(), command)
	require.NoError(f.t, err)
	require.Zero(f.t, result.ExitCode, result.Output)
	return result.Output, command.Dir
}

func (f *fixture) requireOutput(installation *Installation, workspace files, script, expected string) {
	f.t.Helper()
	output, _ := f.requireRun(installation, sandbox.Command{}, workspace, script)
	require.Equal(f.t, expected, output)
}

func buildTree(content files) workspace.Tree {
	tree := workspace.Tree{}
	for name, text := range content {
		tree[name] = workspace.File{Hash: edict.HashOf([]byte(text))}
	}
	return tree
}

func writeFiles(t testing.TB, directory string, content files) {
	for name, text := range content {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(directory, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600))
	}
}

// addWheel publishes a module whose VERSION is version, with a console script NAME-cli that prints VERSION.
func (f *fixture) addWheel(name, version string, dependencies map[string]string) {
	f.index.AddWheel(packagestest.Package{Name: name, Version: version, Dependencies: dependencies, Files: files{
		name + ".py":  "VERSION = '" + version + "'\ndef main() -> None:\n    print(VERSION)\n",
		name + ".pth": "import os; os.environ['" + name + "_PTH'] = 'loaded'\n",
		name + "-" + version + ".dist-info/entry_points.txt": "[console_scripts]\n" + name + "-cli = " + name + ":main\n",
	}})
}

// addNpmPackage publishes a module that exports version, with a program NAME-cli that prints version.
func (f *fixture) addNpmPackage(name, version string) {
	f.index.AddNpmPackage(packagestest.Package{Name: name, Version: version, Files: files{
		"package.json": `{"name": "` + name + `", "version": "` + version + `", "bin": {"` + name + `-cli": "cli.js"}}`,
		"index.js":     "module.exports = '" + version + "'",
		"cli.js":       "#!/usr/bin/env node\nconsole.log(require('./index.js'))",
	}})
}

func (f *fixture) addCrate(name, version string, dependencies map[string]string) {
	f.index.AddCrate(packagestest.Package{Name: name, Version: version, Dependencies: dependencies, Files: files{
		"src/lib.rs": `pub const VERSION: &str = "` + version + `";`,
	}})
}
