package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// checkHandOff returns nil if the permission matrix allows the hand-off. Otherwise it logs and returns a block.
func (r *run) checkHandOff(from, to edict.AgentID) *edict.Block {
	from, to = r.ResolveOffice(from), r.ResolveOffice(to)
	if r.PermissionMatrix.Allows(from, to) {
		return nil
	}
	reason := r.localize(i18n.HandOffForbidden, from, to)
	r.addEvent(edict.Event{Kind: edict.EventRejection, Actor: from, From: string(from), To: string(to), Text: reason})
	return &edict.Block{Cause: edict.CauseHandOffForbidden, Reason: reason}
}

// continueOrBlock reports true if block is nil. Otherwise it blocks the edict.
func (r *run) continueOrBlock(block *edict.Block) bool {
	if block != nil {
		r.block(block)
	}
	return block == nil
}

// loadRoster reads the roster from the home directory. The record's roster is updated only until a plan is approved.
func (r *run) loadRoster() *edict.Block {
	var loaded edict.RosterSnapshot
	must(executeLocal(r.ctx, edict.ActivityLoadRoster, r.Lang, r.Request.Org, r.Request.Repo).Get(r.ctx, &loaded))
	if loaded.Block != nil {
		return loaded.Block
	}
	r.loadedRoster = &loaded
	if r.PlanApproval == "" {
		r.Roster, r.PermissionMatrix = loaded.Roster, loaded.PermissionMatrix
	}
	if r.Route.BaseURL == "" {
		r.Route.BaseURL = loaded.BaseURL
	}
	return nil
}

// loadRosterOnce calls loadRoster unless an earlier stage has already loaded the roster.
func (r *run) loadRosterOnce() *edict.Block {
	if r.loadedRoster != nil {
		return nil
	}
	return r.loadRoster()
}

// runOfficeConversation runs an office's turns until it concludes. It returns nil if the edict is blocked or about to halt.
// The caller clears the thread after it has used the conclusion, so a repeated call reads the stored reply and costs no
// model call.
func (r *run) runOfficeConversation(ctx workflow.Context, activity string, office edict.AgentID, stage edict.Stage) *edict.Conclusion {
	if r.OfficeThread.Name == "" {
		r.OfficeThread = r.NewThread(stage)
	}
	r.save()
	if stage == edict.StageInspect {
		await(ctx, func() bool { return !r.hasRunningCommand("", 0) }) // the inspector's command may be running from before a pause
	}
	for ; !r.shouldContinueAsNew(); r.OfficeThread.Turn++ {
		outcome, ok := r.executeTurn(ctx, activity, edict.Turn{Edict: r.ID, Agent: r.ResolveOffice(office), Stage: stage, Thread: r.OfficeThread})
		if !ok || !r.continueOrBlock(outcome.Block) {
			return nil
		}
		// Steering that another office has missed still reaches the steps and the inspector.
		if outcome.Conclusion != nil && (stage != edict.StageInspect || r.acceptConclusion(ctx, outcome.Conclusion)) {
			return outcome.Conclusion
		}
	}
	return nil
}

// executeTurn runs a turn's model call, and then its slow tools if it has any. ok is false if the turn was halted.
func (r *run) executeTurn(ctx workflow.Context, activity string, turn edict.Turn) (outcome edict.Outcome, ok bool) {
	outcome, ok = r.executeTurnActivity(ctx, activity, turn, "")
	for ok && outcome.NeedsModelCall {
		outcome, ok = r.executeTurnActivity(ctx, activity, turn, "review of packages")
	}
	for ok && outcome.PendingTools != "" {
		outcome, ok = r.executeCommand(ctx, edict.ActivityTools, turn, outcome.PendingTools)
	}
	return outcome, ok
}

// executeTurnActivity runs one activity of a turn. ok is false if the activity was halted.
func (r *run) executeTurnActivity(ctx workflow.Context, activity string, turn edict.Turn, description string) (outcome edict.Outcome, ok bool) {
	if ctx.Err() != nil || r.IsWorkStopped(turn.GetWorkKey()) {
		return outcome, false
	}
	if turn.Candidate != 0 {
		var cancel workflow.CancelFunc
		ctx, cancel = r.withCandidateStop(ctx, turn.GetWorkKey())
		defer cancel()
	}
	summary := string(turn.Agent)
	if turn.Step != "" {
		summary += " · " + turn.GetWorkKey()
	}
	if description == "" {
		description = fmt.Sprintf("turn %d", turn.Thread.Turn+1)
	}
	err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             textutil.TruncateLine(summary+" · "+description, 200),
		StartToCloseTimeout: 24 * time.Hour, // calls and commands have their own timeouts, and a call may be queued first
		HeartbeatTimeout:    30 * time.Second,
		WaitForCancellation: true,
		// Provider failures are counted in the store, so a crash does not consume their retries. MaximumAttempts bounds
		// other failures.
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 10 * time.Second, MaximumAttempts: 200},
	}), activity, turn).Get(ctx, &outcome)
	switch {
	case err == nil:
		if outcome.Block == nil {
			r.resetBackoff(ctx)
		}
		return outcome, true
	case ctx.Err() != nil:
		return outcome, false
	}
	return edict.Outcome{Block: r.newFailureBlock(err)}, true
}
