package workflows_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/sandbox"
)

// issueWithOutput issues an edict that delivers to a new directory, and returns that directory.
func issueWithOutput(t *testing.T, script fake.Script) (*workflowRun, string) {
	edictRun := newTestEnv(t).issue(t, edict.Budget{}, func(_ *workflowRun, call fake.Call) fake.Reply { return script(call) })
	record, err := edictRun.env.db.GetRecord(t.Context(), edictRun.id)
	require.NoError(t, err)
	record.Request.OutputDir, record.Request.HomeID = filepath.Join(t.TempDir(), "out"), "home"
	require.NoError(t, edictRun.env.db.Save(t.Context(), record, nil, nil))
	return edictRun, record.Request.OutputDir
}

func readDeliveredFile(t *testing.T, outputDir, name string) string {
	content, err := os.ReadFile(filepath.Join(outputDir, name))
	require.NoError(t, err)
	return string(content)
}

func TestRetryReplacesTheFailedDelivery(t *testing.T) {
	content, verdict := "failed version", fake.RequestRework("s1", "it crashes")
	edictRun, outputDir := issueWithOutput(t, fake.ApproveAll(fake.NewTask("s1", "bingbu", "app.py")).
		WithStage(edict.StageExecute, func(fake.Call) fake.Reply {
			return fake.CallTools(fake.WriteFile("app.py", content), fake.Finish("done"))
		}).
		WithStage(edict.StageInspect, func(fake.Call) fake.Reply { return verdict }))
	entry, _ := edictRun.execute(t, edict.Input{})
	require.Equal(t, edict.Incomplete, entry.State)
	require.Equal(t, "failed version", readDeliveredFile(t, outputDir, "app.py"))

	content, verdict = "passing version", fake.Accept("It works.")
	edictRun.prepare()
	entry, _ = edictRun.execute(t, edict.Input{Attempt: 2})

	require.Equal(t, edict.Done, entry.State)
	require.Equal(t, "passing version", readDeliveredFile(t, outputDir, "app.py"))
	require.NoFileExists(t, filepath.Join(outputDir, "app.sansheng.py"))
	require.Contains(t, readDeliveredFile(t, outputDir, "records/e1-memorial.md"), "It works.")
}

func TestFailedDeliveryIsLoggedAndSaved(t *testing.T) {
	edictRun, outputDir := issueWithOutput(t, fake.ApproveAll(fake.NewTask("s1", "bingbu", "app.py")))
	require.NoError(t, os.WriteFile(outputDir, nil, 0o644))

	_, events := edictRun.execute(t, edict.Input{})

	require.Contains(t, listStates(events), edict.Drafting)
	require.Contains(t, events[len(events)-1].Text, "could not be written to "+outputDir)
	status, err := edictRun.env.db.Deliveries.GetDeliveryStatus(t.Context(), edictRun.id)
	require.NoError(t, err)
	require.Contains(t, status.Failure, "not a directory")
}

func TestExcludedFileIsReportedAndFailsTheStepCheck(t *testing.T) {
	testutil.SkipOnError(t, sandbox.New(sandbox.Options{}).CheckReady(t.Context()))
	task := fake.NewTask("s1", "bingbu", "index.txt")
	task.Checks = []string{`cat "$(cat index.txt)"`}
	const writeFiles = "echo dist > .gitignore; mkdir dist target; echo one | tee dist/ch1.txt target/ch1.txt; echo dist/ch1.txt > index.txt"
	var feedback string
	edictRun, outputDir := issueWithOutput(t, fake.ApproveAll(task).WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if call.Turn == 0 {
			return fake.CallTools(fake.NewToolCall("run", "command", writeFiles), fake.Finish("done"))
		}
		feedback = call.Text()
		return fake.CallTools(fake.WriteFile("index.txt", "target/ch1.txt"), fake.Finish("fixed"))
	}))

	entry, _ := edictRun.execute(t, edict.Input{})

	require.Equal(t, edict.Done, entry.State)
	require.Contains(t, feedback, "will not be delivered: dist.")
	require.Contains(t, feedback, "dist/ch1.txt: No such file")
	require.Equal(t, "one\n", readDeliveredFile(t, outputDir, "target/ch1.txt"))
	require.Regexp(t, "not delivered.*\n\n- `dist`\n", readDeliveredFile(t, outputDir, "records/e1-memorial.md"))
}
