package prompt

import (
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach/convert"
)

const (
	// A workbook's preview grows by sheetPreviewBytes for each sheet, and omits the sheets that would get less than
	// minSheetPreviewBytes.
	sheetPreviewBytes, minSheetPreviewBytes = 2 << 10, 400
	maxPreviewedSheetCount                  = 24
	// maxWorkbookTextBytes holds the text of maxPreviewedSheetCount large sheets.
	maxWorkbookTextBytes = 4 << 20
)

// formatWorkbook returns the notes and the first and last rows of each sheet, in about limit bytes. file is the workbook's text.
func (b *builder) formatWorkbook(name string, file workspace.File, limit int) string {
	text := string(b.LoadPrefix(file.Hash, maxWorkbookTextBytes))
	sections := strings.SplitAfter(text, "\n\n"+convert.SheetHeadingPrefix)
	for i := 1; i < len(sections); i++ {
		sections[i-1] = strings.TrimSuffix(sections[i-1], convert.SheetHeadingPrefix)
		sections[i] = convert.SheetHeadingPrefix + sections[i]
	}
	limit = min(limit, max(maxPreviewBytes, sheetPreviewBytes*len(sections)))
	shownCount := min(len(sections), maxPreviewedSheetCount, max(limit/minSheetPreviewBytes, 1))
	if int64(len(text)) < file.Size && shownCount == len(sections) && shownCount > 1 {
		shownCount-- // the last section lacks its tail
	}
	previews := make([]string, shownCount)
	for i, share := range textutil.TruncateEach(sections[:shownCount], limit) {
		previews[i] = b.formatSheet(sections[i], len(share))
	}
	if shownCount < len(sections) {
		previews = append(previews, "[more sheets follow]")
	}
	return Fence(fmt.Sprintf("%s (the first and last rows of each sheet)", name), strings.Join(previews, "\n\n"))
}

// formatSheet reduces a sheet's section of a workbook's text to about limit bytes.
func (b *builder) formatSheet(section string, limit int) string {
	mask := func(text string) string {
		return b.LoadMasker().Mask(b.ctx, strings.ToValidUTF8(strings.TrimRight(text, "\n"), ""))
	}
	if len(section) <= limit {
		return mask(section)
	}
	notes, rows, _ := strings.Cut(section, "\n\n")
	notes = textutil.Truncate(mask(textutil.Truncate(notes, limit+maskMargin)), limit/2)
	limit -= len(notes)
	headLines := strings.Split(mask(textutil.Truncate(rows, limit+maskMargin)), "\n")
	tailLines := strings.Split(mask(textutil.KeepTail(rows, limit+maskMargin)), "\n")
	head := takeLines(headLines, limit*2/3)
	if len(rows) <= limit+maskMargin {
		tailLines = tailLines[min(len(head), len(tailLines)):] // both have every row
	}
	slices.Reverse(tailLines)
	tail := takeLines(tailLines, limit/3)
	slices.Reverse(tail)
	if len(tail) < len(tailLines) || len(rows) > limit+maskMargin {
		head = append(head, "[rows omitted]")
	}
	return notes + "\n\n" + strings.Join(append(head, tail...), "\n")
}

// takeLines returns the leading lines that fit in limit bytes, without their trailing empty cells. Long lines are truncated.
func takeLines(lines []string, limit int) (taken []string) {
	maxLineBytes := limit * 2 / 3
	for _, line := range lines {
		line = textutil.Truncate(strings.TrimRight(line, ","), maxLineBytes)
		limit -= len(line) + 1
		if limit < 0 {
			break
		}
		taken = append(taken, line)
	}
	return taken
}
