package court

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sansheng/internal/court/schedule"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

// JobKind is the type of a scheduled job. Each has a case in [ScheduleService.findJobHandler].
type JobKind string

// The kinds of job.
const (
	// EdictJob issues an edict, from literal text or a template.
	EdictJob    JobKind = "edict"
	BriefingJob JobKind = "brief"
	// OrgRunJob runs an organisation's pipeline, and OrgAlignJob has the Master check its alignment.
	OrgRunJob   JobKind = "org_run"
	OrgAlignJob JobKind = "org_align"
)

// Job is what a schedule does on each run.
type Job struct {
	Kind JobKind   `json:"kind"`
	Lang i18n.Lang `json:"lang,omitempty"`
	// Edict is for an [EdictJob]. Its files, repository and template are reread for each run.
	Edict Request `json:"edict,omitzero"`
	// Org and Inputs are for an organisation's job, as in [OrgRunRequest].
	Org    edict.OrgID             `json:"org,omitempty"`
	Inputs map[edict.StepID]string `json:"inputs,omitempty"`
}

// ScheduleRun is the outcome of one run of a schedule.
type ScheduleRun struct {
	// ID is derived from the schedule name and the time, so a job can use it as an idempotency key.
	ID    edict.ID  `json:"id"`
	DueAt time.Time `json:"due"`
	// PeriodStart is the start of the period that ends at DueAt.
	PeriodStart time.Time `json:"period_start,omitzero"`
	// RedraftReason is why the run did not get the plan of the last run.
	RedraftReason string `json:"redraft_reason,omitempty"`
	// IsManual is set if the user triggered this run.
	IsManual bool        `json:"asked,omitempty"`
	Edict    edict.ID    `json:"edict,omitempty"`
	State    edict.State `json:"state,omitempty"`
	// Problem is the reason that the job did not run.
	Problem string `json:"problem,omitempty"`
	// Text is the result of a synchronous job. It is not stored.
	Text string `json:"text,omitempty"`
}

type jobHandler struct {
	// validate, if not nil, rejects a job that could never run, and may fill in its defaults.
	validate func(context.Context, *Job) error
	// run may be called again for the same run after a failure or a crash.
	run func(context.Context, Schedule, *ScheduleRun) error
}

func (s *ScheduleService) findJobHandler(kind JobKind) (jobHandler, error) {
	switch kind {
	case EdictJob:
		return jobHandler{s.validateEdictJob, s.runEdictJob}, nil
	case BriefingJob:
		return jobHandler{run: s.runBriefingJob}, nil
	case OrgRunJob, OrgAlignJob:
		return s.orgJobHandler, nil
	}
	return jobHandler{}, i18n.UnknownJob.Invalid(kind)
}

func (s *ScheduleService) validateJob(ctx context.Context, job *Job) error {
	handler, err := s.findJobHandler(job.Kind)
	if err != nil || handler.validate == nil {
		return err
	}
	return handler.validate(ctx, job)
}

// Run runs a schedule's job now, even if the schedule is paused. detach means that the caller will exit without
// running the edict.
func (s *ScheduleService) Run(ctx context.Context, name string, detach bool) (ScheduleRun, error) {
	spec, err := s.loadSchedule(ctx, name)
	if err := cmp.Or(err, s.settings.Check(), s.edicts.validateDetach(detach)); err != nil {
		return ScheduleRun{}, err
	}
	recurrence, err := schedule.Parse(spec.When, spec.Zone)
	if err != nil {
		return ScheduleRun{}, err
	}
	run := spec.newRun(recurrence, time.Now())
	run.IsManual = true
	run.ID, err = s.records.findUnusedID(ctx, string(run.ID)) // two runs may be triggered in the same second
	if err == nil {
		err = s.runJob(ctx, spec, &run)
	}
	if err != nil {
		return run, err
	}
	return run, s.recordRun(ctx, name, run)
}

// Fire runs the job of a schedule that is due, for its latest past occurrence. It returns an error if the caller
// should retry. If isLastAttempt is set, it records the error for the user instead.
func (s *ScheduleService) Fire(ctx context.Context, name string, due time.Time, isLastAttempt bool) error {
	spec, err := s.loadSchedule(ctx, name)
	if i18n.UnknownSchedule.Is(err) || spec.Paused {
		return nil // deleted or paused after it became due
	}
	if err != nil {
		return err
	}
	recurrence, err := schedule.Parse(spec.When, spec.Zone)
	if err != nil { // a retry cannot succeed
		id := edict.ID(name + "-" + schedule.Recurrence{Zone: time.UTC}.Label(due))
		return s.recordRun(ctx, name, ScheduleRun{ID: id, DueAt: due, Problem: i18n.LocalizeError(err, spec.Job.Lang)})
	}
	run := spec.newRun(recurrence, due)
	if run.DueAt.Before(spec.ActiveSince.Truncate(time.Second)) || recurrence.IsSkipped(run.DueAt) {
		return nil
	}
	if hasRun, err := s.store.Schedules.HasRun(ctx, name, run.ID); err != nil || hasRun {
		return err
	}
	if err := s.runJob(ctx, spec, &run); err != nil {
		mayBeTemporary := !i18n.IsInvalid(err) || s.settings.Check() != nil
		if ctx.Err() != nil || !isLastAttempt && mayBeTemporary {
			return err
		}
		run.Problem = i18n.LocalizeError(err, spec.Job.Lang)
	}
	return s.recordRun(ctx, name, run)
}

func (s Schedule) newRun(recurrence schedule.Recurrence, due time.Time) ScheduleRun {
	due = recurrence.Latest(due, time.Now()).Truncate(time.Second)
	return ScheduleRun{ID: edict.ID(s.Name + "-" + recurrence.Label(due)), DueAt: due, PeriodStart: recurrence.GetPeriodStart(due)}
}

// newRequest returns the job's request for run.
func (s Schedule) newRequest(run *ScheduleRun) Request {
	request := s.Job.Edict
	request.ID = run.ID
	if s.Job.Kind != OrgAlignJob {
		request.Occurrence = edict.Occurrence{ScheduledAt: run.DueAt, PeriodStart: run.PeriodStart}
	}
	request.Zone = s.Zone
	request.OutsideSession = true
	return request
}

func (s *ScheduleService) runJob(ctx context.Context, spec Schedule, run *ScheduleRun) error {
	if _, err := s.store.GetRecord(ctx, run.ID); !i18n.UnknownEdict.Is(err) {
		run.Edict = run.ID // an earlier attempt issued the edict; reissuing would fail if its files have changed
		return cmp.Or(err, s.workflows.Reconcile(ctx, run.ID, ModeExecute))
	}
	handler, err := s.findJobHandler(spec.Job.Kind)
	if err != nil {
		return err
	}
	return handler.run(ctx, spec, run)
}

func (s *ScheduleService) recordRun(ctx context.Context, name string, run ScheduleRun) error {
	run.Text = ""
	return s.store.Schedules.AddRun(ctx, name, run.ID, run)
}

func (s *ScheduleService) runBriefingJob(ctx context.Context, spec Schedule, run *ScheduleRun) error {
	created, err := s.briefings.generate(ctx, spec.Job.Lang, true)
	run.Text = created.Text
	return err
}

// validateEdictJob also makes the paths absolute, because the worker has a different working directory.
func (s *ScheduleService) validateEdictJob(_ context.Context, job *Job) (err error) {
	request := &job.Edict
	request.Lang = cmp.Or(request.Lang, job.Lang)
	request.ID = ""
	request.OutputParent = cmp.Or(request.OutputDir, request.OutputParent)
	request.OutputDir = ""
	request.Files = slices.Clone(request.Files)
	paths := []*string{&request.OutputParent, &request.Repo}
	for i := range request.Files {
		paths = append(paths, &request.Files[i])
	}
	for _, path := range paths {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	rendered := *request
	if err := cmp.Or(err, s.templates.applyTemplate(&rendered)); err != nil {
		return err
	}
	for _, path := range append(slices.Clip(rendered.Files), rendered.Repo) {
		if _, err := os.Stat(path); err != nil && path != "" {
			return i18n.ScheduleInputMissing.Invalid(err)
		}
	}
	if _, err := resolveGlobs(rendered.ProtectedGlobs, rendered.Repo); err != nil {
		return err
	}
	request.Values = rendered.Values
	request.Lang = rendered.Lang
	job.Lang = cmp.Or(job.Lang, i18n.DetectLanguage(rendered.Text))
	rendered.ID = "placeholder" // each run has its own ID
	return rendered.validate()
}

// endedRunLookback is how many of a schedule's latest runs are searched for one that has ended.
const endedRunLookback = 20

func (s *ScheduleService) runEdictJob(ctx context.Context, spec Schedule, run *ScheduleRun) error {
	request := spec.newRequest(run)
	if err := s.templates.applyTemplate(&request); err != nil {
		return err
	}
	request.Source = "schedule:" + spec.Name
	pastRuns, pastErr := s.store.Schedules.ListEdictsBySource(ctx, request.Source, endedRunLookback)
	doneRuns, doneErr := s.store.Schedules.ListDoneEdictsBySource(ctx, request.Source, 1)
	if err := cmp.Or(pastErr, doneErr); err != nil {
		return err
	}
	isOfDeletedSchedule := func(entry store.Entry) bool { return entry.IssuedAt.Before(spec.CreatedAt) }
	pastRuns, doneRuns = slices.DeleteFunc(pastRuns, isOfDeletedSchedule), slices.DeleteFunc(doneRuns, isOfDeletedSchedule)
	// Skip this run while the previous run is open, so that runs do not accumulate, unless the user paused that run.
	if !run.IsManual && len(pastRuns) > 0 && !pastRuns[0].State.IsEnded() && pastRuns[0].State != edict.Paused {
		run.Problem = i18n.RunSkipped.Format(spec.Job.Lang, pastRuns[0].ID, pastRuns[0].State.Name())
		return nil
	}
	request.completeRecord = func(record *edict.Record) (err error) {
		if len(doneRuns) > 0 {
			record.Request.Occurrence = record.Request.Occurrence.WithPreviousRun(doneRuns[0].Record)
			err = s.edicts.inputs.addPreviousFiles(ctx, record, doneRuns[0].Record)
		}
		if i := slices.IndexFunc(pastRuns, func(entry store.Entry) bool { return entry.State.IsEnded() }); i >= 0 && err == nil {
			run.RedraftReason, err = s.reusePlan(ctx, spec, pastRuns[i].Record, record)
		}
		return err
	}
	view, err := s.edicts.Issue(ctx, request)
	run.Edict = view.ID
	return err
}
