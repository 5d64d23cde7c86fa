package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// An organisation's edict is an ordinary edict with other agents in the offices. This file has all that it adds: a charter
// before the draft, approval gates, reflection, and changes that are applied at the end.

// writeCharter has the Master turn an intent into a charter and executives, or ask the user a question. It reports whether a
// charter was written.
func (r *run) writeCharter(ctx workflow.Context) bool {
	conclusion := r.runOfficeConversation(ctx, edict.ActivityCharter, edict.Taizi, edict.StageCharter)
	if conclusion == nil {
		return false
	}
	if conclusion.Question != "" {
		r.askUser(edict.Taizi, conclusion.Question)
		return false
	}
	r.OfficeThread, r.Charter, r.Title = edict.Thread{}, conclusion.Document, conclusion.Summary
	return r.continueOrBlock(r.loadRoster())
}

// requestGateApproval asks the user to approve a gated step's finished work.
func (r *run) requestGateApproval(step *edict.Step) {
	r.StepAwaitingRuling = step.ID
	r.transition(edict.AwaitingRuling, step.Ministry, r.localize(i18n.SignOffRequired, step.ID, step.Summary))
}

// applyGateRuling approves a gated step, or reruns it with the user's guidance.
func (r *run) applyGateRuling(step *edict.Step, order edict.Order) {
	r.StepAwaitingRuling = ""
	r.addUserInput(edict.Guidance, order.Text, order.FullTextHash)
	if order.Ruling == edict.RulingRedraft {
		r.transitionByUser(edict.Executing, i18n.OrderSentBack, order.Text)
		r.reworkSteps([]edict.Rework{{Step: step.ID, Reason: r.formatReason(i18n.OrderSentBack, order.Text)}})
		return
	}
	step.GateApproved = true
	to := edict.Executing
	if r.Accepted {
		to = edict.Inspecting
	}
	r.transitionByUser(to, i18n.OrderSignedOff, order.Text)
}

// finish ends an edict whose result was accepted. Gated steps need the user's approval first, and only then are their
// proposed changes to the organisation applied.
func (r *run) finish(ctx workflow.Context) {
	if r.HasUnseenSteering {
		r.revokeAcceptance()
		return
	}
	if gatedStep := r.Steps.FindWaitingAtGate(); gatedStep != nil {
		r.requestGateApproval(gatedStep)
		return
	}
	proposingSteps := r.Steps.ListProposingSkills()
	if !r.Request.Org.ModifiesOrg() && len(proposingSteps) == 0 {
		r.end(ctx, edict.Done, edict.Menxia, r.localize(i18n.Accepted))
		return
	}
	r.isEnding = true
	defer func() { r.isEnding = false }()
	r.save()
	var result edict.EnactResult
	must(executeLocal(r.ctx, edict.ActivityEnact, r.ID).Get(r.ctx, &result))
	if result.Done {
		r.end(ctx, edict.Done, edict.Taizi, result.Reason)
		return
	}
	r.transition(edict.Executing, edict.Shangshu, result.Reason) // the organisation changed concurrently
	if len(proposingSteps) == 0 {
		proposingSteps = r.Steps[:1]
	}
	var reworks []edict.Rework
	for _, step := range proposingSteps {
		reworks = append(reworks, edict.Rework{Step: step.ID, Reason: result.Reason})
	}
	r.reworkSteps(reworks)
}

// end moves the edict to a terminal state, after reflection if it is a run of an organisation.
func (r *run) end(ctx workflow.Context, state edict.State, actor edict.AgentID, reason string) {
	r.isEnding = true
	defer func() { r.isEnding = false }()
	if r.Request.Org.Purpose != edict.PurposeRun || r.runReflection(ctx) {
		r.transition(state, actor, reason)
	}
}

// runReflection gives each role one model call in which to save a note, and reports false if it was halted. A failed call is
// logged and does not fail the edict.
func (r *run) runReflection(ctx workflow.Context) bool {
	var turns []edict.Turn
	for _, step := range r.Steps {
		hasTurn := slices.ContainsFunc(turns, func(turn edict.Turn) bool { return turn.Agent == step.Ministry })
		if step.Thread.Name != "" && !hasTurn && !slices.Contains(r.ReflectedAgents, step.Ministry) {
			turns = append(turns, edict.Turn{Edict: r.ID, Agent: step.Ministry, Stage: edict.StageReflect, Thread: r.NewThread(edict.StageReflect)})
		}
	}
	r.save()
	group := workflow.NewWaitGroup(ctx)
	for _, turn := range turns {
		group.Go(ctx, func(ctx workflow.Context) {
			outcome, ok := r.executeTurnActivity(ctx, edict.ActivityReflect, turn, "")
			if ok {
				r.ReflectedAgents = append(r.ReflectedAgents, turn.Agent)
			}
			if outcome.Block != nil {
				r.addEvent(edict.Event{Kind: edict.EventNote, Actor: turn.Agent, Text: r.localize(i18n.NoReflection, outcome.Block.Reason)})
			}
		})
	}
	group.Wait(r.ctx)
	return ctx.Err() == nil
}
