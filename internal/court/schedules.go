package court

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"sansheng/internal/config"
	"sansheng/internal/court/schedule"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

// ScheduleService manages schedules and runs their jobs.
type ScheduleService struct {
	store    *store.Store
	reader   *snapshot.Reader
	settings *config.Settings
	engine   Engine

	records   *RecordService
	workflows *WorkflowService
	templates *TemplateService
	edicts    *EdictService
	briefings *BriefingService
	// orgJobHandler is injected, because OrgService depends on this service.
	orgJobHandler jobHandler
}

const (
	// maxScheduleNameLength leaves space for the timestamp in an edict's id.
	maxScheduleNameLength = 48
	// catchUpWindow is how long after its due time a missed run still starts.
	catchUpWindow = 365 * 24 * time.Hour
	// Limits on the upcoming and past runs in a view.
	maxNextRuns, maxPastRuns = 3, 10
)

// Schedule is a job and when to run it. It is saved in the store, so that reads need no server, and a Temporal Schedule
// triggers it.
type Schedule struct {
	Name string `json:"name"`
	// When is a cron expression or natural language, as accepted by [schedule.Parse]. Zone defaults to this machine's.
	When string `json:"when"`
	Zone string `json:"zone,omitempty"`
	Job  Job    `json:"job"`

	Paused bool `json:"paused,omitempty"`
	// ActiveSince is when the schedule was added, or last resumed or rescheduled. Runs that were due earlier are skipped.
	ActiveSince time.Time `json:"since,omitzero"`
	// CreatedAt separates the runs from those of a deleted schedule with the same name. It is zero if v0.1.0 added the schedule.
	CreatedAt time.Time `json:"created,omitzero"`
	// InputsEditedAt is when the text or the inputs were last edited. The plans of earlier runs are not reused.
	InputsEditedAt time.Time `json:"inputs_edited,omitzero"`
	// SyntaxVersion is the [schedule.SyntaxVersion] with which When was converted for Temporal.
	SyntaxVersion int `json:"syntax_version,omitempty"`
}

// ScheduleView is a schedule with the times of its next runs, and its past runs, newest first.
type ScheduleView struct {
	Schedule
	NextRunTimes []time.Time   `json:"next"`
	Runs         []ScheduleRun `json:"runs"`
	// Problem is why the stored When or Zone is invalid. The schedule does not run until it is edited.
	Problem string `json:"problem,omitempty"`
	// HasWorker reports whether a long-running worker exists to run the schedule.
	HasWorker bool `json:"attended"`
}

// Add validates spec's times and job, and saves it.
func (s *ScheduleService) Add(ctx context.Context, spec Schedule) (ScheduleView, error) {
	if edict.ID(spec.Name).Validate() != nil || len(spec.Name) > maxScheduleNameLength {
		return ScheduleView{}, i18n.BadScheduleName.Invalid(spec.Name, maxScheduleNameLength)
	}
	spec.Zone = cmp.Or(spec.Zone, schedule.LocalZone())
	spec.ActiveSince = time.Now()
	spec.CreatedAt, spec.SyntaxVersion = spec.ActiveSince, schedule.SyntaxVersion
	if err := schedule.Validate(spec.When, spec.Zone); err != nil {
		return ScheduleView{}, err
	}
	if err := s.validateJob(ctx, &spec.Job); err != nil {
		return ScheduleView{}, err
	}
	err := s.withScheduleClient(ctx, func(ctx context.Context, schedules client.ScheduleClient) error {
		if added, err := s.store.Schedules.Add(ctx, spec.Name, spec); err != nil || !added {
			return cmp.Or(err, i18n.ScheduleExists.Invalid(spec.Name))
		}
		// An interrupted deletion may have left a Temporal Schedule with this name.
		err := deleteTemporalSchedule(ctx, schedules, spec.Name)
		if err == nil {
			err = spec.createInTemporal(ctx, schedules)
		}
		if err != nil {
			return errors.Join(i18n.CourtUnreachable.Err(err), s.store.Schedules.Delete(ctx, spec.Name))
		}
		return nil
	})
	if err != nil {
		return ScheduleView{}, err
	}
	return s.buildScheduleView(ctx, spec)
}

func formatScheduleID(name string) string { return "sansheng-" + name }

// validateTimes returns an error if When or Zone cannot be parsed, as when an earlier version stored a text that is now rejected.
func (s Schedule) validateTimes() error {
	_, err := schedule.Parse(s.When, s.Zone)
	return err
}

func (s Schedule) createInTemporal(ctx context.Context, schedules client.ScheduleClient) error {
	recurrence, err := schedule.Parse(s.When, s.Zone)
	if err != nil {
		return err
	}
	_, err = schedules.Create(ctx, client.ScheduleOptions{
		ID: formatScheduleID(s.Name), Spec: recurrence.Spec(time.Now()), Paused: s.Paused,
		// If several runs were missed, as during system sleep, the first one fires and the others are skipped.
		Overlap: enums.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: catchUpWindow,
		Action: &client.ScheduleWorkflowAction{ID: "_schedule-" + s.Name, Workflow: edict.ScheduleWorkflow, Args: []any{s.Name}, TaskQueue: edict.ScheduleQueue},
	})
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return nil
	}
	return err
}

func deleteTemporalSchedule(ctx context.Context, schedules client.ScheduleClient, name string) error {
	err := schedules.GetHandle(ctx, formatScheduleID(name)).Delete(ctx)
	if _, isNotFound := errors.AsType[*serviceerror.NotFound](err); isNotFound {
		return nil
	}
	return err
}

func (s *ScheduleService) withScheduleClient(ctx context.Context, callback func(context.Context, client.ScheduleClient) error) error {
	temporalClient, err := s.engine.Connect(ctx, ModeControl)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	return callback(ctx, temporalClient.ScheduleClient())
}

// Reconcile creates the schedules that are missing from Temporal, as after a crash or a restore. It replaces those whose
// times an upgrade may have changed.
func (s *ScheduleService) Reconcile(ctx context.Context) error {
	all, err := s.store.Schedules.List[Schedule](ctx)
	if err != nil || len(all) == 0 {
		return err
	}
	return s.withScheduleClient(ctx, func(ctx context.Context, schedules client.ScheduleClient) (err error) {
		for _, spec := range all {
			if spec.validateTimes() != nil { // a retry cannot succeed, and the schedule's view reports the error
				continue
			}
			if schedule.MayHaveChangedMeaning(spec.When, spec.SyntaxVersion) {
				err = errors.Join(err, s.reschedule(ctx, schedules, spec))
			} else {
				err = errors.Join(err, spec.createInTemporal(ctx, schedules))
			}
		}
		return err
	})
}

// List returns all schedules, sorted by name.
func (s *ScheduleService) List(ctx context.Context) ([]ScheduleView, error) {
	all, err := s.store.Schedules.List[Schedule](ctx)
	views := make([]ScheduleView, len(all))
	for i := 0; i < len(all) && err == nil; i++ {
		views[i], err = s.buildScheduleView(ctx, all[i])
	}
	return views, err
}

// Get returns one schedule.
func (s *ScheduleService) Get(ctx context.Context, name string) (ScheduleView, error) {
	spec, err := s.loadSchedule(ctx, name)
	if err != nil {
		return ScheduleView{}, err
	}
	return s.buildScheduleView(ctx, spec)
}

func (s *ScheduleService) loadSchedule(ctx context.Context, name string) (Schedule, error) {
	all, err := s.store.Schedules.List[Schedule](ctx)
	if i := slices.IndexFunc(all, func(spec Schedule) bool { return spec.Name == name }); i >= 0 {
		return all[i], nil
	}
	return Schedule{}, cmp.Or(err, i18n.UnknownSchedule.Invalid(name))
}

func (s *ScheduleService) buildScheduleView(ctx context.Context, spec Schedule) (ScheduleView, error) {
	view := ScheduleView{Schedule: spec, NextRunTimes: []time.Time{}, Runs: []ScheduleRun{}, HasWorker: s.engine.HasLongRunningWorker()}
	recurrence, err := schedule.Parse(spec.When, spec.Zone)
	if err != nil {
		view.Problem = i18n.LocalizeError(err, spec.Job.Lang)
	} else if !spec.Paused {
		for next := recurrence.Next(time.Now()); !next.IsZero() && len(view.NextRunTimes) < maxNextRuns; next = recurrence.Next(next) {
			view.NextRunTimes = append(view.NextRunTimes, next)
		}
	}
	runs, err := s.store.Schedules.ListRuns[ScheduleRun](ctx, spec.Name, maxPastRuns)
	for _, run := range runs {
		if run.Edict != "" {
			record, readErr := s.store.GetRecord(ctx, run.Edict)
			if i18n.UnknownEdict.Is(readErr) { // the run's edict has been deleted
				continue
			}
			run.State = record.State
			err = cmp.Or(err, readErr)
		}
		view.Runs = append(view.Runs, run)
	}
	return view, err
}

// SetPaused pauses or unpauses a schedule. A running edict is unaffected.
func (s *ScheduleService) SetPaused(ctx context.Context, name string, paused bool) (ScheduleView, error) {
	spec, err := s.loadSchedule(ctx, name)
	if err != nil {
		return ScheduleView{}, err
	}
	if err := spec.validateTimes(); err != nil {
		return ScheduleView{}, err
	}
	if spec.Paused && !paused {
		spec.ActiveSince = time.Now()
	}
	spec.Paused = paused
	err = s.withScheduleClient(ctx, func(ctx context.Context, schedules client.ScheduleClient) error {
		err := spec.createInTemporal(ctx, schedules)
		if handle := schedules.GetHandle(ctx, formatScheduleID(name)); err == nil && paused {
			err = handle.Pause(ctx, client.SchedulePauseOptions{})
		} else if err == nil {
			err = handle.Unpause(ctx, client.ScheduleUnpauseOptions{})
		}
		if err != nil {
			return i18n.CourtUnreachable.Err(err)
		}
		return s.store.Schedules.Update(ctx, name, spec)
	})
	if err != nil {
		return ScheduleView{}, err
	}
	return s.buildScheduleView(ctx, spec)
}

// Delete deletes a schedule, but not the edicts that it issued.
func (s *ScheduleService) Delete(ctx context.Context, name string) error {
	if _, err := s.loadSchedule(ctx, name); err != nil {
		return err
	}
	return s.withScheduleClient(ctx, func(ctx context.Context, schedules client.ScheduleClient) error {
		if err := deleteTemporalSchedule(ctx, schedules, name); err != nil {
			return i18n.CourtUnreachable.Err(err)
		}
		return s.store.Schedules.Delete(ctx, name)
	})
}
