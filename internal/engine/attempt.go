package engine

import (
	"context"
	"path"
	"sync"

	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/credentials"
)

// Limits on the reason of a block or a rejected reply, and on a check's command in the log.
const (
	maxReasonBytes  = 4000
	maxCommandBytes = 300
)

// Attempt is the input of one attempt at one turn.
type Attempt struct {
	Turn edict.Turn
	// JobID is the same for every attempt of one scheduled turn.
	JobID    string
	Snapshot *snapshot.Snapshot
	// Agent is nil if the roster does not have the turn's agent.
	Agent *agents.Agent
	// Step is nil for an office.
	Step *edict.Step
	// Files is the step's input files with its changes so far, or the merged files for an office.
	Files *workspace.Workspace

	// isCompeting is set if the turn is that of a candidate that may still lose.
	isCompeting bool
	// addedPackages are those that the step has added in its current conversation.
	addedPackages edict.Packages
	// promptSuffix ends the first message of the conversation.
	promptSuffix string
	// loadSettings reads config.yaml on its first call, so that the attempt sees one version. With an error, it returns the
	// settings that the worker started with.
	loadSettings func() (*config.Settings, error)
}

// LoadAttempt reads the record and the files of turn. If only the roster is unreadable, it returns both the attempt and the error.
func (e *Engine) LoadAttempt(ctx context.Context, turn edict.Turn, jobID string) (*Attempt, error) {
	record, err := e.Store.GetRecord(ctx, turn.Edict)
	if err != nil {
		return nil, err
	}
	attempt := &Attempt{Turn: turn, JobID: jobID, Snapshot: e.Open(ctx, record), Step: record.Steps.Get(turn.Step)}
	attempt.loadSettings = sync.OnceValues(func() (*config.Settings, error) {
		settings, err := e.Settings.Reload()
		if err != nil {
			return e.Settings, err
		}
		return settings, nil
	})
	attempt.Agent = attempt.Snapshot.LoadRoster().Get(turn.Agent)
	if attempt.Step != nil {
		attempt.Agent = attempt.Snapshot.LoadRoster().GetStepAgent(attempt.Step)
	}
	attempt.selectCandidate()
	attempt.removeSideEffects()
	layers := record.GetMergedLayers()
	if attempt.Step != nil {
		layers = record.GetInputLayers(turn.Step)
	}
	if attempt.Files, err = e.Loader.Open(ctx, layers, turn.Changes); err != nil {
		return nil, err
	}
	return attempt, attempt.Snapshot.Err()
}

// RunTurn advances an office's conversation or a step by one turn. It runs no slow tool.
func (e *Engine) RunTurn(ctx context.Context, attempt *Attempt) (edict.Outcome, error) {
	switch {
	case attempt.Agent == nil:
		return attempt.NewBlockedOutcome(edict.CauseHandOffForbidden, i18n.HandOffForbidden, edict.Shangshu, attempt.Turn.Agent), nil
	case attempt.Step == nil:
		return e.runOfficeTurn(ctx, attempt)
	}
	return e.runMeasured(ctx, attempt, e.selectExecutor(attempt).Advance)
}

// RunSlowTools completes a turn for which RunTurn has set [edict.Outcome.PendingTools].
func (e *Engine) RunSlowTools(ctx context.Context, attempt *Attempt) (edict.Outcome, error) {
	if err := e.writeWorkDirMarker(attempt.Turn.Edict); err != nil {
		return edict.Outcome{}, err
	}
	if attempt.Step == nil {
		return e.runOfficeTools(ctx, attempt)
	}
	return e.runMeasured(ctx, attempt, e.selectExecutor(attempt).RunSlowTools)
}

// NewBlockedOutcome returns an outcome that blocks the edict, with reason in its language.
func (a *Attempt) NewBlockedOutcome(cause edict.Cause, reason i18n.Phrase, args ...any) edict.Outcome {
	return edict.Outcome{Block: &edict.Block{Cause: cause, Reason: textutil.Truncate(a.Snapshot.Localize(reason, args...), maxReasonBytes), Step: a.Turn.Step}}
}

func (a *Attempt) formatCheckResult(check edict.Check) string {
	command := textutil.TruncateLine(check.Command, maxCommandBytes)
	if !check.Passed() {
		return a.Snapshot.Localize(i18n.CheckFailed, command, check.ExitCode)
	}
	return a.Snapshot.Localize(i18n.CheckPassed, command)
}

// buildEnvironment returns the environment of step's commands, in the edict's working directory dir.
func (a *Attempt) buildEnvironment(step *edict.Step, dir string, masker *credentials.Masker) Environment {
	settings, _ := a.loadSettings() // the next model call reports the error
	env := Environment{
		DirKey: path.Join(string(a.Turn.Edict), dir), BuildCacheKey: path.Join(string(a.Turn.Edict), "_build"), Outputs: step.Outputs, Timeout: settings.Sandbox.Timeout,
		Source: a.Snapshot.LoadRepo(), AllowNet: a.Snapshot.Request.AllowNet, Masker: masker, Dependencies: a.listDependencies(),
		Variables: a.Snapshot.Request.Occurrence.ListVariables(),
	}
	if ministry := a.Snapshot.LoadRoster().GetStepAgent(step); ministry != nil {
		env.Skills = ministry.Skills
	}
	return env
}
