package court

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"go.temporal.io/sdk/client"

	"sansheng/internal/court/schedule"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// ScheduleEdit is a change to a schedule. A nil field keeps its value.
type ScheduleEdit struct {
	When, Zone *string
	Request    RequestEdit
}

// RequestEdit is a change to the fields of a scheduled [Request]. A nil field keeps its value, and an empty list clears it.
type RequestEdit struct {
	Text, Template, Repo, OutputParent *string
	// Values are merged into the stored values, which a change of Template first discards.
	Values                        map[string]string
	Files, Checks, ProtectedGlobs *[]string
	Fast, AllowNet                *bool
	CandidateCount                *int
	// Budget's zero caps keep their values.
	Budget edict.Budget
}

func assignIfSet[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

func (e RequestEdit) applyTo(request Request) Request {
	values := map[string]string{}
	if e.Template == nil || *e.Template == request.Template {
		maps.Copy(values, request.Values)
	}
	if e.Repo != nil && request.Repo != "" { // a template's repo parameter has a copy of the old Repo, which would take precedence
		maps.DeleteFunc(values, func(_, value string) bool { return value == request.Repo })
	}
	maps.Copy(values, e.Values)
	request.Values = values
	assignIfSet(&request.Text, e.Text)
	assignIfSet(&request.Template, e.Template)
	assignIfSet(&request.Repo, e.Repo)
	assignIfSet(&request.OutputParent, e.OutputParent)
	assignIfSet(&request.Files, e.Files)
	assignIfSet(&request.Checks, e.Checks)
	assignIfSet(&request.ProtectedGlobs, e.ProtectedGlobs)
	assignIfSet(&request.Fast, e.Fast)
	assignIfSet(&request.AllowNet, e.AllowNet)
	if e.CandidateCount != nil {
		request.CandidateCount = e.CandidateCount
	}
	request.Budget = e.Budget.WithDefaults(request.Budget)
	return request
}

func hasSameInputs(a, b Request) bool {
	return a.Text == b.Text && a.Template == b.Template && a.Repo == b.Repo && maps.Equal(a.Values, b.Values) && slices.Equal(a.Files, b.Files)
}

// Edit changes a schedule and keeps its runs. After a change to the text or the inputs, the next run drafts a new plan.
func (s *ScheduleService) Edit(ctx context.Context, name string, edit ScheduleEdit) (ScheduleView, error) {
	stored, err := s.loadSchedule(ctx, name)
	if err != nil {
		return ScheduleView{}, err
	}
	spec, err := s.applyEdit(ctx, stored, edit)
	if err != nil {
		return ScheduleView{}, err
	}
	err = s.withScheduleClient(ctx, func(ctx context.Context, schedules client.ScheduleClient) error {
		if spec.When != stored.When || spec.Zone != stored.Zone {
			return s.reschedule(ctx, schedules, spec)
		}
		if err := spec.createInTemporal(ctx, schedules); err != nil { // completes an interrupted edit
			return i18n.CourtUnreachable.Err(err)
		}
		return s.store.Schedules.Update(ctx, name, spec)
	})
	if err != nil {
		return ScheduleView{}, err
	}
	return s.Get(ctx, name)
}

// applyEdit returns spec with edit applied. It validates only the times and the parts that edit has.
func (s *ScheduleService) applyEdit(ctx context.Context, spec Schedule, edit ScheduleEdit) (Schedule, error) {
	stored, hasRequestEdit := spec, !reflect.ValueOf(edit.Request).IsZero()
	if !hasRequestEdit && edit.When == nil && edit.Zone == nil {
		return spec, i18n.EmptyScheduleEdit.Invalid(spec.Name)
	}
	assignIfSet(&spec.When, edit.When)
	assignIfSet(&spec.Zone, edit.Zone)
	if spec.When != stored.When || spec.Zone != stored.Zone {
		if err := schedule.Validate(spec.When, spec.Zone); err != nil {
			return spec, err
		}
	} else if err := spec.validateTimes(); err != nil {
		return spec, err
	}
	if !hasRequestEdit {
		return spec, nil
	}
	if spec.Job.Kind == BriefingJob {
		return spec, i18n.BriefingEditHasEdict.Invalid(spec.Name)
	}
	spec.Job.Edict = edit.Request.applyTo(spec.Job.Edict)
	if err := s.validateJob(ctx, &spec.Job); err != nil {
		return spec, err
	}
	if !hasSameInputs(stored.Job.Edict, spec.Job.Edict) {
		spec.InputsEditedAt = time.Now()
	}
	return spec, nil
}

// reschedule saves spec and replaces its Temporal Schedule. If it is interrupted, [ScheduleService.Reconcile] creates the
// Temporal Schedule from the store.
func (s *ScheduleService) reschedule(ctx context.Context, schedules client.ScheduleClient, spec Schedule) error {
	if err := deleteTemporalSchedule(ctx, schedules, spec.Name); err != nil {
		return i18n.CourtUnreachable.Err(err)
	}
	spec.ActiveSince, spec.SyntaxVersion = time.Now(), schedule.SyntaxVersion
	if err := s.store.Schedules.Update(ctx, spec.Name, spec); err != nil {
		return err
	}
	if err := spec.createInTemporal(ctx, schedules); err != nil {
		return i18n.CourtUnreachable.Err(err)
	}
	return nil
}
