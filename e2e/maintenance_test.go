package e2e

import (
	"bytes"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"sansheng/e2e/harness"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/store/backup"
)

// dialTemporal returns a client of the open court's Temporal server.
func dialTemporal(c *harness.Court) client.Client {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{
		DisableFile: true,
		EnvLookup:   connectionEnv(c.GetConnectionEnv()),
	})
	require.NoError(c.T, err)
	temporal, err := client.DialContext(c.T.Context(), options)
	require.NoError(c.T, err)
	c.T.Cleanup(temporal.Close)
	return temporal
}

func TestBackupAndRestoreWhileRunning(t *testing.T) {
	t.Parallel()
	c := newStalledCourt(t)
	worker := c.StartWorker()
	c.Run(exitWaiting, "issue", "Write six files", "--id", "waiting", "--until", "draft")
	c.Run(exitOK, "issue", "Write six files", "--id", "working", "--detach")
	c.WaitUntil("one step is done and five calls are open", func() bool {
		return c.Model.InFlightCount() == 5 && c.RunForEdict(exitOK, "show", "working").Steps[0].State == edict.StepDone
	})
	c.Run(exitOK, "backup", "working.tar.gz")
	c.Run(exitOK, "adjourn")
	c.Run(exitOK, "backup", "adjourned.tar.gz")
	require.Contains(t, c.Run(exitFailed, "restore", "working.tar.gz").Stderr(), "stop the worker")

	// These orders advance Temporal's state beyond both backups.
	c.released.Store(true)
	c.Run(exitOK, "cancel", "waiting")
	c.Run(exitOK, "resume", "working")
	worker.Signal(syscall.SIGTERM).RequireExitCode(exitOK)

	var restored backup.RestoreResult
	c.RunJSON(exitOK, &restored, "restore", "working.tar.gz")
	require.Equal(t, []edict.ID{"working"}, restored.WorkingEdictIDs)
	require.NoError(t, os.RemoveAll(filepath.Join(c.Dir, "edicts")))
	c.Run(exitOK, "watch", "working")
	require.Equal(t, "made by s1\n", c.ReadFile("edicts/working/hubu.md"))
	require.Equal(t, "made by s6\n", c.ReadFile("edicts/working/libu_hr.md"))
	require.Equal(t, 1, countStepCalls(c.Court, "s1"), "a call whose reply is in the backup is not repeated")
	c.Run(exitOK, "resume", "waiting")
	require.Len(t, c.Model.Calls(edict.StageDraft), 2)

	c.Env["SANSHENG_HOME"] = restored.PreviousDir
	require.Equal(t, edict.Cancelled, c.RunForEdict(exitOK, "show", "waiting").State, "the replaced home is still usable")

	c.Home = filepath.Join(t.TempDir(), "another")
	c.Env["SANSHENG_HOME"] = c.Home
	c.Run(exitOK, "restore", "adjourned.tar.gz")
	c.StartWorker()
	c.WaitForState("working", edict.Done)
}

func TestDeleteRemovesStoreAndTemporalData(t *testing.T) {
	t.Parallel()
	const secret = "the-granary-is-empty"
	c := harness.New(t, followUpScript)
	randomData := make([]byte, 3<<20)
	_, _ = rand.Read(randomData)
	c.WriteFile("figures.bin", secret+string(randomData))
	c.WriteFile("shared.txt", "shared by both edicts")
	worker := c.StartWorker()
	c.Run(exitWaiting, "issue", "Hide that "+secret, "--id", "e1", "--file", "figures.bin", "--file", "shared.txt", "--until", "draft")
	c.Run(exitOK, "issue", "Write a tool", "--id", "e2", "--file", "shared.txt")
	require.Contains(t, c.Run(exitFailed, "delete", "e2", "e1").Stderr(), "cancel it before")
	c.Run(exitOK, "cancel", "e1")
	temporal := dialTemporal(c)
	firstRun := temporal.GetWorkflow(t.Context(), "e1", "").GetRunID()
	c.Run(exitOK, "retry", "e1")
	c.WaitUntil("both runs are listed", func() bool {
		listed, _ := temporal.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: "WorkflowId = 'e1'"})
		return listed.GetCount() == 2
	})

	var deletion court.Deletion
	c.RunJSON(exitOK, &deletion, "delete", "e1")
	require.Greater(t, deletion.FreedBytes, int64(len(randomData)))
	for _, run := range []string{firstRun, ""} {
		_, err := temporal.DescribeWorkflowExecution(t.Context(), "e1", run)
		require.ErrorContains(t, err, "not found")
	}
	storeContent := c.ReadFile(c.Home+"/data/store.db") + c.ReadFile(c.Home+"/data/store.db-wal")
	require.Less(t, len(storeContent), len(randomData)/2)
	require.False(t, strings.Contains(storeContent, secret))
	c.Run(exitFailed, "show", "e1")

	worker.Signal(syscall.SIGTERM).RequireExitCode(exitOK)
	c.Run(exitOK, "issue", "Go on from there", "--id", "e1", "--after", "e2")
	require.Contains(t, c.Model.Calls(edict.StageDraft)[2].Text(), "shared by both edicts")
	c.Run(exitOK, "delete", "e1", "e2")
	require.JSONEq(t, `{"edicts": [], "next": ""}`, c.Run(exitOK, "list", "--json").Stdout())
}

// Instead of waiting for Temporal's 30-day retention to expire, the test deletes the workflow explicitly.
func TestMemorialOutlivesTemporalRetention(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	c.StartWorker()
	c.Run(exitOK, "issue", "Write a tool", "--id", "e1")
	log := c.Run(exitOK, "log", "e1").Stdout()
	temporal := dialTemporal(c)
	require.NoError(t, temporal.GetWorkflow(t.Context(), "e1", "").Get(t.Context(), nil))
	_, err := temporal.WorkflowService().DeleteWorkflowExecution(t.Context(), &workflowservice.DeleteWorkflowExecutionRequest{
		Namespace: "default", WorkflowExecution: &common.WorkflowExecution{WorkflowId: "e1"},
	})
	require.NoError(t, err)
	c.WaitUntil("Temporal has deleted the workflow", func() bool {
		_, err := temporal.DescribeWorkflowExecution(t.Context(), "e1", "")
		return err != nil
	})

	c.Run(exitOK, "export", "e1", "--out", "later")
	require.Equal(t, c.ReadMemorial("e1"), c.ReadFile("later/records/e1-memorial.md"))
	require.Equal(t, log, c.Run(exitOK, "log", "e1").Stdout())
	require.Equal(t, []string{"todo.py"}, c.RunForEdict(exitOK, "issue", "Write a tool", "--id", "e1").Files)
	require.Equal(t, 4, c.Model.RequestCount(), "the ID is still in use, so no new edict ran")
}

func TestOnlyNewerStoreSchemaIsRejected(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	c.Run(exitOK, "issue", "Write a tool")
	c.WriteFile(c.Home+"/data/temporal/db/schema-version", "99 99\n")
	require.Contains(t, c.Run(exitOK, "issue", "Write a tool").Stderr(), "a different Temporal schema")

	db, err := sql.Open("sqlite", c.Home+"/data/store.db")
	require.NoError(t, err)
	_, err = db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	originalContent := c.ReadFile(c.Home + "/data/store.db")
	require.Regexp(t, "at version 9999.*upgrade the program",
		c.Launch(exec.Command(harness.BuildProgram(t, "worker"))).RequireExitCode(exitFailed).Stderr())
	c.Env["SANSHENG_LANG"] = "zh"
	require.Contains(t, c.Run(exitFailed, "list").Stderr(), "请升级程序")
	require.True(t, originalContent == c.ReadFile(c.Home+"/data/store.db"))
}

func TestWorkerMetricsAndLogs(t *testing.T) {
	t.Parallel()
	c := newStalledCourt(t)
	c.Configure("prices: {scripted: {input: 2, output: 8}}")
	worker := c.StartWorker()
	c.Run(exitOK, "issue", "Write six private files", "--id", "e1", "--detach")
	c.waitUntilStalled("e1")
	api := newAPIClient(c.Court)
	require.Contains(t, api.requireStatus(http.StatusOK, "GET /metrics", ""), "sansheng_turns_open 5\n")
	c.Run(exitOK, "pause", "e1")
	c.WaitUntil("the pause is logged", func() bool { return strings.Contains(worker.Stderr(), `"to":"paused"`) })

	metrics := api.requireStatus(http.StatusOK, "GET /metrics", "")
	for _, expected := range []string{
		`sansheng_edicts{state="paused"} 1`, `sansheng_edicts{state="executing"} 0`, `sansheng_edict_moves_total{state="reviewing"} 1`,
		`sansheng_model_calls_total{agent="hubu",model="scripted",outcome="ok",provider="default"} 1`,
		`sansheng_model_calls_total{agent="libu",model="scripted",outcome="aborted",provider="default"} 1`,
		`sansheng_model_call_seconds_count{model="scripted",provider="default"} 8`,
		`sansheng_model_tokens_total{agent="menxia",kind="input"`, `sansheng_model_cost_total{agent="menxia"`,
		`sansheng_temporal_queue_seconds_count{task="workflow"}`, `sansheng_build_info{version=`, "go_goroutines",
	} {
		require.Contains(t, metrics, expected)
	}
	var states []string
	for line := range bytes.Lines([]byte(worker.Stderr())) {
		var entry struct{ Edict, To string }
		require.NoError(t, json.Unmarshal(line, &entry), "%s", line)
		if entry.Edict == "e1" && entry.To != "" {
			states = append(states, entry.To)
		}
	}
	require.Equal(t, []string{"triage", "drafting", "reviewing", "dispatched", "executing", "paused"}, states)
	require.NotContains(t, metrics+worker.Stderr(), "private")

	c.Env["SANSHENG_LOG"] = "invalid"
	require.Contains(t, c.Launch(exec.Command(harness.BuildProgram(t, "worker"))).RequireExitCode(exitUsage).Stderr(), "SANSHENG_LOG")
}
