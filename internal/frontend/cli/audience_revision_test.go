package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

func TestSayRevisesAndThenAnswersFromReport(t *testing.T) {
	const edictCount = 6 // more than a history keeps
	getNumber := func(call fake.Call) int { return int(call.Edict[1] - '0') }
	var triageReplies []fake.Reply
	for number := range edictCount {
		triageReplies = append(triageReplies, fake.ReplyText(fmt.Sprintf(`{"kind": "edict", "after": "e%d"}`, number)))
	}
	triageReplies = append(triageReplies, fake.ReplyText(`{"kind": "lookup", "edict": "e6"}`))
	replyQueue := make(chan fake.Reply, len(triageReplies))
	for _, reply := range triageReplies {
		replyQueue <- reply
	}
	close(replyQueue)
	task := fake.NewTask("s1", "libu", "report.md")
	script := fake.ApproveAll(task).
		WithStage(edict.StageTriage, func(fake.Call) fake.Reply { return <-replyQueue }).
		WithStage(edict.StageDraft, func(call fake.Call) fake.Reply {
			return fake.DraftPlan(edict.Plan{Title: "Report", Goal: "Report", Criteria: []string{"criterion of " + string(call.Edict)}, Steps: []edict.Task{task}})
		}).
		WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
			return fake.CallTools(fake.WriteFile("report.md", fmt.Sprintf("# Sales\n\nThe rate is %d%%.\n", getNumber(call))), fake.Finish("Written."))
		}).
		WithStage(edict.StageAudience, fake.RepeatReply(fake.ReplyText(`{"reply": "6%", "references": [{"edict": "e6", "file": "report.md", "quote": "The rate is 6%."}]}`)))
	home, c := newRunningHome(t, script)

	var result commandResult
	for number := 1; number <= edictCount; number++ {
		text := fmt.Sprintf("Set the rate to %d%%", number)
		if number == 1 {
			text = "Write a one-page sales report with a rate of 1%"
		}
		result = home.runCommand(t.Context(), fmt.Sprintf("say --id e%d", number), text)
		require.Zero(t, result.status, result.stderr)
	}

	require.Len(t, c.Model.Calls(edict.StageTriage), edictCount)
	for _, stage := range []edict.Stage{edict.StageDraft, edict.StageReview, edict.StageInspect} {
		calls := c.Model.Calls(stage)
		require.Len(t, calls, edictCount)
		for _, expected := range []string{"Write a one-page sales report", "criterion of e1", "criterion of e5"} {
			require.Contains(t, calls[edictCount-1].Text(), expected, stage)
		}
	}
	require.Contains(t, result.stdout, "Changes since edict e5\n│ === report.md (modified)\n│ -The rate is 5%.\n│ +The rate is 6%.\n")
	memorial, err := os.ReadFile(filepath.Join("edicts", "e6", "records", "e6-memorial.md"))
	require.NoError(t, err)
	require.Contains(t, string(memorial), "## Changes since edict e5\n\n```\n=== report.md (modified)\n-The rate is 5%.\n+The rate is 6%.\n```")

	result = home.runCommand(t.Context(), "say", "what was the rate in that report?")
	require.Contains(t, result.stdout, "Checked source: edict e6, report.md: “The rate is 6%.”", result.stderr)
	require.Len(t, c.Model.Calls(edict.StageAudience), 1)
}
