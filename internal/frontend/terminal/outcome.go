package terminal

import (
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"sansheng/internal/engine/documents"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Limits on an outcome in the terminal. The memorial has the rest.
const (
	maxListedFindings = 20
	maxCommandWidth   = 48
	maxOutputLines    = 10
)

func (p Printer) printOutcome(outcome documents.Outcome) {
	for _, line := range outcome.FormatLevel(p.Lang) {
		p.PrintLine(line)
	}
	p.printSections(outcome.Sections)
	if revision := outcome.Revision; revision.Diff != "" {
		p.PrintLine("\n" + revision.Title)
		p.PrintLine(p.quoteText(revision.Diff))
	}
	p.printChecks(outcome.Checks)
	if table := outcome.Candidates; len(table.Rows) > 0 {
		p.PrintLine("\n" + table.Title)
		p.PrintTable(table.Columns, table.Rows)
	}
}

func (p Printer) printSections(sections []documents.Section) {
	for _, section := range sections {
		p.PrintLine("\n" + section.Truncate(maxListedFindings, p.Lang).FormatText(p.quoteText))
	}
}

func (p Printer) printChecks(table documents.CheckTable) {
	if len(table.Rows) == 0 {
		return
	}
	p.PrintLine("\n" + table.Title)
	if table.Note != "" {
		p.PrintLine(table.Note)
	}
	var rows [][]string
	for _, row := range table.Rows {
		rows = append(rows, []string{ansi.Truncate(row.Command, maxCommandWidth, "…"), row.Source, row.Before, row.After})
	}
	p.PrintTable(documents.CheckColumns, rows)
	for i, row := range table.Rows {
		if row.Output != "" {
			lines := strings.Split(row.Output, "\n")
			p.PrintLine("\n" + i18n.OutcomeCheckOutput.Format(p.Lang, rows[i][0]))
			p.PrintLine(p.quoteText(strings.Join(lines[max(len(lines)-maxOutputLines, 0):], "\n")))
		}
	}
}

// quoteText marks each line of text. On a terminal it wraps text first, because a line that the terminal wraps would continue
// without the marker.
func (p Printer) quoteText(text string) string {
	if file, isFile := p.Output.(*os.File); isFile {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			return quoteWrappedText(text, width)
		}
	}
	return documents.QuoteText(text)
}

// quoteWrappedText is [documents.QuoteText] with no line wider than width. A width of 0 means no limit.
func quoteWrappedText(text string, width int) string {
	text = strings.ReplaceAll(textutil.StripControl(text), "\t", "    ")
	textWidth := width - ansi.StringWidth(documents.QuoteMarker)
	return documents.QuoteText(ansi.Hardwrap(ansi.Wrap(text, textWidth, ""), textWidth, true))
}
