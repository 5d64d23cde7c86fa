package engine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

func TestDraftStoresPlanAndIsIdempotent(t *testing.T) {
	f := newFixture(t, fake.DraftSteps(fake.NewTask("s1", "bingbu", "a.txt")))
	turn := f.startOffice(edict.Drafting, edict.StageDraft, edict.Zhongshu)

	outcome := f.runTurn(turn)

	var plan edict.Plan
	require.NoError(t, f.Store.GetJSON(t.Context(), outcome.Conclusion.Document, &plan))
	require.Equal(t, []string{"a.txt"}, plan.Steps[0].Outputs)
	require.Equal(t, plan.BuildSteps(), outcome.Conclusion.Steps)
	require.Equal(t, outcome.Conclusion.Document, f.runTurn(turn).Conclusion.Document)
	require.Equal(t, 1, f.model.RequestCount())
}

func TestReviewReturnsVerdict(t *testing.T) {
	for name, reply := range map[string]fake.Reply{"approve": fake.Approve(), "veto": fake.Veto("no empty input")} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, reply)
			f.startPlan(fake.NewTask("s1", "bingbu", "a.txt"))
			f.record.Drafts = []edict.Draft{{Plan: f.record.Plan}}

			conclusion := f.runTurn(f.startOffice(edict.Reviewing, edict.StageReview, edict.Menxia)).Conclusion

			require.Equal(t, name == "approve", conclusion.Approved)
			if !conclusion.Approved {
				require.Contains(t, conclusion.Summary, "no empty input")
			}
		})
	}
}

func TestInspectionReportsMissingOutput(t *testing.T) {
	f := newFixture(t, fake.Accept("Complete."))
	f.startPlan(fake.NewTask("s1", "bingbu", "a.txt"))

	failing := f.runTurn(f.startOffice(edict.Inspecting, edict.StageInspect, edict.Menxia)).Conclusion.CheckResults.Failing

	require.Len(t, failing, 1)
	require.Contains(t, failing[0].Reason, "a.txt")
}

func TestOfficeRepairsInvalidReply(t *testing.T) {
	f := newFixture(t, fake.DraftSteps(fake.NewTask("s1", "absent", "a.txt")), fake.DraftSteps(fake.NewTask("s1", "bingbu", "a.txt")))

	outcome := f.runConversation(f.startOffice(edict.Drafting, edict.StageDraft, edict.Zhongshu))

	require.Len(t, outcome.Conclusion.Steps, 1)
	require.Contains(t, f.getLatestInput(1), `unknown ministry "absent"`)
}

func TestOfficeBlocksAfterMaxRepairs(t *testing.T) {
	f := newFixture(t, fake.ReplyText("not JSON"))

	outcome := f.runConversation(f.startOffice(edict.Drafting, edict.StageDraft, edict.Zhongshu))

	require.Equal(t, edict.CauseReply, outcome.Block.Cause)
	require.Equal(t, maxRepairsByStage[edict.StageDraft]+1, f.model.RequestCount())
}

func TestRunTurnBlocksUnknownAgent(t *testing.T) {
	f := newFixture(t)

	outcome := f.runTurn(f.startOffice(edict.Drafting, edict.StageDraft, "absent"))

	require.Equal(t, edict.CauseHandOffForbidden, outcome.Block.Cause)
	require.Zero(t, f.model.RequestCount())
}
