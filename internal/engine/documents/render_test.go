package documents

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

// openSnapshot returns an incomplete edict: its plan was vetoed and then approved, and its only step failed a check.
func openSnapshot(t *testing.T) (*snapshot.Snapshot, Facts) {
	db, err := store.OpenSQLiteRelaxedSync(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	storeJSON := func(value any) edict.Hash {
		hash, err := db.PutJSON(t.Context(), value)
		require.NoError(t, err)
		return hash
	}
	plan := edict.Plan{Goal: "A <b>script", Criteria: []string{"It runs"}, Steps: []edict.Task{
		{ID: "s1", Ministry: "bingbu", Task: "Write a|b", Outputs: []string{"a.py"}, Checks: []string{"make test"}},
	}}
	record := edict.New("e1", "Write a script", time.Now())
	record.State, record.Plan, record.Steps = edict.Incomplete, storeJSON(plan), plan.BuildSteps()
	record.Roster = storeJSON(map[string]any{"agents": []map[string]string{{"id": "bingbu", "name": "War"}}})
	record.Drafts = []edict.Draft{
		{Plan: record.Plan, Review: storeJSON(edict.Review{Objections: []string{"No tests"}, Checklist: map[string]bool{"security": false}})},
		{Plan: record.Plan, Review: storeJSON(edict.Review{Approved: true})},
	}
	record.Steps[0].State, record.Steps[0].Reason = edict.StepFailed, "the check failed"
	record.Steps[0].Report = storeJSON(edict.Report{
		Text:    "# All passed",
		Checks:  []edict.Check{{Step: "s1", Command: "make test", ExitCode: 2, Output: "1 failure"}},
		Sources: []edict.Source{{URL: "https://example.com/a"}},
	})
	snap := snapshot.NewReader(db).Open(t.Context(), record)
	files, err := snap.OpenWorkspace()
	require.NoError(t, err)
	return snap, Facts{Workspace: files, Events: []edict.Event{
		{Kind: edict.EventStateChange, To: string(edict.Incomplete), Text: "one step failed"},
		{Kind: edict.EventNote, Text: "build was not collected", ExcludedPath: "build"},
	}}
}

func requireContainsAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		require.Contains(t, text, part)
	}
}

func TestDraftEscapesPlanText(t *testing.T) {
	snap, _ := openSnapshot(t)

	requireContainsAll(t, RenderDraft(snap, 0), `- A \<b>script`, `| Write a\|b |`, "`make test`", "- `a.py`", "- It runs")
}

func TestReviewListsEveryRound(t *testing.T) {
	snap, _ := openSnapshot(t)

	firstRound, secondRound, _ := strings.Cut(RenderReview(snap), i18n.DocRound.Format(i18n.English, 2, 2))

	requireContainsAll(t, firstRound, "- No tests", "✗ "+i18n.DocChecklistLabels["security"].En, i18n.DocVetoed.En)
	require.Contains(t, secondRound, i18n.DocApproved.En)
}

func TestReportEscapesMinistryHeadings(t *testing.T) {
	requireContainsAll(t, RenderReport(openSnapshot(t)), `\# All passed`, "build was not collected")
}

func TestMemorialReportsRecordedFailures(t *testing.T) {
	requireContainsAll(t, RenderMemorial(openSnapshot(t)),
		"| `make test` | s1 | not run | ✗ failed (exit 2) |", i18n.ChecksNotRun.En, `> \# All passed`, "1 failure", "the check failed", "one step failed", "- `build`", "`https://example.com/a`",
		i18n.OutputAbsent.Format(i18n.English, "`a.py`"), i18n.NotEvaluated.Format(i18n.English, "It runs"))
}

func TestFormatUsageMarksEstimatedAndUnknownValues(t *testing.T) {
	cells := FormatUsage(edict.Usage{Calls: 1, InputTokens: 20, OutputTokens: 3, Estimated: true, Cost: new(0.5)}, i18n.English)

	require.Equal(t, []string{"1", "≈20", i18n.NotKnown.En, "≈3", "≈0.5000"}, cells)
}

func TestEscapeLiteralDisablesLinksAndHeadings(t *testing.T) {
	require.Equal(t, `\# \[a\](b) c`, EscapeLiteral("# [a](b)\nc", 100))
}

func TestAdjournmentReportGroupsEdictsAndAdvises(t *testing.T) {
	data := AdjournmentData{PausedOrderCounts: map[edict.ID]int{"adjourned": 1}, Closures: []edict.Closure{
		{Agent: "hubu", Paused: []edict.ID{"adjourned"}},
		{Agent: "bingbu", TimedOut: []edict.ID{"executing"}, Uninterrupted: []edict.UninterruptedCommand{{Edict: "executing", Description: "make"}}},
	}}
	data.Lang = i18n.English
	require.Contains(t, RenderAdjournment(data), i18n.AdjournNoEdicts.En)
	data.Edicts = []store.Entry{{Record: edict.Record{ID: "adjourned", State: edict.Paused, PauseCause: edict.PausedByAdjournment, OrderCount: 1}}}
	for _, state := range []edict.State{edict.Done, edict.Blocked, edict.AwaitingRuling, edict.Executing, edict.Cancelled, edict.Paused} {
		data.Edicts = append(data.Edicts, store.Entry{Record: edict.Record{ID: edict.ID(state), State: state}})
	}

	requireContainsAll(t, RenderAdjournment(data),
		i18n.AdjournCounts.Format(i18n.English, 7, 1, 2, 1, 2, 1),
		i18n.ClosureTimedOut.Format(i18n.English, "`executing`"),
		i18n.AdvisePaused.Format(i18n.English, "paused"),
		i18n.AdviseRuling.Format(i18n.English, "awaiting_ruling"),
		i18n.AdviseUnconfirmed.En)
}
