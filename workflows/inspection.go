package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// inspect runs every check on the merged files, and then has 门下省 inspect them. The result is accepted only if 门下省
// accepts it and no finding is open.
func (r *run) inspect(ctx workflow.Context) {
	if r.Accepted {
		r.finish(ctx)
		return
	}
	if !r.runChecks(ctx) || !r.continueOrBlock(r.checkHandOff(edict.Shangshu, edict.Menxia)) {
		return
	}
	verdict := r.runOfficeConversation(ctx, edict.ActivityInspect, edict.Menxia, edict.StageInspect)
	if verdict == nil || !r.continueOrBlock(r.checkHandOff(edict.Menxia, edict.Shangshu)) {
		return
	}
	inspection := *verdict.Inspection
	isAcceptedByOffice := len(inspection.Rework) == 0
	r.CheckResults.Verification = verdict.CheckResults.Verification
	inspection.Rework = slices.Concat(r.CheckResults.Failing, verdict.CheckResults.Failing, inspection.Rework)
	r.Inspections = append(r.Inspections, inspection)
	r.OfficeThread, r.Summary = edict.Thread{}, inspection.Summary
	if inspection.IsIncomplete {
		r.end(ctx, edict.Incomplete, edict.Menxia, r.localize(i18n.InspectedAsIncomplete, inspection.Summary))
		return
	}
	r.Accepted = len(inspection.Rework) == 0
	if r.Accepted {
		r.finish(ctx)
		return
	}
	if isAcceptedByOffice {
		r.Summary = "" // 门下省's summary would claim success although a finding is open
	}
	var reasons []string
	for _, rework := range inspection.Rework {
		reasons = append(reasons, r.localize(i18n.WithReason, rework.Step, rework.Reason))
	}
	if r.ReworkCount == edict.MaxReworks {
		r.end(ctx, edict.Incomplete, edict.Menxia, r.localize(i18n.StillRejected, r.ReworkCount, i18n.JoinClauses(r.Lang, reasons)))
		return
	}
	r.ReworkCount++
	r.transition(edict.Executing, edict.Menxia, r.localize(i18n.Rework, r.ReworkCount, edict.MaxReworks, i18n.JoinClauses(r.Lang, reasons)))
	r.reworkSteps(inspection.Rework)
}

// runChecks runs the plan's and the user's checks unless they have already run on these files, and reports whether results exist.
func (r *run) runChecks(ctx workflow.Context) bool {
	if !r.HasChecks() || r.CheckResults.Checks != "" {
		return true
	}
	if r.OfficeThread.Name == "" {
		r.OfficeThread = r.NewThread(edict.StageInspect)
	}
	r.save()
	await(ctx, func() bool { return len(r.runningCommands) == 0 })
	turn := edict.Turn{Edict: r.ID, Agent: r.ResolveOffice(edict.Shangshu), Stage: edict.StageInspect, Thread: r.OfficeThread}
	outcome, ok := r.executeCommand(ctx, edict.ActivityCheck, turn, "checks")
	if !ok || !r.continueOrBlock(outcome.Block) || outcome.Conclusion == nil {
		return false
	}
	r.CheckResults = outcome.Conclusion.CheckResults
	return true
}

// reworkSteps resets the steps that requests name, and the finished steps that depend on them.
func (r *run) reworkSteps(requests []edict.Rework) {
	reasons := map[edict.StepID][]string{}
	for _, request := range requests {
		reasons[request.Step] = append(reasons[request.Step], request.Reason)
	}
	for _, planned := range r.Steps.SortTopologically() {
		switch step := r.Steps.Get(planned.ID); {
		case reasons[step.ID] != nil:
			r.resetStep(step, i18n.JoinClauses(r.Lang, reasons[step.ID]))
		case step.State == edict.StepDone && slices.ContainsFunc(step.After, func(id edict.StepID) bool { return r.Steps.Get(id).State != edict.StepDone }):
			r.resetStep(step, r.localize(i18n.InputReworked))
		}
	}
}
