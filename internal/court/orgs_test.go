package court_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/agents/org"
	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

const studioOrgYAML = `id: studio
charter: {name: Studio, goal: Publish stories}
agents:
  - {id: ceo, creator: master, name: CEO, duty: Plans}
  - {id: cto, creator: master, name: CTO, duty: Reviews}
  - {id: coo, creator: master, name: COO, duty: Operates}
  - {id: writer, creator: coo, name: Writer, duty: Writes}
pipeline:
  - {id: story, role: writer, task: Write the story, outputs: [story.md], reads: [plot.md]}
  - {id: layout, role: writer, task: Lay it out, after: [story], outputs: [page.md], reads: [style.md]}
`

var studioOrgScript = fake.ApproveAll(
	fake.NewTask("story", "", "story.md"), fake.NewTask("layout", "", "page.md"), fake.NewTask("alignment", "", org.AlignmentReportFile),
)

// writeStudioOrgFiles returns a directory in the format of an export.
func writeStudioOrgFiles(t *testing.T) string {
	dir := t.TempDir()
	for name, content := range map[string]string{
		org.DefinitionFile: studioOrgYAML, org.MemoryFile: "writer: [Keep it short.]",
		"reference/plot.md": "A plot", "reference/style.md": "A style", "reference/.hidden": "ignored",
	} {
		require.NoError(t, config.WriteText(filepath.Join(dir, name), []byte(content)))
	}
	return dir
}

func newCourtWithStudioOrg(t *testing.T, script fake.Script) *courttest.Court {
	c := courttest.New(t, script)
	_, err := c.Orgs.Import(t.Context(), writeStudioOrgFiles(t), "", "")
	require.NoError(t, err)
	return c
}

func runStudioOrg(t *testing.T, c *courttest.Court, run court.OrgRunRequest) court.View {
	run.Org = "studio"
	view, err := c.Orgs.Run(t.Context(), run)
	require.NoError(t, err)
	return c.WaitForState(view.ID, edict.Done)
}

func TestImportingOrgExportChangesNothing(t *testing.T) {
	c, ctx, dir := newCourtWithStudioOrg(t, nil), t.Context(), t.TempDir()
	export, err := c.Orgs.Export(ctx, "studio", dir, false)
	require.NoError(t, err)
	require.Equal(t, []string{org.MemoryFile, org.DefinitionFile, "reference/plot.md", "reference/style.md"}, export.Files)

	_, err = c.Orgs.Import(ctx, dir, "", "")

	require.NoError(t, err)
	view, err := c.Orgs.Get(ctx, "studio", 0)
	require.NoError(t, err)
	require.Equal(t, 1, view.Version)
	require.Len(t, view.Memory, 1)
}

func TestExportOrgKeepsEditedFiles(t *testing.T) {
	c, dir := newCourtWithStudioOrg(t, nil), t.TempDir()
	for _, name := range []string{"plot.md", "extra.md"} {
		require.NoError(t, config.WriteText(filepath.Join(dir, org.ReferenceDir, name), []byte("edited")))
	}
	_, err := c.Orgs.Export(t.Context(), "studio", dir, false)
	requireErrorCode(t, i18n.OrgExportDiffers, err)
	require.NoFileExists(t, filepath.Join(dir, org.DefinitionFile))

	export, err := c.Orgs.Export(t.Context(), "studio", dir, true)
	require.NoError(t, err)
	require.Equal(t, []string{"extra.md"}, export.ExtraFiles)
}

func TestOrgZipHasReferenceFiles(t *testing.T) {
	writeZip, err := newCourtWithStudioOrg(t, nil).Orgs.PrepareZip(t.Context(), "studio")
	require.NoError(t, err)
	var buffer bytes.Buffer
	require.NoError(t, writeZip(&buffer))

	archive, err := zip.NewReader(bytes.NewReader(buffer.Bytes()), int64(buffer.Len()))
	require.NoError(t, err)
	content, err := fs.ReadFile(archive, "reference/plot.md")
	require.NoError(t, err)
	require.Equal(t, "A plot", string(content))
}

func TestImportOrgRejectsInvalidDirectory(t *testing.T) {
	c, ctx := courttest.New(t, nil), t.Context()
	_, err := c.Orgs.Import(ctx, t.TempDir(), "", "")
	requireErrorCode(t, i18n.OrgNotExportDirectory, err)

	dir := writeStudioOrgFiles(t)
	require.NoError(t, config.WriteText(filepath.Join(dir, org.MemoryFile), []byte("nobody: [A note]")))
	_, err = c.Orgs.Import(ctx, dir, "", "")
	require.ErrorContains(t, err, "nobody")

	dir = writeStudioOrgFiles(t)
	require.NoError(t, os.Symlink(filepath.Join(dir, org.MemoryFile), filepath.Join(dir, org.ReferenceDir, "link.md")))
	_, err = c.Orgs.Import(ctx, dir, "", "")
	requireErrorCode(t, i18n.OrgNotRegularFile, err)

	ids, err := c.Orgs.ListIDs(ctx)
	require.NoError(t, err)
	require.Empty(t, ids)
}

func TestRollBackRestoresAgentsAndReferenceFiles(t *testing.T) {
	c, ctx := newCourtWithStudioOrg(t, nil), t.Context()
	_, err := c.Orgs.Call(ctx, "studio", org.AgentUpdate, []byte(`{"id": "writer", "name": "Poet", "reason": "verse"}`))
	require.NoError(t, err)
	_, err = c.Orgs.SetReference(ctx, "studio", "plot.md", strings.NewReader("Another plot"), "")
	require.NoError(t, err)
	_, err = c.Orgs.SetReference(ctx, "studio", "missing.md", nil, "")
	requireErrorCode(t, i18n.OrgNoSuchFile, err)
	_, err = c.Orgs.SetReference(ctx, "studio", "style.md", nil, "")
	requireErrorCode(t, i18n.OrgUnknownStageReference, err)

	_, err = c.Orgs.RollBack(ctx, "studio", 1, "")

	require.NoError(t, err)
	chart, err := c.Orgs.GetChart(ctx, "studio")
	require.NoError(t, err)
	require.Equal(t, "Writer", chart.Get("writer").Name)
	for version, expected := range map[int]string{3: "Another plot", 4: "A plot"} {
		content, err := c.Orgs.GetReference(ctx, "studio", "plot.md", version)
		require.NoError(t, err)
		require.Equal(t, expected, string(content))
	}
	history, err := c.Orgs.GetHistory(ctx, "studio")
	require.NoError(t, err)
	require.Len(t, history.Versions, 4)
}

func TestOrgRerunExecutesOnlyChangedStages(t *testing.T) {
	c, ctx := newCourtWithStudioOrg(t, studioOrgScript), t.Context()
	rerun := court.OrgRunRequest{Org: "studio", Rerun: true}
	_, err := c.Orgs.Run(ctx, rerun)
	requireErrorCode(t, i18n.OrgNothingToRerun, err)
	runStudioOrg(t, c, court.OrgRunRequest{Inputs: map[edict.StepID]string{"story": "Set it at sea."}})
	require.Contains(t, c.Model.Calls(edict.StageExecute)[0].Text(), "Set it at sea.")
	_, err = c.Orgs.Run(ctx, rerun)
	requireErrorCode(t, i18n.OrgNothingChanged, err)
	_, err = c.Orgs.SetReference(ctx, "studio", "style.md", strings.NewReader("Another style"), "")
	require.NoError(t, err)

	runStudioOrg(t, c, rerun)

	var executedSteps []edict.StepID
	for _, call := range c.Model.Calls(edict.StageExecute) {
		executedSteps = append(executedSteps, call.Step)
	}
	require.Equal(t, []edict.StepID{"story", "layout", "layout"}, executedSteps)
}

func TestScheduledOrgRunFollowsPreviousRun(t *testing.T) {
	c, ctx := newCourtWithStudioOrg(t, studioOrgScript), t.Context()
	first := runStudioOrg(t, c, court.OrgRunRequest{})
	job := court.Job{Kind: court.OrgRunJob, Org: "studio", Inputs: map[edict.StepID]string{"unknown": "text"}}
	_, err := c.Orgs.AddSchedule(ctx, job, "09:00", "Asia/Tokyo")
	requireErrorCode(t, i18n.OrgUnknownStage, err)
	job.Inputs = nil
	_, err = c.Orgs.AddSchedule(ctx, job, "09:00", "Asia/Tokyo")
	require.NoError(t, err)

	second := c.WaitForState(fireScheduleOnDay(t, c, "studio-run", 1)[0].Edict, edict.Done)

	require.Equal(t, 2, second.Record.Request.Org.Number)
	require.Equal(t, first.ID, second.Record.Request.After)
	require.Equal(t, "Asia/Tokyo", second.Record.Request.Zone)
	require.Equal(t, first.ID, second.Record.Request.Occurrence.PreviousRun)
	calls := c.Model.Calls(edict.StageExecute)
	require.Contains(t, calls[len(calls)-1].Text(), "This run is dated Friday 2100-01-01 09:00")
	list, err := c.Orgs.List(ctx)
	require.NoError(t, err)
	require.Equal(t, second.ID, list.Orgs[0].LatestEdict.ID)
}

func TestScheduledAlignmentSkipsWhileCheckIsOpen(t *testing.T) {
	c, ctx := newCourtWithStudioOrg(t, func(call fake.Call) fake.Reply {
		if call.Step == "alignment" {
			return courttest.WaitForDisconnect(call)
		}
		return studioOrgScript(call)
	}), t.Context()
	_, err := c.Orgs.Align(ctx, "studio", court.Request{})
	requireErrorCode(t, i18n.OrgNothingToAlign, err)
	runStudioOrg(t, c, court.OrgRunRequest{})
	_, err = c.Orgs.AddSchedule(ctx, court.Job{Kind: court.OrgAlignJob, Org: "studio"}, "09:00", "UTC")
	require.NoError(t, err)

	check := fireScheduleOnDay(t, c, "studio-align", 1)[0]
	require.NotEmpty(t, check.Edict, check.Problem)
	require.Contains(t, fireScheduleOnDay(t, c, "studio-align", 2)[0].Problem, string(check.Edict))

	_, err = c.Edicts.SendOrder(ctx, check.Edict, edict.Order{Verb: edict.Cancel}, false)
	require.NoError(t, err)
	c.WaitForState(check.Edict, edict.Cancelled)
	require.Empty(t, fireScheduleOnDay(t, c, "studio-align", 3)[0].Edict, "no run has ended since the last check")
}

func TestDissolveCancelsRunsAndDeletesSchedules(t *testing.T) {
	c, ctx := newCourtWithStudioOrg(t, courttest.WaitForDisconnect), t.Context()
	_, err := c.Orgs.AddSchedule(ctx, court.Job{Kind: court.OrgRunJob, Org: "studio"}, "09:00", "UTC")
	require.NoError(t, err)
	run, err := c.Orgs.Run(ctx, court.OrgRunRequest{Org: "studio"})
	require.NoError(t, err)
	_, err = c.Orgs.Run(ctx, court.OrgRunRequest{Org: "studio"})
	requireErrorCode(t, i18n.OrgBusy, err)

	version, err := c.Orgs.Dissolve(ctx, "studio", "")

	require.NoError(t, err)
	c.WaitForState(run.ID, edict.Cancelled)
	require.Empty(t, c.Temporal.ListSchedules())
	_, err = c.Orgs.Run(ctx, court.OrgRunRequest{Org: "studio"})
	requireErrorCode(t, i18n.OrgIsDissolved, err)
	_, err = c.Orgs.RollBack(ctx, "studio", version.Number, "")
	requireErrorCode(t, i18n.OrgVersionDissolved, err)
}

func TestFoundIsIdempotentAndRequiresApproval(t *testing.T) {
	c, ctx := courttest.New(t, courttest.WaitForDisconnect), t.Context()
	request := court.FoundOrgRequest{Zone: "UTC", Request: court.Request{
		Text: "Publish stories", Files: []string{filepath.Join(writeStudioOrgFiles(t), org.ReferenceDir)},
	}}
	first, err := c.Orgs.Found(ctx, request)
	require.NoError(t, err)
	request.Org = first.Org
	second, err := c.Orgs.Found(ctx, request)
	require.NoError(t, err)
	require.Equal(t, first.ID, second.ID)

	view, err := c.Orgs.Get(ctx, first.Org, 0)
	require.NoError(t, err)
	require.Equal(t, []string{"reference/plot.md", "reference/style.md"}, view.Reference.Paths())
	require.Len(t, view.Schedules, 1)
	require.Equal(t, court.AlignWeekly, view.Schedules[0].When)
	_, err = c.Orgs.Run(ctx, court.OrgRunRequest{Org: first.Org})
	requireErrorCode(t, i18n.OrgNotApproved, err)
	request.Text = "Sell tea"
	_, err = c.Orgs.Found(ctx, request)
	requireErrorCode(t, i18n.OrgExists, err)
}
