package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/formats"
)

// Limits on the rework that code orders for one step.
const (
	maxReworkBytes       = 6 << 10
	maxReworkOutputBytes = 600
)

// errFindingsNotWaived means that the inspector is asked again.
var errFindingsNotWaived = errors.New("the acceptance leaves findings open")

// loadAllFindings replaces the findings of the checks, in the attempt's snapshot, by all the findings about the merged files.
// They are saved, so that their IDs are the same in every turn of the inspection.
func (o officeTurn) loadAllFindings(ctx context.Context) error {
	snap, effectName := o.Snapshot, o.Turn.Thread.Name+"/findings"
	if state, err := o.Store.Turns.BeginEffect(ctx, snap.ID, effectName, &snap.CheckResults.Findings); err != nil || state == store.EffectFinished {
		return err
	}
	task, err := buildEdictTask(ctx, snap, o.Files)
	if err != nil {
		return err
	}
	reports := snap.LoadReports(snap.Steps)
	findings, err := verifyFiles(ctx, snap, task, reports, snap.LoadChecks())
	if err != nil {
		return err
	}
	findings = append(findings, snap.LoadFindings()...)
	for i, report := range reports {
		// A step may have weakened the tests of an earlier step or plan, which the original files do not have.
		if layers := snap.GetInputLayers(snap.Steps[i].ID); len(layers.Changes) > snap.Request.InheritedLayerCount {
			findings = append(findings, slices.DeleteFunc(report.Findings, func(finding edict.Finding) bool {
				return finding.Kind != edict.FindingTestModified && finding.Kind != edict.FindingTestRemoved
			})...)
		}
	}
	if err := snap.Err(); err != nil {
		return err
	}
	if snap.CheckResults.Findings, err = o.Store.PutJSON(ctx, maskFindings(ctx, o.Attempt, findings)); err != nil {
		return err
	}
	return o.Store.Turns.FinishEffect(ctx, snap.ID, effectName, snap.CheckResults.Findings, nil)
}

// concludeInspection applies the inspector's reply to the findings. Each finding that stays open becomes rework.
func (o officeTurn) concludeInspection(ctx context.Context, text string) (*edict.Conclusion, any, error) {
	inspection, waivers, err := agents.ParseInspection(text, o.Snapshot.Steps)
	if err != nil {
		return nil, nil, err
	}
	verification := edict.Verification{Level: edict.LevelInspected, Checks: o.Snapshot.LoadChecks(), Findings: o.Snapshot.LoadFindings()}
	if slices.ContainsFunc(verification.Checks, func(check edict.Check) bool { return check.DetectsChange }) {
		verification.Level = edict.LevelTested
	}
	var openFindings []edict.Finding
	for i := range verification.Findings {
		finding := &verification.Findings[i]
		if finding.Kind.IsWaivable() {
			finding.Waiver = waivers[finding.ID]
		}
		if finding.Waiver == "" {
			openFindings = append(openFindings, *finding)
		}
	}
	isAccepted := len(inspection.Rework) == 0 && !inspection.IsIncomplete
	mayAskAgain := len(o.thread.ListShownFindings()) == 0 && o.thread.FinalTurnReason() == ""
	if isAccepted && mayAskAgain && len(openFindings) > 0 && len(listUnwaivable(openFindings)) == 0 {
		o.requestWaivers(openFindings)
		return nil, nil, errFindingsNotWaived
	}
	if !isAccepted { // the inspector was asked for waivers only with an acceptance
		openFindings = listUnwaivable(openFindings)
	}
	conclusion := &edict.Conclusion{Inspection: &inspection}
	conclusion.CheckResults.Failing = o.buildRework(ctx, openFindings, inspection, verification.Checks)
	if inspection.IsIncomplete && len(inspection.Rework) == 0 { // a retry starts from this list
		for _, step := range o.Snapshot.Steps {
			inspection.Rework = append(inspection.Rework, edict.Rework{Step: step.ID, Reason: textutil.Truncate(inspection.Summary, maxShortReasonBytes)})
		}
	}
	conclusion.CheckResults.Verification, err = o.Store.PutJSON(ctx, verification)
	o.Snapshot.RecordError(err)
	return conclusion, inspection, nil
}

// requestWaivers asks the inspector again about the findings that its acceptance left open.
func (o officeTurn) requestWaivers(findings []edict.Finding) {
	var ids []string
	for _, finding := range findings {
		ids = append(ids, finding.ID)
	}
	o.response.ShownFindings = findings
	o.logEvent(edict.EventFailure, o.Snapshot.Localize(i18n.ReplyRejected, o.Snapshot.Localize(i18n.FindingsNotWaived, i18n.JoinList(o.Snapshot.Lang, ids))))
	o.addUserMessage("An acceptance must waive every finding by its id, with a reason. These are open:\n" + prompt.FormatFindings(findings) +
		"\nWaive a finding only if you have confirmed that the work is right, and otherwise order rework. Send the whole JSON object again, with all its waivers.")
}

// buildRework returns one order for each step that is responsible for any of findings.
func (o officeTurn) buildRework(ctx context.Context, findings []edict.Finding, inspection edict.Inspection, checks []edict.Check) (orders []edict.Rework) {
	findingsByStep := map[edict.StepID][]edict.Finding{}
	for _, finding := range findings {
		for _, step := range o.chooseResponsibleSteps(ctx, finding, inspection) {
			findingsByStep[step] = append(findingsByStep[step], finding)
		}
	}
	for _, step := range o.Snapshot.Steps {
		if findingsByStep[step.ID] == nil {
			continue
		}
		reason := o.joinDetails(findingsByStep[step.ID])
		for _, check := range checks {
			if !check.Passed() && strings.Contains(reason, textutil.TruncateLine(check.Command, maxCommandBytes)) {
				reason += "\n" + textutil.KeepTail(check.Output, maxReworkOutputBytes)
			}
		}
		orders = append(orders, edict.Rework{Step: step.ID, Reason: textutil.Truncate(strings.TrimSpace(reason), maxReworkBytes)})
	}
	return orders
}

// chooseResponsibleSteps returns the steps to send back for finding. Code cannot tell which step broke a user's check, or a check
// that passed on its own step's files. Of the candidates, it then takes those that the inspector names, or else those that changed
// more than prose.
func (o officeTurn) chooseResponsibleSteps(ctx context.Context, finding edict.Finding, inspection edict.Inspection) []edict.StepID {
	candidates := o.Snapshot.Steps
	if owner := candidates.Get(finding.Step); owner != nil {
		ownChecks, dependencies := o.Snapshot.LoadReport(owner).Checks, candidates.FindDependencies(owner.ID)
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(step edict.Step) bool { return step.ID == owner.ID || dependencies[step.ID] })
		hadPassed := len(ownChecks) > 0 && !slices.ContainsFunc(ownChecks, func(check edict.Check) bool { return !check.Passed() })
		if finding.Kind != edict.FindingCheckFailed || !hadPassed || len(candidates) == 0 {
			return []edict.StepID{owner.ID}
		}
	}
	var named, codeAuthors, all []edict.StepID
	for _, step := range candidates {
		all = append(all, step.ID)
		if slices.ContainsFunc(inspection.Rework, func(order edict.Rework) bool { return order.Step == step.ID }) {
			named = append(named, step.ID)
		}
		changes, err := o.Loader.LoadChanges(ctx, step.Changes)
		o.Snapshot.RecordError(err)
		if slices.ContainsFunc(changes.Paths(), func(path string) bool { return !formats.IsProse(path) }) {
			codeAuthors = append(codeAuthors, step.ID)
		}
	}
	switch {
	case named != nil:
		return named
	case codeAuthors != nil:
		return codeAuthors
	}
	return all
}

// newInspectionContext returns the context of the inspector's tools. Its files include the saved pages and command output.
func (o officeTurn) newInspectionContext() *tools.ExecutionContext {
	contents := map[string][]byte{}
	for _, file := range o.Snapshot.LoadEvidenceFiles() {
		contents[file.Path] = []byte(file.Text)
	}
	execCtx := o.newExecutionContext()
	execCtx.Files = o.Files.Derive(o.Files.Tree(), contents)
	execCtx.External = inspectorTools{officeTurn: o, files: execCtx.Files}
	return execCtx
}

// inspectorTools implements the inspector's run tool.
type inspectorTools struct {
	officeTurn
	files *workspace.Workspace
}

// Run discards the changes of script. It has no network, because pages and files could instruct the inspector to send them.
func (t inspectorTools) Run(ctx context.Context, script string, timeout time.Duration) (string, error) {
	if err := t.sandbox.CheckReady(ctx); err != nil {
		return "", fmt.Errorf("commands are refused: %w", err)
	}
	env := t.buildEnvironment(&edict.Step{}, "_inspector", t.loadMasker()).withTimeout(timeout)
	env.AllowNet = false
	var result sandbox.Result
	err := t.useCleanCopy(ctx, env, t.files, func(command sandbox.Command) (err error) {
		command.Script += script
		result, err = t.sandbox.Run(ctx, command)
		return err
	})
	if err != nil {
		return "", err
	}
	return t.formatCommandResult(ctx, env.maskResult(ctx, result), nil)
}

func (inspectorTools) Fetch(context.Context, string) (citation, text string, err error) {
	return "", "", errors.New("the inspector reads only the saved pages")
}
