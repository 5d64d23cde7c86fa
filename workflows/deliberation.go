package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"sansheng/internal/support/textutil"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// triage sends the edict to drafting, or adopts its preapproved plan. Only a founding edict calls a model here.
func (r *run) triage(ctx workflow.Context) {
	r.recordIssue()
	if !r.continueOrBlock(r.loadRoster()) || r.NeedsCharter() && !r.writeCharter(ctx) || !r.continueOrBlock(r.checkHandOff(edict.Taizi, edict.Zhongshu)) {
		return
	}
	switch org, preapproved := r.Request.Org, r.Request.PreapprovedPlan; {
	case org.Purpose == edict.PurposeFounding:
		r.transition(edict.Drafting, edict.Taizi, r.localize(i18n.Chartered, r.Title))
	case org.ID != "":
		r.adoptPreapprovedPlan(edict.ByCharter, r.localize(i18n.PlanChartered, org.ID, org.Version))
	case preapproved.Roster == r.Roster:
		r.adoptPreapprovedPlan(edict.Reused, r.localize(i18n.PlanReused, preapproved.From))
	default:
		r.transition(edict.Drafting, edict.Taizi, r.localize(i18n.SentToDraft))
	}
}

// recordIssue records that the edict was issued, unless it already has an event.
func (r *run) recordIssue() {
	if r.EventCount == 0 {
		r.addEvent(edict.Event{Kind: edict.EventStateChange, Actor: edict.Emperor, To: string(edict.Triage), Text: r.localize(i18n.Issued)})
	}
}

// adoptPreapprovedPlan approves the plan that the request contains.
func (r *run) adoptPreapprovedPlan(approval edict.PlanApproval, reason string) {
	r.Drafts = []edict.Draft{{Plan: r.Request.PreapprovedPlan.Plan, DraftedAt: workflow.Now(r.ctx)}}
	r.ProposedSteps = r.Request.PreapprovedPlan.Steps
	r.approve(approval, edict.Zhongshu, reason)
}

// draft gets a valid plan, or a question, from 中书省.
func (r *run) draft(ctx workflow.Context) {
	if !r.continueOrBlock(r.loadRosterOnce()) {
		return
	}
	conclusion := r.runOfficeConversation(ctx, edict.ActivityDraft, edict.Zhongshu, edict.StageDraft)
	switch {
	case conclusion == nil:
	case conclusion.Question == "":
		r.proposeDraft(conclusion)
	case r.continueOrBlock(r.checkHandOff(edict.Zhongshu, edict.Taizi)):
		r.askUser(edict.Zhongshu, conclusion.Question)
	}
}

func (r *run) askUser(office edict.AgentID, question string) {
	r.OfficeThread, r.Question = edict.Thread{}, question
	r.transition(edict.AwaitingRuling, office, r.localize(i18n.QuestionAsked, question))
}

func (r *run) proposeDraft(conclusion *edict.Conclusion) {
	r.OfficeThread, r.ProposedSteps = edict.Thread{}, conclusion.Steps
	r.Drafts = append(r.Drafts, edict.Draft{Plan: conclusion.Document, DraftedAt: workflow.Now(r.ctx)})
	if conclusion.Summary != "" {
		r.Title = conclusion.Summary
	}
	// Only a first draft qualifies for fast track. Otherwise shrinking a vetoed plan would bypass review.
	if r.Request.Fast && len(r.Drafts) == 1 && len(r.ProposedSteps) == 1 && !r.ProposedSteps.HaveChecks() && len(r.Request.Checks) == 0 {
		r.approve(edict.FastTrack, edict.Zhongshu, r.localize(i18n.FastTracked))
	} else {
		r.transition(edict.Reviewing, edict.Zhongshu, r.localize(i18n.Drafted, len(r.Drafts), len(r.ProposedSteps)))
	}
	r.pauseIfRequestedAfter(edict.StageDraft, i18n.StoppedAtDraft)
}

// review has 门下省 approve or veto the latest draft.
func (r *run) review(ctx workflow.Context) {
	if !r.continueOrBlock(r.loadRosterOnce()) || !r.continueOrBlock(r.checkHandOff(edict.Zhongshu, edict.Menxia)) {
		return
	}
	verdict := r.runOfficeConversation(ctx, edict.ActivityReview, edict.Menxia, edict.StageReview)
	if verdict == nil {
		return
	}
	next := edict.Zhongshu
	if verdict.Approved {
		next = edict.Shangshu
	}
	if !r.continueOrBlock(r.loadRoster()) || !r.continueOrBlock(r.checkHandOff(edict.Menxia, next)) {
		return
	}
	draft := r.LastDraft()
	r.OfficeThread, draft.Review, draft.ReviewedAt = edict.Thread{}, verdict.Document, workflow.Now(r.ctx)
	if verdict.Approved {
		r.approve(edict.ByReview, edict.Menxia, r.localize(i18n.Approved, r.CountReviews()))
		return
	}
	r.VetoCount++
	if r.VetoCount < edict.MaxVetoes {
		r.transition(edict.Drafting, edict.Menxia, r.localize(i18n.Vetoed, r.CountReviews(), verdict.Summary))
		return
	}
	r.transition(edict.AwaitingRuling, edict.Menxia, r.localize(i18n.ThirdVeto, verdict.Summary))
}

// approve makes the latest draft the plan to execute, and freezes the roster.
func (r *run) approve(approval edict.PlanApproval, actor edict.AgentID, reason string) {
	r.PlanApproval, r.Plan = approval, r.LastDraft().Plan
	r.adoptProposedSteps()
	r.transition(edict.Dispatched, actor, reason)
	r.pauseIfRequestedAfter(edict.StageReview, i18n.StoppedAtReview)
}

// canRedraftPackages allows one automatic redraft in an edict, of a plan that the drafter wrote for it.
func (r *run) canRedraftPackages() bool {
	return r.State == edict.Executing && r.PlanApproval == edict.ByReview && r.Request.Org.ID == "" &&
		!slices.ContainsFunc(r.Drafts, func(draft edict.Draft) bool { return draft.InstallFailure != "" })
}

// redraftPackages returns a plan whose packages cannot be installed to 中书省.
func (r *run) redraftPackages(failure string) {
	r.LastDraft().InstallFailure = textutil.Truncate(failure, maxReasonLength)
	r.PlanApproval, r.VetoCount = "", 0
	r.transition(edict.Drafting, edict.Shangshu, r.localize(i18n.PackagesRedraft, failure))
}

// pauseIfRequestedAfter pauses the edict if stage is the value of --until.
func (r *run) pauseIfRequestedAfter(stage edict.Stage, reason i18n.Phrase) {
	if r.PauseAfterStage == stage {
		r.PauseAfterStage = ""
		r.transition(edict.Paused, edict.Emperor, r.localize(reason))
		r.PauseCause = edict.PausedByUser
	}
}
