package api

import (
	"cmp"
	"context"
	"strings"

	"sansheng/internal/court"
	"sansheng/internal/edict"
)

// scheduleEdit has the fields of newSchedule that can be changed. An omitted field keeps its value.
type scheduleEdit struct {
	When     *string           `json:"when,omitempty"`
	Zone     *string           `json:"zone,omitempty" maxLength:"100"`
	Text     *string           `json:"text,omitempty"`
	Template *string           `json:"template,omitempty" doc:"Changing it discards the stored values"`
	Values   map[string]string `json:"values,omitempty"   doc:"Merged into the stored values"`
	Repo     *string           `json:"repo,omitempty"     doc:"A name from /api/v1/folders, or empty for none"`
	Fast     *bool             `json:"fast,omitempty"`
	AllowNet *bool             `json:"allow_net,omitempty"`
	Budget   edict.Budget      `json:"budget,omitzero"`

	Checks         *[]string `json:"checks,omitempty"  doc:"Replaces the list"`
	ProtectedGlobs *[]string `json:"protect,omitempty" doc:"Replaces the list"`
	CandidateCount *int      `json:"candidates,omitempty"`
}

type scheduleEditInput struct {
	Name string `path:"name"`
	Body scheduleEdit
}

func (a *api) editSchedule(ctx context.Context, in *scheduleEditInput) (court.ScheduleView, error) {
	stored, err := a.court.Schedules.Get(ctx, in.Name)
	if err != nil {
		return court.ScheduleView{}, err
	}
	body := in.Body
	edit := court.ScheduleEdit{When: body.When, Zone: body.Zone, Request: court.RequestEdit{
		Template: body.Template, Fast: body.Fast, AllowNet: body.AllowNet, Budget: body.Budget,
		Checks: body.Checks, ProtectedGlobs: body.ProtectedGlobs, CandidateCount: body.CandidateCount,
	}}
	if body.Text != nil {
		edit.Request.Text = new(strings.TrimSpace(*body.Text))
	}
	// Only the new paths are remote. The stored ones may be local paths from the CLI.
	remote := court.Request{Repo: *cmp.Or(body.Repo, new("")), Lang: cmp.Or(stored.Job.Edict.Lang, stored.Job.Lang), Values: body.Values}
	if len(body.Values) > 0 {
		// The edit names the template against which the values were validated, in case of a concurrent edit.
		edit.Request.Template = cmp.Or(body.Template, &stored.Job.Edict.Template)
		remote.Template = *edit.Request.Template
	}
	return a.withRemoteRequest(ctx, remote, nil, func(ctx context.Context, local court.Request) (court.ScheduleView, error) {
		edit.Request.Values = local.Values
		if body.Repo != nil {
			edit.Request.Repo = &local.Repo
		}
		return a.court.Schedules.Edit(ctx, in.Name, edit)
	})
}
