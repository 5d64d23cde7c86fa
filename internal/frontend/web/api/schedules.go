package api

import (
	"context"
	"reflect"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

type schedulePath struct {
	Name string `path:"name"`
}

type newSchedule struct {
	Name     string `json:"name,omitempty"  doc:"Needed. It begins the id of each run"`
	When     string `json:"when,omitempty"  doc:"Needed. Cron, or plain words such as weekdays 09:00"`
	Zone     string `json:"zone,omitempty"  doc:"Such as Asia/Shanghai. Left out, the server's" maxLength:"100"`
	Briefing bool   `json:"brief,omitempty" doc:"Present the morning brief, instead of issuing an edict"`
	EdictParams
}

type scheduleList struct {
	Schedules []court.ScheduleView `json:"schedules"`
}

func (a *api) registerSchedules() {
	a.handle("GET /api/v1/schedules", "list-schedules", "List schedules, with their next and latest runs", func(ctx context.Context, _ *noInput) (scheduleList, error) {
		all, err := a.court.Schedules.List(ctx)
		return scheduleList{all}, err
	})
	a.handle("POST /api/v1/schedules", "add-schedule", "Add a schedule", func(ctx context.Context, in *struct{ Body newSchedule }) (court.ScheduleView, error) {
		return a.addSchedule(ctx, in.Body)
	})
	a.handle("GET /api/v1/schedules/{name}", "get-schedule", "Read a schedule", func(ctx context.Context, in *schedulePath) (court.ScheduleView, error) {
		return a.court.Schedules.Get(ctx, in.Name)
	})
	a.handle("PATCH /api/v1/schedules/{name}", "edit-schedule", "Change a schedule; omitted fields and its runs stay", a.editSchedule)
	for verb, summary := range map[string]string{"pause": "Stop a schedule from firing", "resume": "Let a schedule fire again"} {
		a.handle("POST /api/v1/schedules/{name}/"+verb, verb+"-schedule", summary, func(ctx context.Context, in *schedulePath) (court.ScheduleView, error) {
			return a.court.Schedules.SetPaused(ctx, in.Name, verb == "pause")
		})
	}
	a.handleDetached("POST /api/v1/schedules/{name}/run", "run-schedule", "Run a schedule now", func(ctx context.Context, in *schedulePath) (court.ScheduleRun, error) {
		return a.court.Schedules.Run(ctx, in.Name, false)
	})
	a.handle("DELETE /api/v1/schedules/{name}", "delete-schedule", "Delete a schedule; its edicts stay", func(ctx context.Context, in *schedulePath) (success, error) {
		return success{true}, a.court.Schedules.Delete(ctx, in.Name)
	})
}

func (a *api) addSchedule(ctx context.Context, in newSchedule) (court.ScheduleView, error) {
	schedule := court.Schedule{Name: in.Name, When: in.When, Zone: in.Zone, Job: court.Job{Kind: court.BriefingJob, Lang: getLanguage(ctx)}}
	if in.Briefing {
		if !reflect.ValueOf(in.EdictParams).IsZero() {
			return court.ScheduleView{}, i18n.WebBriefingTakesNoEdict.Invalid()
		}
		return a.court.Schedules.Add(ctx, schedule)
	}
	return a.withRemoteRequest(ctx, in.toRequest(ctx), nil, func(ctx context.Context, local court.Request) (court.ScheduleView, error) {
		schedule.Job.Kind, schedule.Job.Edict = court.EdictJob, local
		return a.court.Schedules.Add(ctx, schedule)
	})
}

type templatePath struct {
	Name string `path:"name"`
}

type newTemplate struct {
	Edict        edict.ID          `json:"edict"            doc:"One that has ended" pattern:"^[A-Za-z0-9_-]*$"`
	Name         string            `json:"name"`
	Placeholders map[string]string `json:"blanks,omitempty" doc:"Each parameter, and the words of the edict that it takes the place of"`
}

type templateList struct {
	Templates []court.TemplateView `json:"templates"`
}

func (a *api) registerTemplates() {
	a.handle("GET /api/v1/templates", "list-templates", "List templates, with estimates from their past runs", func(ctx context.Context, _ *noInput) (templateList, error) {
		all, err := a.court.Templates.List(ctx, getLanguage(ctx))
		return templateList{all}, err
	})
	a.handle("GET /api/v1/templates/{name}", "get-template", "Read a template", func(ctx context.Context, in *templatePath) (court.TemplateView, error) {
		return a.court.Templates.Get(ctx, in.Name, getLanguage(ctx))
	})
	a.handle("POST /api/v1/templates", "save-template", "Save an edict as a template", func(ctx context.Context, in *struct{ Body newTemplate }) (court.TemplateView, error) {
		return a.court.Templates.Save(ctx, court.SaveTemplateRequest(in.Body))
	})
}
