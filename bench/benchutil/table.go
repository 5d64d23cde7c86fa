package benchutil

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxPadding keeps one long cell from widening every row.
const maxPadding = 48

// FormatTable returns rows as a Markdown table that is also readable in a terminal. The first row is the header.
func FormatTable(rows [][]string) string {
	widths, separator := make([]int, len(rows[0])), make([]string, len(rows[0]))
	for i := range widths {
		for _, row := range rows {
			if width := utf8.RuneCountInString(row[i]); width <= maxPadding {
				widths[i] = max(widths[i], width)
			}
		}
		separator[i] = strings.Repeat("-", max(widths[i], 3))
	}
	var lines []string
	for _, row := range slices.Concat(rows[:1], [][]string{separator}, rows[1:]) {
		line := "|"
		for i, cell := range row {
			line += fmt.Sprintf(" %-*s |", widths[i], strings.ReplaceAll(cell, "|", `\|`))
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
