package packages

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/tools/packages/packagestest"
	"sansheng/internal/tools/sandbox"
)

func TestPipInstallsLockFileAndDeclaredPackages(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "python3")
	f.addWheel("alpha", "1.0", nil)
	f.addWheel("alpha", "2.0", nil)
	f.addWheel("beta", "3.0", map[string]string{"alpha": ""})
	workspace := files{
		"pyproject.toml": "[project]\nname = 'app'\nversion = '0.7'\nscripts = {app = 'app:main'}\n[dependency-groups]\ntests = ['alpha']\ndocs = ['absent']",
		"uv.lock":        "[[package]]\nname = 'alpha'\nversion = '1.0'\nsource = {registry = 'https://pypi.org/simple'}",
		"src/app.py":     "import importlib.metadata, beta\ndef main() -> None:\n    print(importlib.metadata.version('app'), beta.VERSION)",
	}
	installation := f.requireInstall(newRequest(edict.Packages{edict.Pip: {"Beta>=1"}}, workspace))
	require.Equal(t, edict.Packages{edict.Pip: {"beta==3.0"}}, installation.Versions)
	f.requireOutput(installation, workspace, `alpha-cli; beta-cli; PYTHONPATH=. app; .venv/bin/app
python -c 'import alpha, beta, os; print(os.environ["alpha_PTH"], os.environ["beta_PTH"], os.path.exists(beta.__spec__.cached),
	os.access(alpha.__file__, os.W_OK), os.access(beta.__file__, os.W_OK))'`,
		"1.0\n3.0\n0.7 3.0\n0.7 3.0\nloaded loaded True False False\n")
}

func TestPipAddsToRepositoryEnvironmentWithoutPip(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "python3")
	f.addWheel("alpha", "2.0", nil)
	f.addWheel("beta", "3.0", map[string]string{"alpha": ""})
	_, repository := f.requireRun(&Installation{}, sandbox.Command{}, nil, `python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages
echo 'VERSION = "1.0"' >alpha.py; mkdir alpha-1.0.dist-info; printf 'Metadata-Version: 2.1\nName: alpha\nVersion: 1.0\n' >alpha-1.0.dist-info/METADATA`)
	environment := filepath.Join(repository, ".venv")
	base := sandbox.Command{Mounts: []sandbox.Mount{{Host: environment, Target: ".venv"}, {Host: environment, Target: environment}}}
	installation := f.requireInstall(Request{Declared: edict.Packages{edict.Pip: {"beta"}}, Base: base})
	output, _ := f.requireRun(installation, base, nil, `for p in python .venv/bin/python; do $p -c 'import alpha, beta; print(alpha.VERSION, beta.VERSION)'; done`)
	require.Equal(t, "1.0 3.0\n1.0 3.0\n", output)

	_, err := f.Install(t.Context(), Request{Declared: edict.Packages{edict.Pip: {"alpha>=2"}}, Base: base})
	require.ErrorContains(t, err, "alpha==1.0")
}

func TestPipUsesHostPackagesThatSatisfyRequirements(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "python3", "pytest")
	workspace := files{"requirements.txt": "pytest>=1", "src/app.py": "NAME = 'app'"}
	installation := f.requireInstall(newRequest(nil, workspace))
	require.Empty(t, f.index.ListRequests())
	f.requireOutput(installation, workspace, `.venv/bin/python -c 'import app, pytest; print(app.NAME)'`, "app\n")

	require.False(t, f.isSatisfiedByHost(t.Context(), buildPlan(map[string][]byte{"requirements.txt": []byte("pytest<1")}).pip[0]))
}

func TestPipToolchainIdentifiesVirtualEnvironment(t *testing.T) {
	t.Parallel()
	script := `for name in first second; do python3 -m venv --without-pip $name; PATH="$PWD/$name/bin:$PATH" ` + newPipJob(pipRequest{}, nil).toolchainScript
	newFixture(t, "python3").requireOutput(&Installation{}, nil, script+" >$name.txt; done; cmp -s first.txt second.txt || echo different", "different\n")
}

func TestMountsDoNotHideWorkspaceFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "python3", "npm")
	f.addWheel("alpha", "1.0", nil)
	f.addNpmPackage("beta", "2.0.0")
	workspace := files{"requirements.txt": "alpha", ".venv": "environment-name\n", "node_modules/tracked/index.js": "module.exports = 'tracked'"}
	installation := f.requireInstall(newRequest(edict.Packages{edict.Npm: {"beta"}}, workspace))
	f.requireOutput(installation, workspace, `cat .venv; alpha-cli; node -p 'require("tracked") + " " + require("beta")'`,
		"environment-name\n1.0\ntracked 2.0.0\n")
}

func TestPipVerifiesHashesInRequirements(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "python3")
	f.addWheel("alpha", "1.0", nil)
	installation, err := f.Install(t.Context(), newRequest(nil, files{"requirements.txt": "alpha==1.0 --hash=sha256:" + strings.Repeat("0", 64)}))
	require.NoError(t, err)
	require.ErrorContains(t, installation.Warnings[0], "DO NOT MATCH THE HASHES")
}

func TestNpmInstallsWorkspacesAndDeclaredPackages(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "npm")
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		f.addNpmPackage("alpha", version)
	}
	f.addNpmPackage("beta", "3.0.0")
	workspace := files{
		"package.json":              `{"workspaces": ["packages/*"], "dependencies": {"alpha": "^1"}, "scripts": {"prepare": "exit 1"}}`,
		"packages/lib/package.json": `{"name": "lib", "version": "1.0.0", "dependencies": {"alpha": "^2"}}`,
		"packages/lib/index.js":     `module.exports = require('alpha')`,
		"package-lock.json": `{"lockfileVersion": 3, "packages": {"": {"workspaces": ["packages/*"], "dependencies": {"alpha": "^1"}},
			"node_modules/alpha": {"version": "1.0.0", "resolved": "https://mirror.invalid/npm/alpha/-/alpha-1.0.0.tgz", "bin": {"alpha-cli": "cli.js"}},
			"node_modules/lib": {"resolved": "packages/lib", "link": true},
			"packages/lib": {"version": "1.0.0", "dependencies": {"alpha": "^2"}},
			"packages/lib/node_modules/alpha": {"version": "2.0.0"}}}`,
		"main.mjs": `import a from 'alpha'; import b from 'beta'; import lib from 'lib'; console.log(a, b, lib)`,
	}
	declared := edict.Packages{edict.Npm: {"beta@^3"}}
	installation := f.requireInstall(newRequest(declared, workspace))
	require.Equal(t, edict.Packages{edict.Npm: {"beta@3.0.0"}}, installation.Versions)
	f.requireOutput(installation, workspace, `node main.mjs; alpha-cli; beta-cli; test ! -w node_modules/alpha; touch node_modules/.cache/file`,
		"1.0.0 3.0.0 2.0.0\n1.0.0\n3.0.0\n")

	installation = f.requireInstall(Request{Declared: declared})
	require.True(t, installation.IsCached)
	output, directory := f.requireRun(installation, sandbox.Command{}, nil, `node -p 'require("beta")'; beta-cli`)
	require.Equal(t, "3.0.0\n3.0.0\n", output)
	require.NoDirExists(t, filepath.Join(directory, "node_modules"))
}

func TestGoFallsBackToHostCacheForUninstallableModules(t *testing.T) {
	t.Parallel()
	host, f := newFixture(t, "go"), newFixture(t)
	host.cache.directory = t.TempDir()
	host.index.AddGoModule(packagestest.Package{Name: "example.com/private", Version: "v1.0.0", Files: files{"a.go": "package private"}})
	f.index.AddGoModule(packagestest.Package{Name: "example.com/public", Version: "v1.0.0", Files: files{"a.go": "package public"}})
	hostCache := host.requireInstall(Request{Declared: edict.Packages{edict.Go: {"example.com/private"}}}).layers[0].entry.getPath("modules")
	workspace := files{
		"go.mod": "module app\ngo 1.27\nrequire example.com/private v1.0.0\n",
		"app.go": "package app\nimport _ \"example.com/private\"\nimport _ \"example.com/public\"",
	}
	installation, err := f.Install(t.Context(), newRequest(edict.Packages{edict.Go: {"example.com/public"}}, workspace))
	require.NoError(t, err)
	defer installation.Release()
	require.Len(t, installation.Warnings, 1)
	base := sandbox.Command{Mounts: []sandbox.Mount{{Host: hostCache, Target: hostCache}}, Env: []string{"GOMODCACHE=" + hostCache}}
	f.requireRun(installation, base, workspace, "go mod tidy; go build")
}

func TestGoInstallsModulesForNewAndExistingProjects(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "go")
	for _, name := range []string{"base", "assert", "other"} {
		f.index.AddGoModule(packagestest.Package{Name: "example.com/" + name, Version: "v1.0.0", Files: files{"a.go": "package " + name}})
	}
	for _, version := range []string{"v1.0.0", "v1.1.0"} {
		f.index.AddGoModule(packagestest.Package{
			Name: "example.com/Alpha", Version: version, Dependencies: map[string]string{"example.com/base": "v1.0.0", "example.com/assert": "v1.0.0"},
			Files: files{"sub/a.go": "package sub\nimport _ \"example.com/base\"", "sub/a_test.go": "package sub\nimport _ \"example.com/assert\""},
		})
	}
	declared := edict.Packages{edict.Go: {"example.com/Alpha@v1.0.0"}}
	installation := f.requireInstall(Request{Declared: declared})
	require.Equal(t, declared, installation.Versions)
	workspace := files{"go.mod": "module app\ngo 1.27\n", "app.go": "package app\nimport _ \"example.com/Alpha/sub\""}
	f.requireOutput(installation, workspace, `{ go mod tidy && go get example.com/Alpha && go build; } 2>log || { cat log; exit 1; }
go list -m example.com/Alpha; test ! -w "$GOMODCACHE"`, "example.com/Alpha v1.0.0\n")

	workspace["go.mod"] += "require example.com/other v1.0.0\n"
	workspace["other.go"] = "package app\nimport _ \"example.com/other\""
	f.requireOutput(f.requireInstall(newRequest(declared, workspace)), workspace, "go mod tidy 2>log || cat log; go build", "")

	workspace = files{"go.work": "go 1.27\nuse ./app\nuse ./examples/demo\n", "app/go.mod": workspace["go.mod"]}
	f.requireOutput(f.requireInstall(newRequest(nil, workspace)), nil, `ls "$GOMODCACHE/example.com"`, "other@v1.0.0\n")

	partial, err := f.Install(t.Context(), newRequest(nil, files{
		"go.mod": workspace["app/go.mod"], "tools/go.mod": "module tools\ngo 1.27\nrequire example.com/absent v1.0.0\n",
	}))
	require.NoError(t, err)
	defer partial.Release()
	require.Regexp(t, "tools/go.mod:\n.*example.com/absent", partial.Warnings[0].Error())
	require.NotZero(t, partial.layers[0].entry.ExpiresAt)

	require.Empty(t, f.requireInstall(newRequest(nil, files{"go.mod": "module app\ngo 1.27\n"})).Key, "the host has every module")
}

func TestCargoInstallsDeclaredCratesAndLockFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cargo")
	f.addCrate("base", "1.0.0", nil)
	f.addCrate("alpha", "1.0.0", map[string]string{"base": "^1"})
	installation := f.requireInstall(Request{Declared: edict.Packages{edict.Cargo: {"alpha"}}})
	require.Equal(t, edict.Packages{edict.Cargo: {"alpha@1.0.0"}}, installation.Versions)
	workspace := files{
		"Cargo.toml": "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2024'\n[dependencies]\nalpha = '1'",
		"src/lib.rs": "pub use alpha::VERSION;",
	}
	_, directory := f.requireRun(installation, sandbox.Command{}, workspace, "cargo build --offline")
	lock, err := os.ReadFile(filepath.Join(directory, "Cargo.lock"))
	require.NoError(t, err)

	f.addCrate("alpha", "1.1.0", nil)
	f.requireOutput(f.requireInstall(newRequest(nil, workspace)), workspace, "cargo tree -q --prefix none | tail -n +2", "alpha v1.1.0\n")

	workspace["Cargo.lock"] = string(lock)
	f.addCrate("beta", "2.0.0", nil)
	installation = f.requireInstall(newRequest(edict.Packages{edict.Cargo: {"beta@2"}}, workspace))
	f.requireOutput(installation, workspace, `cargo build -q --locked; printf '\nbeta = "2"' >>Cargo.toml; cargo tree -q --prefix none | tail -n +2`,
		"alpha v1.0.0\nbase v1.0.0\nbeta v2.0.0\n")
}
