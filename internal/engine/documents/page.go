package documents

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// page builds a Markdown document. Its methods take Markdown, so text from users and models must first go through
// escapeMarkdown or formatCode.
type page struct {
	*snapshot.Snapshot
	body strings.Builder
}

func newPage(snap *snapshot.Snapshot, kind i18n.Phrase) *page {
	p := &page{Snapshot: snap}
	p.writeParagraph("# " + p.Localize(i18n.WithReason, kind, escapeInline(snap.Title)))
	return p
}

func (p *page) writeParagraph(markdown string) {
	if markdown != "" {
		p.body.WriteString(markdown + "\n\n")
	}
}

func (p *page) writeHeading(level int, title i18n.Phrase, args ...any) {
	p.writeParagraph(strings.Repeat("#", level) + " " + p.Localize(title, args...))
}

// writeSection writes a heading and a list, with a placeholder if the list is empty.
func (p *page) writeSection(level int, title i18n.Phrase, items ...string) {
	p.writeHeading(level, title)
	p.writeList(items)
}

func (p *page) writeList(items []string) {
	var list []string
	for _, item := range items {
		if item != "" {
			list = append(list, "- "+strings.ReplaceAll(strings.TrimPrefix(item, "\n"), "\n", "\n  "))
		}
	}
	if list == nil {
		list = []string{p.Localize(i18n.Nothing)}
	}
	p.writeParagraph(strings.Join(list, "\n"))
}

func (p *page) writeTable(columns []i18n.Phrase, rows [][]string) {
	if len(rows) == 0 {
		p.writeList(nil)
		return
	}
	header := formatEach(columns, func(column i18n.Phrase) string { return p.Localize(column) })
	separators := slices.Repeat([]string{"---"}, len(columns))
	for _, row := range append([][]string{header, separators}, rows...) {
		for _, cell := range row {
			p.body.WriteString("| " + strings.ReplaceAll(strings.Join(strings.Fields(cell), " "), "|", `\|`) + " ")
		}
		p.body.WriteString("|\n")
	}
	p.body.WriteString("\n")
}

// finish returns the document with a footer. timestamp comes from the record, so that rendering is deterministic.
func (p *page) finish(office edict.AgentID, timestamp time.Time) string {
	return fmt.Sprintf("%s---\n\n%s · %s · %s\n", p.body.String(), p.ID, p.formatAgentName(office), formatTimestamp(timestamp))
}

func (p *page) formatAgentName(id edict.AgentID) string {
	return escapeInline(p.LoadRoster().DisplayName(p.ResolveOffice(id)))
}

func (p *page) formatCodeList(names []string) string {
	return i18n.JoinList(p.Lang, formatEach(names, formatCode))
}

func formatTimestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func escapeInline(s string) string { return escapeMarkdown(strings.Join(strings.Fields(s), " ")) }

func formatCode(s string) string {
	s = textutil.TruncateLine(s, 1000)
	if s == "" {
		return "" // two backticks would open a span
	}
	if !strings.Contains(s, "`") {
		return "`" + s + "`"
	}
	return chooseFence(s) + " " + s + " " + chooseFence(s)
}

func formatCodeBlock(s string) string {
	s = strings.Trim(textutil.StripControl(s), "\n")
	return chooseFence(s) + "\n" + s + "\n" + chooseFence(s)
}

func chooseFence(s string) string {
	fence := "```"
	for strings.Contains(s, fence) {
		fence += fence
	}
	return fence
}
