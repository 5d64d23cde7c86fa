package mcpserver

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/documents"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach"
)

// maxWaitSeconds is below the one-minute call timeout of most clients.
const maxWaitSeconds = 50

type toolHandlers struct{ court *court.Court }

// edictStatus is the subset of a [court.View] that is useful to a model.
type edictStatus struct {
	ID           edict.ID                `json:"id"`
	Title        string                  `json:"title"`
	State        edict.State             `json:"state"`
	Level        edict.Level             `json:"level,omitempty" jsonschema:"what a done result rests on: tested, inspected or none"`
	Reason       string                  `json:"reason"`
	Outcome      string                  `json:"outcome,omitempty" jsonschema:"the level, reason, findings and summary as text for the user; a model wrote the lines that begin with │"`
	Summary      string                  `json:"summary,omitempty" jsonschema:"written by a model"`
	Verification *court.VerificationView `json:"verification,omitempty" jsonschema:"recorded by code, except each waiver, which the inspector wrote"`
	Steps        []stepStatus            `json:"steps,omitempty"`
	Files        []string                `json:"files,omitempty"`
	Calls        int                     `json:"calls"`
	Next         string                  `json:"next,omitempty" jsonschema:"what to do now"`

	Warnings []string `json:"warnings,omitempty" jsonschema:"problems with the inputs of a new edict"`
}

type stepStatus struct {
	ID         edict.StepID          `json:"id"`
	Ministry   edict.AgentID         `json:"ministry"`
	State      edict.StepState       `json:"state"`
	Candidates []court.CandidateView `json:"candidates,omitempty"`
}

func newEdictStatus(view court.View, err error) (edictStatus, error) {
	status := edictStatus{ID: view.ID, Title: view.Title, State: view.State, Reason: view.Reason, Summary: view.Summary, Files: view.Files, Calls: view.Usage.Calls}
	if !view.State.IsWorking() {
		status.Level, status.Outcome, status.Verification = view.Evidence.Level, formatOutcome(view), view.Verification
	}
	status.Warnings = view.Warnings
	for _, step := range view.Steps {
		status.Steps = append(status.Steps, stepStatus{step.ID, step.Ministry, step.State, step.Candidates})
	}
	switch {
	case view.Record.WillResume():
		status.Next = "The cause is temporary, and a worker resumes it at the time in the reason. Call get_edict after that."
	case view.State.IsWorking():
		status.Next = "Call get_edict with wait_seconds."
	case view.BlockedStep != "":
		status.Next = fmt.Sprintf("Step %s is blocked, and only the user can continue it. Tell them the step's words, and that `starter rule %s` takes one of: %s.",
			view.BlockedStep, view.ID, i18n.JoinList(i18n.English, view.Rulings))
	case view.State.IsWaiting():
		status.Next = fmt.Sprintf("Only the user can continue it. Tell them the reason, and that `starter show %s` lists their choices.", view.ID)
	}
	return status, err
}

// maxListedFindings limits each list of findings in the text of an outcome.
const maxListedFindings = 20

// formatOutcome omits the checks, which Verification has.
func formatOutcome(view court.View) string {
	outcome := view.DescribeOutcome(view.Lang)
	parts := outcome.FormatLevel(view.Lang)
	for _, section := range outcome.Sections {
		parts = append(parts, section.Truncate(maxListedFindings, view.Lang).FormatText(documents.QuoteText))
	}
	return strings.Join(parts, "\n\n")
}

type issueArgs struct {
	Text        string       `json:"text" jsonschema:"the whole task, with what a good result looks like"`
	ID          edict.ID     `json:"id,omitempty" jsonschema:"letters, digits, - and _; giving the same again returns that edict and starts nothing"`
	After       edict.ID     `json:"after,omitempty" jsonschema:"an ended edict whose files and outcome this one starts from"`
	MaxCalls    int          `json:"max_calls,omitempty" jsonschema:"the most model calls that it may make"`
	Attachments []attachment `json:"attachments,omitempty"`

	Checks         []string `json:"checks,omitempty" jsonschema:"shell commands that must exit 0 on the final files, run in a sandbox without network; at most 16"`
	ProtectedGlobs []string `json:"protect,omitempty" jsonschema:"paths or globs that the work must not change, such as tests or *.lock; at most 100"`
	CandidateCount *int     `json:"candidates,omitempty" jsonschema:"how many times each step with checks is attempted in parallel, from 1 (the default) to 8; the best is kept, and each one costs model calls"`
}

type attachment struct {
	Name   string `json:"name" jsonschema:"a file name; the court sees it as inputs/NAME"`
	Text   string `json:"text,omitempty"`
	Base64 string `json:"base64,omitempty" jsonschema:"the content, if it is not text"`
}

type localIssueArgs struct {
	issueArgs
	Files []string `json:"files,omitempty" jsonschema:"paths of files or directories to attach"`
	Repo  string   `json:"repo,omitempty" jsonschema:"the path of a git repository; the court works on a snapshot and delivers a patch"`
}

func (h toolHandlers) issueEdict(ctx context.Context, args issueArgs) (edictStatus, error) {
	return h.issueLocalEdict(ctx, localIssueArgs{issueArgs: args})
}

func (h toolHandlers) issueLocalEdict(ctx context.Context, args localIssueArgs) (edictStatus, error) {
	var staging attach.StagingDirectory
	defer staging.Remove()
	for _, file := range args.Attachments {
		content, err := base64.StdEncoding.DecodeString(file.Base64)
		if err := cmp.Or(err, staging.Add(file.Name, append(content, file.Text...))); err != nil {
			return edictStatus{}, fmt.Errorf("attachment %q: %w", file.Name, err)
		}
	}
	settings, err := h.court.Settings.Reload()
	if err != nil {
		return edictStatus{}, err
	}
	// An agent may lower the user's call limit, but not raise it.
	if maxCalls := settings.ResolveBudgets(edict.Budget{}).Edict.Calls; maxCalls > 0 {
		args.MaxCalls = min(args.MaxCalls, maxCalls)
	}
	return newEdictStatus(h.court.Edicts.Issue(ctx, court.Request{
		Text: args.Text, ID: args.ID, After: args.After, Budget: edict.Budget{Calls: args.MaxCalls},
		Files: append(args.Files, staging.Paths...), Repo: args.Repo, Route: settings.Route(),
		Checks: args.Checks, ProtectedGlobs: args.ProtectedGlobs, CandidateCount: args.CandidateCount,
	}))
}

type getArgs struct {
	ID   edict.ID `json:"id"`
	Wait int      `json:"wait_seconds,omitempty" jsonschema:"at most 50"`
}

func (h toolHandlers) getEdict(ctx context.Context, args getArgs) (edictStatus, error) {
	view, err := h.court.Records.Get(ctx, args.ID)
	if err != nil || args.Wait <= 0 || !view.State.IsWorking() {
		return newEdictStatus(view, err)
	}
	// Connect may start the engine, which must not count against wait_seconds.
	if _, err := h.court.Engine.Connect(context.WithoutCancel(ctx), court.ModeExecute); err != nil {
		return newEdictStatus(view, err)
	}
	waitCtx, cancel := context.WithTimeout(ctx, time.Duration(min(args.Wait, maxWaitSeconds))*time.Second)
	defer cancel()
	view, err = h.court.Edicts.Follow(waitCtx, args.ID, 0, nil)
	if waitCtx.Err() != nil {
		return newEdictStatus(h.court.Records.Get(ctx, args.ID))
	}
	return newEdictStatus(view, err)
}

type listArgs struct {
	State  string `json:"state,omitempty" jsonschema:"comma-separated states, such as done,incomplete"`
	Search string `json:"search,omitempty"`
	Cursor string `json:"cursor,omitempty" jsonschema:"the next field of the previous page"`
}

type edictPage struct {
	Edicts []edictStatus `json:"edicts"`
	Next   string        `json:"next,omitempty"`
}

func (h toolHandlers) listEdicts(ctx context.Context, args listArgs) (edictPage, error) {
	found, err := h.court.Records.List(ctx, court.Query{State: args.State, Search: args.Search, Cursor: args.Cursor})
	result := edictPage{Edicts: []edictStatus{}, Next: found.NextCursor}
	for _, view := range found.Edicts {
		result.Edicts = append(result.Edicts, edictStatus{ID: view.ID, Title: view.Title, State: view.State, Level: view.Evidence.Level, Reason: view.Reason, Calls: view.Usage.Calls})
	}
	return result, err
}

type haltArgs struct {
	ID     edict.ID `json:"id"`
	Reason string   `json:"reason,omitempty"`
}

func (h toolHandlers) pauseEdict(ctx context.Context, args haltArgs) (edictStatus, error) {
	return newEdictStatus(h.court.Edicts.SendOrder(ctx, args.ID, edict.Order{Verb: edict.Pause, Reason: args.Reason}, false))
}

func (h toolHandlers) cancelEdict(ctx context.Context, args haltArgs) (edictStatus, error) {
	return newEdictStatus(h.court.Edicts.SendOrder(ctx, args.ID, edict.Order{Verb: edict.Cancel, Reason: args.Reason}, false))
}
