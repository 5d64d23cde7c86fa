package engine

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/tools/skills"
)

// memoryRegistry holds one organisation, and applies the real rules to each edit.
type memoryRegistry struct{ chart *org.Chart }

func (r *memoryRegistry) GetChart(context.Context, edict.OrgID, int) (*org.Chart, error) {
	return r.chart, nil
}

func (r *memoryRegistry) DryRun(chart *org.Chart, edit func(*org.Chart) error) (org.Change, error) {
	_, err := chart.WithEdit(edit)
	return org.Change{}, err
}

func (r *memoryRegistry) CallMethod(ctx context.Context, caller OrgCaller, _ edict.OrgID, method org.Method, params json.RawMessage) (*org.Version, *org.ReviewRecord, error) {
	request, err := org.Parse(method, params)
	if err != nil {
		return nil, nil, err
	}
	version, err := r.CommitAmendment(ctx, caller, OrgAmendment{Edit: func(chart *org.Chart) error { return chart.Apply(request.(org.Edit), caller.ID) }})
	return &version, nil, err
}

func (r *memoryRegistry) CommitAmendment(_ context.Context, _ OrgCaller, amendment OrgAmendment) (org.Version, error) {
	next, err := r.chart.WithEdit(amendment.Edit)
	if err != nil {
		return org.Version{}, err
	}
	next.Version++
	r.chart = next
	return org.Version{Number: next.Version}, nil
}

func (*memoryRegistry) ReviewSkill(context.Context, OrgCaller, edict.OrgID, string, string) (org.ReviewRecord, error) {
	return org.ReviewRecord{Approved: true}, nil
}

func (*memoryRegistry) ValidateGrantedSkills([]skills.Skill, []string) error { return nil }

var (
	charterReply = fake.ReplyText(`{"name": "Studio", "goal": "Publish stories", "criteria": ["One each week"]}`)
	finishReply  = fake.CallTools(fake.Finish("done"))
	writerStage  = org.Stage{ID: "write", Role: "writer", Task: "Write a story"}
)

func newCreateCall(id string) llmtest.Call {
	return fake.NewToolCall(org.AgentCreate.ToolName(), "id", id, "name", id, "duty", "Works.", "reason", "Needed.")
}

// newStaffedChart returns an active organisation with its executives, and one role in its pipeline.
func newStaffedChart() *org.Chart {
	chart := org.Replay("studio", nil)
	chart.State, chart.Lang, chart.Master = org.Active, i18n.English, org.NewFullGrant(edict.Budget{})
	chart.Charter = org.Charter{Name: "Studio", Goal: "Publish stories"}
	for _, id := range org.Executives {
		chart.Members = append(chart.Members, org.Member{ID: id, Creator: string(edict.Master), Name: id, Duty: "Leads.", Grant: chart.Master})
	}
	chart.Members = append(chart.Members, org.Member{ID: "writer", Creator: edict.COO, Name: "Writer", Duty: "Writes.", Grant: chart.Master})
	chart.Pipeline = []org.Stage{writerStage}
	return chart
}

// bindOrg binds the fixture's edict to the organisation that chart describes.
func (f *fixture) bindOrg(chart *org.Chart, purpose edict.Purpose) *memoryRegistry {
	registry := &memoryRegistry{chart}
	f.orgs = registry
	f.record.Request.Org = edict.OrgBinding{ID: chart.ID, Purpose: purpose}
	f.reloadRoster()
	return registry
}

// approveGate records outcome as the result of the only step, and commits it as the user's approval does.
func (f *fixture) approveGate(outcome edict.Outcome) edict.EnactResult {
	f.record.Steps[0].State, f.record.Steps[0].Changes = edict.StepDone, outcome.Changes
	require.NoError(f.t, f.Store.Save(f.t.Context(), f.record, nil, nil))
	result, err := f.CommitApprovedChange(f.t.Context(), f.record.ID)
	require.NoError(f.t, err)
	return result
}

func TestCharterIsCommittedOnlyWithExecutives(t *testing.T) {
	f := newFixture(t, charterReply, fake.CallTools(newCreateCall(edict.CEO), newCreateCall(edict.CTO), newCreateCall(edict.COO)), charterReply)
	chart := newStaffedChart()
	chart.State, chart.Charter, chart.Members, chart.Pipeline = org.Founding, org.Charter{}, nil, nil
	registry := f.bindOrg(chart, edict.PurposeFounding)

	outcome := f.runConversation(f.startOffice(edict.Triage, edict.StageCharter, edict.Master))

	require.Contains(t, f.getLatestInput(1), "That reply cannot be used")
	require.Contains(t, f.getLatestInput(2), "Done: version 3.")
	require.Equal(t, "Studio", outcome.Conclusion.Summary)
	require.Equal(t, "Publish stories", registry.chart.Charter.Goal)
}

func TestFoundingNeedsPipelineAndActivatesOnGateApproval(t *testing.T) {
	setPipeline := fake.NewToolCall(org.PipelineSet.ToolName(), "stages", []org.Stage{writerStage}, "reason", "Needed.")
	f := newFixture(t, finishReply, fake.CallTools(setPipeline, fake.WriteFile("reference/style.md", "Short."), fake.Finish("done")))
	chart := newStaffedChart()
	chart.State, chart.Pipeline = org.Founding, nil
	registry := f.bindOrg(chart, edict.PurposeFounding)

	outcome := f.runConversation(f.startPlan(fake.NewTask("organisation", "studio.coo", org.DefinitionFile)))

	require.Contains(t, f.getLatestInput(1), "The step is not finished.")
	require.Contains(t, f.readFile(outcome.Changes, org.DefinitionFile), writerStage.Task)
	require.Equal(t, org.Founding, registry.chart.State)

	require.True(t, f.approveGate(outcome).Done)
	require.Equal(t, org.Active, registry.chart.State)
	require.Equal(t, []string{"style.md"}, registry.chart.Reference.Paths())
}

func TestAlignmentAppliesValidProposalsOnGateApproval(t *testing.T) {
	newUpdateCall := func(id string) llmtest.Call {
		return fake.NewToolCall(org.AgentUpdate.ToolName(), "id", id, "duty", "Edits.", "reason", "Too many typos.")
	}
	f := newFixture(t, fake.CallTools(newUpdateCall("writer"), newUpdateCall("absent")), finishReply)
	registry := f.bindOrg(newStaffedChart(), edict.PurposeAlignment)

	outcome := f.runConversation(f.startPlan(fake.NewTask("align", edict.Master, org.AlignmentReportFile)))

	require.False(t, outcome.Conclusion.SkipGate)
	require.NotContains(t, f.readFile(outcome.Changes, org.ProposalFile), "absent")
	require.Equal(t, "Writes.", registry.chart.Get("writer").Duty)
	require.True(t, f.approveGate(outcome).Done)
	require.Equal(t, "Edits.", registry.chart.Get("writer").Duty)

	registry.chart.Members, registry.chart.Pipeline = registry.chart.Members[:len(org.Executives)], nil
	require.False(t, f.approveGate(outcome).Done, "the proposal is for a role that has since been retired")
}

func TestAlignmentWithoutProposalsNeedsNoApproval(t *testing.T) {
	f := newFixture(t, finishReply)
	registry := f.bindOrg(newStaffedChart(), edict.PurposeAlignment)

	outcome := f.runConversation(f.startPlan(fake.NewTask("align", edict.Master, org.AlignmentReportFile)))

	require.True(t, outcome.Conclusion.SkipGate)
	require.True(t, f.approveGate(outcome).Done)
	require.Zero(t, registry.chart.Version)
}

func TestRoleBudgetBlocksUntilItIsRaised(t *testing.T) {
	f := newFixture(t, fake.CallTools(fake.WriteFile("a.txt", "story")), finishReply)
	chart := newStaffedChart()
	chart.Get("writer").Budget.Calls = 1
	f.bindOrg(chart, edict.PurposeRun)
	turn := f.startPlan(fake.NewTask("write", "studio.writer", "a.txt"))

	require.Equal(t, edict.CauseBudget, f.runConversation(turn).Block.Cause)
	require.Equal(t, 1, f.model.RequestCount())

	chart.Get("writer").Budget.Calls = 2
	require.NotNil(t, f.runConversation(turn).Conclusion)
}

func TestRoleGetsOnlyGrantedSkills(t *testing.T) {
	f := newFixture(t)
	f.installSkill("granted", "true")
	f.installSkill("other", "true")
	chart := newStaffedChart()
	chart.Get("writer").Skills = []string{"granted"}
	f.bindOrg(chart, edict.PurposeRun)

	writer := f.loadAttempt(f.startPlan(fake.NewTask("write", "studio.writer", "a.txt"))).Agent

	require.Len(t, writer.Skills, 1)
	require.Equal(t, "granted", writer.Skills[0].Name)
}

func TestReflectionSavesNote(t *testing.T) {
	f := newFixture(t, fake.ReplyText(`{"remember": "Check the names first."}`))
	f.bindOrg(newStaffedChart(), edict.PurposeRun)

	f.runTurn(f.startOffice(edict.Inspecting, edict.StageReflect, "studio.writer"))

	notes, err := f.Store.Memory.ListPromptNotes(t.Context(), "studio.writer")
	require.NoError(t, err)
	require.Equal(t, []string{"Check the names first."}, notes)
}
