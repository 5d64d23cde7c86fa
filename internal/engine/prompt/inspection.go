package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// maxPassedOutputBytes limits the output of a check that passed, which is rarely informative.
const maxPassedOutputBytes = 800

// addInspectionContext adds what models wrote, each text in a fence, and then what the court recorded.
func (b *builder) addInspectionContext() {
	plan := b.LoadApprovedPlan()
	b.addSection(approvedPlanHeading, EncodeJSON(plan))
	b.addListing(false, listPlanTexts(plan)...)
	b.addInputs()
	b.addReports(b.Steps.SortTopologically())
	b.addChanges(finalChangesHeading, b.maxContextBytes)
	b.addChangedImages()
	if n := len(b.Inspections); n > 0 && b.ReworkCount > 0 {
		b.addSection(previousReworkHeading, EncodeJSON(b.Inspections[n-1].Rework))
	}

	evidence := b.LoadEvidenceFiles()
	b.addEvidence(sourcesHeading, slices.DeleteFunc(slices.Clone(evidence), func(file snapshot.EvidenceFile) bool { return file.URL == "" }), textutil.Truncate, b.maxContextBytes/4)
	b.addEvidence(commandLogsHeading, slices.DeleteFunc(evidence, func(file snapshot.EvidenceFile) bool { return file.URL != "" }), truncateMiddle, b.maxContextBytes/16)
	var checks []string
	for _, check := range b.LoadChecks() {
		limit := b.maxContextBytes / 24
		if check.Passed() {
			limit = maxPassedOutputBytes
		}
		checks = append(checks, FormatCheck(check, limit))
	}
	b.addSection(checkResultsHeading, strings.Join(checks, "\n"))
	b.addSection(findingsHeading, cmp.Or(FormatFindings(b.LoadFindings()), b.Localize(noFindingsText)))
}

// addEvidence adds an excerpt of each file, with limit bytes for all of them.
func (b *builder) addEvidence(heading i18n.Phrase, files []snapshot.EvidenceFile, truncate func(string, int) string, limit int) {
	var parts []string
	for _, file := range files {
		name := strings.TrimSpace(fmt.Sprintf("%s (%d bytes) %s", file.Path, len(file.Text), file.URL))
		text := file.Text
		if file.URL == "" {
			text = abridgeCommandLog(file.Commands)
		}
		parts = append(parts, Fence(name, truncate(text, limit/len(files))))
	}
	b.addSection(heading, strings.Join(parts, "\n"))
}

// FormatCheck formats a check for a model, with at most limit bytes of its output.
func FormatCheck(check edict.Check, limit int) string {
	status := fmt.Sprintf("exit status %d", check.ExitCode)
	if check.DetectsChange {
		status += "; with the same tests it fails on the original code, so it detects the change"
	} else if check.Before == edict.CheckPassed && check.Passed() {
		status += "; also passes without the change"
	}
	return fmt.Sprintf("[%s] $ %s\n%s\n%s", cmp.Or(check.Step, "user"), check.Command, status, Fence("output", truncateMiddle(removeProgressLines(check.Output), limit)))
}

// FormatFindings returns one line of JSON for each finding.
func FormatFindings(findings []edict.Finding) string {
	var lines []string
	for _, finding := range findings {
		lines = append(lines, EncodeJSON(struct {
			ID         string            `json:"id"`
			Kind       edict.FindingKind `json:"kind"`
			IsWaivable bool              `json:"waivable"`
			Step       edict.StepID      `json:"step,omitempty"`
			Detail     string            `json:"detail"`
		}{finding.ID, finding.Kind, finding.Kind.IsWaivable(), finding.Step, finding.Detail}))
	}
	return strings.Join(lines, "\n")
}

// truncateMiddle shortens text to about limit bytes. Most of those are from its end, where tools report failures.
func truncateMiddle(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return textutil.Truncate(text, limit/4) + "\n…" + textutil.KeepTail(text, limit*3/4)
}
