package engine

import (
	"context"
	"slices"

	"sansheng/internal/tools"

	"sansheng/internal/edict"
)

// Executor advances a step by one unit of work. Each method saves its result before it returns, and returns the saved result
// when it is called again for the same turn. A conclusion must have its SteeringCount: if more texts have arrived, the step is
// advanced again.
type Executor interface {
	// Advance runs the step's next unit. The outcome has the step's changes, and a conclusion once the step has ended. If it
	// has PendingTools instead, RunSlowTools must complete the unit.
	Advance(ctx context.Context, attempt *Attempt) (edict.Outcome, error)
	// RunSlowTools runs the part of a unit that a pause does not interrupt, such as commands and checks.
	RunSlowTools(ctx context.Context, attempt *Attempt) (edict.Outcome, error)
}

// toolLoop is the built-in Executor. Its unit is one model reply and the tool calls in it.
type toolLoop struct{ engine *Engine }

// Advance loads the saved reply or calls the model, and handles the reply unless it needs approval or slow tools.
func (l toolLoop) Advance(ctx context.Context, attempt *Attempt) (edict.Outcome, error) {
	return l.advance(ctx, attempt, func(s stepTurn) (edict.Outcome, bool, error) { return s.ensureReply(ctx, nil) })
}

// advance is Advance with another source of replies, which has the results of [conversation.ensureReply].
func (l toolLoop) advance(ctx context.Context, attempt *Attempt, ensureReply func(stepTurn) (edict.Outcome, bool, error)) (edict.Outcome, error) {
	s, err := l.loadStepTurn(ctx, attempt)
	if err != nil {
		return edict.Outcome{}, err
	}
	hadReply := s.thread.Reply != nil
	if attempt.Turn.Thread.Turn == 0 && s.thread.Response == nil {
		if err := s.installBeforeFirstCall(ctx); err != nil {
			return s.blockOnInstallError(ctx, err)
		}
		if err := s.startBaselines(ctx); err != nil {
			return edict.Outcome{}, err
		}
	}
	if outcome, isDone, err := ensureReply(s); isDone {
		return outcome, err
	}
	if outcome, isDone, err := s.reviewPackageRequests(ctx, hadReply); !isDone {
		return outcome, err
	}
	if outcome, err := s.findPrerequisite(); err != nil || outcome.Block != nil || outcome.PendingTools != "" {
		return outcome, err
	}
	return s.saveResponse(ctx, s.handleStepReply)
}

// RunSlowTools starts no tool while the edict is halted.
func (l toolLoop) RunSlowTools(ctx context.Context, attempt *Attempt) (edict.Outcome, error) {
	s, err := l.loadStepTurn(ctx, attempt)
	switch {
	case err != nil:
		return edict.Outcome{}, err
	case s.thread.Response != nil:
		return s.thread.Response.Outcome, nil
	case s.Snapshot.State != edict.Executing:
		return edict.Outcome{PendingTools: "tools"}, nil
	}
	if _, _, err := s.reviewPackageRequests(ctx, false); err != nil { // loads the verdicts that Advance has saved
		return edict.Outcome{}, err
	}
	var warnings []error
	if names := s.listSlowTools(); slices.Contains(names, tools.Run) || slices.Contains(names, checksName) {
		installation, err := s.installForAttempt(ctx, attempt, s.listDependencies())
		if err != nil {
			return s.blockOnInstallError(ctx, err)
		}
		warnings = installation.Warnings
	}
	return s.saveResponse(ctx, func(ctx context.Context) ([][]byte, error) {
		blobs, err := s.handleStepReply(ctx)
		s.addInstallWarnings(warnings)
		return blobs, err
	})
}

func (l toolLoop) loadStepTurn(ctx context.Context, attempt *Attempt) (stepTurn, error) {
	c, err := l.engine.loadConversation(ctx, attempt)
	if err != nil {
		return stepTurn{}, err
	}
	s := stepTurn{c}
	s.tools, s.addedPackages = s.listGrantedTools(), s.thread.GetAddedPackages()
	if reply := s.thread.Reply; reply != nil && reply.AgentRun != nil {
		err = s.openChanges(ctx, reply.AgentRun.Changes)
	}
	return s, err
}
