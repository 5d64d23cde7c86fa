package packages

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/tools/sandbox"
)

func buildTestPlan(content map[string]string) *plan {
	manifests := map[string][]byte{}
	for name, text := range content {
		manifests[name] = []byte(text)
	}
	return buildPlan(manifests)
}

func TestSelectManifests(t *testing.T) {
	for name, test := range map[string]struct{ selected, ignored, mounts string }{
		"roots and nested projects": {
			selected: "go.mod requirements-dev.txt requirements/base.txt web/package.json services/api/pyproject.toml",
			ignored:  ".npmrc pip.conf notes.txt a/b/c/pyproject.toml inputs/go.mod docs/requirements.txt web/testdata/package.json .github/package.json ../go.mod",
		},
		"workspace members": {selected: "Cargo.toml package.json crates/a/b/Cargo.toml packages/a/b/package.json"},
		"mounted dependencies": {
			selected: "web/package.json web/package-lock.json",
			ignored:  "package.json packages/a/package.json pyproject.toml api/requirements.txt",
			mounts:   "node_modules .venv",
		},
		"nested environment": {selected: "pyproject.toml", ignored: "api/requirements.txt", mounts: "api/venv"},
		"vendored":           {ignored: "go.mod go.sum vendor/modules.txt Cargo.toml vendor/itoa/.cargo-checksum.json package.json node_modules/a/index.js"},
	} {
		actual := SelectManifests(strings.Fields(test.selected+" "+test.ignored), strings.Fields(test.mounts))
		require.ElementsMatch(t, strings.Fields(test.selected), actual, name)
	}
}

func TestPipManifestsBecomeRequirements(t *testing.T) {
	const pyproject = "[project]\nname = 'app'\ndependencies = ['a']\n[project.optional-dependencies]\ncli = ['b']\ngpu = ['c']\n"
	for name, test := range map[string]struct {
		files                             map[string]string
		requirements, constraints, hashed []string
		warning                           string
	}{
		"requirements": {
			files: map[string]string{
				"pyproject.toml": pyproject, "requirements-gpu.txt": "z", "constraints.txt": "d[x]<2", "requirements/shared.txt": "e ; os_name == 'posix' # note",
				"requirements.txt": "-i https://user:secret@host/simple\n-e .[cli]\n-r requirements/shared.txt\n-r requirements.txt\n-c constraints.txt\n" +
					"d==1 \\\r\n  --hash=sha256:ab\r\nf @ https://user:secret@host/f.whl",
			},
			requirements: []string{"a", "b", "d==1", "e ; os_name == 'posix'"}, constraints: []string{"d<2"}, hashed: []string{"d==1 --hash=sha256:ab"}, warning: ": f",
		},
		"uv": {
			files: map[string]string{
				"pyproject.toml": pyproject + "[dependency-groups]\ndev = ['app[cli]', 'g', {include-group = 'x'}]\nx = ['d']", "requirements.txt": "z",
				"uv.lock": `package = [{name = 'a', version = '1', resolution-markers = ["os_name == 'nt'"]}, {name = 'a', version = '2', resolution-markers = ["os_name != 'nt'"]},
					{name = 'g', version = '1', source = {git = 'https://host/g'}}, {name = 'app', source = {editable = '.'}}]`,
			},
			requirements: []string{"a", "b", "d"}, constraints: []string{"a==1; os_name == 'nt'", "a==2; os_name != 'nt'"}, warning: ": g",
		},
		"poetry": {
			files: map[string]string{
				"pyproject.toml": "[tool.poetry.dependencies]\npython = '^3.9'\na = '^0.2.3'\nb = {version = '~1.2', extras = ['x'], python = '<3.11'}\n" +
					"c = {version = '*', optional = true}\n[tool.poetry.group.test.dependencies]\nd = '1.5'",
				"poetry.lock": "[[package]]\nname = 'a'\nversion = '0.2.4'",
			},
			requirements: []string{"a>=0.2.3,<0.3", "b[x]>=1.2,<1.3; python_version < '3.11'", "d==1.5"}, constraints: []string{"a==0.2.4"},
		},
		"pylock": {
			files:        map[string]string{"pylock.toml": `packages = [{name = 'a', version = '1'}, {name = 'b', version = '2', marker = "'docs' in extras"}]`},
			requirements: []string{"a==1", "b==2; python_version < '0'"},
		},
		"pipenv": {
			files:        map[string]string{"Pipfile.lock": `{"default": {"a": {"version": "==1"}}, "develop": {"a": {"version": "==2"}, "b": {"version": "==3"}}}`},
			requirements: []string{"a==1", "b==3"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := buildTestPlan(test.files)
			var request pipRequest
			require.NoError(t, json.Unmarshal(result.pip[0].files["request.json"], &request))
			require.Equal(t, test.requirements, request.Requirements)
			require.Equal(t, test.constraints, request.Constraints)
			require.Equal(t, test.hashed, request.HashedRequirements)
			if test.warning == "" {
				require.Empty(t, result.warnings)
			} else {
				require.Regexp(t, test.warning+"$", result.warnings[0].Error())
			}
		})
	}
}

func TestYarnAndPnpmLockFilesPinDirectDependencies(t *testing.T) {
	for _, lock := range [][2]string{
		{"yarn.lock", "\"@s/a@^1\", \"@s/a@^1.1\":\n  version \"1.2.0\"\n  dependencies:\n    version \"9\"\n"},
		{"yarn.lock", "\"@s/a@npm:^1, @s/a@npm:^1.1\":\r\n  version: 1.2.0\r\n"},
		{"pnpm-lock.yaml", "importers:\n  .:\n    dependencies:\n      '@s/a': {specifier: ^1, version: 1.2.0(b@1.0.0)}\n"},
	} {
		result := buildTestPlan(map[string]string{"package.json": `{"dependencies": {"@s/a": "^1", "lib": "workspace:^"}}`, lock[0]: lock[1]})
		require.JSONEq(t, `{"dependencies": {"@s/a": "1.2.0", "lib": "*"}}`, string(result.npm[0].files["project/package.json"]), lock[1])
	}
}

func TestInvalidManifestsAndLimitsAreWarnings(t *testing.T) {
	for _, name := range []string{"package.json", "pyproject.toml", "Cargo.lock"} {
		require.ErrorContains(t, buildTestPlan(map[string]string{name: "{"}).warnings[0], name)
	}
	projects := map[string]string{}
	for index := range MaxProjects + 1 {
		projects[fmt.Sprintf("p%d/requirements.txt", index)] = "a"
	}
	result := buildTestPlan(projects)
	require.Len(t, result.pip, MaxProjects)
	require.True(t, i18n.PackagesTooManyProjects.Is(result.warnings[0]))

	installation, err := NewInstaller(Options{}).Install(t.Context(), Request{Manifests: map[string][]byte{"go.sum": make([]byte, MaxManifestBytes+1)}})
	require.NoError(t, err)
	require.True(t, i18n.PackagesManifestSize.Is(installation.Warnings[0]))
}

func TestPipSeesOnlyEnvironmentAndInterpreterMounts(t *testing.T) {
	prefix := t.TempDir()
	environment, library, objects := filepath.Join(prefix, "venv"), filepath.Join(prefix, "lib"), filepath.Join(prefix, "objects")
	require.NoError(t, os.Mkdir(environment, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(environment, "pyvenv.cfg"), nil, 0o600))
	actual, directory := findPythonEnvironment([]sandbox.Mount{
		{Host: objects, Target: objects}, {Host: prefix, Target: "vendor"}, {Host: environment, Target: "api/.venv"}, {Host: library, Target: library},
	})
	require.Equal(t, "api", directory)
	require.Equal(t, []sandbox.Mount{{Host: environment, Target: environment}, {Host: library, Target: library}}, actual.mounts)
}

func FuzzBuildPlan(f *testing.F) {
	for _, seed := range []string{"-r requirements.txt\n-e .[a]\na==1 --hash=sha256:ab", "a@^1:\n  version \"1.0.0\"", "[tool.poetry.dependencies]\na = '^0'", "null"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"requirements.txt", "pyproject.toml", "uv.lock", "pylock.toml", "yarn.lock", "pnpm-lock.yaml", "package-lock.json", "package.json", "Cargo.toml"} {
			for _, j := range buildTestPlan(map[string]string{"package.json": "{}", name: content}).pip {
				var request pipRequest
				require.NoError(t, json.Unmarshal(j.files["request.json"], &request))
				for _, line := range append(request.Requirements, request.Constraints...) {
					require.NotRegexp(t, `^-|[\n\r@/]`, line)
				}
			}
		}
	})
}

func TestDeclaredPinsKeepTheirExtras(t *testing.T) {
	pins := selectDeclaredPins([]string{"psycopg==3.2", "psycopg-binary==3.2", "PyJWT==2.1"}, []string{"psycopg[binary]>=3", "pyjwt"})
	require.Equal(t, []string{"psycopg[binary]==3.2", "PyJWT==2.1"}, pins)
}
