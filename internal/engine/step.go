package engine

import (
	"context"
	"slices"
	"strings"

	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
	"sansheng/internal/workspace"
)

const (
	maxReportBytes   = 64 << 10
	maxSummaryBytes  = 1500
	maxToolListBytes = 120
)

// stepTurn is one turn of a ministry's tool loop.
type stepTurn struct{ *conversation }

func (s stepTurn) listGrantedTools() []tools.Tool {
	names := slices.Clone(s.Agent.Tools)
	switch {
	case s.Snapshot.PlanApproval == edict.FastTrack:
		names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(tools.FileToolNames, name) })
		return tools.FilterByName(append(names, tools.Finish)...)
	case len(s.Agent.Skills) > 0:
		names = append(names, tools.ReadSkill)
	}
	granted := tools.FilterByName(append(names, tools.Finish)...)
	if i := slices.IndexFunc(granted, func(t tools.Tool) bool { return t.Name == tools.Fetch }); i >= 0 && len(s.Agent.MCP) > 0 {
		granted[i].Description += " A URL in the result of an MCP tool is also allowed."
	}
	if slices.Contains(names, tools.Run) && s.canInstallPackages() {
		granted = append(granted, tools.NewAddPackagesTool(s.addPackages))
	}
	return slices.Concat(granted, s.buildSkillTools(), s.buildMethodTools(), s.buildSkillProposalTools(), s.buildMCPTools())
}

// findPrerequisite returns what a ministry's reply needs before it can be handled: the user's approval, or slow tools, which
// run in a separate activity.
func (s stepTurn) findPrerequisite() (edict.Outcome, error) {
	if s.thread.FinalTurnReason() != "" {
		return edict.Outcome{}, nil
	}
	calls := s.thread.Reply.Message.Calls
	if approvalRequest, err := s.buildApprovalRequest(calls); approvalRequest != "" || err != nil {
		return s.NewBlockedOutcome(edict.CauseToolApproval, i18n.ToolApprovalRequested, s.Agent.Name, approvalRequest), err
	}
	return edict.Outcome{PendingTools: textutil.Truncate(strings.Join(s.listSlowTools(), ", "), maxToolListBytes)}, nil
}

// checksName stands for the step's checks among the slow tools.
const checksName = "checks"

// listSlowTools returns the names of the slow tools that the reply calls.
func (s stepTurn) listSlowTools() (slowTools []string) {
	calls := s.thread.Reply.Message.Calls
	isFinishing := len(calls) == 0 && !s.thread.Reply.IsInterrupted()
	for _, call := range calls {
		isFinishing = isFinishing || call.Name == tools.Finish
		if slices.ContainsFunc(s.tools, func(t tools.Tool) bool { return t.Slow && t.Name == call.Name }) {
			slowTools = append(slowTools, call.Name)
		}
	}
	if isFinishing && s.hasChecks() {
		slowTools = append(slowTools, checksName)
	}
	return slices.Compact(slowTools)
}

// handleStepReply runs a ministry's tool calls, and verifies the step if the ministry reports it as finished.
func (s stepTurn) handleStepReply(ctx context.Context) ([][]byte, error) {
	reply, execCtx := s.thread.Reply.Message, s.newStepExecutionContext()
	report, failure := &reply.Content, s.thread.FinalTurnReason()
	if s.Turn.Thread.Turn == 0 && s.Snapshot.Request.Org.Purpose == edict.PurposeAlignment {
		_ = s.Files.Remove(org.ProposalFile) // discards an earlier attempt's proposals; fails only if there are none
	}
	if conflicts := s.Files.Conflicts(); s.Turn.Thread.Turn == 0 && len(conflicts) > 0 {
		s.logEvent(edict.EventNote, s.Snapshot.Localize(i18n.EditsConflict, i18n.JoinList(s.Snapshot.Lang, conflicts.Paths())))
	}
	if len(reply.Calls) > 0 && failure == "" {
		s.callTools(ctx, execCtx, reply.Calls)
		report = execCtx.Report
		if report != nil && *report == "" {
			report = &reply.Content
		}
	}
	if run := s.thread.Reply.AgentRun; run != nil {
		execCtx.IsBlocked = run.IsBlocked
	}
	if s.thread.Reply.IsInterrupted() && failure == "" {
		report = nil
	}
	var summary stepSummary
	if report != nil {
		var err error
		if summary, err = s.writeGateFiles(ctx, *report); err != nil {
			return nil, err
		}
	}
	changes, blobs := s.Files.Seal()
	s.response.Outcome.Changes = changes
	if report == nil {
		return blobs, nil
	}

	return blobs, s.finishStep(ctx, *report, summary, execCtx)
}

// finishStep verifies the step that has reported text, and either concludes it or sends it back.
func (s stepTurn) finishStep(ctx context.Context, text string, summary stepSummary, execCtx *tools.ExecutionContext) error {
	s.closeSession()
	report, err := s.buildReport(ctx, text)
	if err != nil {
		return err
	}
	report.SkillProposals = summary.skillProposals
	failure := s.thread.FinalTurnReason()
	switch {
	case failure != "" || execCtx.IsBlocked:
		err = s.restoreLastVerification(ctx, &report)
	case summary.incompleteErr != nil:
		failure = i18n.LocalizeError(summary.incompleteErr, s.Snapshot.Lang)
		if s.thread.CountRejections() < edict.MaxRepairs {
			s.rejectFinish(failure, summary.incompleteErr.Error())
			return nil
		}
	default:
		err = s.verifyStep(ctx, &report)
		if err == nil && s.needsRepair(report.Findings) {
			return s.requestRepair(ctx, report)
		}
		failure = s.joinDetails(listUnwaivable(report.Findings))
	}
	if err != nil {
		return err
	}
	s.saveMemoryNote(ctx, execCtx.MemoryNote)
	conclusion := &edict.Conclusion{
		Summary: textutil.Truncate(summary.text, maxSummaryBytes), Failure: textutil.Truncate(failure, maxSummaryBytes),
		WroteUndeclaredPaths: s.Files.HasUndeclaredChanges(s.Step.OverlapsOutput), SkipGate: summary.skipGate,
		HasFindings: len(report.Findings) > 0, IsBlocked: execCtx.IsBlocked, ProposesSkills: len(report.SkillProposals) > 0,
	}
	if conclusion.IsBlocked {
		conclusion.Summary = textutil.Truncate(text, maxSummaryBytes)
	}
	if err := s.scoreCandidate(ctx, conclusion, report, execCtx.MemoryNote); err != nil {
		return err
	}
	s.response.Outcome.Conclusion = conclusion
	conclusion.Document, err = s.Store.PutJSON(ctx, report)
	return err
}

func (s stepTurn) newStepExecutionContext() *tools.ExecutionContext {
	execCtx := s.newExecutionContext()
	execCtx.ConcurrentSteps = s.Snapshot.Steps.FilterByID(s.Snapshot.Steps.FindConcurrent(s.Step.ID))
	execCtx.External = &externalTools{stepTurn: s, execCtx: execCtx}
	return execCtx
}

// newShell returns a shell on files that may write only the paths that execCtx allows.
func (s stepTurn) newShell(files *workspace.Workspace, dir string, execCtx *tools.ExecutionContext) *shell {
	return &shell{
		Engine: s.Engine, Environment: s.buildEnvironment(s.Step, dir, s.loadMasker()), files: files, logExcluded: s.logExcludedPath,
		validatePath: func(path string) error { _, err := execCtx.CheckWritable(path); return err },
	}
}

func (s stepTurn) logExcludedPath(path string) {
	event := s.Turn.NewEvent(edict.EventNote, s.Snapshot.Localize(i18n.PathExcluded, path))
	event.ExcludedPath = path
	s.events = append(s.events, event)
}
