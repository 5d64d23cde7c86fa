package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
)

// runOnHost runs script outside the sandbox, in the repository.
func runOnHost(c *harness.Court, script string) string {
	c.T.Helper()
	return c.Launch(exec.Command("sh", "-ec", "cd repo; "+script)).RequireExitCode(exitOK).Stdout()
}

// newPythonProjectCourt returns a court whose repository has a .venv. Its interpreter is reached through the symlink
// ../python-link, as a pyenv or uv version is.
func newPythonProjectCourt(t *testing.T, script fake.Script) *harness.Court {
	harness.RequireSandbox(t)
	testutil.RequireProgram(t, "python3")
	c := harness.New(t, script)
	createRepository(c)
	c.WriteFile("repo/.gitignore", ".venv\nbuild/\n_version.py\nnode_modules\n")
	createVenv(c, "python-link")
	return c
}

// createVenv replaces .venv with one whose interpreter is below the symlink linkName, next to the repository.
func createVenv(c *harness.Court, linkName string) {
	prefix := runOnHost(c, `python3 -c 'import sys; print(sys.base_prefix)'`)
	link := filepath.Join(c.Dir, linkName)
	require.NoError(c.T, os.Symlink(strings.TrimSpace(prefix), link))
	runOnHost(c, `rm -rf .venv; "$(dirname "$PWD")/`+linkName+`/bin/python3" -m venv --without-pip .venv`)
	require.Contains(c.T, c.ReadFile("repo/.venv/pyvenv.cfg"), linkName)
}

// newCommandScript returns a script whose only step runs command, and is then verified by checkCommand.
func newCommandScript(command, checkCommand string) fake.Script {
	return fake.ApproveAll(withChecks(fake.NewTask("s1", "bingbu", "output.txt"), checkCommand)).
		WithStage(edict.StageExecute, fake.RepeatReply(fake.CallTools(
			fake.NewToolCall("run", "command", "("+command+") > output.txt 2>&1; true"),
			fake.Finish("done"),
		)))
}

// venvCheckCommand fails unless python runs from .venv.
const venvCheckCommand = `python -c 'import sys; assert sys.prefix.endswith("/.venv"); print("ok")'`

func TestEditableInstall(t *testing.T) {
	t.Parallel()
	// -E ignores PYTHONPATH, as tox and other test runners do. .venv/bin/tool imitates a script installed by pip.
	const command = `for name in path hook strict; do echo 'VALUE = "workspace"' > "lib/$name/by_$name.py"; done
		.venv/bin/tool; python -E .venv/bin/tool`
	c := newPythonProjectCourt(t, newCommandScript(command, venvCheckCommand))
	runOnHost(c, `top=$(pwd -P); packages=$(echo .venv/lib/python*/site-packages)
		for name in path hook strict; do mkdir -p lib/$name; echo 'VALUE = "original"' > lib/$name/by_$name.py; done
		echo 'VALUE = "1.0"' > lib/path/_version.py
		echo "$top/lib/path" > $packages/path.pth
		echo "import sys; sys.path.append('$top/lib/hook')" > $packages/hook.pth
		mkdir -p build/__editable__.strict; ln -s "$top/lib/strict/by_strict.py" build/__editable__.strict
		echo "$top/build/__editable__.strict" > $packages/__editable__.strict.pth
		echo "#!$top/.venv/bin/python
import by_path, by_hook, by_strict, _version
print(by_path.VALUE, by_hook.VALUE, by_strict.VALUE, _version.VALUE)" > .venv/bin/tool
		chmod +x .venv/bin/tool; cp .venv/bin/tool .venv/bin/tox`)

	view := c.RunForEdict(exitOK, "issue", "Change the values", "--repo", "repo", "--id", "e1")

	require.Equal(t, strings.Repeat("workspace workspace workspace 1.0\n", 2), c.ReadFile("edicts/e1/output.txt"))
	require.NotContains(t, view.Files, "lib/path/_version.py")
	require.Equal(t, "original original original 1.0\n", runOnHost(c, ".venv/bin/tool"))
	require.Contains(t, c.Model.Calls(edict.StageDraft)[0].Text(), ".venv/bin/tox")
}

func TestNodeModules(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	testutil.RequireProgram(t, "node")
	c := harness.New(t, newCommandScript(`echo 'module.exports = "workspace"' > packages/a/index.js; tool`, "tool"))
	createRepository(c)
	c.WriteFile("repo/.gitignore", "node_modules\n")
	c.WriteFile("repo/packages/a/index.js", `module.exports = "original"`)
	// The fixture imitates pnpm, whose launchers set an absolute NODE_PATH, and Vite, which writes below node_modules.
	c.WriteFile("repo/node_modules/.pnpm/tool/index.js", `const fs = require("fs")
		fs.mkdirSync("node_modules/.vite-temp", {recursive: true})
		fs.writeFileSync("node_modules/.vite-temp/config.mjs", "")
		console.log(require("a"))`)
	runOnHost(c, `top=$(pwd -P); cd node_modules; mkdir .bin .pnpm/hoisted; ln -s ../../../packages/a .pnpm/hoisted/a
		printf '#!/bin/sh\nNODE_PATH="%s" exec node node_modules/.pnpm/tool\n' "$top/node_modules/.pnpm/hoisted" > .bin/tool; chmod +x .bin/tool`)

	c.Run(exitOK, "issue", "Change the value", "--repo", "repo", "--id", "e1")

	require.Equal(t, "workspace\n", c.ReadFile("edicts/e1/output.txt"))
	require.NoDirExists(t, filepath.Join(c.Dir, "repo/node_modules/.vite-temp"))
}

func TestSandboxProbe(t *testing.T) {
	t.Parallel()
	script := newCommandScript(venvCheckCommand, venvCheckCommand)
	removeInterpreter := func(c *harness.Court) { require.NoError(c.T, os.Remove(filepath.Join(c.Dir, "python-link"))) }

	for text, expectedFix := range map[string]string{"Fix the bug": "create it again", "修复这个缺陷": "重新创建"} {
		t.Run("blocks before the first model call: "+text, func(t *testing.T) {
			c := newPythonProjectCourt(t, script)
			removeInterpreter(c)

			view := c.RunForEdict(exitWaiting, "issue", text, "--repo", "repo", "--id", "e1")
			require.Equal(t, edict.CauseSandbox, view.Cause)
			require.Contains(t, view.Reason, "repo/.venv")
			require.Contains(t, view.Reason, expectedFix)
			c.Run(exitWaiting, "resume", "e1")
			require.Zero(t, c.Model.RequestCount())

			createVenv(c, "other-link")
			c.Run(exitOK, "resume", "e1")
		})
	}

	t.Run("runs again when execution resumes", func(t *testing.T) {
		var callCount atomic.Int64
		c := newPythonProjectCourt(t, script.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
			if callCount.Add(1) == 1 {
				<-call.Disconnected
			}
			return script(call)
		}))
		c.StartWorker()
		issue := c.Start("issue", "Fix the bug", "--repo", "repo", "--id", "e1")
		c.WaitUntil("the step has called the model", func() bool { return callCount.Load() == 1 })
		c.Run(exitOK, "pause", "e1")
		issue.Wait()
		removeInterpreter(c)

		require.Equal(t, edict.CauseSandbox, c.RunForEdict(exitWaiting, "resume", "e1").Cause)
		require.EqualValues(t, 1, callCount.Load())

		createVenv(c, "other-link")
		c.Run(exitOK, "resume", "e1")
	})

	t.Run("names a rejected mount", func(t *testing.T) {
		c := newPythonProjectCourt(t, script)
		runOnHost(c, `mkdir -p ../prefix/bin ../prefix/lib/python3.15; touch ../prefix/lib/python3.15/os.py; ln -s "$SANSHENG_HOME" ../prefix/include
			echo "home = $(dirname "$PWD")/prefix/bin" > .venv/pyvenv.cfg`)

		view := c.RunForEdict(exitWaiting, "issue", "Fix the bug", "--repo", "repo", "--id", "e1")

		require.Regexp(t, `prefix/include.*private files.*resume`, view.Reason)
		require.Zero(t, c.Model.RequestCount())
	})

	t.Run("only warns on a machine with no sandbox", func(t *testing.T) {
		c := newPythonProjectCourt(t, fake.ApproveAll(fake.NewTask("s1", "xingbu", "review.md")))
		c.Configure("sandbox: {toolchains: [%q]}", filepath.Join(c.Dir, "missing"))

		process := c.Run(exitOK, "issue", "Review the code", "--repo", "repo", "--id", "e1")

		require.Regexp(t, `cannot run commands.*missing.*directory that exists`, process.Stderr())
	})

	t.Run("recovers without a restart", func(t *testing.T) {
		c := newPythonProjectCourt(t, script)
		c.Configure("sandbox: {toolchains: [%q]}", filepath.Join(c.Dir, "missing"))
		c.StartWorker()
		require.Equal(t, edict.CauseChecks, c.RunForEdict(exitWaiting, "issue", "Fix the bug", "--repo", "repo", "--id", "e1").Cause)

		c.WriteFile("missing/README", "")
		c.Run(exitOK, "resume", "e1")
	})
}

func TestClaudeGuide(t *testing.T) {
	t.Parallel()
	c := harness.New(t, fake.ApproveAll(fake.NewTask("s1", "xingbu", "review.md")))
	createRepository(c)
	c.WriteFile("repo/CLAUDE.md", "Indent with tabs.\n")
	c.WriteFile("repo/web/CLAUDE.md", "Use semicolons.\n")

	c.Run(exitOK, "issue", "Review the code", "--repo", "repo")

	promptText := c.Model.Calls(edict.StageExecute)[0].Text()
	require.Contains(t, promptText, "Indent with four spaces.")
	require.Contains(t, promptText, "Use semicolons.")
	require.NotContains(t, promptText, "Indent with tabs.")
}
