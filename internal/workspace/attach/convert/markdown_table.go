package convert

import (
	"errors"
	"strings"

	"sansheng/internal/i18n"
)

const maxTableColumns = 1000 // Word allows 63

// markdownTable collects the rows of a table, up to maxBlockTextSize.
type markdownTable struct {
	lines            []string
	previousRow, row []string
	width, size      int
}

// escapeCell returns text as one line that is valid in a cell.
func escapeCell(text string) string {
	text = strings.ReplaceAll(strings.TrimSpace(text), "|", `\|`)
	return strings.ReplaceAll(strings.ReplaceAll(text, "\n\n", "\n"), "\n", "<br>")
}

// addCell adds escaped text to the current row, in the first of columnSpan columns.
func (t *markdownTable) addCell(text string, columnSpan int) error {
	t.size += len(text)
	if t.size > maxBlockTextSize {
		return i18n.AttachTextTooLong.Invalid(maxBlockTextSize >> 20)
	}
	if columnSpan > maxTableColumns-len(t.row) {
		return errors.New("a table is too wide")
	}
	t.row = append(append(t.row, text), make([]string, columnSpan-1)...)
	return nil
}

// getLabelAbove returns the text of the next cell if that cell is merged with the one above it.
func (t *markdownTable) getLabelAbove() string {
	if len(t.row) >= len(t.previousRow) {
		return ""
	}
	return getMergedLabel(t.previousRow[len(t.row)])
}

func (t *markdownTable) endRow() error {
	t.size += len(" | ") * (len(t.row) + 1) // addCell has counted the text
	if t.size > maxBlockTextSize {
		return i18n.AttachTextTooLong.Invalid(maxBlockTextSize >> 20)
	}
	t.lines = append(t.lines, formatTableRow(t.row))
	t.width = max(t.width, len(t.row))
	t.previousRow, t.row = t.row, nil
	return nil
}

// format returns the table and a blank line, or "" if it has no rows.
func (t *markdownTable) format() string {
	if len(t.lines) == 0 {
		return ""
	}
	header := t.lines[0] + "\n|" + strings.Repeat(" --- |", t.width)
	return strings.Join(append([]string{header}, t.lines[1:]...), "\n") + "\n\n"
}

func formatTableRow(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
