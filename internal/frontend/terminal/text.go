// Package terminal shows edicts as text: plain lines on any writer, and a live view on a terminal. It strips control
// characters from all output, so that no model or web page can inject escape sequences.
package terminal

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/engine/documents"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Printer writes human-readable text.
type Printer struct {
	Output io.Writer
	Lang   i18n.Lang
	// AgentName returns an agent's display name.
	AgentName func(edict.AgentID) string
}

// PrintLine prints text and a newline.
func (p Printer) PrintLine(text string) { _, _ = fmt.Fprintln(p.Output, textutil.StripControl(text)) }

// PrintPhrase prints a localized phrase.
func (p Printer) PrintPhrase(phrase i18n.Phrase, args ...any) {
	p.PrintLine(phrase.Format(p.Lang, args...))
}

// PrintTable prints rows in columns aligned by display width.
func (p Printer) PrintTable(columns []i18n.Phrase, rows [][]string) {
	if columns != nil {
		header := make([]string, len(columns))
		for i, column := range columns {
			header[i] = column.Format(p.Lang)
		}
		rows = append([][]string{header}, rows...)
	}
	for _, line := range alignColumns(rows) {
		p.PrintLine(line)
	}
}

// PrintList prints rows as a table, or emptyMessage if there are none.
func (p Printer) PrintList(emptyMessage i18n.Phrase, columns []i18n.Phrase, rows [][]string) {
	if len(rows) == 0 {
		p.PrintPhrase(emptyMessage)
		return
	}
	p.PrintTable(columns, rows)
}

func alignColumns(rows [][]string) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i := range row {
			row[i] = strings.ReplaceAll(textutil.StripControl(row[i]), "\n", " ")
			if i < len(row)-1 {
				widths[i] = max(widths[i], ansi.StringWidth(row[i]))
			}
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			lines[n] += cell + strings.Repeat(" ", max(widths[i]-ansi.StringWidth(cell), 0)+2)
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return lines
}

// FormatEvent returns one entry of an edict's log as a line.
func (p Printer) FormatEvent(event edict.Event) string {
	actor, text := p.AgentName(event.Actor), event.Text
	if event.Step != "" {
		actor += " " + event.GetWorkKey()
	}
	switch event.Kind {
	case edict.EventStateChange:
		text = "→ " + edict.State(event.To).Name().Format(p.Lang) + " · " + text
	case edict.EventStepChange:
		text = stepSymbols[edict.StepState(event.To)] + " " + text
	}
	return textutil.TruncateLine(fmt.Sprintf("%s [%s] %s", event.Time.Local().Format(time.TimeOnly), actor, text), 1000)
}

var stepSymbols = map[edict.StepState]string{
	edict.StepPending: "○", edict.StepRunning: "▶", edict.StepDone: "✓", edict.StepFailed: "✗", edict.StepSkipped: "–",
}

// PrintHeadline prints an edict in one line.
func (p Printer) PrintHeadline(view court.View) {
	p.PrintLine(fmt.Sprintf("%s · %s · %s", view.ID, view.State.Name().Format(p.Lang), textutil.TruncateLine(view.Title, 200)))
}

// PrintEdict prints an edict's outcome, its files, its steps, and what the user can do next.
func (p Printer) PrintEdict(view court.View) {
	p.PrintHeadline(view)
	p.printOutcome(view.DescribeOutcome(p.Lang))
	p.printFiles(view)
	if view.Record.Request.Repo != "" && view.State.IsEnded() && len(view.Files) > 0 {
		p.PrintPhrase(i18n.HintApply, view.ID)
	}
	p.PrintLine("")
	p.PrintTable(nil, p.buildStepRows(view))
	p.PrintLine(p.formatUsage(view.Usage))
	p.PrintHint(view)
}

func (p Printer) buildStepRows(view court.View) (rows [][]string) {
	for _, step := range view.Steps {
		tokenCount, duration := 0, ""
		for _, spending := range view.UsageBreakdown {
			if spending.Step == step.ID {
				tokenCount += spending.Tokens()
			}
		}
		switch {
		case step.State == edict.StepRunning:
			duration = formatDuration(time.Since(step.StartedAt))
		case !step.EndedAt.IsZero():
			duration = formatDuration(step.EndedAt.Sub(step.StartedAt))
		}
		rows = append(rows, []string{
			stepSymbols[step.State] + " " + string(step.ID), p.AgentName(step.Ministry), step.State.Name().Format(p.Lang), duration, formatTokenCount(tokenCount), ansi.Truncate(step.Title, 60, "…"),
		})
		if step.State == edict.StepRunning && view.State.IsWorking() {
			rows = append(rows, p.buildCandidateRows(step)...)
		}
	}
	return rows
}

// buildCandidateRows returns rows for the step table. It returns none once the step has a winner.
func (p Printer) buildCandidateRows(step court.StepView) (rows [][]string) {
	for _, candidate := range step.Candidates {
		if candidate.IsWinner {
			return nil
		}
		rows = append(rows, []string{
			"  " + edict.FormatWorkKey(step.ID, candidate.Number), "", candidate.State.Name().Format(p.Lang), "", "", documents.FormatRunner(candidate.Runner),
		})
	}
	return rows
}

func formatDuration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func formatTokenCount(tokens int) string {
	switch {
	case tokens == 0:
		return ""
	case tokens < 1000:
		return fmt.Sprintf("%d tok", tokens)
	}
	return fmt.Sprintf("%.1fk tok", float64(tokens)/1000)
}

func (p Printer) formatUsage(usage edict.Usage) string {
	cells := documents.FormatUsage(usage, p.Lang)
	calls, inputTokens, outputTokens, cost := cells[0], cells[1], cells[3], cells[4]
	return i18n.UsageLine.Format(p.Lang, calls, inputTokens, outputTokens, cost)
}

// maxListedFiles is how many files are listed. The rest are only counted.
const maxListedFiles = 20

func (p Printer) printFiles(view court.View) {
	if len(view.Files) > 0 || view.ExportResult != nil || view.LastDelivery.Directory != "" {
		p.PrintLine("")
	}
	if view.ExportResult != nil {
		p.printExportResult(view.ExportResult)
		return
	}
	if len(view.Files) > 0 {
		p.PrintPhrase(i18n.DocFiles)
	}
	p.printFileNames(view.Files)
	switch status := view.LastDelivery; {
	case status.Failure != "":
		p.PrintPhrase(i18n.NotDelivered.Phrase, status.Directory, status.Failure, view.ID)
		return
	case status.Directory != "":
		p.PrintPhrase(i18n.ResultsAreIn, status.Directory)
	}
	if len(view.Files) > 0 {
		p.PrintPhrase(i18n.HintExport, view.ID)
	}
}

func (p Printer) printExportResult(result *delivery.ExportResult) {
	if len(result.Files)+len(result.Records) == 0 {
		return
	}
	p.PrintPhrase(i18n.ResultsAreIn, result.Dir)
	p.printFileNames(result.Files)
	p.printFileNames(result.Records[max(len(result.Records)-1, 0):])
	for _, name := range slices.Sorted(maps.Keys(result.Renamed)) {
		p.PrintPhrase(i18n.ReservedPathRenamed, name, result.Renamed[name])
	}
	for _, name := range slices.Sorted(maps.Keys(result.Conflicts)) {
		p.PrintPhrase(i18n.WrittenWithNewName, name, result.Conflicts[name])
	}
}

func (p Printer) printFileNames(names []string) {
	for _, name := range names[:min(len(names), maxListedFiles)] {
		p.PrintLine("  " + strings.ReplaceAll(filepath.FromSlash(name), "\n", " "))
	}
	if len(names) > maxListedFiles {
		p.PrintLine("  " + i18n.AndMore.Format(p.Lang, len(names)-maxListedFiles))
	}
}

// PrintHint prints the commands that apply to the edict's state.
func (p Printer) PrintHint(view court.View) {
	switch {
	case view.State == edict.AwaitingRuling:
		var rows [][]string
		for _, ruling := range view.Rulings {
			command := fmt.Sprintf("  starter rule %s %s", view.ID, ruling)
			if ruling.RequiresText() {
				command += ` "…"`
			}
			rows = append(rows, []string{command, view.Record.DescribeRuling(ruling).Format(p.Lang)})
		}
		p.PrintTable(nil, rows)
	case view.State.IsHalted():
		p.PrintPhrase(i18n.HintResume, view.ID)
	case view.State.IsRetryable():
		p.PrintPhrase(i18n.HintRetry, view.ID)
	case view.State.IsWorking():
		p.PrintPhrase(i18n.HintWatch, view.ID)
	}
}
