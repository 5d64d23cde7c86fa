package api

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"path"
	"strings"

	"sansheng/agents/org"
	"sansheng/internal/court"
	"sansheng/internal/court/registry"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// OrgPath is the path parameter that identifies an organisation.
type OrgPath struct {
	ID edict.OrgID `path:"id" pattern:"^[a-z0-9_-]{1,64}$"`
}

// OrgVersionPath identifies one version of an organisation.
type OrgVersionPath struct {
	OrgPath
	Version int `query:"version" doc:"Left out, the latest" minimum:"0"`
}

type orgInput[T any] struct {
	OrgPath
	Body *T
}

type newOrg struct {
	Text        string       `json:"text"                  doc:"What the organisation is for"`
	ID          edict.OrgID  `json:"id,omitempty"`
	Align       string       `json:"align,omitempty"       doc:"When the Master checks alignment, or never. Left out, Monday at 09:00"`
	Zone        string       `json:"zone,omitempty"        maxLength:"100"`
	Budget      edict.Budget `json:"budget,omitzero"       doc:"The Master's, which caps each of its edicts"`
	Attachments []attachment `json:"attachments,omitempty" doc:"They become reference files" maxItems:"200"`
}

// OrgEdictParams is the parameters shared by a run, an alignment check and a request for a skill agent.
type OrgEdictParams struct {
	Text   string       `json:"text,omitempty"`
	Budget edict.Budget `json:"budget,omitzero"`
}

// RunParams is the parameters shared by immediate and scheduled runs.
type RunParams struct {
	OrgEdictParams
	Inputs   map[edict.StepID]string `json:"inputs,omitempty"    doc:"Words for single stages"`
	AllowNet bool                    `json:"allow_net,omitempty" doc:"Let commands reach the network"`
}

func (p RunParams) toRequest() court.Request {
	return court.Request{Text: p.Text, Budget: p.Budget, AllowNet: p.AllowNet}
}

type newRun struct {
	RunParams
	ID          edict.ID     `json:"id,omitempty"          pattern:"^[A-Za-z0-9_-]*$"`
	Rerun       bool         `json:"again,omitempty"       doc:"Do an earlier run again, but only the stages whose inputs have changed"`
	RerunOf     edict.ID     `json:"of,omitempty"          doc:"The run to do again. Left out, the latest" pattern:"^[A-Za-z0-9_-]*$"`
	Attachments []attachment `json:"attachments,omitempty" maxItems:"5000"`
}

type orgSchedule struct {
	RunParams
	When  string `json:"when,omitempty"  doc:"Needed. Cron, or plain words such as fri 09:00"`
	Zone  string `json:"zone,omitempty"  maxLength:"100"`
	Align bool   `json:"align,omitempty" doc:"Check alignment, instead of running the pipeline"`
}

// ChangeReason is the body of a change whose reason is stored with the version.
type ChangeReason struct {
	Reason string `json:"reason,omitempty" doc:"Kept with the version"`
}

type rollback struct {
	ChangeReason
	Version int `json:"version" minimum:"1"`
}

type referenceQuery struct {
	OrgVersionPath
	Path string `query:"path" required:"true"`
}

type referenceChange struct {
	ChangeReason
	Path   string `json:"path"`
	Text   string `json:"text,omitempty"`
	Remove bool   `json:"remove,omitempty" doc:"Remove the file, instead of giving it that text"`
}

type orgImportRequest struct {
	ChangeReason
	Directory string      `json:"folder" doc:"A name from /api/v1/folders"`
	ID        edict.OrgID `json:"id,omitempty"`
}

func (a *api) registerOrgs() {
	a.handle("GET /api/v1/orgs", "list-orgs", "List organisations", func(ctx context.Context, _ *noInput) (court.OrgList, error) {
		return a.court.Orgs.List(ctx)
	})
	a.handle("GET /api/v1/orgs/{id}", "get-org", "Read an organisation", func(ctx context.Context, in *OrgVersionPath) (court.OrgView, error) {
		return a.court.Orgs.Get(ctx, in.ID, in.Version)
	})
	a.handle("GET /api/v1/orgs/{id}/versions", "list-org-versions", "Read an organisation's history", func(ctx context.Context, in *OrgPath) (court.OrgHistory, error) {
		return a.court.Orgs.GetHistory(ctx, in.ID)
	})
	a.handle("GET /api/v1/skill-agents", "list-skill-agents", "List skill agents, with their calls, failures and time", func(ctx context.Context, _ *noInput) (court.SkillAgentList, error) {
		return a.court.Skills.ListSkillAgents(ctx)
	})
	a.registerOrgEdicts()
	a.registerOrgChanges()
	a.registerOrgFiles()
}

func (a *api) registerOrgEdicts() {
	a.handle("POST /api/v1/orgs", "found-org", "Issue the edict that founds an organisation", func(ctx context.Context, in *struct{ Body newOrg }) (court.View, error) {
		body := in.Body
		return a.withRemoteRequest(ctx, court.Request{Text: body.Text, Budget: body.Budget}, body.Attachments, func(ctx context.Context, local court.Request) (court.View, error) {
			return a.court.Orgs.Found(ctx, court.FoundOrgRequest{Org: body.ID, Request: local, AlignSchedule: body.Align, Zone: body.Zone})
		})
	})
	a.handle("POST /api/v1/orgs/{id}/runs", "run-org", "Run the pipeline, as an edict", func(ctx context.Context, in *orgInput[newRun]) (court.View, error) {
		body := valueOrZero(in.Body)
		return a.withRemoteRequest(ctx, body.toRequest(), body.Attachments, func(ctx context.Context, local court.Request) (court.View, error) {
			local.ID = body.ID
			return a.court.Orgs.Run(ctx, court.OrgRunRequest{Org: in.ID, Request: local, Inputs: body.Inputs, Rerun: body.Rerun || body.RerunOf != "", RerunOf: body.RerunOf})
		})
	})
	a.handle("POST /api/v1/orgs/{id}/align", "align-org", "Have the Master compare recent runs with the charter", func(ctx context.Context, in *orgInput[OrgEdictParams]) (court.View, error) {
		return a.court.Orgs.Align(ctx, in.ID, RunParams{OrgEdictParams: valueOrZero(in.Body)}.toRequest())
	})
	a.handle("POST /api/v1/orgs/{id}/write-skill", "write-org-skill", "Have the COO write a skill agent, or a new version of one", func(ctx context.Context, in *orgInput[OrgEdictParams]) (court.View, error) {
		return a.court.Orgs.WriteSkill(ctx, in.ID, RunParams{OrgEdictParams: valueOrZero(in.Body)}.toRequest())
	})
	a.handle("POST /api/v1/orgs/{id}/schedules", "schedule-org", "Schedule runs or alignment checks", func(ctx context.Context, in *orgInput[orgSchedule]) (court.ScheduleView, error) {
		body := valueOrZero(in.Body)
		job := court.Job{Kind: court.OrgRunJob, Org: in.ID, Edict: body.toRequest(), Inputs: body.Inputs}
		if body.Align {
			job.Kind = court.OrgAlignJob
		}
		return a.court.Orgs.AddSchedule(ctx, job, body.When, body.Zone)
	})
}

func (a *api) registerOrgChanges() {
	a.handle("POST /api/v1/orgs/{id}/rollback", "roll-back-org", "Make a new version that is as an earlier one was", func(ctx context.Context, in *orgInput[rollback]) (org.Version, error) {
		return a.court.Orgs.RollBack(ctx, in.ID, valueOrZero(in.Body).Version, valueOrZero(in.Body).Reason)
	})
	a.handleDetached("POST /api/v1/orgs/{id}/dissolve", "dissolve-org", "End an organisation; its versions and results stay", func(ctx context.Context, in *orgInput[ChangeReason]) (org.Version, error) {
		return a.court.Orgs.Dissolve(ctx, in.ID, valueOrZero(in.Body).Reason)
	})
	a.handle("PUT /api/v1/orgs/{id}/reference", "set-reference", "Write or remove a reference file", func(ctx context.Context, in *orgInput[referenceChange]) (org.Version, error) {
		body := valueOrZero(in.Body)
		switch {
		case body.Remove && body.Text == "":
			return a.court.Orgs.SetReference(ctx, in.ID, body.Path, nil, body.Reason)
		case body.Remove || body.Text == "":
			return org.Version{}, i18n.WebBadReferenceRequest.Invalid()
		}
		return a.court.Orgs.SetReference(ctx, in.ID, body.Path, strings.NewReader(body.Text), body.Reason)
	})
}

func (a *api) registerOrgFiles() {
	a.handleStream("GET /api/v1/orgs/{id}/reference", "get-reference", "Download a reference file", "application/octet-stream", func(ctx context.Context, in *referenceQuery) (http.HandlerFunc, error) {
		content, err := a.court.Orgs.GetReference(ctx, in.ID, in.Path, in.Version)
		return func(w http.ResponseWriter, _ *http.Request) {
			writeDownload(w, path.Base(in.Path), newCopyFunc(bytes.NewReader(content)))
		}, err
	})
	a.handleStream("GET /api/v1/orgs/{id}/export", "export-org", "Download an organisation as plain files", "application/zip", func(ctx context.Context, in *OrgPath) (http.HandlerFunc, error) {
		write, err := a.court.Orgs.PrepareZip(ctx, in.ID)
		return func(w http.ResponseWriter, _ *http.Request) { writeDownload(w, string(in.ID)+".zip", write) }, err
	})
	a.handle("POST /api/v1/orgs/import", "import-org", "Create or update an organisation from a shared directory", func(ctx context.Context, in *struct{ Body orgImportRequest }) (registry.Result, error) {
		// An empty Repo would resolve to the working directory, so substitute "/", which is rejected as an unknown name.
		return a.withRemoteRequest(ctx, court.Request{Repo: cmp.Or(in.Body.Directory, "/")}, nil, func(ctx context.Context, local court.Request) (registry.Result, error) {
			return a.court.Orgs.Import(ctx, local.Repo, in.Body.ID, in.Body.Reason)
		})
	})
}
