package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

func TestSixMinistriesRunConcurrently(t *testing.T) {
	t.Parallel()
	sixStepScript := fake.ApproveAll(fake.NewMinistryTasks()...)
	var barrier sync.WaitGroup
	barrier.Add(6)
	c := harness.New(t, sixStepScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		barrier.Done()
		barrier.Wait() // no call returns until all six are in flight
		return sixStepScript(call)
	}))
	text := strings.Repeat("整理 <六部> 的 \"公文\" & 附件。\n", 3000)
	require.Greater(t, len(text), 100_000)
	issue := exec.Command(harness.BuildProgram(t, "starter"), "issue", "-", "--id", "e1")
	issue.Stdin = strings.NewReader(text)
	require.Contains(t, c.Launch(issue).RequireExitCode(exitOK).Stdout(), "已完成")

	var stages []string
	for _, call := range c.Model.Calls() {
		stages = append(stages, string(call.Stage))
		require.True(t, strings.Contains(call.Text(), text), "%s must receive the full text", call.Agent)
		require.EqualValues(t, "e1", call.Edict)
	}
	require.Equal(t, "draft review"+strings.Repeat(" execute", 6)+" inspect", strings.Join(stages, " "))
	require.Contains(t, c.Model.Calls(edict.StageInspect)[0].Text(), "made by s4", "the inspection prompt has the files")

	view := c.RunForEdict(exitOK, "show", "e1")
	require.Equal(t, 9, view.Usage.Calls)
	require.Len(t, view.Files, 6)
	require.Equal(t, "made by s3\n", c.ReadFile("edicts/e1/bingbu.md"))
	for name, heading := range map[string]string{"draft": "## 任务分析", "review": "### 可行性", "exec": "## 问题与决策", "memorial": "## 时间线"} {
		require.Contains(t, c.ReadFile("edicts/e1/records/e1-"+name+".md"), heading)
	}
}

func TestFastTrack(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	view := c.RunForEdict(exitOK, "issue", "Write a tool", "--fast")
	require.Equal(t, 2, c.Model.RequestCount())
	require.NotContains(t, string(c.Model.Calls()[1].Fields["tools"]), `"run"`)
	require.Contains(t, c.ReadMemorial(view.ID), "neither reviewed nor inspected")
}

func TestRulingsAfterThirdVeto(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript.WithStage(edict.StageReview, func(call fake.Call) fake.Reply {
		if strings.Contains(call.Text(), "keep it small") {
			return fake.Approve()
		}
		return fake.Veto("it has no rollback")
	}))
	for _, id := range []string{"approve", "redraft", "abandon"} {
		view := c.RunForEdict(exitWaiting, "issue", "Write a tool", "--id", id)
		require.Equal(t, edict.AwaitingRuling, view.State)
		require.Equal(t, 3, view.RoundCount)
	}
	require.Empty(t, c.Model.Calls(edict.StageExecute))
	require.Contains(t, c.Model.Calls(edict.StageDraft)[1].Text(), "it has no rollback")
	require.Contains(t, c.Run(exitFailed, "resume", "approve").Stderr(), "starter rule approve")
	c.Run(exitUsage, "rule", "approve", "answer", "yes")

	c.Run(exitOK, "rule", "approve", "approve")
	require.Contains(t, c.ReadMemorial("approve"), "overruled")
	require.Equal(t, 4, c.RunForEdict(exitOK, "rule", "redraft", "redraft", "keep it small").RoundCount)
	require.Equal(t, 4, strings.Count(c.ReadFile("edicts/redraft/records/redraft-review.md"), "## Round"))
	requestCount := c.Model.RequestCount()
	require.Equal(t, edict.Cancelled, c.RunForEdict(exitCancelled, "rule", "abandon", "abandon").State)
	require.Equal(t, requestCount, c.Model.RequestCount())
}

func TestQuestionAnswerReachesEveryCall(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript.WithStage(edict.StageDraft, func(call fake.Call) fake.Reply {
		if strings.Contains(call.Text(), "用 Python") {
			return oneStepScript(call)
		}
		return fake.AskQuestion("用什么语言？")
	}))
	require.Equal(t, "用什么语言？", c.RunForEdict(exitWaiting, "issue", "写个工具", "--id", "e1").Question)
	c.Run(exitOK, "rule", "e1", "answer", "用 Python")
	for _, call := range c.Model.Calls()[1:] {
		require.Contains(t, call.Text(), "用 Python")
	}
}

func TestInvalidReviewBlocksExecution(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript.WithStage(edict.StageReview, fake.ReplyInSequence(
		fake.ReplyText("Looks good, approve!"),
		fake.ReplyText(`{"verdict": "approve"}`),
		fake.ReplyText(`{"verdict": "approve", "checklist": {"tec`),
	)))
	require.Equal(t, edict.Blocked, c.RunForEdict(exitWaiting, "issue", "Write a tool").State)
	require.Len(t, c.Model.Calls(edict.StageReview), 3)
	require.Empty(t, c.Model.Calls(edict.StageExecute))
}

func TestMissingOutputFailsStepUntilRetry(t *testing.T) {
	t.Parallel()
	planScript := fake.ApproveAll(
		fake.NewTask("a", "hubu", "a.md"),
		fake.NewTask("b", "libu", "b.md"),
		fake.NewTask("c", "gongbu", "c.md", "b"),
	)
	var writesOutput atomic.Bool
	c := harness.New(t, planScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if call.Step == "b" && !writesOutput.Load() {
			return fake.CallTools(fake.WriteFile("../b.md", "out"), fake.WriteFile("/tmp/b.md", "out"), fake.Finish("all done"))
		}
		return planScript(call)
	}))
	view := c.RunForEdict(exitFailed, "issue", "Write three files", "--id", "e1")
	require.Equal(t, []edict.StepState{edict.StepDone, edict.StepFailed, edict.StepSkipped}, getStepStates(view))
	require.Contains(t, c.ReadMemorial("e1"), "`b.md` was not produced")
	require.Contains(t, c.Run(exitOK, "log", "e1").Stdout(), "leaves the workspace")
	require.NoFileExists(t, filepath.Join(c.Dir, "edicts/b.md"))

	writesOutput.Store(true)
	require.Equal(t, []string{"a.md", "b.md", "c.md"}, c.RunForEdict(exitOK, "retry", "e1").Files)
	require.Equal(t, 1, countStepCalls(c, "a"))
	require.Contains(t, c.ReadMemorial("e1"), "State: done")
	c.Run(exitFailed, "retry", "e1")
	c.Run(exitFailed, "cancel", "e1")
}

func TestStepWriteConflict(t *testing.T) {
	t.Parallel()
	c := harness.New(t, fake.ApproveAll(fake.NewTask("a", "hubu", "a.md"), fake.NewTask("b", "libu", "b.md")).
		WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
			notes := "note of " + string(call.Step) + "\n"
			if strings.Contains(call.Text(), "conflict") {
				notes = "note of a\nnote of b\n"
			}
			return fake.CallTools(fake.WriteFile(string(call.Step)+".md", "x"), fake.WriteFile("notes.md", notes), fake.Finish("done"))
		}))
	c.Run(exitOK, "issue", "Write two files", "--id", "e1")
	require.Equal(t, "note of a\nnote of b\n", c.ReadFile("edicts/e1/notes.md"))
	require.Contains(t, c.ReadFile("edicts/e1/records/e1-exec.md"), "also changed notes.md")
}

func TestUntilFlagAndRosterSnapshot(t *testing.T) {
	t.Parallel()
	c := harness.New(t, fake.ApproveAll(fake.NewTask("s1", "hanlin", "poem.md")))
	persona := filepath.Join(c.Home, "agents/hanlin/SOUL.md")
	c.WriteFile(persona, "You write in five-character lines.")
	c.Configure("agents:\n  hanlin: {model: poet}\n")
	require.Equal(t, edict.Paused, c.RunForEdict(exitWaiting, "issue", "Write a poem", "--id", "d", "--until", "draft").State)
	const preflightCount = 1 // the provider does not list the model poet
	require.Equal(t, preflightCount+1, c.Model.RequestCount())
	require.Contains(t, c.ReadFile("edicts/d/records/d-draft.md"), "poem.md")
	c.Run(exitWaiting, "issue", "Write a poem", "--id", "r", "--until", "review")
	require.Equal(t, preflightCount+3, c.Model.RequestCount())

	c.WriteFile(persona, "You write limericks.")
	c.Run(exitOK, "resume", "r")
	c.Run(exitOK, "resume", "d")
	steps := c.Model.Calls(edict.StageExecute)
	require.Contains(t, steps[0].Text(), "five-character")
	require.Contains(t, steps[1].Text(), "limericks")
	require.Equal(t, "poet", steps[0].Model)
}

func TestMayAddressBlocksHandoff(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	c.Configure("agents:\n  shangshu: {may_address: [zhongshu, menxia]}\n")
	require.Contains(t, c.RunForEdict(exitWaiting, "issue", "Write a tool", "--id", "e1").Reason, "does not let shangshu address bingbu")
	require.Empty(t, c.Model.Calls(edict.StageExecute))
	c.Configure("")
	c.Run(exitOK, "resume", "e1")
	require.Equal(t, 4, c.Model.RequestCount())
}

func TestIdempotentIssueAndFollowUp(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	c.WriteFile("out/todo.py", "the user's own")
	first := c.Run(exitOK, "issue", "Write a tool", "--id", "e1", "--out", "out")
	require.Equal(t, "the user's own", c.ReadFile("out/todo.py"))
	require.Equal(t, "made by s1\n", c.ReadFile("out/todo.sansheng.py"))
	require.Contains(t, first.Stdout(), "todo.sansheng.py")

	c.Run(exitOK, "issue", "Write a tool", "--id", "e1")
	require.Contains(t, c.Run(exitUsage, "issue", "Write another", "--id", "e1").Stderr(), "other text or files")
	require.Equal(t, 4, c.Model.RequestCount())

	c.Run(exitWaiting, "issue", "Add colour", "--after", "e1", "--until", "draft")
	draft := c.Model.Calls(edict.StageDraft)[1].Text()
	require.Contains(t, draft, "todo.py (11 bytes)")
	require.Contains(t, draft, "All is in order.")

	var page court.Page
	c.RunJSON(exitOK, &page, "list", "--state", "Done", "--search", "A TOOL")
	require.Len(t, page.Edicts, 1)
	c.Run(exitOK, "export", "e1", "--out", "again")
	require.Equal(t, "made by s1\n", c.ReadFile("again/todo.py"))
}

func TestInvalidInputMakesNoCall(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	c.WriteFile("file", "not a directory")
	for expected, args := range map[string][]string{
		"the edict is empty":      {"issue", " \n"},
		"cannot be an edict's id": {"issue", "x", "--id", "../x"},
		"--until takes":           {"issue", "x", "--until", "lunch"},
		"start one with: worker":  {"issue", "x", "--detach"},
		"must be above zero":      {"issue", "x", "--max-calls", "0"},
		"needs the price":         {"issue", "x", "--max-cost", "1"},
		"cannot write to":         {"issue", "x", "--out", "file/sub"},
		"missing.csv":             {"issue", "x", "--file", "missing.csv"},
		"is not a state":          {"list", "--state", "sleeping"},
		"unknown flag":            {"list", "--nonsense"},
		"unknown command":         {"nonsense"},
	} {
		require.Contains(t, c.Run(exitUsage, args...).Stderr(), expected)
	}
	var failure struct{ Error string }
	c.RunJSON(exitFailed, &failure, "show", "nothing")
	require.Contains(t, failure.Error, `there is no edict "nothing"`)
	require.Contains(t, c.Run(exitFailed, "env").Stderr(), "no court is open")

	c.Configure("agents:\n  menxia:\n    wheel: x\n")
	require.Regexp(t, `config.yaml line 3: .*"wheel"`, c.Run(exitUsage, "issue", "x").Stderr())
	c.Configure("")
	c.Env["OPENAI_BASE_URL"] = ""
	require.Contains(t, c.Run(exitUsage, "issue", "写个工具").Stderr(), "尚未设置模型服务")
	require.Zero(t, c.Model.RequestCount())
	require.NoDirExists(t, filepath.Join(c.Home, "data", "temporal"), "no server was needed")
}

func TestDemoIsLabelledAndIsolated(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	demo := c.Run(exitOK, "demo", "--out", "out")
	require.Contains(t, demo.Stderr(), "SCRIPTED DEMO")
	require.Contains(t, c.ReadFile("out/records/demo-review.md"), "Vetoed")
	require.NoDirExists(t, c.Home)
	require.Zero(t, c.Model.RequestCount())
}

func getStepStates(view court.View) (states []edict.StepState) {
	for _, step := range view.Steps {
		states = append(states, step.State)
	}
	return states
}

func countStepCalls(c *harness.Court, step edict.StepID) (callCount int) {
	for _, call := range c.Model.Calls(edict.StageExecute) {
		if call.Step == step {
			callCount++
		}
	}
	return callCount
}
