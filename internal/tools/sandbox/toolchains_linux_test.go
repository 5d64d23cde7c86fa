package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/support/testutil"
)

func TestHomeToolchainsExcludeCredentials(t *testing.T) {
	f := newFixture(t)
	const printLibrary = "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/name\"\n"
	for prefix, name := range map[string]string{
		".nvm/versions/node/v22": "nvm", "miniconda3": "conda", ".local/share/uv/tools/ruff": "linked", "project": "own", "disk/sdk": "moved",
	} {
		f.writeFile(prefix+"/bin/"+name, printLibrary)
		f.writeFile(prefix+"/lib/name", name+" ")
	}
	f.writeFile(".pyenv/shims/shim", "#!/bin/sh\ncat \"$PYENV_ROOT/version\"\n")
	f.writeFile(".pyenv/version", "pyenv ")
	f.writeFile(".cargo/bin/crate", "#!/bin/sh\ncat ~/.cargo/registry/cache/name \"$GOMODCACHE/name\"\n")
	f.writeFile(".cargo/registry/cache/name", "cargo ")
	f.writeFile("go/pkg/mod/name", "go")
	f.writeFile("miniconda3/conda-meta/python.json", "")
	f.writeFile(".local/bin/other", "")
	require.NoError(t, os.Symlink("../share/uv/tools/ruff/bin/linked", f.home+"/.local/bin/linked"))
	require.NoError(t, os.Symlink("disk/sdk", f.home+"/sdk"))
	for _, dir := range []string{".pyenv/shims", ".nvm/versions/node/v22/bin", ".cargo/bin", "miniconda3/bin", ".local/bin", ".local/share", "project/bin", "sdk/bin"} {
		f.env["PATH"] += ":" + filepath.Join(f.home, dir)
	}
	for _, name := range []string{
		".cargo/credentials.toml", ".cargo/config.toml", ".npmrc", ".nvm/versions/node/v22/etc/npmrc", "miniconda3/.condarc",
		"miniconda3/envs/a/conda-meta/state", ".pyenv/versions/3.13/pip.conf", "go/pkg/mod/cache/vcs/a/config",
		".local/share/keyrings/login", ".local/share/uv/credentials/a", "project/.env", "project/notes.txt",
	} {
		f.writeFile(name, secret)
	}
	require.Equal(t, "pyenv nvm conda linked own moved cargo go", f.mustSucceed(`shim; nvm; conda; linked; own; moved; crate`))
	require.Empty(t, f.mustSucceed(`grep -rl `+secret+` "$USER_HOME" ~ || true`))
}

func TestInvalidToolchainsAreRejected(t *testing.T) {
	f := newFixture(t)
	for dir, expected := range map[string]i18n.Code{
		"relative": i18n.SandboxBadToolchain, f.home + "/absent": i18n.SandboxBadToolchain,
		"/": i18n.SandboxMountTooBroad, f.home: i18n.SandboxMountTooBroad, f.dir: i18n.SandboxMountTooBroad,
	} {
		err := New(Options{HiddenPaths: []string{f.courtHome}, ToolchainDirs: []string{dir}, Env: func(name string) string { return f.env[name] }}).CheckReady(t.Context())
		require.True(t, expected.Is(err), "%s: %v", dir, err)
	}
}

func TestRealToolchains(t *testing.T) {
	for program, script := range map[string]string{
		"python3": `python3 -c 'import multiprocessing as m, os, sqlite3, ssl; os.openpty(); print(*m.Pool(2).map(abs, [-42]))'`,
		"node":    `node -e 'const s = require("http").createServer((_, r) => r.end("42")).listen(0, () => require("http").get("http://localhost:" + s.address().port, r => r.on("data", d => { console.log(` + "`${d}`" + `); process.exit() })))'`,
		"git":     `git init -q -b main; git commit -q --allow-empty -m 42; git log --format=%s`,
		"go": `printf 'module m\ngo 1.24\nrequire golang.org/x/sys '$SYS > go.mod
printf 'package m\nimport _ "golang.org/x/sys/cpu"' > m.go
GOSUMDB=off go list -mod=mod -deps . | grep -q x/sys/cpu; echo 42`,
	} {
		t.Run(program, func(t *testing.T) {
			testutil.RequireProgram(t, program)
			c := Command{Script: "set -e\n" + script, Dir: t.TempDir()}
			if program == "go" {
				version, err := exec.Command("go", "list", "-m", "-f", "{{.Version}}", "golang.org/x/sys").Output()
				require.NoError(t, err)
				c.Env = []string{"SYS=" + strings.TrimSpace(string(version))}
			}
			result, err := newReadySandbox(t, Options{}).Run(t.Context(), c)
			require.NoError(t, err)
			require.Equal(t, "42\n", result.Output)
		})
	}
}

func TestRealInitProcessImports(t *testing.T) {
	imports, err := exec.Command(testutil.RequireProgram(t, "go"), "list", "-f", "{{.Imports}}", "./inside").Output()
	require.NoError(t, err)
	require.Equal(t, "[errors sync syscall unsafe]\n", string(imports))
}
