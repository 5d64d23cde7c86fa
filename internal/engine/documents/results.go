package documents

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
)

// maxListItems keeps a document readable when an edict has created thousands of files.
const maxListItems = 200

// maxTimelineReasonBytes limits the reason for a state change in the memorial.
const maxTimelineReasonBytes = 400

// Facts is the data that the report and the memorial need in addition to the snapshot.
type Facts struct {
	Events   []edict.Event
	Spending []store.UsageRow
	Usage    edict.Usage
	// Workspace is all the files, and Delivered those that the user gets, with Patch if there is one.
	Workspace *workspace.Workspace
	Delivered workspace.Tree
	Patch     string
	// Renamed maps each workspace path that is reserved for a record or the patch to its name in Delivered.
	Renamed map[string]string
	// Locations is nil unless the document is written to an output directory. Then it maps each deliverable
	// that is there to its path.
	Locations map[string]string
}

// GetWorkspacePath returns the path that a deliverable had in the workspace.
func (f Facts) GetWorkspacePath(name string) string {
	for workspacePath, newName := range f.Renamed {
		if newName == name {
			return workspacePath
		}
	}
	return name
}

// RenderReport returns the execution report (执行报告).
func RenderReport(snap *snapshot.Snapshot, facts Facts) string {
	p := newPage(snap, i18n.DocReport)
	var rows [][]string
	var notes []string
	for i, step := range snap.Steps {
		rows = append(rows, []string{escapeInline(string(step.ID)), p.formatAgentName(step.Ministry), escapeInline(step.Title), p.Localize(step.State.Name()), p.formatCodeList(step.Outputs)})
		if report := snap.LoadReport(&snap.Steps[i]); report.Text != "" {
			notes = append(notes, p.Localize(i18n.WithReason, escapeInline(string(step.ID))+" "+p.formatAgentName(step.Ministry), escapeMarkdown(report.Text)))
		}
	}
	for _, event := range facts.Events {
		if snap.IsFromLoser(event) {
			continue
		}
		isUnsuccessful := event.Kind == edict.EventStepChange && event.To != string(edict.StepRunning) && event.To != string(edict.StepDone)
		if isUnsuccessful || event.Kind == edict.EventRejection || event.Kind == edict.EventNote || event.Kind == edict.EventFailure {
			notes = append(notes, p.Localize(i18n.WithReason, strings.TrimSpace(escapeInline(event.GetWorkKey())+" "+p.formatAgentName(event.Actor)), escapeInline(event.Text)))
		}
	}
	p.writeTable([]i18n.Phrase{i18n.ColStep, i18n.ColMinistry, i18n.ColTask, i18n.ColState, i18n.ColOutput}, rows)
	p.writeSection(2, i18n.DocProblems, p.truncateList(notes)...)
	p.writeSection(2, i18n.DocOutputs, p.listFiles(facts)...)
	return p.finish(edict.Shangshu, snap.StateChangedAt)
}

// RenderMemorial returns the memorial (奏折).
func RenderMemorial(snap *snapshot.Snapshot, facts Facts) string {
	p := newPage(snap, i18n.DocMemorial)
	evidence := LoadEvidence(snap)
	evidence.RevisionDiff = snap.LoadRevisionDiff()
	p.writeOutcome(DescribeOutcome(&snap.Record, evidence, snap.Lang))
	p.writeSection(2, i18n.DocFiles, p.listFiles(facts)...)
	if excluded := listExcludedPaths(&snap.Record, facts); len(excluded) > 0 {
		p.writeSection(3, i18n.DocExcludedPaths, p.truncateList(formatEach(excluded, formatCode))...)
	}
	if unmet := p.listUnmetRequirements(facts); len(unmet) > 0 {
		p.writeSection(2, i18n.DocUnmet, unmet...)
	}
	if steering := snap.ListSteering(); len(steering) > 0 {
		p.writeSection(2, i18n.DocSteering, formatEach(steering, func(text edict.Hash) string { return escapeInline(snap.LoadText(text)) })...)
	}
	if problems := p.listUnreadInputs(); len(problems) > 0 {
		p.writeSection(2, i18n.DocAttachments, p.truncateList(problems)...)
	}
	if sources := snap.LoadSources(snap.Steps); len(sources) > 0 {
		p.writeSection(2, i18n.DocSources, formatEach(sources, func(s edict.Source) string {
			return p.Localize(i18n.SourceLine, formatCode(s.URL), formatTimestamp(s.FetchedAt), s.Raw, formatCode(GetSourcePath(snap.ID, s)+".md"))
		})...)
	}
	var timeline [][]string
	for _, event := range facts.Events {
		if event.Kind == edict.EventStateChange {
			timeline = append(timeline, []string{formatTimestamp(event.Time), p.formatAgentName(event.Actor), p.Localize(edict.State(event.To).Name()), escapeInline(textutil.Truncate(event.Text, maxTimelineReasonBytes))})
		}
	}
	p.writeHeading(2, i18n.DocTimeline)
	p.writeTable([]i18n.Phrase{i18n.ColTime, i18n.ColAgent, i18n.ColState, i18n.ColReason}, timeline)
	p.writeUsage(facts)
	return p.finish(edict.Shangshu, snap.StateChangedAt)
}

// GetSourcePath returns the path of a fetched page, relative to the records directory and without an extension.
func GetSourcePath(id edict.ID, source edict.Source) string {
	return fmt.Sprintf("%s-sources/%.12s", id, source.Raw)
}

func (p *page) truncateList(items []string) []string {
	if len(items) > maxListItems {
		return append(items[:maxListItems], p.Localize(i18n.AndMore, len(items)-maxListItems))
	}
	return items
}

func (p *page) listFiles(facts Facts) (items []string) {
	if facts.Patch != "" {
		items = append(items, p.describeFile(facts, facts.Patch, i18n.PatchToApply, strings.TrimSuffix(facts.Patch, ".patch")))
	}
	for _, name := range facts.Delivered.Paths() {
		items = append(items, p.describeFile(facts, name, i18n.SizeInBytes, facts.Delivered[name].Size))
	}
	changes := facts.Workspace.ChangesFromBase()
	for _, path := range changes.Paths() {
		if !changes[path].To.Exists() {
			items = append(items, p.Localize(i18n.FileDeleted, formatCode(path)))
		}
	}
	return p.truncateList(items)
}

// describeFile formats description with the path at which a deliverable is found, followed by args.
func (p *page) describeFile(facts Facts, name string, description i18n.Phrase, args ...any) string {
	location, written := facts.Locations[name]
	if facts.Locations != nil && !written {
		return p.Localize(i18n.FileNotWritten, formatCode(name))
	}
	location = cmp.Or(location, name)
	item := p.Localize(description, append([]any{formatCode(location)}, args...)...)
	if workspacePath := facts.GetWorkspacePath(name); workspacePath != name {
		return p.Localize(i18n.ReservedPathRenamed, formatCode(workspacePath), item)
	}
	if location != name {
		return p.Localize(i18n.DeliveredWithNewName, item, formatCode(name))
	}
	return item
}

// listExcludedPaths returns what commands wrote that was not collected, and that no step has written since.
func listExcludedPaths(record *edict.Record, facts Facts) (paths []string) {
	for _, event := range facts.Events {
		if event.ExcludedPath != "" && !record.IsFromLoser(event) && !facts.Workspace.Tree()[event.ExcludedPath].Exists() {
			paths = append(paths, event.ExcludedPath)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (p *page) writeOutcome(outcome Outcome) {
	headline := "**" + p.Localize(i18n.WithReason, i18n.ColState, p.State.Name()) + "**"
	if outcome.Level != "" {
		headline += " · **" + outcome.Level + "** · " + outcome.LevelMeaning
	}
	p.writeParagraph(headline)
	if outcome.Warning != "" {
		p.writeParagraph("**" + outcome.Warning + "**")
	}
	for _, section := range outcome.Sections {
		p.writeParagraph("## " + escapeInline(section.Title))
		for _, entry := range section.Truncate(maxListItems, p.Lang).Entries {
			p.writeParagraph(escapeInline(entry.Statement))
			if entry.Quote != "" {
				p.writeParagraph(prefixLines(EscapeQuote(entry.Quote), "> "))
			}
		}
	}
	if outcome.Revision.Diff != "" {
		p.writeParagraph("## " + escapeInline(outcome.Revision.Title))
		p.writeParagraph(formatCodeBlock(outcome.Revision.Diff))
	}
	p.writeChecks(outcome.Checks)
	p.writeCandidates(outcome.Candidates)
}

// EscapeQuote returns [Entry.Quote] as Markdown that has no HTML, image or heading.
func EscapeQuote(quote string) string { return strings.TrimPrefix(escapeMarkdown(quote), "\n") }

func (p *page) writeChecks(table CheckTable) {
	if len(table.Rows) == 0 {
		return
	}
	p.writeParagraph("## " + table.Title)
	p.writeParagraph(table.Note)
	var rows [][]string
	for _, row := range table.Rows {
		rows = append(rows, []string{formatCode(row.Command), escapeInline(row.Source), row.Before, row.After})
	}
	p.writeTable(CheckColumns, rows)
	for _, row := range table.Rows {
		if row.Output != "" {
			p.writeParagraph(p.Localize(i18n.OutcomeCheckOutput, formatCode(row.Command)))
			p.writeParagraph(formatCodeBlock(row.Output))
		}
	}
}

// listUnmetRequirements returns the unfinished steps, the missing outputs and the criteria that no inspection has judged.
func (p *page) listUnmetRequirements(facts Facts) (items []string) {
	if p.State == edict.Done {
		return nil
	}
	for _, step := range p.Steps {
		if step.State != edict.StepDone {
			items = append(items, p.Localize(i18n.WithReason, escapeInline(string(step.ID)), step.State.Name()))
		}
		for _, output := range slices.DeleteFunc(slices.Clone(step.Outputs), facts.Workspace.Has) {
			items = append(items, p.Localize(i18n.OutputAbsent, formatCode(output)))
		}
	}
	if len(p.Inspections) > 0 && items == nil && p.State == edict.Incomplete {
		return nil
	}
	return append(items, formatEach(p.LoadApprovedPlan().Criteria, func(criterion string) string { return p.Localize(i18n.NotEvaluated, escapeMarkdown(criterion)) })...)
}

func (p *page) listUnreadInputs() (items []string) {
	for _, note := range p.LoadAttachments() {
		if problem := p.Localize(note.Warning); problem != "" {
			items = append(items, p.Localize(i18n.WithReason, formatCode(note.Path), escapeInline(problem)))
		}
	}
	if source := p.LoadRepo(); source != nil && source.SkippedCount > 0 {
		items = append(items, p.Localize(i18n.RepoFilesSkipped, source.SkippedCount, p.formatCodeList(source.SkippedNames)))
	}
	return items
}

func (p *page) writeUsage(facts Facts) {
	var rows [][]string
	for _, row := range facts.Spending {
		rows = append(rows, append([]string{p.formatAgentName(row.Agent), escapeInline(strings.TrimSpace(string(row.Stage) + " " + string(row.Step))), escapeInline(row.Model)}, FormatUsage(row.Usage, p.Lang)...))
	}
	rows = append(rows, append([]string{"**" + p.Localize(i18n.InTotal) + "**", "", ""}, FormatUsage(facts.Usage, p.Lang)...))
	p.writeHeading(2, i18n.DocUsage)
	p.writeTable(append([]i18n.Phrase{i18n.ColAgent, i18n.ColStep, i18n.ColModel}, UsageColumns...), rows)
	if facts.Usage.Estimated {
		p.writeParagraph(p.Localize(i18n.SomeEstimated))
	}
}

// UsageColumns is the table header for the cells that FormatUsage returns.
var UsageColumns = []i18n.Phrase{i18n.ColCalls, i18n.ColInputTokens, i18n.ColCached, i18n.ColOutputTokens, i18n.ColCost}

// FormatUsage returns usage as table cells. Unknown and estimated values are marked.
func FormatUsage(usage edict.Usage, lang i18n.Lang) []string {
	estimateMark, cached, cost := "", i18n.NotKnown.Format(lang), i18n.NotKnown.Format(lang)
	if usage.Estimated {
		estimateMark = "≈"
	}
	if usage.CachedTokens != nil {
		cached = strconv.Itoa(*usage.CachedTokens)
	}
	if usage.Cost != nil {
		cost = fmt.Sprintf("%s%.4f", estimateMark, *usage.Cost)
	}
	return []string{strconv.Itoa(usage.Calls), estimateMark + strconv.Itoa(usage.InputTokens), cached, estimateMark + strconv.Itoa(usage.OutputTokens), cost}
}
