package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
	"sansheng/internal/tools/fetch"
)

// maxFetches is how many pages one step may request. A malicious page can learn only which links the step follows, so this
// also bounds that leak.
const maxFetches = 30

const maxPageTitleBytes = 200

// externalTools implements a ministry's run and fetch tools.
type externalTools struct {
	stepTurn
	execCtx *tools.ExecutionContext
}

func (e *externalTools) Run(ctx context.Context, command string, timeout time.Duration) (string, error) {
	return e.runCommand(ctx, command, timeout, false)
}

func (e *externalTools) RunInBackground(ctx context.Context, command string) (string, error) {
	return e.runCommand(ctx, command, 0, true)
}

func (e *externalTools) runCommand(ctx context.Context, command string, timeout time.Duration, isBackground bool) (string, error) {
	if err := e.sandbox.CheckReady(ctx); err != nil {
		return "", fmt.Errorf("commands are refused: %w", err)
	}
	sh := e.newShell(e.Files, e.Turn.GetWorkKey(), e.execCtx)
	sh.Environment = sh.withTimeout(timeout)
	return e.runInSession(ctx, sh, command, isBackground)
}

func (e *externalTools) Fetch(ctx context.Context, address string) (citation, text string, err error) {
	address, err = fetch.Canonicalize(address)
	if err != nil {
		return "", "", err
	}
	knownSources := slices.Concat(e.thread.ListSources(), e.response.Sources)
	if i := slices.IndexFunc(knownSources, func(source edict.Source) bool { return source.URL == address }); i >= 0 {
		return formatCitation(knownSources[i]), e.Snapshot.LoadText(knownSources[i].Text), nil
	}
	if err := e.checkPageRequest(address, knownSources); err != nil {
		return "", "", err
	}
	settings, err := e.loadSettings()
	if err != nil {
		return "", "", err
	}
	e.response.FetchCount++
	page, err := fetch.New(settings.Fetch.AllowHosts, settings.Env).Get(ctx, address)
	if err != nil {
		return "", "", err
	}
	source := edict.Source{
		URL: address, Title: textutil.TruncateLine(page.Title, maxPageTitleBytes), FetchedAt: page.FetchedAt.UTC(), Raw: edict.HashOf(page.RawBody), Text: edict.HashOf([]byte(page.Markdown)),
	}
	e.Snapshot.RecordError(e.Store.PutBlobs(ctx, page.RawBody, []byte(page.Markdown)))
	e.response.Sources = append(e.response.Sources, source)
	return formatCitation(source), page.Markdown, nil
}

// checkPageRequest returns an error for the model unless the step may request address.
func (e *externalTools) checkPageRequest(address string, knownSources []edict.Source) error {
	switch {
	case !e.isFetchAllowed(address, knownSources):
		origins := "the edict, the plan nor a fetched page"
		if len(e.Agent.MCP) > 0 {
			origins = "the edict, the plan, a fetched page nor an MCP tool's result"
		}
		return fmt.Errorf("this URL appears in neither %s; use one that does, exactly as it is written", origins)
	case e.thread.CountFetches()+e.response.FetchCount >= maxFetches:
		return fmt.Errorf("a step may fetch %d pages; work with those that you have", maxFetches)
	}
	return nil
}

func formatCitation(source edict.Source) string {
	return fmt.Sprintf("%s\n%s (fetched %s, sha256 %.12s)", source.Title, source.URL, source.FetchedAt.Format(time.RFC3339), source.Raw)
}

// isFetchAllowed allows only a URL that no ministry has written, so that a URL cannot exfiltrate the user's files.
func (e *externalTools) isFetchAllowed(address string, knownSources []edict.Source) bool {
	snap := e.Snapshot
	if slices.Contains(e.thread.ListLinks(), address) || slices.Contains(e.response.Links, address) {
		return true
	}
	plan := snap.LoadApprovedPlan()
	planTexts := slices.Concat([]string{plan.Background, plan.Goal}, plan.Constraints, plan.Criteria)
	for _, task := range plan.Steps {
		planTexts = append(planTexts, task.Task)
	}
	textHashes := []edict.Hash{snap.Request.Text}
	for _, userInput := range snap.UserInputs {
		if userInput.Kind != edict.Steering { // steering grants no access
			textHashes = append(textHashes, userInput.Text)
		}
	}
	for _, source := range append(snap.LoadSources(snap.Steps.FilterByID(snap.Steps.FindDependencies(e.Step.ID))), knownSources...) {
		planTexts, textHashes = append(planTexts, source.URL), append(textHashes, source.Text)
	}
	containsAddress := func(text string) bool { return slices.Contains(fetch.ExtractLinks(text), address) }
	return containsAddress(strings.Join(planTexts, "\n")) || slices.ContainsFunc(textHashes, func(hash edict.Hash) bool { return containsAddress(snap.LoadText(hash)) })
}
