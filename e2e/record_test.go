package e2e

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
)

var fixtureName = flag.String("record", "",
	"record the workflows' histories and a home under this name, as fixtures for later versions")

// TestRecord writes the fixtures of the upgrade tests: go test ./e2e -run 'TestRecord$' -record unreleased
func TestRecord(t *testing.T) {
	if *fixtureName == "" {
		t.Skip("it writes fixtures, so it runs only with -record")
	}
	t.Run("histories", func(t *testing.T) { recordHistories(t, filepath.Join("..", "workflows", "testdata", *fixtureName)) })
	t.Run("home", func(t *testing.T) { recordHome(t, filepath.Join("testdata", "homes", *fixtureName+".tar.gz")) })
}

// startAnonymousWorker hides the real hostname and home path, which Temporal records, behind "court" and /mnt.
func startAnonymousWorker(c *harness.Court) *harness.Process {
	const wrapperScript = `hostname court && mkdir -p "$SANSHENG_HOME" && mount --bind "$SANSHENG_HOME" /mnt && SANSHENG_HOME=/mnt exec "$0"`
	p := c.Launch(exec.Command(testutil.RequireProgram(c.T, "unshare"), "--uts", "--mount", "--map-root-user", "sh", "-c",
		wrapperScript, harness.BuildProgram(c.T, "worker")))
	c.WaitUntil("the worker is up", func() bool { return p.Stdout() != "" || p.HasExited() })
	require.False(c.T, p.HasExited(), p.Stderr())
	return p
}

// issueAndWait issues an edict through the API, so that it contains no local path, and waits for state. extraFields is
// appended to the request's JSON.
func issueAndWait(c *harness.Court, id edict.ID, extraFields string, state edict.State) {
	body := fmt.Sprintf(`{"id": %q, "text": "整理茶园的账目" %s}`, id, extraFields)
	newAPIClient(c).requireStatus(http.StatusOK, "POST /api/v1/edicts", body)
	c.WaitForState(id, state)
}

func requireNoPrivateData(c *harness.Court, name string, content []byte) {
	home, _ := os.UserHomeDir()
	for _, private := range []string{filepath.Dir(c.Dir), home + "/", c.ReadFile(c.Home + "/data/token")} {
		require.False(c.T, bytes.Contains(content, []byte(private)), "%s contains %s", name, private)
	}
}

// buildScenarioReply runs the script of the edict whose history is being recorded.
func buildScenarioReply(call fake.Call) fake.Reply {
	script, ok := map[edict.ID]fake.Script{
		"six":      fake.ApproveAll(fake.NewMinistryTasks()...),
		"vetoed":   oneStepScript.WithStage(edict.StageReview, fake.RepeatReply(fake.Veto("it has no rollback"))),
		"question": oneStepScript.WithStage(edict.StageDraft, fake.RepeatReply(fake.AskQuestion("Which month?"))),
		"reworked": oneStepScript.WithStage(edict.StageInspect, fake.RepeatReply(fake.RequestRework("s1", "it lacks a total"))),
		"commands": fake.ApproveAll(
			withChecks(fake.NewTask("s1", "bingbu", "a.txt"), "test -s a.txt"),
			fake.NewTask("s2", "gongbu", "b.txt", "s1"),
		).
			WithStage(edict.StageExecute, fake.ReplyInSequence(newCommandReply("echo 1 | tee -a a.txt >> b.txt"), fake.ReplyText("done"))),
		"conflict": fake.ApproveAll(fake.NewTask("s1", "hubu", "s1.md"), fake.NewTask("s2", "libu", "s2.md")).WithStage(edict.StageExecute,
			fake.RepeatReply(fake.CallTools(
				fake.WriteFile(string(call.Step)+".md", "own"),
				fake.WriteFile("both.md", string(call.Step)),
				fake.Finish("done"),
			))),
		"halted": oneStepScript.WithStage(edict.StageExecute, func(fake.Call) fake.Reply {
			<-call.Disconnected
			return fake.ReplyText("too late")
		}),
	}[call.Edict]
	if !ok {
		script = oneStepScript
	}
	return script(call)
}

func runScenarios(c *harness.Court) {
	issueAndWait(c, "six", "", edict.Done)
	issueAndWait(c, "fast", `, "fast": true`, edict.Done)
	issueAndWait(c, "commands", "", edict.Done)
	issueAndWait(c, "conflict", "", edict.Done)
	issueAndWait(c, "reworked", "", edict.Incomplete)
	c.Run(exitFailed, "retry", "reworked")
	issueAndWait(c, "vetoed", "", edict.AwaitingRuling)
	c.Run(exitWaiting, "rule", "vetoed", "redraft", "Add a rollback")
	c.Run(exitOK, "rule", "vetoed", "approve")
	issueAndWait(c, "question", "", edict.AwaitingRuling)
	c.Run(exitWaiting, "rule", "question", "answer", "January")
	issueAndWait(c, "blocked", `, "budget": {"calls": 1}`, edict.Blocked)
	c.Run(exitWaiting, "resume", "blocked", "--max-calls", "2")
	c.Run(exitOK, "schedule", "add", "morning", "--at", "every 2s", "--zone", "UTC", "Write a tool", "--fast")
	blockedTime := c.WaitForState("blocked", edict.Blocked).StateChangedAt
	c.WaitForState(waitForScheduleRuns(c, "morning", blockedTime)[0].Edict, edict.Done)
	c.Run(exitOK, "schedule", "delete", "morning")

	waitForOpenCall := func() { c.WaitUntil("a call is open", func() bool { return c.Model.InFlightCount() == 1 }) }
	issueAndWait(c, "halted", "", edict.Executing)
	waitForOpenCall()
	c.Run(exitOK, "pause", "halted", "lunch")
	c.Run(exitOK, "resume", "halted", "--amend", "In French", "--detach")
	c.WaitForState("halted", edict.Executing)
	c.Run(exitOK, "cancel", "halted")
	c.Run(exitOK, "retry", "halted", "--detach")
	waitForOpenCall()
	c.Run(exitOK, "adjourn")
	issueAndWait(c, "paused", `, "until": "review"`, edict.Paused) // opens a session, which resumes the halted edict
	c.WaitForState("halted", edict.Executing)
	waitForOpenCall()
}

func recordHistories(t *testing.T, dir string) {
	c := harness.New(t, buildScenarioReply)
	startAnonymousWorker(c)
	runScenarios(c)
	temporal := dialTemporal(c)
	listed, err := temporal.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{PageSize: 1000})
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.MkdirAll(dir, 0o777))
	runCounts := map[string]int{}
	for _, run := range listed.GetExecutions() {
		id := run.GetExecution().GetWorkflowId()
		name := run.GetType().GetName()
		if name == edict.Workflow {
			if record, err := c.OpenStore().GetRecord(t.Context(), edict.ID(id)); err != nil || record.Request.Source != "" {
				continue // a scheduled edict contains a local directory path
			}
			name += "-" + id
		}
		var runHistory history.History
		events := temporal.GetWorkflowHistory(t.Context(), id, run.GetExecution().GetRunId(), false,
			enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event, err := events.Next()
			require.NoError(t, err)
			runHistory.Events = append(runHistory.Events, event)
		}
		encoded, err := proto.Marshal(&runHistory)
		require.NoError(t, err)
		requireNoPrivateData(c, name, encoded)
		text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&runHistory)
		require.NoError(t, err)
		var compressed bytes.Buffer
		gzipWriter := gzip.NewWriter(&compressed)
		_, _ = gzipWriter.Write(text) // writing to memory cannot fail
		require.NoError(t, gzipWriter.Close())
		runCounts[name]++
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d.json.gz", name, runCounts[name])), compressed.Bytes(), 0o666))
	}
}

// recordHome archives a home after SIGKILL, without its token and certificate.
func recordHome(t *testing.T, file string) {
	c := newStalledCourt(t)
	useNamedProvider(c.Court)
	worker := startAnonymousWorker(c.Court)
	c.released.Store(true)
	issueAndWait(c.Court, "done", "", edict.Done)
	issueAndWait(c.Court, "paused", `, "until": "draft"`, edict.Paused)
	c.Run(exitOK, "agents", "memory", "add", "hubu", "Amounts are in taels")
	c.Run(exitOK, "schedule", "add", "morning", "--at", "daily 07:00", "--zone", "Asia/Shanghai", "--brief")
	c.Run(exitOK, "schedule", "pause", "morning")
	c.released.Store(false)
	issueAndWait(c.Court, "working", "", edict.Executing)
	c.waitUntilStalled("working")
	worker.Kill()

	databases := []string{"data/store.db", "data/temporal/db/history.db", "data/temporal/db/visibility.db"}
	for _, name := range databases {
		db, err := sql.Open("sqlite", filepath.Join(c.Home, name))
		require.NoError(t, err)
		_, err = db.Exec(`VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`)
		require.NoError(t, err)
		require.NoError(t, db.Close())
		requireNoPrivateData(c.Court, name, []byte(c.ReadFile(filepath.Join(c.Home, name))))
	}
	file, err := filepath.Abs(file)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o777))
	arguments := []string{
		"-czf", file, "--owner=0", "--group=0", "--numeric-owner", "-C", c.Home, "data/identity",
		"data/temporal/db/schema-version",
	}
	c.Launch(exec.Command(testutil.RequireProgram(t, "tar"), append(arguments, databases...)...)).RequireExitCode(exitOK)
}
