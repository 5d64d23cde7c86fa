// Package documents renders the court's documents from the record, as Markdown in the edict's language. No model writes
// them, so they report only recorded events.
//
//	text := documents.RenderMemorial(snap, facts)
//	err := snap.Err()
package documents

import (
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
)

// RenderDraft returns the draft document (诏令草案) for the zero-based draftIndex.
func RenderDraft(snap *snapshot.Snapshot, draftIndex int) string {
	p := newPage(snap, i18n.DocDraft)
	plan, timestamp := edict.Plan{}, snap.StateChangedAt
	if draftIndex >= 0 {
		plan, timestamp = snap.LoadPlan(&snap.Drafts[draftIndex]), snap.Drafts[draftIndex].DraftedAt
		p.writeParagraph(p.Localize(i18n.DocDraftNumber, draftIndex+1))
	}
	p.writeHeading(2, i18n.DocAnalysis)
	p.writeSection(3, i18n.DocBackground, escapeMarkdown(plan.Background))
	p.writeSection(3, i18n.DocGoal, escapeMarkdown(plan.Goal))
	p.writeSection(3, i18n.DocConstraints, formatEach(plan.Constraints, escapeMarkdown)...)

	var steps, resources [][]string
	var outputs []string
	for _, task := range plan.Steps {
		steps = append(steps, []string{escapeInline(string(task.ID)), p.formatAgentName(task.Ministry), escapeInline(task.Task), escapeInline(i18n.JoinList(snap.Lang, task.After)), p.formatCodeList(task.Checks)})
		outputs = append(outputs, formatEach(task.Outputs, formatCode)...)
	}
	for _, agent := range snap.LoadRoster().Agents {
		agentTasks := slices.DeleteFunc(slices.Clone(plan.Steps), func(t edict.Task) bool { return t.Ministry != agent.ID })
		if len(agentTasks) > 0 {
			ids := formatEach(agentTasks, func(t edict.Task) string { return escapeInline(string(t.ID)) })
			resources = append(resources, []string{p.formatAgentName(agent.ID), i18n.JoinList(snap.Lang, ids), strings.Join(agent.Tools, ", ")})
		}
	}
	p.writeHeading(2, i18n.DocPlan)
	p.writeTable([]i18n.Phrase{i18n.ColStep, i18n.ColMinistry, i18n.ColTask, i18n.ColAfter, i18n.DocChecks}, steps)
	p.writeHeading(2, i18n.DocResources)
	p.writeTable([]i18n.Phrase{i18n.ColMinistry, i18n.ColStep, i18n.ColTools}, resources)
	if plan.Packages != nil {
		p.writeSection(3, i18n.DocPackages, formatCode(plan.Packages.String()))
	}
	p.writeSection(2, i18n.DocExpected, outputs...)
	p.writeSection(3, i18n.DocCriteria, formatEach(plan.Criteria, escapeMarkdown)...)
	return p.finish(edict.Zhongshu, timestamp)
}

// checklistGroups assigns the checklist items to the review's headings.
var checklistGroups = []struct {
	heading i18n.Phrase
	items   []string
}{
	{i18n.DocFeasibility, edict.Checklist[:4]},
	{i18n.DocRisk, edict.Checklist[4:7]},
	{i18n.DocOmissions, edict.Checklist[7:]},
}

// RenderReview returns the review document (审核表), with every round.
func RenderReview(snap *snapshot.Snapshot) string {
	p := newPage(snap, i18n.DocReview)
	timestamp, round := snap.StateChangedAt, 0
	for i, draft := range snap.Drafts {
		review := snap.LoadReview(&draft)
		if review == nil {
			continue
		}
		round++
		timestamp = draft.ReviewedAt
		p.writeHeading(2, i18n.DocRound, round, i+1)
		for _, group := range checklistGroups {
			p.writeSection(3, group.heading, formatEach(group.items, func(item string) string {
				mark := "–"
				if passed, answered := review.Checklist[item]; answered {
					mark = formatCheckMark(passed)
				}
				return mark + " " + p.Localize(i18n.DocChecklistLabels[item])
			})...)
		}
		verdict := i18n.DocVetoed
		if review.Approved {
			verdict = i18n.DocApproved
		}
		p.writeHeading(3, i18n.WithReason, i18n.DocVerdict, verdict)
		p.writeList(formatEach(review.ListObjections(snap.Lang), escapeMarkdown))
		if draft.Overruled {
			p.writeParagraph("**" + p.Localize(i18n.DocOverruled) + "**")
		}
	}
	switch {
	case snap.PlanApproval == edict.FastTrack:
		p.writeParagraph(p.Localize(i18n.FastTracked))
	case snap.PlanApproval == edict.Reused:
		p.writeParagraph(p.Localize(i18n.PlanReused, snap.Request.PreapprovedPlan.From))
	case snap.PlanApproval == edict.ByCharter:
		p.writeParagraph(p.Localize(i18n.PlanChartered, snap.Request.Org.ID, snap.Request.Org.Version))
	case round == 0:
		p.writeList(nil)
	}
	return p.finish(edict.Menxia, timestamp)
}

func formatCheckMark(passed bool) string {
	if passed {
		return "✓"
	}
	return "✗"
}

func formatEach[T any](items []T, format func(T) string) []string {
	formatted := make([]string, len(items))
	for i, item := range items {
		formatted[i] = format(item)
	}
	return formatted
}
