package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/engine/transcript"
	"sansheng/internal/engine/verify"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
	"sansheng/internal/workspace/formats"
)

// Limits on what a ministry is shown about its findings.
const (
	maxCheckOutputBytes   = 8 << 10
	maxProtectedDiffBytes = 16 << 10
)

// hasChecks reports whether commands may run when the step finishes.
func (s stepTurn) hasChecks() bool {
	steps := s.Snapshot.Steps
	return s.Step.CheckCount > 0 || steps.FilterByID(steps.FindDependencies(s.Step.ID)).HaveChecks() || len(steps) == 1 && s.Snapshot.HasChecks()
}

// isLastStep reports whether the step's files will be the edict's result.
func (s stepTurn) isLastStep() bool {
	return len(s.Snapshot.Steps.FindDependencies(s.Step.ID)) == len(s.Snapshot.Steps)-1
}

// startBaselines runs the checks on the files before the step, and before the edict, while the model works.
func (s stepTurn) startBaselines(ctx context.Context) error {
	if !s.Snapshot.HasChecks() {
		return nil
	}
	stepTask, err := buildStepTask(ctx, s.Attempt)
	if err != nil {
		return err
	}
	edictTask, err := buildTask(ctx, s.Snapshot, s.Snapshot.GetOriginalLayers(), s.Files)
	if err != nil {
		return err
	}
	edictTask.Steps, edictTask.UserChecks = stepTask.Steps, s.Snapshot.Request.Checks
	if err := s.writeWorkDirMarker(s.Turn.Edict); err != nil {
		return err
	}
	checkRunner := s.newCheckRunner(s.Attempt)
	for _, task := range []*verify.Task{stepTask, edictTask} {
		s.background.start(s.Turn.Edict, func(ctx context.Context) { _ = task.RunBaselines(ctx, checkRunner) })
	}
	return nil
}

// buildReport returns the step's report with what the court recorded, in this run and in earlier ones.
func (s stepTurn) buildReport(ctx context.Context, text string) (edict.Report, error) {
	earlier := s.Snapshot.LoadReport(s.Step)
	report := edict.Report{
		Text: textutil.Truncate(text, maxReportBytes), Commands: earlier.Commands, Packages: edict.MergePackages(earlier.Packages, s.addedPackages),
		Sources: slices.Concat(earlier.Sources, s.thread.ListSources(), s.response.Sources),
	}
	log := buildCommandLog(append(slices.Clip(s.thread.History), transcript.Turn{Reply: s.thread.Reply, Response: &s.response}), s.tools)
	if err := s.addAgentWork(ctx, &report, &log); err != nil {
		return report, err
	}
	if len(log.Entries) == 0 && len(log.AuthoredText) == 0 {
		return report, nil
	}
	hash, err := s.Store.PutJSON(ctx, log)
	report.Commands = append(report.Commands, hash)
	return report, err
}

// buildCommandLog extracts from turns the calls of commands and external tools, and the text that the model wrote into files.
func buildCommandLog(turns []transcript.Turn, granted []tools.Tool) edict.CommandLog {
	log := edict.CommandLog{AuthoredText: map[string]string{}}
	hasDocument := false
	for _, turn := range turns {
		for _, call := range turn.Reply.Message.Calls {
			resultIndex := slices.IndexFunc(turn.Response.Messages, func(m llm.Message) bool { return m.CallID == call.ID })
			isSlow := slices.ContainsFunc(granted, func(t tools.Tool) bool { return t.Slow && t.Name == call.Name })
			if path, text := tools.GetWrittenText(call); path != "" {
				log.AuthoredText[path] += text + "\n"
				hasDocument = hasDocument || formats.IsProse(path)
			} else if isSlow && call.Name != tools.Fetch && call.Name != tools.AddPackages && resultIndex >= 0 { // fetched pages are sources
				log.Entries = append(log.Entries, edict.CommandEntry{
					Tool: call.Name, Input: tools.GetInput(call), Output: turn.Response.Messages[resultIndex].Content, FollowsDocument: hasDocument,
				})
			}
		}
	}
	return log
}

// verifyStep sets the checks and findings of report.
func (s stepTurn) verifyStep(ctx context.Context, report *edict.Report) error {
	task, err := buildStepTask(ctx, s.Attempt)
	if err != nil {
		return err
	}
	var findings []edict.Finding
	if s.hasChecks() {
		checkRunner := s.newCheckRunner(s.Attempt)
		if len(s.Snapshot.Steps) > 1 && s.isLastStep() && !s.isCompeting { // a loser's background checks would outlive it
			edictTask, err := buildEdictTask(ctx, s.Snapshot, s.Files)
			if err != nil {
				return err
			}
			s.background.start(s.Turn.Edict, func(ctx context.Context) { _, _, _ = edictTask.RunChecks(ctx, checkRunner) })
		}
		if report.Checks, findings, err = task.RunChecks(ctx, checkRunner); err != nil {
			return err
		}
	}
	for _, check := range report.Checks {
		s.logEvent(edict.EventCheck, s.formatCheckResult(check))
	}
	reports := append(s.Snapshot.LoadReports(s.Snapshot.Steps.FilterByID(s.Snapshot.Steps.FindDependencies(s.Step.ID))), *report)
	fileFindings, err := verifyFiles(ctx, s.Snapshot, task, reports, report.Checks)
	report.Findings = maskFindings(ctx, s.Attempt, append(fileFindings, findings...))
	return err
}

// needsRepair reports whether the step is sent back for findings. A waivable finding sends it back once, and only if it has
// the turns to answer.
func (s stepTurn) needsRepair(findings []edict.Finding) bool {
	shown := s.thread.ListShownFindings()
	return s.thread.CountRejections() < edict.MaxRepairs && slices.ContainsFunc(findings, func(finding edict.Finding) bool {
		isShown := slices.ContainsFunc(shown, func(other edict.Finding) bool { return other.Detail == finding.Detail })
		return !finding.Kind.IsWaivable() || finding.Kind.IsCausedByStep() && !isShown && !s.isOutOfTurns()
	})
}

// requestRepair sends the step back with the findings of report.
func (s stepTurn) requestRepair(ctx context.Context, report edict.Report) error {
	var lines []string
	for _, finding := range report.Findings {
		note := ""
		switch {
		case !finding.Kind.IsCausedByStep():
			note = " [You did not cause this. Fix it only if that is your task.]"
		case finding.Kind.IsWaivable():
			note = " [If this is right as it is, finish again and give the reason in your summary.]"
		}
		lines = append(lines, fmt.Sprintf("- %s: %s%s", finding.Kind, finding.Detail, note))
	}
	for _, check := range report.Checks {
		if !check.Passed() {
			lines = append(lines, prompt.FormatCheck(check, maxCheckOutputBytes))
		}
	}
	if slices.ContainsFunc(report.Findings, func(f edict.Finding) bool { return f.Kind == edict.FindingProtectedFileChanged }) {
		diff, err := s.Files.Diff(ctx, s.Files.OwnChanges(), maxProtectedDiffBytes)
		if err != nil {
			return err
		}
		lines = append(lines, "Undo your changes to the protected files. Your changes are:", prompt.Fence("files", tools.AppendDiffPath(s.loadMasker().Mask(ctx, diff), "files")))
	}
	checksHash, err := s.Store.PutJSON(ctx, report.Checks)
	if err != nil {
		return err
	}
	s.response.ShownFindings, s.response.Checks = report.Findings, checksHash
	causedFindings := slices.DeleteFunc(slices.Clone(report.Findings), func(f edict.Finding) bool { return !f.Kind.IsCausedByStep() })
	s.rejectFinish(s.joinDetails(causedFindings), "The court verified a clean copy of your files, and found:\n"+strings.Join(lines, "\n")+
		"\nFix the cause, then finish again. If you cannot, finish with the status blocked and say why.")
	return nil
}

// rejectFinish continues the conversation after the model has finished. reason is for the log, and feedback for the model.
func (s stepTurn) rejectFinish(reason, feedback string) {
	s.response.Rejected = true
	s.logEvent(edict.EventFailure, s.Snapshot.Localize(i18n.StepSentBack, textutil.Truncate(reason, maxSummaryBytes)))
	s.addUserMessage("The step is not finished. " + feedback)
}

// restoreLastVerification sets the checks and findings of report to those that the step was last sent back for, if any.
func (s stepTurn) restoreLastVerification(ctx context.Context, report *edict.Report) error {
	for _, turn := range slices.Backward(s.thread.History) {
		if turn.Response.ShownFindings != nil {
			report.Findings = turn.Response.ShownFindings
			return s.Store.GetJSON(ctx, turn.Response.Checks, &report.Checks)
		}
	}
	return nil
}

func (a *Attempt) joinDetails(findings []edict.Finding) string {
	var details []string
	for _, finding := range findings {
		details = append(details, finding.Detail)
	}
	return i18n.JoinClauses(a.Snapshot.Lang, details)
}

func listUnwaivable(findings []edict.Finding) []edict.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(finding edict.Finding) bool { return finding.Kind.IsWaivable() })
}
