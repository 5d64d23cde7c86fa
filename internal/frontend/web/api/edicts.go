package api

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach"
)

// EdictPath is the path parameter that identifies an edict.
type EdictPath struct {
	ID edict.ID `path:"id" pattern:"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"`
}

type edictQuery struct {
	State    string        `query:"state"    doc:"One state, or several with commas"`
	Search   string        `query:"search"   doc:"Looked for in the id, title, text, summary and names of outputs" maxLength:"1000"`
	Ministry edict.AgentID `query:"ministry" doc:"Only edicts that give this ministry a step" maxLength:"100"`
	Archived string        `query:"archived" doc:"Only those in the archive, or only those outside it" enum:"true,false"`
	Cursor   string        `query:"cursor"   doc:"The next of the page before"`
	Limit    int           `query:"limit"    minimum:"1" maximum:"1000" default:"50"`
}

// EdictParams is the parameters shared by immediate and scheduled edicts.
type EdictParams struct {
	Text     string            `json:"text,omitempty"      doc:"With a template, it is added at the end"`
	Template string            `json:"template,omitempty"`
	Values   map[string]string `json:"values,omitempty"    doc:"The template's parameters. A file is filled by an attachment"`
	Repo     string            `json:"repo,omitempty"      doc:"The repository to work on: a name from /api/v1/folders"`
	Fast     bool              `json:"fast,omitempty"      doc:"Skip review and inspection if the plan is one step with no checks"`
	AllowNet bool              `json:"allow_net,omitempty" doc:"Let commands reach the network"`
	Budget   edict.Budget      `json:"budget,omitzero"`

	Checks         []string `json:"checks,omitempty"  doc:"Shell commands that must exit 0 on the final files. At most 16, of 16 KiB each"`
	ProtectedGlobs []string `json:"protect,omitempty" doc:"Paths or globs that no step may change, such as tests or *.lock. At most 100"`
	CandidateCount *int     `json:"candidates,omitempty" doc:"How many times each step with checks is attempted in parallel, from 1 (the default) to 8"`
}

func (p EdictParams) toRequest(ctx context.Context) court.Request {
	return court.Request{
		Text: p.Text, Template: p.Template, Values: p.Values, Lang: getLanguage(ctx), Repo: p.Repo, Fast: p.Fast, AllowNet: p.AllowNet, Budget: p.Budget,
		Checks: p.Checks, ProtectedGlobs: p.ProtectedGlobs, CandidateCount: p.CandidateCount,
	}
}

type newEdict struct {
	EdictParams
	ID          edict.ID     `json:"id,omitempty"          doc:"Sending the same id and text again returns that edict and starts nothing"`
	After       edict.ID     `json:"after,omitempty"       doc:"Start from the files and outcome of this edict" pattern:"^[A-Za-z0-9_-]*$"`
	Until       edict.Stage  `json:"until,omitempty"       doc:"Pause after this stage" enum:"draft,review"`
	Attachments []attachment `json:"attachments,omitempty" maxItems:"5000"`
}

type attachment struct {
	Name  string     `json:"name"            doc:"The agents see it as inputs/NAME" maxLength:"255"`
	Hash  edict.Hash `json:"hash"            doc:"From /api/v1/uploads" pattern:"^[0-9a-f]{64}$"`
	Param string     `json:"param,omitempty" doc:"The template's file parameter that it fills"`
}

// withRemoteRequest runs operation on a request that may not refer to local file paths.
func (a *api) withRemoteRequest[Out any](ctx context.Context, request court.Request, files []attachment, operation func(context.Context, court.Request) (Out, error)) (out Out, err error) {
	uploads := make([]court.Upload, len(files))
	for i, file := range files {
		uploads[i] = court.Upload(file)
	}
	err = a.court.Uploads.WithRemoteRequest(ctx, request, uploads, func(local court.Request) (err error) {
		out, err = operation(ctx, local)
		return err
	})
	return out, err
}

type sharedDirectoryList struct {
	Directories []string `json:"folders"`
}

type uploadResponse struct {
	Hash edict.Hash `json:"hash"`
}

// uploadInput exposes the body as a stream, so that a large file is never held in memory.
type uploadInput struct{ content io.Reader }

func (u *uploadInput) Resolve(ctx huma.Context) []error {
	u.content = ctx.BodyReader()
	return nil
}

type board struct {
	Columns []court.Column `json:"columns"`
}

func (a *api) registerEdicts() {
	a.handle("GET /api/v1/edicts", "list-edicts", "List edicts, newest first", func(ctx context.Context, in *edictQuery) (court.Page, error) {
		query := court.Query{State: in.State, Search: in.Search, Ministry: in.Ministry, Cursor: in.Cursor, Limit: in.Limit}
		if in.Archived != "" {
			query.Archived = new(in.Archived == "true")
		}
		return a.court.Records.List(ctx, query)
	})
	a.handle("GET /api/v1/edicts/{id}", "get-edict", "Read an edict", func(ctx context.Context, in *EdictPath) (court.View, error) {
		return a.court.Records.Get(ctx, in.ID)
	})
	a.handle("GET /api/v1/board", "get-board", "Read the board", func(ctx context.Context, _ *noInput) (board, error) {
		columns, err := a.court.Records.GetBoard(ctx)
		return board{columns}, err
	})
	a.handle("POST /api/v1/edicts", "issue-edict", "Issue an edict", func(ctx context.Context, in *struct{ Body newEdict }) (court.View, error) {
		request := in.Body.toRequest(ctx)
		request.ID, request.After, request.PauseAfterStage = in.Body.ID, in.Body.After, in.Body.Until
		return a.withRemoteRequest(ctx, request, in.Body.Attachments, a.court.Edicts.Issue)
	})
	a.handle("GET /api/v1/folders", "list-folders", "List the directories that are linked into folders/ in the home", func(context.Context, *noInput) (sharedDirectoryList, error) {
		return sharedDirectoryList{a.court.Uploads.ListSharedDirectories()}, nil
	})
	a.handle("POST /api/v1/uploads", "upload", "Upload the content of an attachment", func(ctx context.Context, in *uploadInput) (uploadResponse, error) {
		hash, err := a.court.Uploads.Put(ctx, in.content)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			err = i18n.WebUploadTooLarge.Invalid(attach.MaxFileSize >> 20)
		}
		return uploadResponse{hash}, err
	})
	a.huma.OpenAPI().Paths["/api/v1/uploads"].Post.RequestBody = &huma.RequestBody{
		Content: map[string]*huma.MediaType{"application/octet-stream": {Schema: &huma.Schema{Type: "string", Format: "binary"}}},
	}
	for verb, summary := range map[string]string{"archive": "Take an edict that has ended off the board", "unarchive": "Put an edict back on the board"} {
		a.handle("POST /api/v1/edicts/{id}/"+verb, verb+"-edict", summary, func(ctx context.Context, in *EdictPath) (court.View, error) {
			return a.court.Records.SetArchived(ctx, in.ID, verb == "archive")
		})
	}
}

// orderInput is the input of an order with an optional body.
type orderInput[T any] struct {
	EdictPath
	Body *T
}

type haltRequest struct {
	Reason string `json:"reason,omitempty" maxLength:"2000"`
}

type resumeRequest struct {
	Amend    string       `json:"amend,omitempty" doc:"Added to the edict, which is then drafted and reviewed again"`
	Until    edict.Stage  `json:"until,omitempty" doc:"Pause again after this stage" enum:"draft,review"`
	Budget   edict.Budget `json:"budget,omitzero" doc:"Replaces the caps that it sets"`
	AllowNet bool         `json:"allow_net,omitempty" doc:"Let commands reach the network from now on. False revokes nothing"`
}

type retryRequest struct {
	Budget   edict.Budget `json:"budget,omitzero"`
	AllowNet bool         `json:"allow_net,omitempty" doc:"Let commands reach the network from now on. False revokes nothing"`
}

type steerRequest struct {
	Text string `json:"text" doc:"An instruction for the running steps, later steps and the inspector. It grants nothing"`
}

type ruling struct {
	Ruling              edict.Ruling `json:"ruling"         enum:"approve,redraft,answer,abandon"`
	Text                string       `json:"text,omitempty" doc:"The answer, or guidance for the next draft"`
	RulingRequestNumber int          `json:"seen,omitempty" doc:"The edict's waits as you read it. The ruling is refused if the edict has moved on since"`
}

type rulingInput struct {
	EdictPath
	Body ruling
}

func (a *api) registerOrders() {
	for verb, summary := range map[edict.Verb]string{edict.Pause: "Pause an edict", edict.Cancel: "Cancel an edict"} {
		a.handle("POST /api/v1/edicts/{id}/"+string(verb), string(verb)+"-edict", summary, func(ctx context.Context, in *orderInput[haltRequest]) (court.View, error) {
			return a.court.Edicts.SendOrder(ctx, in.ID, edict.Order{Verb: verb, Reason: valueOrZero(in.Body).Reason}, false)
		})
	}
	a.handle("POST /api/v1/edicts/{id}/resume", "resume-edict", "Resume a paused or blocked edict, or amend a running one", func(ctx context.Context, in *orderInput[resumeRequest]) (court.View, error) {
		body := valueOrZero(in.Body)
		return a.court.Edicts.SendOrder(ctx, in.ID, edict.Order{Verb: edict.Resume, Amendment: body.Amend, PauseAfterStage: body.Until, Budget: body.Budget, AllowNet: body.AllowNet}, false)
	})
	a.handle("POST /api/v1/edicts/{id}/steer", "steer-edict", "Send an instruction to an unfinished edict, without a redraft", func(ctx context.Context, in *orderInput[steerRequest]) (court.View, error) {
		return a.court.Edicts.SendOrder(ctx, in.ID, edict.Order{Verb: edict.Steer, Text: valueOrZero(in.Body).Text}, false)
	})
	a.handle("POST /api/v1/edicts/{id}/rule", "rule-on-edict", "Rule on a third veto, a question or a petition", func(ctx context.Context, in *rulingInput) (court.View, error) {
		return a.court.Edicts.SendOrder(ctx, in.ID, edict.Order{Verb: edict.SubmitRuling, Ruling: in.Body.Ruling, Text: in.Body.Text, RulingRequestNumber: in.Body.RulingRequestNumber}, false)
	})
	a.handle("POST /api/v1/edicts/{id}/retry", "retry-edict", "Run an incomplete or cancelled edict again", func(ctx context.Context, in *orderInput[retryRequest]) (court.View, error) {
		body := valueOrZero(in.Body)
		return a.court.Edicts.Retry(ctx, in.ID, court.RetryOptions{Budget: body.Budget, AllowNet: body.AllowNet}, false)
	})
}
