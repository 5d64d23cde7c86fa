package court

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/skills"
	"sansheng/internal/workspace"
)

// OrgRunRequest requests one run of an organisation's pipeline.
type OrgRunRequest struct {
	Org edict.OrgID
	// Request.Text optionally holds instructions for this run.
	Request
	// Inputs adds text to individual stages.
	Inputs map[edict.StepID]string
	// Rerun repeats the run RerunOf, or the latest run if RerunOf is empty. Only the stages whose inputs have changed are
	// executed, and the stages that depend on them.
	Rerun   bool
	RerunOf edict.ID
}

// orgRunLookback is how many of the latest runs are searched for a run's predecessor.
const orgRunLookback = 100

// Run issues the pipeline as an edict. Runs are sequential, because each run starts from the previous run's files.
func (s *OrgService) Run(ctx context.Context, run OrgRunRequest) (View, error) {
	chart, err := s.getActiveOrg(ctx, run.Org)
	if err != nil {
		return View{}, err
	}
	if existing, err := s.records.Get(ctx, run.ID); err == nil && existing.Record.Request.Org.ID == run.Org {
		return existing, nil
	}
	pastRuns, err := s.listOrgEdicts(ctx, run.Org, orgRunLookback, edict.PurposeRun)
	if err != nil {
		return View{}, err
	}
	if liveIndex := slices.IndexFunc(pastRuns, func(e store.Entry) bool { return !e.State.IsEnded() }); liveIndex >= 0 {
		return View{}, i18n.OrgBusy.Invalid(run.Org, pastRuns[liveIndex].ID, pastRuns[liveIndex].State.Name())
	}
	builder := &orgRunBuilder{OrgService: s, chart: chart, run: run, tree: workspace.Tree{}, inputs: map[edict.StepID]string{}}
	if run.Rerun {
		err = builder.prepareRerun(ctx, pastRuns)
	} else {
		err = builder.prepareNextRun(ctx, pastRuns)
	}
	if err := cmp.Or(err, validateStageInputs(chart, run.Inputs)); err != nil {
		return View{}, err
	}
	maps.Copy(builder.inputs, run.Inputs)
	maps.DeleteFunc(builder.inputs, func(_ edict.StepID, text string) bool { return strings.TrimSpace(text) == "" })
	request := builder.run.Request
	if request.ID == "" {
		if request.ID, err = s.records.findUnusedID(ctx, fmt.Sprintf("%s-%d", run.Org, builder.number)); err != nil {
			return View{}, err
		}
	}
	request.Text = cmp.Or(request.Text, i18n.OrgRunText.Format(chart.Lang, builder.number))
	request.Source = formatOrgSource(run.Org, edict.PurposeRun)
	request.Budget = request.Budget.WithDefaults(chart.Master.Budget)
	request.completeRecord = func(record *edict.Record) error { return builder.completeRecord(ctx, record, request.Text) }
	return s.edicts.Issue(ctx, request)
}

func validateStageInputs(chart *org.Chart, inputs map[edict.StepID]string) error {
	var stages []edict.StepID
	for _, stage := range chart.Pipeline {
		stages = append(stages, stage.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(inputs)) {
		if !slices.Contains(stages, id) {
			return i18n.OrgUnknownStage.Invalid(org.TruncateName(id), i18n.JoinList(chart.Lang, stages))
		}
		if len(inputs[id]) > edict.MaxPlanBytes {
			return i18n.TextTooLong.Invalid(len(inputs[id]), edict.MaxPlanBytes)
		}
	}
	return nil
}

// orgRunBuilder computes the inputs of one run.
type orgRunBuilder struct {
	*OrgService
	chart  *org.Chart
	run    OrgRunRequest
	number int
	tree   workspace.Tree
	inputs map[edict.StepID]string
	// inherited supplies the fields After, Memorial and Notes of the new request. earlier is the run being repeated.
	inherited edict.Request
	earlier   edict.Record
}

// prepareNextRun starts from the files and the summary of the highest-numbered run that is done.
func (b *orgRunBuilder) prepareNextRun(ctx context.Context, pastRuns []store.Entry) error {
	var previous edict.Record
	for _, entry := range pastRuns {
		b.number = max(b.number, entry.Request.Org.Number)
		if entry.State == edict.Done && entry.Request.Org.Number > previous.Request.Org.Number {
			previous = entry.Record
		}
	}
	b.number++
	if previous.ID == "" {
		return nil
	}
	files, err := b.reader.Open(ctx, previous).OpenWorkspace()
	if err != nil {
		return err
	}
	b.tree, _, err = b.edicts.inputs.importPreviousFiles(ctx, files.Deliverables())
	if err != nil {
		return err
	}
	b.run.Occurrence = b.run.Occurrence.WithPreviousRun(previous)
	b.inherited.After = previous.ID
	b.inherited.Memorial = edict.HashOf([]byte(previous.Summary))
	return b.store.PutBlobs(ctx, []byte(previous.Summary))
}

// prepareRerun starts from all of an earlier run's inputs, except the reference files.
func (b *orgRunBuilder) prepareRerun(ctx context.Context, pastRuns []store.Entry) (err error) {
	switch {
	case b.run.RerunOf != "":
		b.earlier, err = b.store.GetRecord(ctx, b.run.RerunOf)
	case len(pastRuns) > 0:
		b.earlier = pastRuns[0].Record
	}
	binding := b.earlier.Request.Org
	if err != nil || binding.ID != b.run.Org || binding.Purpose != edict.PurposeRun {
		return cmp.Or(err, i18n.OrgNothingToRerun.Invalid(b.run.Org))
	}
	b.number = binding.Number
	b.inherited = b.earlier.Request
	b.run.Occurrence = b.earlier.Request.Occurrence
	b.run.AllowNet = b.run.AllowNet || b.earlier.Request.AllowNet
	snap := b.reader.Open(ctx, b.earlier)
	b.run.Text = cmp.Or(b.run.Text, snap.LoadText(b.inherited.Text))
	snap.RecordError(b.store.GetJSON(ctx, binding.Inputs, &b.inputs))
	snap.RecordError(b.store.GetJSON(ctx, b.inherited.Base, &b.tree))
	maps.DeleteFunc(b.tree, func(path string, _ workspace.File) bool { return edict.IsWithin(path, org.InputReferenceDir) })
	return snap.Err()
}

// completeRecord makes the pipeline the record's plan. A stage's digest covers all of its inputs, so that
// [edict.Steps.ReuseResults] reuses exactly the unchanged stages of an earlier run.
func (b *orgRunBuilder) completeRecord(ctx context.Context, record *edict.Record, text string) error {
	attached := workspace.Tree{}
	snap := b.reader.Open(ctx, *record)
	snap.RecordError(b.store.GetJSON(ctx, record.Request.Base, &attached))
	for path := range attached {
		if edict.PathsOverlap(path, org.InputReferenceDir) || edict.PathsOverlap(path, org.InputPreviousDir) {
			return i18n.OrgReservedName.Invalid(path)
		}
	}
	maps.Copy(b.tree, attached)
	sharedSkills, err := b.skills.skillLibrary().ListForAgent("")
	snap.RecordError(err)

	plan := b.chart.BuildPlan()
	plan.Title = textutil.TruncateLine(fmt.Sprintf("%s #%d · %s", b.chart.Name(), b.number, text), maxOrgRunTitleBytes)
	plan.Criteria = b.chart.Charter.Criteria
	for i, task := range plan.Steps {
		if input := b.inputs[task.ID]; input != "" {
			plan.Steps[i].Task += "\n\n" + i18n.OrgStageInput.Format(b.chart.Lang, input)
		}
	}
	snap.RecordError(plan.Validate(listMinistries(plan))) // normalises the output paths
	steps := plan.BuildSteps()
	for i, stage := range b.chart.Pipeline {
		stageFiles := maps.Clone(b.chart.Reference)
		maps.DeleteFunc(stageFiles, func(path string, _ workspace.File) bool { return !stage.CanRead(path) })
		stageFiles = prefixPaths(org.InputReferenceDir, stageFiles)
		maps.Copy(stageFiles, b.tree)
		steps[i].Base, err = b.store.PutJSON(ctx, stageFiles)
		snap.RecordError(err)
		role := b.chart.Get(stage.Role)
		steps[i].Digest = edict.HashOf(fmt.Appendf(nil, "%s %s %t %q %q %q", steps[i].Digest, steps[i].Base, stage.Gate, text,
			[]string{role.Name, role.Duty, role.Persona, fmt.Sprint(role.Tools, b.chart.Charter)}, listSkillDigests(sharedSkills, role.Grant)))
	}
	if b.run.Rerun {
		steps = b.inheritSteps(steps)
		if len(steps.FilterByState(edict.StepDone)) == len(steps) && b.earlier.State == edict.Done {
			return i18n.OrgNothingChanged.Invalid(b.earlier.ID)
		}
	}
	maps.Copy(b.tree, prefixPaths(org.InputReferenceDir, b.chart.Reference))
	snap.RecordError(b.completeOrgRecord(ctx, record, b.chart, edict.PurposeRun, b.tree, plan, steps))
	request := &record.Request
	request.After = b.inherited.After
	request.Memorial = b.inherited.Memorial
	request.Notes = cmp.Or(request.Notes, b.inherited.Notes)
	request.Org.Number = b.number
	request.Org.Inputs, err = b.store.PutJSON(ctx, b.inputs)
	return cmp.Or(snap.Err(), err)
}

func (b *orgRunBuilder) inheritSteps(steps edict.Steps) edict.Steps {
	steps = steps.ReuseResults(b.earlier.Steps)
	for i := range steps {
		steps[i].Thread = edict.Thread{}
		if b.earlier.State == edict.Done {
			steps[i].ProposesSkills = false // the earlier run has installed them
		}
		if steps[i].State != edict.StepDone && steps[i].Changes != "" {
			steps[i].Reason = i18n.OrgInputChanged.Format(b.chart.Lang, b.earlier.ID)
		}
	}
	return steps
}

func listMinistries(plan edict.Plan) (ids []edict.AgentID) {
	for _, task := range plan.Steps {
		ids = append(ids, task.Ministry)
	}
	return ids
}

func listSkillDigests(sharedSkills []skills.Skill, grant org.Grant) (digests []edict.Hash) {
	for _, skill := range sharedSkills {
		if grant.HasSkill(skill.Name) {
			digests = append(digests, skill.Digest)
		}
	}
	return digests
}

// completeOrgRecord sets the files and the preapproved plan of an organisation's edict in record.
func (s *OrgService) completeOrgRecord(ctx context.Context, record *edict.Record, chart *org.Chart, purpose edict.Purpose, tree workspace.Tree, plan edict.Plan, steps edict.Steps) error {
	base, baseErr := s.store.PutJSON(ctx, tree)
	planHash, err := s.store.PutJSON(ctx, plan)
	record.Lang = chart.Lang
	record.Title = plan.Title
	record.Request.Base = base
	record.Request.Org = edict.OrgBinding{ID: chart.ID, Purpose: purpose, Version: chart.Version}
	record.Request.PreapprovedPlan = edict.PreapprovedPlan{Plan: planHash, Steps: steps}
	return cmp.Or(baseErr, err)
}

func (s *OrgService) getActiveOrg(ctx context.Context, id edict.OrgID) (*org.Chart, error) {
	chart, err := s.GetChart(ctx, id)
	switch {
	case err != nil || chart.State == org.Active:
		return chart, err
	case chart.State == org.Dissolved:
		return nil, i18n.OrgIsDissolved.Invalid(id)
	}
	return nil, i18n.OrgNotApproved.Invalid(id)
}

// prefixPaths returns a copy of tree with every path under dir.
func prefixPaths(dir string, tree workspace.Tree) workspace.Tree {
	prefixed := make(workspace.Tree, len(tree))
	for path, file := range tree {
		prefixed[dir+"/"+path] = file
	}
	return prefixed
}
