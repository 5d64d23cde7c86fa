package pages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/workspace"
)

const (
	// maxUserTextBytes limits how much of the user's text a page shows.
	maxUserTextBytes = 20 << 10
	// maxEventsShown is how many of the latest events a page lists.
	maxEventsShown = 500
)

// edictPage is what every tab of an edict shows, with that tab's own data.
type edictPage[T any] struct {
	court.View
	Tabs     []tab
	Temporal string
	// VetoReasons is why the last draft was vetoed, while the edict awaits a ruling.
	VetoReasons []string
	Tab         T
}

type tab struct {
	Key, Path string
	Current   bool
}

// newTabLoader wraps the loader of one tab as a page loader.
func newTabLoader[T any](load func(*pageRequest, court.View, *snapshot.Snapshot) (T, error)) func(*pageRequest) (*edictPage[T], error) {
	return func(req *pageRequest) (*edictPage[T], error) {
		view, err := req.court.Records.Get(req.ctx, edict.ID(req.request.PathValue("id")))
		if err != nil {
			return nil, err
		}
		req.Title, req.Edict = view.Title, view.ID
		snap := req.court.Artifacts.OpenSnapshot(req.ctx, view.Record)
		if view.Org != "" {
			chart, err := req.court.Orgs.GetChart(req.ctx, view.Org)
			if err != nil {
				return nil, err
			}
			req.templates.cacheChart(chart)
		}
		tabData, err := load(req, view, snap)
		page := &edictPage[T]{View: view, Temporal: req.Temporal + "/" + string(view.ID), Tab: tabData}
		for _, key := range []string{"overview", "drafts", "activity", "files", "diff", "memorial"} {
			if key == "diff" && view.Record.Request.Repo == "" {
				continue
			}
			path := "/edicts/" + string(view.ID) + strings.TrimPrefix("/"+key, "/overview")
			page.Tabs = append(page.Tabs, tab{key, path, path == req.Path})
		}
		if draft := snap.LastDraft(); draft != nil && view.GatedStep == "" && view.BlockedStep == "" && slices.Contains(view.Rulings, edict.RulingRedraft) {
			if review := snap.LoadReview(draft); review != nil {
				page.VetoReasons = review.ListObjections(req.Lang)
			}
		}
		return page, cmp.Or(snap.Err(), err)
	}
}

type overview struct {
	Text       string
	UserInputs []string
	Inputs     []string
	Graph      graph
	Timeline   timeline
	Composer   issueForm
}

func loadOverview(req *pageRequest, view court.View, snap *snapshot.Snapshot) (overview, error) {
	events, err := req.court.Records.ListEvents(req.ctx, view.ID, 0)
	req.AutoRefresh = view.State.IsWorking()
	o := overview{Text: readTruncatedText(snap, snap.Request.Text), Graph: buildGraph(view.Steps), Timeline: buildTimeline(events, time.Now()), Composer: issueForm{After: view.ID}}
	for _, input := range snap.UserInputs {
		o.UserInputs = append(o.UserInputs, readTruncatedText(snap, input.Text))
	}
	for _, note := range snap.LoadAttachments() {
		if note.Exclusion == "" {
			o.Inputs = append(o.Inputs, note.Path)
		}
	}
	return o, err
}

func readTruncatedText(snap *snapshot.Snapshot, hash edict.Hash) string {
	text := snap.LoadPrefix(hash, maxUserTextBytes+1)
	if len(text) > maxUserTextBytes {
		return strings.ToValidUTF8(string(text), "") + "…"
	}
	return string(text)
}

// round is a draft with its review and its diff against the previous draft.
type round struct {
	edict.Draft
	Number    int
	Plan      edict.Plan
	Review    *edict.Review
	Checklist []string
	Changes   []codeLine
}

func loadDrafts(_ *pageRequest, _ court.View, snap *snapshot.Snapshot) ([]round, error) {
	rounds := make([]round, len(snap.Drafts))
	for i := range snap.Drafts {
		draft := &snap.Drafts[i]
		rounds[i] = round{Draft: *draft, Number: i + 1, Plan: snap.LoadPlan(draft), Review: snap.LoadReview(draft), Checklist: edict.Checklist}
		if i > 0 {
			changes := parseDiffLines(workspace.FormatHunks(formatPlanForDiff(snap, rounds[i-1].Plan), formatPlanForDiff(snap, rounds[i].Plan)))
			rounds[i].Changes = slices.DeleteFunc(changes, func(l codeLine) bool { return l.Kind != lineAdded && l.Kind != lineRemoved })
		}
	}
	slices.Reverse(rounds)
	return rounds, nil
}

// formatPlanForDiff formats plan with one statement per line.
func formatPlanForDiff(snap *snapshot.Snapshot, plan edict.Plan) []byte {
	lines := slices.Concat([]string{plan.Title, plan.Background, plan.Goal}, plan.Constraints, plan.Criteria)
	if plan.Packages != nil {
		lines = append(lines, plan.Packages.String())
	}
	for _, step := range plan.Steps {
		lines = append(lines, fmt.Sprintf("%s · %s · %s", step.ID, snap.LoadRoster().DisplayName(step.Ministry), step.Task))
		for _, dependency := range step.After {
			lines = append(lines, fmt.Sprintf("%s ← %s", step.ID, dependency))
		}
		for _, output := range step.Outputs {
			lines = append(lines, fmt.Sprintf("%s → %s", step.ID, output))
		}
		for _, check := range step.Checks {
			lines = append(lines, fmt.Sprintf("%s $ %s", step.ID, check))
		}
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}

type activity struct {
	Checks            []edict.Check
	Conversations     []court.Conversation
	Events            []edict.Event
	OmittedEventCount int
}

func loadActivity(req *pageRequest, view court.View, snap *snapshot.Snapshot) (activity, error) {
	events, err := req.court.Records.ListEvents(req.ctx, view.ID, 0)
	if err != nil {
		return activity{}, err
	}
	a := activity{Checks: snap.LoadChecks(), OmittedEventCount: max(len(events)-maxEventsShown, 0)}
	a.Events = events[a.OmittedEventCount:]
	if len(a.Checks) == 0 { // the checks have not yet run on the final files, so show each step's checks
		for i := range snap.Steps {
			a.Checks = append(a.Checks, snap.LoadReport(&snap.Steps[i]).Checks...)
		}
	}
	a.Conversations, err = req.court.Artifacts.ListConversations(req.ctx, view.ID)
	return a, err
}

type memorialTab struct{ Memorial, Report string }

func loadMemorial(req *pageRequest, view court.View, _ *snapshot.Snapshot) (memorialTab, error) {
	documents, err := req.court.Artifacts.GetDocuments(req.ctx, view.ID)
	return memorialTab{documents[delivery.Memorial], documents[delivery.Report]}, err
}
