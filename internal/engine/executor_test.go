package engine

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/engine/verify/runner"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
	"sansheng/internal/workspace"
)

var (
	fileWriteTask       = fake.NewTask("s1", "bingbu", "a.txt")
	checkedTask         = edict.Task{ID: "s1", Ministry: "bingbu", Task: "Write a.txt", Outputs: []string{"a.txt"}, Checks: []string{"grep valid a.txt"}}
	writeAndFinishReply = fake.CallTools(fake.WriteFile("a.txt", "valid"), fake.Finish("done"))
)

// stubChecks replaces the sandbox. A check passes if a.txt has the content "valid". It returns the number of runs on files
// that have a.txt.
func (f *fixture) stubChecks() (runCount *atomic.Int32) {
	runCount = new(atomic.Int32)
	f.runCheck = func(ctx context.Context, _ Environment, files *workspace.Workspace, _ string) (runner.Result, error) {
		content, err := files.Read(ctx, "a.txt")
		if err == nil {
			runCount.Add(1)
		}
		if string(content) != "valid" {
			return runner.Result{ExitCode: 1, Output: "no match"}, nil
		}
		return runner.Result{}, nil
	}
	return runCount
}

func TestStepReturnsChangesAndReport(t *testing.T) {
	f := newFixture(t, fake.CallTools(fake.WriteFile("a.txt", "first")), fake.CallTools(fake.WriteFile("b.txt", "second"), fake.Finish("done")))

	outcome := f.runConversation(f.startPlan(fileWriteTask))

	require.Equal(t, "first", f.readFile(outcome.Changes, "a.txt"))
	require.Equal(t, "second", f.readFile(outcome.Changes, "b.txt"))
	require.Equal(t, &edict.Conclusion{Document: outcome.Conclusion.Document, Summary: "done", WroteUndeclaredPaths: true}, outcome.Conclusion)
}

func TestStepIsSentBackForMissingOutput(t *testing.T) {
	f := newFixture(t, fake.CallTools(fake.Finish("done")), writeAndFinishReply)

	outcome := f.runConversation(f.startPlan(fileWriteTask))

	require.Empty(t, outcome.Conclusion.Failure)
	require.Contains(t, f.getLatestInput(1), "output_invalid: "+i18n.OutputsMissing.Format(i18n.English, "a.txt"))
}

func TestStepIsSentBackForFailingCheck(t *testing.T) {
	for name, failureCount := range map[string]int{"repaired": edict.MaxRepairs, "exhausted": edict.MaxRepairs + 1} {
		t.Run(name, func(t *testing.T) {
			var replies []fake.Reply
			for i := range failureCount {
				replies = append(replies, fake.CallTools(fake.WriteFile("a.txt", fmt.Sprint("wrong ", i)), fake.Finish("done")))
			}
			f := newFixture(t, append(replies, writeAndFinishReply)...)
			f.stubChecks()

			outcome := f.runConversation(f.startPlan(checkedTask))

			require.Equal(t, name == "exhausted", outcome.Conclusion.Failure != "")
			require.Equal(t, edict.MaxRepairs+1, f.model.RequestCount())
			require.Contains(t, f.getLatestInput(1), "no match")
		})
	}
}

func TestFinishIsIgnoredAfterFailedCall(t *testing.T) {
	f := newFixture(t, fake.CallTools(fake.WriteFile("a.txt", "a"), fake.NewToolCall("read_file", "path", "absent.txt"), fake.Finish("done")))

	require.Nil(t, f.runTurn(f.startPlan(fileWriteTask)).Conclusion)
}

func TestSlowToolsResumeAfterPauseAndRunOnce(t *testing.T) {
	f := newFixture(t, writeAndFinishReply)
	runCount := f.stubChecks()
	turn := f.startPlan(checkedTask)
	outcome, err := f.RunTurn(t.Context(), f.loadAttempt(turn))
	require.NoError(t, err)
	require.Equal(t, edict.Outcome{PendingTools: "checks"}, outcome)

	f.record.State = edict.Paused
	require.Nil(t, f.runTurn(turn).Conclusion)
	require.Zero(t, runCount.Load())

	f.record.State = edict.Executing
	outcome = f.runTurn(turn)
	require.NotNil(t, outcome.Conclusion)
	repeated, err := f.RunSlowTools(t.Context(), f.loadAttempt(turn))
	require.NoError(t, err)
	require.Equal(t, outcome, repeated)
	require.EqualValues(t, 1, runCount.Load())
	require.Equal(t, 1, f.model.RequestCount())
}

func TestStepEndsWhenStuck(t *testing.T) {
	for name, test := range map[string]struct{ settings, expectedFailure string }{
		"repeated call": {"", i18n.StepLooped.Format(i18n.English)},
		"max_turns":     {"agents: {bingbu: {max_turns: 3}}", i18n.StepOutOfTurns.Format(i18n.English, 3)},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, fake.CallTools(fake.NewToolCall("list_files")))
			f.applySettings(test.settings)

			outcome := f.runConversation(f.startPlan(fileWriteTask))

			require.Equal(t, test.expectedFailure, outcome.Conclusion.Failure)
			require.Contains(t, f.getLatestInput(f.model.RequestCount()-1), "You can use no more tools.")
		})
	}
}

func TestRunToolCollectsChanges(t *testing.T) {
	f := newFixture(t, fake.CallTools(fake.NewToolCall("run", "command", "echo valid > a.txt"), fake.Finish("done")))
	f.requireSandbox()

	outcome := f.runTurn(f.startPlan(checkedTask))

	require.Empty(t, outcome.Conclusion.Failure)
	require.Equal(t, "valid\n", f.readFile(outcome.Changes, "a.txt"))
}

func TestToolEventsHaveStatus(t *testing.T) {
	f := newFixture(t, fake.CallTools(fake.WriteFile("✗.txt", "a"), fake.NewToolCall("read_file", "path", "absent.txt")))

	f.runTurn(f.startPlan(fileWriteTask))

	events := f.listEvents(edict.EventTool)
	require.Len(t, events, 2)
	require.False(t, events[0].IsFailedToolCall())
	require.True(t, events[1].IsFailedToolCall())
}

func TestCommandUsesConfiguredTimeout(t *testing.T) {
	f := newFixture(t, fake.CallTools(fake.NewToolCall("run", "command", "sleep 600")), writeAndFinishReply)
	f.requireSandbox()
	f.applySettings("sandbox: {timeout: 1s}")

	f.runConversation(f.startPlan(fileWriteTask))

	require.Contains(t, f.getLatestInput(1), "longer than 1s")
}

func TestIgnoredFilesAreReportedAndNotCollected(t *testing.T) {
	f := newFixture(t, fake.CallTools(fake.NewToolCall("run", "command", "echo dist > .gitignore; mkdir dist; echo x > dist/a.js")), writeAndFinishReply)
	f.requireSandbox()

	outcome := f.runConversation(f.startPlan(fileWriteTask))

	require.False(t, f.openFiles(outcome.Changes).Has("dist"))
	require.Contains(t, f.getLatestInput(1), "will not be delivered: dist")
	require.Contains(t, f.listEvents(edict.EventNote)[0].ExcludedPath, "dist")
}
