package court

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sansheng/agents/org"
	"sansheng/internal/court/registry"
	"sansheng/internal/court/schedule"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/workspace"
)

// The default schedule of a new organisation's alignment check, and the value that disables it.
const (
	AlignWeekly = "mon 09:00"
	AlignNever  = "never"
)

// FoundOrgRequest describes an organisation to create.
type FoundOrgRequest struct {
	// Org is generated if empty. Repeating a request with the same Org and intent returns the founding edict.
	Org edict.OrgID
	// Request.Text is the intent. Request.Files become reference files, and Request.Budget becomes the Master's budget.
	Request
	// AlignSchedule is when the Master checks alignment, in the format of [Schedule.When], or [AlignNever].
	AlignSchedule, Zone string
}

// Found issues the edict that founds an organisation. The organisation does not run until the user approves it.
func (s *OrgService) Found(ctx context.Context, founding FoundOrgRequest) (View, error) {
	ids, err := s.store.Orgs.List(ctx)
	for n := 1; founding.Org == ""; n++ {
		if id := edict.OrgID(fmt.Sprint("org", n)); !slices.Contains(ids, id) {
			founding.Org = id
		}
	}
	if err := cmp.Or(err, org.ValidateID(founding.Org)); err != nil {
		return View{}, err
	}
	founding.AlignSchedule = cmp.Or(founding.AlignSchedule, AlignWeekly)
	if founding.AlignSchedule != AlignNever {
		if err := schedule.Validate(founding.AlignSchedule, cmp.Or(founding.Zone, schedule.LocalZone())); err != nil {
			return View{}, err
		}
	}
	reference, err := s.storeReferenceFiles(ctx, founding.Files)
	if err != nil {
		return View{}, err
	}
	request, lang := founding.Request, i18n.DetectLanguage(founding.Text)
	request.ID = edict.ID(founding.Org) + "-founding"
	request.Source = formatOrgSource(founding.Org, edict.PurposeFounding)
	request.Files = nil
	request.completeRecord = func(record *edict.Record) (err error) {
		record.Request.Org = edict.OrgBinding{ID: founding.Org, Purpose: edict.PurposeFounding}
		if record.Request.Base, err = s.store.PutJSON(ctx, prefixPaths(org.InputReferenceDir, reference)); err != nil {
			return err
		}
		_, err = s.orgRegistry().Commit(ctx, userCaller, registry.Amendment{Org: founding.Org, Action: "found", Reason: founding.Text, AllowCreate: true, Edit: func(chart *org.Chart) error {
			if chart.Version > 1 || chart.Version == 1 && chart.State != org.Founding { // a rejected founding stays at version 1, and may be repeated
				return i18n.OrgExists.Invalid(founding.Org)
			}
			chart.State = org.Founding
			chart.Lang = lang
			chart.Intent = founding.Text
			chart.Master = org.NewFullGrant(founding.Budget)
			chart.Reference = reference
			return nil
		}})
		return err
	}
	view, err := s.edicts.Issue(ctx, request)
	if i18n.IDTaken.Is(err) || err == nil && view.Record.Request.Org.ID != founding.Org {
		return View{}, i18n.OrgExists.Invalid(founding.Org)
	}
	if err == nil && founding.AlignSchedule != AlignNever && !view.State.IsEnded() {
		job := Job{Kind: OrgAlignJob, Lang: lang, Org: founding.Org, Edict: Request{OutputParent: founding.OutputParent}}
		if _, err := s.AddSchedule(ctx, job, founding.AlignSchedule, founding.Zone); !i18n.ScheduleExists.Is(err) {
			return view, err
		}
	}
	return view, err
}

// Align has the Master compare the latest runs with the charter. Its proposals require the user's approval.
func (s *OrgService) Align(ctx context.Context, id edict.OrgID, request Request) (View, error) {
	chart, err := s.getActiveOrg(ctx, id)
	if err != nil {
		return View{}, err
	}
	runs, err := s.listOrgEdicts(ctx, id, alignmentRunCount, edict.PurposeRun)
	if err != nil {
		return View{}, err
	}
	tree := prefixPaths(org.InputReferenceDir, chart.Reference)
	var runIDs []edict.ID
	for _, run := range slices.Backward(runs) {
		if run.State.IsEnded() {
			if err := s.addRunFiles(ctx, tree, run.ID); err != nil {
				return View{}, err
			}
			runIDs = append(runIDs, run.ID)
		}
	}
	if runIDs == nil {
		return View{}, i18n.OrgNothingToAlign.Invalid(id)
	}
	task := i18n.OrgAlignTask.Format(chart.Lang, chart.Name(), i18n.JoinList(chart.Lang, runIDs))
	plan := edict.Plan{Title: i18n.OrgAlignTitle.Format(chart.Lang, chart.Name()), Goal: chart.Charter.Goal, Steps: []edict.Task{
		{ID: "alignment", Ministry: edict.Master, Task: task, Outputs: []string{org.AlignmentReportFile}, Gate: true},
	}}
	if request.ID == "" {
		if request.ID, err = s.records.findUnusedID(ctx, string(id)+"-alignment"); err != nil {
			return View{}, err
		}
	}
	request.Text = cmp.Or(strings.TrimSpace(request.Text), task)
	request.Source = formatOrgSource(id, edict.PurposeAlignment)
	request.Budget = request.Budget.WithDefaults(chart.Master.Budget)
	request.completeRecord = func(record *edict.Record) error {
		return s.completeOrgRecord(ctx, record, chart, edict.PurposeAlignment, tree, plan, plan.BuildSteps())
	}
	return s.edicts.Issue(ctx, request)
}

// alignmentRunCount is how many of the latest runs the Master is shown.
const alignmentRunCount = 5

// addRunFiles adds a run's files and its memorial to tree.
func (s *OrgService) addRunFiles(ctx context.Context, tree workspace.Tree, id edict.ID) error {
	earlier, err := s.inputs.loadEarlierWork(ctx, &edict.Request{After: id})
	if err != nil {
		return err
	}
	dir := org.InputRunsDir + "/" + string(id)
	for path, file := range earlier.files {
		if !edict.IsWithin(path, edict.InputsDir) {
			tree[dir+"/files/"+path] = file
		}
	}
	tree[dir+"/memorial.md"], err = s.inputs.storeMemorial(ctx, id)
	return err
}

// AddSchedule adds the schedule ORG-run or ORG-align, for a job of the kind [OrgRunJob] or [OrgAlignJob].
func (s *OrgService) AddSchedule(ctx context.Context, job Job, when, zone string) (ScheduleView, error) {
	suffix := "-run"
	if job.Kind == OrgAlignJob {
		suffix = "-align"
	}
	return s.schedules.Add(ctx, Schedule{Name: string(job.Org) + suffix, When: when, Zone: zone, Job: job})
}

func (s *OrgService) listOrgSchedules(ctx context.Context, id edict.OrgID) ([]ScheduleView, error) {
	all, err := s.schedules.List(ctx)
	return slices.DeleteFunc(all, func(view ScheduleView) bool { return view.Job.Org != id }), err
}

func (s *OrgService) validateOrgJob(ctx context.Context, job *Job) error {
	chart, err := s.GetChart(ctx, job.Org)
	if err != nil {
		return err
	}
	if chart.State == org.Dissolved {
		return i18n.OrgIsDissolved.Invalid(job.Org)
	}
	text := job.Edict.Text // may be empty for an organisation, so validate with a placeholder
	job.Lang = chart.Lang
	job.Edict.Text = cmp.Or(text, chart.Name())
	err = cmp.Or(validateStageInputs(chart, job.Inputs), s.schedules.validateEdictJob(ctx, job))
	job.Edict.Text = text
	return err
}

func (s *OrgService) runOrgJob(ctx context.Context, spec Schedule, run *ScheduleRun) (err error) {
	job, request := spec.Job, spec.newRequest(run)
	if job.Kind == OrgAlignJob && !run.IsManual {
		if err := s.checkAlignmentNeeded(ctx, job.Org); err != nil {
			return err
		}
	}
	var view View
	if job.Kind == OrgRunJob {
		view, err = s.Run(ctx, OrgRunRequest{Org: job.Org, Request: request, Inputs: job.Inputs})
	} else {
		view, err = s.Align(ctx, job.Org, request)
	}
	run.Edict = view.ID
	return err
}

// checkAlignmentNeeded returns an error if the last alignment check is still open, or if no run has ended since that check.
// Skipping the check then saves a model call.
func (s *OrgService) checkAlignmentNeeded(ctx context.Context, id edict.OrgID) error {
	checks, err := s.listOrgEdicts(ctx, id, 1, edict.PurposeAlignment)
	if err != nil || len(checks) == 0 {
		return err
	}
	last := checks[0]
	if !last.State.IsEnded() {
		return i18n.RunSkipped.Invalid(last.ID, last.State.Name())
	}
	runs, err := s.listOrgEdicts(ctx, id, alignmentRunCount, edict.PurposeRun)
	if err == nil && !slices.ContainsFunc(runs, func(run store.Entry) bool { return run.State.IsEnded() && run.StateChangedAt.After(last.IssuedAt) }) {
		return i18n.OrgNoNewRuns.Invalid(last.ID)
	}
	return err
}
