package pages

import (
	"slices"
	"unicode/utf8"

	"sansheng/agents/org"
	"sansheng/internal/court"
	"sansheng/internal/edict"
)

// Limits on the reference files that an organisation's page can edit. The API and the CLI have no such limits.
const maxEditableBytes, maxEditableFiles = 64 << 10, 20

func loadOrgs(req *pageRequest) (court.OrgList, error) { return req.court.Orgs.List(req.ctx) }

type orgPage struct {
	court.OrgView
	Executives []executive
	// Run is the latest run, or nil. Graph shows the pipeline with that run's step states.
	Run   *court.View
	Graph graph
	Files []referenceFile
}

// executive is a CXO with the roles that it has created.
type executive struct {
	org.Member
	Roles []org.Member
}

type referenceFile struct {
	file
	Text     string
	Editable bool
}

func loadOrg(req *pageRequest) (*orgPage, error) {
	view, err := req.court.Orgs.Get(req.ctx, edict.OrgID(req.request.PathValue("id")), 0)
	if err != nil {
		return nil, err
	}
	req.Title, req.AutoRefresh = view.Name(), true // AutoRefresh, because a new version emits no event
	req.templates.cacheChart(&view.Chart)
	page := &orgPage{OrgView: view}
	for _, cxo := range view.ListCreatedBy(string(edict.Master)) {
		page.Executives = append(page.Executives, executive{cxo, view.ListCreatedBy(cxo.ID)})
	}
	var runSteps []court.StepView
	if i := slices.IndexFunc(view.Edicts, func(e court.View) bool { return e.Record.Request.Org.Purpose == edict.PurposeRun }); i >= 0 {
		page.Run, runSteps = &view.Edicts[i], view.Edicts[i].Steps
	}
	page.Graph = buildGraph(buildPipelineSteps(&view.Chart, runSteps))
	for i, path := range view.Reference.Paths() {
		reference := referenceFile{file: file{path, view.Reference[path].Size}}
		if reference.Size <= maxEditableBytes && i < maxEditableFiles {
			content, err := req.court.Orgs.GetReference(req.ctx, view.ID, path, view.Version)
			if err != nil {
				return nil, err
			}
			reference.Text, reference.Editable = string(content), utf8.Valid(content)
		}
		page.Files = append(page.Files, reference)
	}
	return page, nil
}

// buildPipelineSteps returns the current pipeline, with each stage's state taken from runSteps.
func buildPipelineSteps(chart *org.Chart, runSteps []court.StepView) (steps []court.StepView) {
	for _, stage := range chart.Pipeline {
		step := court.StepView{ID: stage.ID, Ministry: chart.ID.AgentID(stage.Role), State: edict.StepPending, Title: stage.Task, After: stage.After, Gate: stage.Gate}
		if i := slices.IndexFunc(runSteps, func(s court.StepView) bool { return s.ID == stage.ID }); i >= 0 {
			step.State, step.Reason = runSteps[i].State, runSteps[i].Reason
		}
		steps = append(steps, step)
	}
	return steps
}
