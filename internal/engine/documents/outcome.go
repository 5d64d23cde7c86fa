package documents

import (
	"cmp"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Limits on the parts of an [Outcome], in bytes.
const (
	maxEntryBytes        = 2000
	maxCommandBytes      = 1000
	maxFailedOutputBytes = 2000
)

// Evidence is the stored data that an [Outcome] needs in addition to the record.
type Evidence struct {
	edict.Verification
	// FailedStepReports has the report text of each failed step.
	FailedStepReports map[edict.StepID]string
	// RevisionDiff is [snapshot.Snapshot.LoadRevisionDiff]. LoadEvidence leaves it empty, because it is too slow for a list.
	RevisionDiff string
}

// LoadEvidence returns the evidence about an edict's current files.
func LoadEvidence(snap *snapshot.Snapshot) Evidence {
	evidence := Evidence{Verification: snap.LoadVerification(), FailedStepReports: map[edict.StepID]string{}}
	for _, step := range snap.Steps.FilterByState(edict.StepFailed) {
		evidence.FailedStepReports[step.ID] = snap.LoadReport(&step).Text
	}
	return evidence
}

// Outcome is an edict's result in one language. The memorial and every front end show its fields in this order, and add
// only layout. No field is escaped.
type Outcome struct {
	// Level and LevelMeaning are empty unless the edict is done.
	Level, LevelMeaning string
	// Warning is set if the plan ran despite a veto.
	Warning string
	// Sections are the reason, the open findings, the summary and the waived findings. Empty ones are omitted.
	Sections   []Section
	Revision   Revision
	Checks     CheckTable
	Candidates CandidateTable
}

// Revision is what a follow-up changed in the earlier files. Diff is plain text, and empty if there is nothing to show.
type Revision struct{ Title, Diff string }

// Section is a titled part of an [Outcome].
type Section struct {
	Title   string
	Entries []Entry
	// IsList is set if the entries are findings, of which a renderer may show only the first.
	IsList bool
}

// Entry is a statement by code, a quotation of a model, or the first followed by the second.
type Entry struct {
	// Statement is one line.
	Statement string
	// Quote may contain Markdown that a model wrote. A renderer must mark each of its lines, so that the model cannot
	// imitate a statement.
	Quote string
}

// CheckTable compares each check before and after the change.
type CheckTable struct {
	// Note is set if the rows are not from the final files.
	Title, Note string
	Rows        []CheckRow
}

// CheckColumns is the header of a [CheckTable].
var CheckColumns = []i18n.Phrase{i18n.OutcomeColCheck, i18n.OutcomeColSource, i18n.OutcomeColBefore, i18n.OutcomeColAfter}

// CheckRow is one check. Each field but Output is one line.
type CheckRow struct {
	Command, Source, Before, After string
	IsFailing                      bool
	// Output is the end of the output of a failing check. A renderer must mark it like [Entry.Quote].
	Output string
}

// DescribeOutcome returns the outcome of the edict that has record and evidence.
func DescribeOutcome(record *edict.Record, evidence Evidence, lang i18n.Lang) (outcome Outcome) {
	if record.State == edict.Done {
		level, meaning := describeLevel(record, evidence.Level)
		outcome.Level, outcome.LevelMeaning = level.Format(lang), meaning.Format(lang)
	}
	if slices.ContainsFunc(record.Drafts, func(draft edict.Draft) bool { return draft.Overruled }) {
		outcome.Warning = i18n.DocOverruled.Format(lang)
	}
	openFindings, waivedFindings := describeFindings(evidence.Findings, lang)
	reason := describeReason(record, evidence, lang)
	outcome.Sections = slices.DeleteFunc([]Section{
		reason,
		{Title: i18n.OutcomeOpenFindings.Format(lang), Entries: openFindings, IsList: true},
		describeSummary(record, reason, lang),
		{Title: i18n.OutcomeWaivedFindings.Format(lang), Entries: waivedFindings, IsList: true},
	}, func(section Section) bool { return len(section.Entries) == 0 })

	if evidence.RevisionDiff != "" {
		outcome.Revision = Revision{i18n.RevisionTitle.Format(lang, record.Request.After), evidence.RevisionDiff}
	}
	outcome.Checks.Title = i18n.OutcomeChecks.Format(lang)
	if record.CheckResults.Checks == "" && record.CheckResults.Verification == "" {
		outcome.Checks.Note = i18n.ChecksNotRun.Format(lang)
	}
	for _, check := range evidence.Checks {
		outcome.Checks.Rows = append(outcome.Checks.Rows, describeCheck(check, lang))
	}
	outcome.Candidates = describeCandidates(record.Steps, lang)
	return outcome
}

func describeLevel(record *edict.Record, level edict.Level) (name, meaning i18n.Phrase) {
	switch {
	case level == edict.LevelTested:
		return i18n.OutcomeTested, i18n.OutcomeTestedMeaning
	case level == edict.LevelInspected:
		return i18n.OutcomeInspected, i18n.OutcomeInspectedMeaning
	case record.PlanApproval == edict.FastTrack:
		return i18n.OutcomeUnchecked, i18n.OutcomeFastTrackMeaning
	case record.Request.Org.Purpose == edict.PurposeAlignment:
		return i18n.OutcomeUnchecked, i18n.OutcomeAlignmentMeaning
	}
	return i18n.OutcomeUnchecked, i18n.OutcomeNoneMeaning
}

// describeReason returns why the edict is in its state. A done edict needs a reason only if it has changed an organisation
// or has no summary.
func describeReason(record *edict.Record, evidence Evidence, lang i18n.Lang) Section {
	if step := record.FindBlockedStep(); step != nil && record.State == edict.AwaitingRuling {
		return Section{Title: i18n.OutcomeStepBlocked.Format(lang, step.ID), Entries: []Entry{{Quote: cmp.Or(record.Question, record.Reason)}}}
	}
	section := Section{Title: i18n.OutcomeReason.Format(lang)}
	switch {
	case record.Reason == "", record.State == edict.Done && record.Summary != "" && !record.Request.Org.ModifiesOrg():
	case record.State.IsHalted(), record.State == edict.Cancelled: // these reasons are from code or the user
		section.Entries = []Entry{{Statement: textutil.TruncateLine(record.Reason, maxEntryBytes)}}
	default:
		section.Entries = []Entry{{Quote: record.Reason}}
	}
	if !record.State.IsRetryable() {
		return section
	}
	addQuote := func(label i18n.Phrase, id edict.StepID, text string) {
		if !section.containsQuote(text) {
			section.Entries = append(section.Entries, Entry{textutil.TruncateLine(label.Format(lang, id), maxEntryBytes), textutil.Truncate(text, maxEntryBytes)})
		}
	}
	failedSteps := record.Steps.FilterByState(edict.StepFailed)
	for _, step := range failedSteps {
		addQuote(i18n.OutcomeStepFailed, step.ID, step.Reason)
		addQuote(i18n.OutcomeStepReport, step.ID, evidence.FailedStepReports[step.ID])
	}
	if count := len(record.Inspections); count > 0 && len(failedSteps) == 0 && record.State == edict.Incomplete {
		for _, rework := range record.Inspections[count-1].Rework {
			addQuote(i18n.OutcomeStepRejected, rework.Step, rework.Reason)
		}
	}
	return section
}

// containsQuote reports whether text is blank or is already quoted. It ignores the final period, which
// [i18n.JoinClauses] removes.
func (s Section) containsQuote(text string) bool {
	text = strings.TrimRight(strings.TrimSpace(text), ".。")
	return text == "" || slices.ContainsFunc(s.Entries, func(entry Entry) bool { return strings.Contains(entry.Quote, text) })
}

func describeSummary(record *edict.Record, reason Section, lang i18n.Lang) Section {
	if reason.containsQuote(record.Summary) {
		return Section{}
	}
	title := i18n.OutcomeStepSummary
	if len(record.Inspections) > 0 {
		title = i18n.OutcomeInspectorSummary
	}
	return Section{Title: title.Format(lang), Entries: []Entry{{Quote: record.Summary}}}
}

func describeFindings(findings []edict.Finding, lang i18n.Lang) (open, waived []Entry) {
	for _, finding := range findings {
		label := cmp.Or(i18n.OutcomeFindingLabels[string(finding.Kind)].Format(lang), string(finding.Kind))
		if finding.Step != "" {
			label = i18n.OutcomeWithDetail.Format(lang, label, finding.Step)
		}
		statement := textutil.TruncateLine(finding.ID+" · "+i18n.WithReason.Format(lang, label, finding.Detail), maxEntryBytes)
		if finding.Waiver == "" {
			open = append(open, Entry{Statement: statement})
		} else {
			waived = append(waived, Entry{statement, textutil.Truncate(finding.Waiver, maxEntryBytes)})
		}
	}
	return open, waived
}

// GetCheckStatuses returns the status of check on the original code and on the final files.
func GetCheckStatuses(check edict.Check) (before, after edict.CheckStatus) {
	after = edict.CheckFailed
	if check.Passed() {
		after = edict.CheckPassed
	}
	return cmp.Or(check.Before, edict.CheckNotRun), after
}

func describeCheck(check edict.Check, lang i18n.Lang) CheckRow {
	before, after := GetCheckStatuses(check)
	row := CheckRow{
		// A line break separates commands, so a space in its place would show a different command.
		Command:   textutil.TruncateLine(strings.ReplaceAll(strings.TrimSpace(check.Command), "\n", " ↵ "), maxCommandBytes),
		Source:    cmp.Or(string(check.Step), i18n.OutcomeSourceUser.Format(lang)),
		Before:    formatCheckStatus(before, check.TestsBefore, 0, lang),
		After:     formatCheckStatus(after, check.TestsAfter, check.ExitCode, lang),
		IsFailing: !check.Passed(),
	}
	if row.IsFailing {
		outputTail := check.Output[max(len(check.Output)-maxFailedOutputBytes, 0):]
		row.Output = strings.TrimSpace(textutil.StripControl(strings.ToValidUTF8(outputTail, "")))
	}
	return row
}

var checkStatusLabels = map[edict.CheckStatus]i18n.Phrase{
	edict.CheckPassed: i18n.OutcomeCheckPassed, edict.CheckFailed: i18n.OutcomeCheckFailed, edict.CheckNotRun: i18n.OutcomeCheckNotRun,
}

// formatCheckStatus returns status with its test counts, and with a nonzero exitCode if no failed test explains it.
func formatCheckStatus(status edict.CheckStatus, tests edict.TestCounts, exitCode int, lang i18n.Lang) string {
	var details []string
	addDetail := func(phrase i18n.Phrase, number int) {
		if number != 0 {
			details = append(details, phrase.Format(lang, number))
		}
	}
	if tests.Failed == 0 {
		addDetail(i18n.OutcomeExitStatus, exitCode)
	}
	addDetail(i18n.OutcomeTestsFailed, tests.Failed)
	addDetail(i18n.OutcomeTestsPassed, tests.Passed)
	addDetail(i18n.OutcomeTestsSkipped, tests.Skipped)
	if details == nil {
		return checkStatusLabels[status].Format(lang)
	}
	return i18n.OutcomeWithDetail.Format(lang, checkStatusLabels[status], i18n.JoinList(lang, details))
}
