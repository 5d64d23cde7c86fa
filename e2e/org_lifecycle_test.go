package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/creachadair/jrpc2"
	"github.com/creachadair/jrpc2/jhttp"
	"github.com/stretchr/testify/require"

	"sansheng/agents/org"
	"sansheng/e2e/harness"
	"sansheng/internal/court/registry"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/rpc"
	"sansheng/internal/llm/fake"
)

// gazetteDesign is a minimal organisation. More agents may be appended to it.
const gazetteDesign = `id: gazette
charter: {name: Gazette, goal: A short weekly note, criteria: [It is short]}
pipeline:
  - {id: note, role: writer, task: Write the note, outputs: [note.md]}
agents:
  - {id: ceo, creator: master, name: CEO, duty: Plans}
  - {id: cto, creator: master, name: CTO, duty: Reviews}
  - {id: coo, creator: master, name: COO, duty: Runs}
  - {id: writer, creator: coo, name: Writer, duty: Writes}
`

var gazetteScript = fake.ApproveAll(fake.NewTask("note", "", "note.md")).
	WithStage(edict.StageReflect, fake.RepeatReply(fake.ReplyText(`{"remember": "Be brief."}`)))

func newGazetteCourt(t testing.TB, script fake.Script) *harness.Court {
	c := harness.New(t, script)
	c.WriteFile("gazette/org.yaml", gazetteDesign)
	c.Run(exitOK, "org", "import", "gazette")
	return c
}

func TestOrgAlignmentAndExport(t *testing.T) {
	t.Parallel()
	c := newGazetteCourt(t, func(call fake.Call) fake.Reply {
		switch {
		case call.Agent != edict.Master:
			return gazetteScript(call)
		case strings.Contains(call.Text(), "Leave it") || call.Turn > 0:
			return fake.ReplyText("The notes run long.")
		}
		return fake.CallTools(
			fake.NewToolCall("agent_update", "id", "writer", "persona", "Never pass 100 words.", "budget", edict.Budget{Calls: 1},
				"reason", "gazette-1 ran long"),
			fake.NewToolCall("agent_retire", "id", "writer", "reason", "not permitted"), fake.WriteFile("note.md", "by the Master"),
		)
	})
	c.StartWorker()
	require.Contains(t, c.Run(exitUsage, "org", "align", "gazette").Stderr(), "no finished run")
	require.Equal(t, 3, c.RunForEdict(exitOK, "org", "run", "gazette").Usage.Calls, "the step, the inspection and the reflection")

	c.Run(exitWaiting, "org", "align", "gazette")
	c.Run(exitOK, "rule", "gazette-alignment", "redraft", "Leave it")
	require.Equal(t, 1, getOrg(c, "gazette").Version)
	proposed := c.RunForEdict(exitWaiting, "org", "align", "gazette")
	require.Contains(t, proposed.Reason, "proposes: 1")
	for _, expected := range []string{
		"inputs/runs/gazette-1/files/note.md",
		"is still assigned to stage note",
		`you have no tool "write_file"`,
	} {
		require.Contains(t, getLastPrompt(c, proposed.ID, edict.StageExecute, edict.Master), expected)
	}
	require.Contains(t, c.Run(exitOK, "pause", string(proposed.ID)).Stdout(), "paused")
	require.Contains(t, c.Run(exitUsage, "resume", string(proposed.ID), "--amend", "No gate").Stderr(), "cannot be amended")
	c.Start("cancel", string(proposed.ID)).Wait()
	require.Equal(t, edict.StepID("alignment"), c.RunForEdict(exitWaiting, "retry", string(proposed.ID)).GatedStep,
		"retry does not bypass a gate")
	require.Equal(t, 1, getOrg(c, "gazette").Version, "nothing changes before the user approves")
	c.Run(exitOK, "rule", string(proposed.ID), "approve")
	aligned := getOrg(c, "gazette")
	require.Equal(t, "Never pass 100 words.", aligned.Get("writer").Persona)
	require.Equal(t, []any{edict.Master, "agent.update writer: gazette-1 ran long"},
		[]any{aligned.Versions[0].Author, aligned.Versions[0].Reason})
	c.Run(exitOK, "org", "align", "gazette", "--at", "every 1s")
	c.WaitUntil("the check is skipped", func() bool {
		return strings.Contains(c.Run(exitOK, "schedule", "show", "gazette-align").Stdout(), "no run has ended since")
	})
	c.Run(exitOK, "schedule", "delete", "gazette-align")

	c.Run(exitOK, "org", "run", "gazette", "--at", "every 1s")
	scheduled := c.WaitForState(waitForScheduleRuns(c, "gazette-run", time.Time{})[0].Edict, edict.Done)
	require.NotEmpty(t, scheduled.Request.After)
	require.Contains(t, c.Run(exitOK, "log", string(scheduled.ID)).Stdout(), "Writer has reached its own limit on calls (1)",
		"its reflection exceeds its budget")

	c.Run(exitOK, "org", "dissolve", "gazette")
	require.Empty(t, getOrg(c, "gazette").Schedules)
	require.Contains(t, c.Run(exitUsage, "org", "run", "gazette").Stderr(), "dissolved")
	c.Run(exitOK, "org", "rollback", "gazette", "2")

	require.Contains(t, c.Run(exitUsage, "org", "export", "gazette").Stderr(), "--force")
	require.Equal(t, gazetteDesign, c.ReadFile("gazette/org.yaml"))
	c.Run(exitOK, "org", "export", "gazette", "--force")
	require.Contains(t, c.Run(exitOK, "org", "import", "gazette").Stdout(), "Nothing differs")
	c.Run(exitOK, "org", "import", "gazette", "--id", "copy")
	copied := getOrg(c, "copy")
	require.Equal(t, aligned.Design, copied.Design)
	require.Equal(t, []any{edict.AgentID("copy.writer"), "Be brief."}, []any{copied.Memory[0].Agent, copied.Memory[0].Text})
	c.WriteFile("gazette/org.yaml", gazetteDesign+"  - {id: x, creator: writer, name: X, duty: Y, tols: []}\n")
	require.Contains(t, c.Run(exitUsage, "org", "import", "gazette").Stderr(), `[10:48] unknown field "tols"`)
}

// bearerClient is an HTTP client that sends the court's token.
type bearerClient string

func (token bearerClient) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultClient.Do(request)
}

func TestJSONRPCWithThirdPartyClient(t *testing.T) {
	t.Parallel()
	type params = map[string]any
	const codeParseError, codeInvalidRequest, codeMethodNotFound, codeInvalidParams = -32700, -32600, -32601, -32602
	c := newGazetteCourt(t, fake.RepeatReply(fake.Veto("Too costly")))
	c.StartWorker()
	env := c.GetConnectionEnv()
	address := env["SANSHENG_URL"] + "/rpc"
	token := bearerClient(env["SANSHENG_TOKEN"])
	client := jrpc2.NewClient(jhttp.NewChannel(address, &jhttp.ChannelOptions{Client: token}), nil)
	defer client.Close()

	editor := params{"id": "editor", "name": "Editor", "duty": "Edits", "reason": "typos"}
	responses, err := client.Batch(t.Context(), []jrpc2.Spec{
		{Method: "agent.create", Params: editor},
		{Method: "agent.update", Params: params{"id": "editor", "tools": []string{"run"}, "reason": "spelling"}, Notify: true},
		{
			Method: "pipeline.set",
			Params: params{"org": "gazette", "stages": []params{{"id": "edit", "role": "editor", "task": "Edit"}}, "reason": "new"},
		},
		{Method: "agent.retire", Params: params{"id": "writer", "reason": "idle"}},
		{Method: "cxo.review", Params: params{"from": "CEO", "to": "CTO", "proposal": "Go daily", "reviewType": "cost"}},
		{Method: "agent.create", Params: editor},
		{Method: "agent.retire", Params: params{"org": "nowhere", "id": "writer", "reason": "idle"}},
		{Method: "agent.retire", Params: params{"id": 7, "reason": "idle"}},
		{Method: "agent.retire", Params: []string{"writer"}},
		{Method: "agent.promote"},
	})
	require.NoError(t, err)
	// A notification has no response, so four successes precede the errors.
	results := make([]registry.Result, 4)
	for i := range results {
		require.NoError(t, responses[i].UnmarshalResult(&results[i]))
	}
	require.Equal(t, []int{2, 4, 5}, []int{results[0].Version.Number, results[1].Version.Number, results[2].Version.Number})
	review := results[3].Review
	require.Equal(t, []any{edict.Emperor, false, "Too costly"}, []any{review.Caller, review.Approved, review.Objections[0]})
	require.Contains(t, c.Model.Calls(edict.StageCXOReview)[0].Text(), "Go daily")
	for i, code := range []jrpc2.Code{rpc.CodeRejected, rpc.CodeNotFound, codeInvalidParams, codeInvalidParams, codeMethodNotFound} {
		require.Equal(t, code, responses[len(results)+i].Error().Code, responses[len(results)+i].Error())
	}
	require.Equal(t, []string{"run"}, getOrg(c, "gazette").Get("editor").Tools)

	post := func(token bearerClient, body string) (int, string) {
		request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, address, strings.NewReader(body))
		require.NoError(t, err)
		response, err := token.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		responseBody, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.StatusCode, string(responseBody)
	}
	formatErrorPattern := func(code int) string {
		return fmt.Sprintf(`\{"jsonrpc":"2.0","id":null,"error":\{"code":%d,[^}]*\}\}`, code)
	}
	for body, expected := range map[string]string{ // malformed requests, which a client library does not send
		`{"jsonrpc": "2.0", "method"`:                      formatErrorPattern(codeParseError),
		`[{"jsonrpc": "2.0", "method"]`:                    formatErrorPattern(codeParseError),
		`{"jsonrpc": "2.0", "method": 1, "params": "bar"}`: formatErrorPattern(codeInvalidRequest),
		`[]`:     formatErrorPattern(codeInvalidRequest),
		`[1, 2]`: `\[` + formatErrorPattern(codeInvalidRequest) + "," + formatErrorPattern(codeInvalidRequest) + `\]`,
		"[" + strings.Repeat("1,", rpc.MaxBatchSize) + "1]": formatErrorPattern(codeInvalidRequest),
	} {
		status, responseBody := post(token, body)
		require.Equal(t, http.StatusOK, status)
		require.Regexp(t, "^"+expected+"\n$", responseBody, "%.80s", body)
	}
	status, _ := post(token, `[{"jsonrpc": "2.0", "method": "agent.promote"}]`)
	require.Equal(t, http.StatusNoContent, status)
	status, _ = post("wrong", `{}`)
	require.Equal(t, http.StatusUnauthorized, status)
}

// BenchmarkThousandIdleRoles reports the memory and calls that idle roles add to a worker that has run the pipeline.
func BenchmarkThousandIdleRoles(b *testing.B) {
	measureWorker := func(idleRoleCount int) (residentMB float64, callCount int) {
		c := newGazetteCourt(b, gazetteScript)
		design := gazetteDesign
		for n := range idleRoleCount {
			design += fmt.Sprintf("  - {id: r%d, creator: coo, name: Role %[1]d, duty: Waits, persona: %s}\n", n,
				strings.Repeat("It waits. ", 50))
		}
		c.WriteFile("gazette/org.yaml", design)
		c.Run(exitOK, "org", "import", "gazette")
		worker := c.StartWorker()
		defer worker.Kill()
		c.Run(exitOK, "org", "run", "gazette")
		time.Sleep(2 * time.Second)
		return readResidentMB(b, worker, "VmRSS"), c.Model.RequestCount()
	}
	var addedMB, addedCalls float64
	for b.Loop() {
		baselineMB, baselineCalls := measureWorker(0)
		loadedMB, loadedCalls := measureWorker(org.MaxRoles - 1) // the writer is the remaining role
		addedMB += loadedMB - baselineMB
		addedCalls += float64(loadedCalls - baselineCalls)
	}
	b.ReportMetric(addedMB/float64(b.N), "MB-added")
	b.ReportMetric(addedCalls/float64(b.N), "calls-added")
}

// BenchmarkTwentySkillCalls reports the duration of a step in which one role makes twenty one-second skill calls.
func BenchmarkTwentySkillCalls(b *testing.B) {
	harness.RequireSandbox(b)
	reply := fake.CallTools(fake.WriteFile("note.md", "note"))
	for n := range 20 {
		reply.Calls = append(reply.Calls, fake.NewToolCall("skill_sleep", "n", n))
	}
	reply.Calls = append(reply.Calls, fake.Finish("done"))
	c := newGazetteCourt(b, gazetteScript.WithStage(edict.StageExecute, fake.RepeatReply(reply)))
	c.WriteFile(c.Home+"/skills/sleep/SKILL.md", "---\ndescription: Takes a second.\n---\n")
	c.WriteFile(c.Home+"/skills/sleep/tool.yaml", "{command: sleep 1; cat, input: {type: object}, output: {type: object}}")
	c.Run(exitOK, "org", "call", "gazette", "agent.update", `{"id": "writer", "skills": ["sleep"], "reason": "to measure"}`)
	c.StartWorker()
	var totalDuration time.Duration
	for b.Loop() {
		step := c.RunForEdict(exitOK, "org", "run", "gazette").Steps[0]
		totalDuration += step.EndedAt.Sub(step.StartedAt)
	}
	stats, err := c.OpenStore().Orgs.ListSkillStats(b.Context())
	require.NoError(b, err)
	require.Equal(b, []int{20 * b.N, 0}, []int{stats[0].CallCount, stats[0].FailureCount})
	b.ReportMetric(totalDuration.Seconds()/float64(b.N), "s/step")
}
