package prompt

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"sansheng/agents"
	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/store"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach"
)

var stepTurn = edict.Turn{Stage: edict.StageExecute, Agent: "bingbu", Step: "s2"}

// openSnapshot returns an edict with an approved plan, in which s2 depends on s1.
func openSnapshot(t *testing.T) *snapshot.Snapshot {
	db, err := store.OpenSQLiteRelaxedSync(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	record := edict.New("e1", "Write a script", time.Now())
	_, err = db.Create(t.Context(), record, "Write a script")
	require.NoError(t, err)
	snap := snapshot.NewReader(db).Open(t.Context(), record)
	plan := edict.Plan{Steps: []edict.Task{
		{ID: "s1", Ministry: "hubu", Task: "Collect data", Checks: []string{"check-one"}},
		{ID: "s2", Ministry: "bingbu", Task: "Write code", Checks: []string{"check-two"}, After: []edict.StepID{"s1"}},
	}}
	snap.Plan, snap.Steps = storeJSON(t, snap, plan), plan.BuildSteps()
	snap.Roster = storeJSON(t, snap, map[string]any{"agents": []map[string]string{{"id": "bingbu"}}})
	return snap
}

func storeJSON(t *testing.T, snap *snapshot.Snapshot, value any) edict.Hash {
	hash, err := snap.Store.PutJSON(t.Context(), value)
	require.NoError(t, err)
	return hash
}

func getEmptyEnvironment(context.Context, edict.Hash) Environment { return Environment{} }

func buildText(t *testing.T, snap *snapshot.Snapshot, turn edict.Turn) (string, error) {
	files, err := snap.OpenWorkspace()
	require.NoError(t, err)
	text, _, err := Build(t.Context(), snap, turn, files, 8000, getEmptyEnvironment)
	return text, err
}

func TestBuildFailsOnUnreadablePlan(t *testing.T) {
	snap := openSnapshot(t)
	snap.Plan = edict.HashOf([]byte("a plan that is not in the store"))

	_, err := buildText(t, snap, stepTurn)

	require.Error(t, err)
}

func TestStepPromptHasOwnChecksAndDependencyReports(t *testing.T) {
	snap := openSnapshot(t)
	snap.Steps[0].Report = storeJSON(t, snap, edict.Report{Text: "12 rows collected"})
	snap.Steps[1].Reason = "the header is missing"

	text, err := buildText(t, snap, stepTurn)

	require.NoError(t, err)
	require.True(t, strings.HasPrefix(text, "# The edict\nWrite a script\n"), text)
	require.Contains(t, text, "12 rows collected")
	require.Contains(t, text, "the header is missing")
	require.Contains(t, text, "check-two")
	require.NotContains(t, text, "check-one")
}

func TestDraftPromptOmitsOverruledObjections(t *testing.T) {
	snap := openSnapshot(t)
	snap.Drafts = []edict.Draft{
		{Plan: snap.Plan, Review: storeJSON(t, snap, edict.Review{Objections: []string{"first objection"}}), Overruled: true},
		{Plan: snap.Plan, Review: storeJSON(t, snap, edict.Review{Objections: []string{"second objection"}})},
	}

	text, err := buildText(t, snap, edict.Turn{Stage: edict.StageDraft, Agent: edict.Zhongshu})

	require.NoError(t, err)
	require.Contains(t, text, "draft 2: second objection")
	require.NotContains(t, text, "first objection")
}

func TestFormatCheckRetainsEndOfOutput(t *testing.T) {
	text := FormatCheck(edict.Check{Step: "s1", Command: "make", ExitCode: 2, Output: strings.Repeat("x", 5000) + "FAILED"}, 200)

	require.Contains(t, text, "[s1] $ make\nexit status 2")
	require.Contains(t, text, "FAILED")
	require.Less(t, len(text), 400)
}

func TestFenceTagDoesNotOccurInText(t *testing.T) {
	inner := Fence("file", "text")
	lines := strings.Split(Fence("file", inner), "\n")

	require.NotContains(t, inner, lines[len(lines)-1])
}

func TestReviewPromptHasPreviousAndLatestDraft(t *testing.T) {
	snap := openSnapshot(t)
	snap.Drafts = []edict.Draft{{Plan: storeJSON(t, snap, edict.Plan{Title: "First"})}, {Plan: storeJSON(t, snap, edict.Plan{Title: "Second"})}}

	text, err := buildText(t, snap, edict.Turn{Stage: edict.StageReview, Agent: edict.Menxia})

	require.NoError(t, err)
	require.Contains(t, text, "# The previous draft\n"+`{"title":"First"`)
	require.Contains(t, text, "# The plan to review\n"+`{"title":"Second"`)
}

func TestPromptPreviewsAttachmentsAndNamesExcludedOnes(t *testing.T) {
	snap := openSnapshot(t)
	content := []byte(strings.Repeat("奏", 10_000))
	require.NoError(t, snap.Store.PutBlobs(t.Context(), content))
	snap.Request.Base = storeJSON(t, snap, workspace.Tree{"inputs/a.txt": {Hash: edict.HashOf(content), Size: int64(len(content))}})
	snap.Request.Notes = storeJSON(t, snap, []attach.Note{{Path: "inputs/a.txt"}, {Path: "inputs/.env", Exclusion: "credentials"}})

	text, err := buildText(t, snap, stepTurn)

	require.NoError(t, err)
	require.True(t, utf8.ValidString(text))
	require.Regexp(t, `inputs/a.txt \(\d{4} of 30000 bytes\)`, text)
	require.Contains(t, text, "do not create them: inputs/.env")
}

func TestReflectionPromptHasOnlyOwnFailures(t *testing.T) {
	snap := openSnapshot(t)
	require.NoError(t, snap.Store.Save(t.Context(), snap.Record, []edict.Event{
		{Kind: edict.EventTool, Step: "s2", Text: "run make", ToolStatus: edict.ToolFailed},
		{Kind: edict.EventTool, Step: "s2", Text: "run old-make ✗ stored by v0.1.0"},
		{Kind: edict.EventTool, Step: "s2", Text: "search ✗", ToolStatus: edict.ToolSucceeded},
		{Kind: edict.EventTool, Step: "s1", Text: "run other", ToolStatus: edict.ToolFailed},
	}, nil))

	text, err := buildText(t, snap, edict.Turn{Stage: edict.StageReflect, Agent: "bingbu"})

	require.NoError(t, err)
	require.Contains(t, text, ">\n- s2: run make\n- s2: run old-make ✗ stored by v0.1.0\n<")
}

func TestInspectionPromptHasCheckResultsAndPreviousRework(t *testing.T) {
	snap := openSnapshot(t)
	snap.CheckResults.Checks = storeJSON(t, snap, []edict.Check{{Step: "s1", Command: "check-one", ExitCode: 1, Output: "no rows"}})
	snap.ReworkCount, snap.Inspections = 1, []edict.Inspection{{Rework: []edict.Rework{{Step: "s1", Reason: "add the header"}}}}

	text, err := buildText(t, snap, edict.Turn{Stage: edict.StageInspect, Agent: edict.Menxia})

	require.NoError(t, err)
	require.Contains(t, text, "[s1] $ check-one\nexit status 1")
	require.Contains(t, text, "add the header")
}

func TestDraftPromptListsOnlyReachableMinistries(t *testing.T) {
	snap := openSnapshot(t)
	snap.PermissionMatrix = edict.PermissionMatrix{edict.Shangshu: {"hubu"}}
	snap.Roster = storeJSON(t, snap, agents.Roster{CanRunCommands: true, Programs: "jq", Agents: []agents.Agent{
		{ID: "hubu", Duty: "Data.", Ministry: true, Tools: []string{"read_file", "run"}, Skills: []agents.Skill{{Name: "charts"}}},
		{ID: "libu", Duty: "Documents.", Ministry: true},
	}})

	text, err := buildText(t, snap, edict.Turn{Stage: edict.StageDraft, Agent: edict.Zhongshu})

	require.NoError(t, err)
	require.Contains(t, text, "- hubu: Data. [run, skill:charts]")
	require.Contains(t, text, "installed: jq.\nCommands have no network")
	require.NotContains(t, text, "libu")
}

func TestRolePromptHasCharterAndReferenceFilesButNoDesign(t *testing.T) {
	snap := openSnapshot(t)
	content := []byte("Use short sentences.")
	require.NoError(t, snap.Store.PutBlobs(t.Context(), content))
	snap.Request.Org = edict.OrgBinding{ID: "studio", Purpose: edict.PurposeRun}
	snap.Request.Base = storeJSON(t, snap, workspace.Tree{org.InputReferenceDir + "/style.md": {Hash: edict.HashOf(content), Size: int64(len(content))}})
	snap.Roster = storeJSON(t, snap, agents.Roster{
		Agents: []agents.Agent{{ID: stepTurn.Agent}},
		Org:    &agents.Organisation{Purpose: edict.PurposeRun, Charter: org.Charter{Goal: "Publish stories"}, Design: "all grants"},
	})

	text, err := buildText(t, snap, stepTurn)

	require.NoError(t, err)
	require.Contains(t, text, "Publish stories")
	require.Contains(t, text, "Use short sentences.")
	require.NotContains(t, text, "all grants")
}
