package court

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"sansheng/internal/court/schedule"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach"
	"sansheng/internal/workspace/formats"
)

// Limits on the text that is searched for a plan's figures: in each file, and in each set of files.
const maxFigureFileBytes, maxFigureTotalBytes = 1 << 20, 8 << 20

// reusePlan gives record the plan of last, the schedule's latest ended run, or returns the reason for drafting a new plan.
func (s *ScheduleService) reusePlan(ctx context.Context, spec Schedule, last edict.Record, record *edict.Record) (redraftReason string, err error) {
	if reason := checkPlanApproval(spec, last, record.Request); reason != "" {
		return reason, nil
	}
	lastRun, run := s.reader.Open(ctx, last), s.reader.Open(ctx, *record)
	plan := lastRun.LoadApprovedPlan()
	redraftReason = checkPlanFit(schedule.NewPlanText(plan, lastRun.LoadText(last.Request.Text)), lastRun, run, spec.Job.Lang)
	if err := cmp.Or(lastRun.Err(), run.Err()); err != nil || redraftReason != "" {
		return redraftReason, err
	}
	record.Request.PreapprovedPlan = last.Request.PreapprovedPlan
	if last.PlanApproval == edict.ByReview {
		record.Request.PreapprovedPlan = edict.PreapprovedPlan{From: last.ID, Roster: last.Roster, Plan: last.Plan, Steps: plan.BuildSteps()}
	}
	return "", nil
}

// checkPlanApproval returns why the approval of last's plan does not cover request, or "" if it does.
func checkPlanApproval(spec Schedule, last edict.Record, request edict.Request) string {
	lang, approved := spec.Job.Lang, last.Request
	switch {
	case last.State != edict.Done:
		return i18n.RedraftNotDone.Format(lang, last.ID)
	case last.IssuedAt.Before(spec.InputsEditedAt), approved.Text != request.Text, approved.AllowNet != request.AllowNet,
		!slices.Equal(sortUnique(approved.Checks), sortUnique(request.Checks)),
		!slices.Equal(sortUnique(approved.ProtectedGlobs), sortUnique(request.ProtectedGlobs)):
		return i18n.RedraftEdited.Format(lang)
	case len(last.UserInputs) > 0, last.PlanApproval != edict.ByReview && last.PlanApproval != edict.Reused,
		approved.Occurrence.IsZero(): // v0.1.0 did not tell the drafter that the plan recurs
		return i18n.RedraftNotReviewed.Format(lang)
	}
	return ""
}

// checkPlanFit returns why the plan of lastRun does not fit the inputs of run, or "" if it does.
func checkPlanFit(plan schedule.PlanText, lastRun, run *snapshot.Snapshot, lang i18n.Lang) string {
	before, after := listAttachedPaths(lastRun), listAttachedPaths(run)
	if missing := plan.FindMissingInput(before, after); missing != "" {
		return i18n.RedraftInputMissing.Format(lang, missing)
	}
	if !schedule.HaveSameKinds(before, after) {
		return i18n.RedraftInputKinds.Format(lang)
	}
	if named, added := plan.FindSupersededInput(before, after); named != "" {
		return i18n.RedraftInputAdded.Format(lang, named, added)
	}
	if lastRun.PlanApproval == edict.Reused { // the dates and figures were checked before the first reuse
		return ""
	}
	if date := plan.FindRunDate(lastRun.Request.Occurrence); date != "" {
		return i18n.RedraftRunLiteral.Format(lang, date)
	}
	isCurrent := func(path string) bool { return !edict.IsWithin(path, edict.PreviousDir) }
	isPreviousDocument := func(path string) bool { return !isCurrent(path) && formats.IsProse(path) }
	figures := plan.ListFigures()
	inDocuments := findFigures(run, figures, isPreviousDocument)
	maps.Copy(inDocuments, findFigures(lastRun, figures, isPreviousDocument))
	if figure := schedule.FindRunFigure(findFigures(lastRun, figures, isCurrent), inDocuments, findFigures(run, figures, isCurrent)); figure != "" {
		return i18n.RedraftRunLiteral.Format(lang, figure)
	}
	return ""
}

// listAttachedPaths returns the sorted paths of the attachments that are in the workspace.
func listAttachedPaths(snap *snapshot.Snapshot) (paths []string) {
	for _, note := range snap.LoadAttachments() {
		if note.Exclusion == "" {
			paths = append(paths, note.Path)
		}
	}
	slices.Sort(paths)
	return paths
}

// findFigures returns the members of figures that are in the text of the attachments for which isIncluded is true.
func findFigures(snap *snapshot.Snapshot, figures schedule.Figures, isIncluded func(path string) bool) schedule.Figures {
	found := schedule.Figures{}
	if len(figures) == 0 {
		return found
	}
	tree := snap.LoadBaseTree()
	remainingBytes := maxFigureTotalBytes
	for _, path := range listAttachedPaths(snap) {
		file := cmp.Or(tree[attach.GetTextPath(path)], tree[path])
		if !isIncluded(path) || !file.Exists() || remainingBytes == 0 {
			continue
		}
		prefix := snap.LoadPrefix(file.Hash, min(maxFigureFileBytes, remainingBytes))
		remainingBytes -= len(prefix)
		if !bytes.ContainsRune(prefix, 0) { // binary content has no figures
			maps.Copy(found, figures.FindIn(string(prefix)))
		}
	}
	return found
}
