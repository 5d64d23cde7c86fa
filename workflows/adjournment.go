package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// Adjournment closes a session, ministries first and then the offices, and saves its report. It calls no model.
func Adjournment(ctx workflow.Context, input edict.AdjournmentInput) error {
	a := &adjournment{AdjournmentInput: input}
	// A half-closed session accepts no edicts, so cancellation must not interrupt this workflow.
	a.ctx, _ = workflow.NewDisconnectedContext(ctx)
	if err := executeLocal(a.ctx, edict.ActivityListAssignments).Get(a.ctx, &a.assignments); err != nil {
		return err
	}
	a.closeAgents(edict.Shangshu, a.listMinistries()...)
	for _, office := range offices {
		a.closeAgents(edict.Taizi, office)
	}
	return executeLocal(a.ctx, edict.ActivityPublishReport, input, a.closures).Get(a.ctx, nil)
}

// offices close in this order, after the ministries.
var offices = []edict.AgentID{edict.Shangshu, edict.Menxia, edict.Zhongshu}

type adjournment struct {
	edict.AdjournmentInput
	ctx         workflow.Context
	assignments []edict.EdictAssignment
	closures    []edict.Closure
}

// listMinistries includes ministries that were removed from the roster but still have steps in an approved plan.
func (a *adjournment) listMinistries() []edict.AgentID {
	ministries := slices.Clone(a.Ministries)
	for _, assignment := range a.assignments {
		for _, assignee := range assignment.Assignees {
			if !slices.Contains(ministries, assignee) && !slices.Contains(offices, assignee) {
				ministries = append(ministries, assignee)
			}
		}
	}
	return ministries
}

// canReach reports whether the permission matrix lets the close request pass from 太子 through sender to agent.
func (a *adjournment) canReach(sender, agent edict.AgentID) bool {
	_, isOnRoster := a.Names[agent]
	return (sender == edict.Taizi || a.PermissionMatrix.Allows(edict.Taizi, sender)) && (a.PermissionMatrix.Allows(sender, agent) || !isOnRoster)
}

// closeAgents pauses the edicts that are assigned only to agents, and waits until those edicts have stopped.
func (a *adjournment) closeAgents(sender edict.AgentID, agents ...edict.AgentID) {
	var reachable []edict.AgentID
	for _, agent := range agents {
		a.closures = append(a.closures, edict.Closure{Agent: agent, RequestedBy: sender, Unreachable: !a.canReach(sender, agent)})
		if a.canReach(sender, agent) {
			reachable = append(reachable, agent)
		}
	}
	assigned := slices.DeleteFunc(slices.Clone(a.assignments), func(assignment edict.EdictAssignment) bool {
		return slices.ContainsFunc(assignment.Assignees, func(assignee edict.AgentID) bool { return !slices.Contains(reachable, assignee) })
	})
	if len(assigned) == 0 {
		return
	}
	if working := slices.DeleteFunc(slices.Clone(assigned), func(assignment edict.EdictAssignment) bool { return !assignment.Working }); len(working) > 0 {
		must(executeLocal(a.ctx, edict.ActivityRecordPauses, working).Get(a.ctx, nil))
		signalEdicts(a.ctx, working, edict.NewAdjournmentPause)
	}
	var acknowledgements []edict.StopAcknowledgement
	must(executeLocal(a.ctx, edict.ActivityWaitForEdictsToStop, assigned).Get(a.ctx, &acknowledgements))
	for i, acknowledgement := range acknowledgements {
		a.recordAcknowledgement(assigned[i], acknowledgement)
	}
}

func (a *adjournment) recordAcknowledgement(assignment edict.EdictAssignment, acknowledgement edict.StopAcknowledgement) {
	for i := range a.closures {
		closure := &a.closures[i]
		switch {
		case !assignment.Working || !slices.Contains(assignment.Assignees, closure.Agent):
		case acknowledgement.Stopped:
			closure.Paused = append(closure.Paused, assignment.Edict)
		default:
			closure.TimedOut = append(closure.TimedOut, assignment.Edict)
		}
		for _, command := range acknowledgement.Commands {
			if command.Agent == closure.Agent {
				closure.Uninterrupted = append(closure.Uninterrupted, edict.UninterruptedCommand{Edict: assignment.Edict, Description: command.Description})
			}
		}
	}
}

// Convening resumes the edicts that adjournment paused. It is a workflow so that this happens once, even if several
// processes open the session or one of them crashes.
func Convening(ctx workflow.Context, paused []edict.EdictAssignment) error {
	signalEdicts(ctx, paused, func(lang i18n.Lang) edict.Order {
		return edict.Order{Verb: edict.Resume, Reason: i18n.CourtConvened.Format(lang)}
	})
	return nil
}

// signalBatchSize is well below Temporal's limit of 2,000 pending signals for each workflow.
const signalBatchSize = 500

func signalEdicts(ctx workflow.Context, assignments []edict.EdictAssignment, newOrder func(i18n.Lang) edict.Order) {
	for batch := range slices.Chunk(assignments, signalBatchSize) {
		var futures []workflow.Future
		for _, assignment := range batch {
			order := newOrder(assignment.Lang)
			futures = append(futures, workflow.SignalExternalWorkflow(ctx, string(assignment.Edict), "", string(order.Verb), order))
		}
		for _, future := range futures {
			_ = future.Get(ctx, nil) // fails if the edict has no open workflow, in which case its record has the state
		}
	}
}
