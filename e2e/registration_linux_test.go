package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/packages/packagestest"
)

// TestRegistrationSystem builds a service from an empty directory, with a declared package, an added one and a real PostgreSQL.
func TestRegistrationSystem(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	testutil.RequireProgram(t, "python3")
	testutil.RequireProgram(t, "initdb")
	const runTests = "PGHOST=localhost PGDATABASE=postgres python3 -m unittest -v"
	code := edict.Task{
		ID: "s1", Ministry: "bingbu", Task: "实现注册与登录", Outputs: []string{"app.py", "start_database.sh", "test_app.py"},
		Checks: []string{"sh start_database.sh && " + runTests},
	}
	guide := fake.NewTask("s2", "libu", "DEPLOY.md")
	var writes []llmtest.Call
	for _, name := range code.Outputs {
		content, err := os.ReadFile(filepath.Join("testdata/registration", name))
		require.NoError(t, err)
		writes = append(writes, fake.WriteFile(name, string(content)))
	}
	codeScript := fake.ReplyInSequence(
		fake.CallTools(append(writes, fake.NewToolCall("run", "command", "sh start_database.sh"))...),
		fake.CallTools(fake.NewToolCall("run", "command", "psql -h localhost -d postgres -Atc \"SELECT 'still ' || 'running'\"; "+runTests)),
		fake.CallTools(fake.NewToolCall("add_packages", "manager", "pip", "packages", []string{"demo-emails"}, "reason", "测试需要")),
		fake.CallTools(fake.Finish("已完成")),
	)
	plan := edict.Plan{Title: "用户注册系统", Packages: edict.Packages{edict.Pip: {"demo-tokens>=2"}}, Steps: []edict.Task{code, guide}}
	defaultScript := fake.ApproveAll(code, guide)
	c := harness.New(t, defaultScript.WithStage(edict.StageDraft, fake.RepeatReply(fake.DraftPlan(plan))).WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if call.Step == code.ID {
			return codeScript(call)
		}
		return defaultScript(call)
	}))
	const password = "mirror-password-71c2"
	index := packagestest.NewIndex(t, packagestest.Options{Username: "user", Password: password})
	index.AddWheel(packagestest.Package{Name: "demo-tokens", Version: "2.1", Files: map[string]string{"demo_tokens.py": "def sign(text):\n    return text[::-1]\n"}})
	index.AddWheel(packagestest.Package{Name: "demo-emails", Version: "1.0", Files: map[string]string{
		"demo_emails.py": "import uuid\n\ndef create_unique_address():\n    return f'{uuid.uuid4()}@example.com'\n",
	}})
	useIndex(c, index)

	view := c.RunForEdict(exitOK, "issue", "设计一个用户注册系统", "--id", "e1")

	require.Equal(t, edict.LevelTested, view.Verification.Level)
	require.Equal(t, []string{"DEPLOY.md", "app.py", "start_database.sh", "test_app.py"}, view.Files)
	var stepText string
	for _, call := range c.Model.Calls(edict.StageExecute) {
		if call.Step == code.ID {
			stepText = call.Text()
		}
	}
	require.Contains(t, stepText, "still running\n")
	require.Contains(t, stepText, "No module named 'demo_emails'")
	require.Contains(t, c.ReadFile("edicts/e1/records/e1-draft.md"), "demo-tokens>=2")
	log := c.Run(exitOK, "log", "e1").Stdout()
	require.Regexp(t, `demo-emails.*1\.0`, log)
	require.NotContains(t, log+stepText, password)
}
