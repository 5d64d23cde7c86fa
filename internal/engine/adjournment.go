package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/documents"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

// ListAssignments returns the assignment of each working or waiting edict that has one.
func (e *Engine) ListAssignments(ctx context.Context) (assignments []edict.EdictAssignment, err error) {
	entries, err := e.Store.List(ctx, store.Filter{States: slices.Concat(edict.WorkingStates, edict.WaitingStates)})
	for _, entry := range slices.Backward(entries) {
		if assignment, isAssigned := entry.GetAssignment(); isAssigned {
			assignments = append(assignments, assignment)
		}
	}
	return assignments, err
}

// PublishReport stores the report, appends it to the diary and closes the session. Each operation is idempotent.
func (e *Engine) PublishReport(ctx context.Context, input edict.AdjournmentInput, closures []edict.Closure) error {
	edicts, eventCursor, err := e.Store.Sessions.ListEdictsForReport(ctx, input.Session)
	if err != nil {
		return err
	}
	pauses, err := e.Store.Sessions.ListAdjournmentPauses(ctx)
	if err != nil {
		return err
	}
	report := store.Adjournment{SessionNumber: input.Session, Time: time.Now(), Lang: input.Lang, Closures: closures}
	report.Text = documents.RenderAdjournment(documents.AdjournmentData{AdjournmentInput: input, ClosedAt: report.Time, Edicts: edicts, PausedOrderCounts: pauses, Closures: closures})
	report, err = e.Store.Sessions.SaveDraftReport(ctx, report, eventCursor)
	if err != nil {
		return err
	}
	// A diary write error must not prevent the court from accepting edicts.
	path := e.Settings.Home.Path("qijuzhu", report.Time.Format(time.DateOnly)+".md")
	if err := appendToDiary(path, report); err != nil {
		report.DiaryError = i18n.DiaryWriteFailed.Format(report.Lang, err)
	} else {
		report.DiaryPath = path
	}
	return e.Store.Sessions.Close(ctx, report)
}

func appendToDiary(path string, report store.Adjournment) error {
	diary, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		diary, err = fmt.Appendf(nil, "# 起居注 %s\n", report.Time.Format(time.DateOnly)), nil
	}
	if err != nil || bytes.Contains(diary, []byte(report.Text)) {
		return err
	}
	return config.WriteText(path, fmt.Appendf(diary, "\n%s", report.Text))
}
