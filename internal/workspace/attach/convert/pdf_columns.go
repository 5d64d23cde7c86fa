package convert

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// maxPDFColumns limits a table's width. A wider one, such as the labels of a map, is written as plain lines.
const maxPDFColumns = 64

// pdfColumn is segments that overlap horizontally.
type pdfColumn struct {
	interval
	// cells has one of the column's segments for each row that it occupies.
	cells     map[*pdfRow]*pdfSegment
	hasFigure bool
}

// formatTable sets the table's text to Markdown in which every segment keeps its column.
func (l *pdfLayout) formatTable(table *pdfTable) {
	columns := findColumns(table.rows)
	if len(columns) < 2 {
		return
	}
	isContinuation := table.rows[0].hasFigure && isSubsetOfColumns(columns, l.lastColumns)
	multiCellRowCount := 0
	for _, row := range table.rows {
		if len(row.segments) > 1 {
			multiCellRowCount++
		}
	}
	if isContinuation {
		columns = l.lastColumns
	} else if multiCellRowCount < 2 {
		return
	}
	if slices.ContainsFunc(table.rows[1:], func(row *pdfRow) bool { return row.hasFigure }) { // a page header or footer does not qualify
		l.lastColumns = columns
	}
	var lines []string
	for _, row := range table.rows {
		lines = append(lines, formatTableRow(assignCells(row, columns)))
	}
	lines[0] += "\n|" + strings.Repeat(" --- |", len(columns))
	table.text = strings.Join(lines, "\n")
}

// findColumns returns the columns from left to right, or nil if there are more than maxPDFColumns. It takes narrow segments
// first, so that a title or a long cell that spans several columns does not merge them.
func findColumns(rows []*pdfRow) []interval {
	var segments []*pdfSegment
	for _, row := range rows {
		segments = append(segments, row.segments...)
	}
	slices.SortStableFunc(segments, func(a, b *pdfSegment) int { return cmp.Compare(a.getWidth(), b.getWidth()) })
	var columns []*pdfColumn
	for _, segment := range segments {
		start, end := findOverlapping(len(columns), func(i int) interval { return columns[i].interval }, segment.interval)
		switch {
		case start == end:
			columns = slices.Insert(columns, start, &pdfColumn{interval: segment.interval, cells: map[*pdfRow]*pdfSegment{}})
		case end-start == 2 && columns[start].canMerge(columns[start+1]):
			columns[start].merge(columns[start+1])
			columns = slices.Delete(columns, start+1, end)
		case end-start > 1:
			continue
		}
		if len(columns) > maxPDFColumns {
			return nil
		}
		column := columns[start]
		column.interval = column.getUnion(segment.interval)
		column.cells[segment.row] = segment
		column.hasFigure = column.hasFigure || segment.isFigure
	}
	var intervals []interval
	for _, column := range joinHeadersWithCells(columns, rows) {
		intervals = append(intervals, column.interval)
	}
	return intervals
}

// findOverlapping returns the index range of the sorted, disjoint intervals that target overlaps. An empty range gives the
// index at which target would be inserted.
func findOverlapping(count int, getInterval func(int) interval, target interval) (start, end int) {
	for start < count && getInterval(start).right <= target.left {
		start++
	}
	end = start
	for end < count && getInterval(end).left < target.right {
		end++
	}
	return start, end
}

// canMerge reports whether two columns may be one: they share no row, and at most one has figures.
func (c *pdfColumn) canMerge(other *pdfColumn) bool {
	if c.hasFigure && other.hasFigure {
		return false
	}
	if len(c.cells) > len(other.cells) {
		c, other = other, c
	}
	for row := range c.cells {
		if other.cells[row] != nil {
			return false
		}
	}
	return true
}

func (c *pdfColumn) merge(other *pdfColumn) {
	c.interval, c.hasFigure = c.getUnion(other.interval), c.hasFigure || other.hasFigure
	maps.Copy(c.cells, other.cells)
}

// joinHeadersWithCells merges a header with the cells that it does not overlap, such as a left-aligned header with
// right-aligned figures. A header that could belong to either neighbour stays a column of its own.
func joinHeadersWithCells(columns []*pdfColumn, rows []*pdfRow) []*pdfColumn {
	headerRows := rows[:max(slices.IndexFunc(rows, func(row *pdfRow) bool { return row.hasFigure }), 0)]
	countHeaderCells := func(column *pdfColumn) (count int) {
		for _, row := range headerRows {
			if column.cells[row] != nil {
				count++
			}
		}
		return count
	}
	for i := 0; i < len(columns); i++ {
		if countHeaderCells(columns[i]) < len(columns[i].cells) {
			continue
		}
		// A header cannot be left of left-aligned cells, or right of right-aligned ones. The first column, of labels, needs none.
		fitsLeft := i > 1 && countHeaderCells(columns[i-1]) == 0 && columns[i-1].getAlignment() != rightAligned
		fitsRight := i+1 < len(columns) && countHeaderCells(columns[i+1]) == 0 && columns[i+1].getAlignment() != leftAligned
		if fitsLeft == fitsRight {
			continue
		}
		if fitsLeft {
			i--
		}
		columns[i].merge(columns[i+1])
		columns = slices.Delete(columns, i+1, i+2)
	}
	return columns
}

type alignment int

const (
	// unknownAlignment applies to cells that are centred or of equal width.
	unknownAlignment alignment = iota
	leftAligned
	rightAligned
)

func (c *pdfColumn) getAlignment() alignment {
	const tolerance = 0.45 // of the font size: less than a digit, and more than a closing parenthesis
	isLeftAligned, isRightAligned := true, true
	for _, cell := range c.cells {
		isLeftAligned = isLeftAligned && math.Abs(cell.left-c.left) < tolerance*cell.fontSize
		isRightAligned = isRightAligned && math.Abs(cell.right-c.right) < tolerance*cell.fontSize
	}
	switch {
	case isLeftAligned == isRightAligned:
		return unknownAlignment
	case isLeftAligned:
		return leftAligned
	}
	return rightAligned
}

// isSubsetOfColumns reports whether each of columns overlaps exactly one of others, and no two overlap the same one.
func isSubsetOfColumns(columns, others []interval) bool {
	previousEnd := 0
	for _, column := range columns {
		start, end := findOverlapping(len(others), func(i int) interval { return others[i] }, column)
		if end-start != 1 || start < previousEnd {
			return false
		}
		previousEnd = end
	}
	return true
}

// assignCells returns the row's text for each column. Text that spans columns is in the first, as a merged cell is in DOCX.
func assignCells(row *pdfRow, columns []interval) []string {
	cells := make([][]string, len(columns))
	for _, segment := range row.segments {
		for _, words := range splitAtColumns(segment, columns) {
			index, text := findColumnIndex(words, columns), escapeCell(formatWords(words))
			if count := len(cells[index]); count > 0 && areDigitsAdjacent(cells[index][count-1], text) {
				cells[index][count-1] += ";"
			}
			cells[index] = append(cells[index], text)
		}
	}
	texts := make([]string, len(cells))
	for i, parts := range cells {
		texts[i] = strings.Join(parts, " ")
	}
	return texts
}

// splitAtColumns splits a segment at each gap that is wider than a space and that separates two columns.
func splitAtColumns(segment *pdfSegment, columns []interval) (parts [][]pdfWord) {
	const maxWordCount = 6 // a longer segment is a sentence, whose spaces are wide in a monospaced font
	if len(segment.words) > maxWordCount {
		return [][]pdfWord{segment.words}
	}
	getColumn := func(i int) interval { return columns[i] }
	words, start := segment.words, 0
	for i := 1; i < len(words); i++ {
		if words[i].getGap(words[i-1].interval) <= maxLetterGap*segment.fontSize || words[i].position != onBaseline {
			continue
		}
		_, leftEnd := findOverlapping(len(columns), getColumn, words[i-1].interval)
		rightStart, _ := findOverlapping(len(columns), getColumn, words[i].interval)
		if rightStart >= leftEnd {
			parts, start = append(parts, words[start:i]), i
		}
	}
	return append(parts, words[start:])
}

// findColumnIndex returns the first column that text overlaps. For a figure, or for text between columns, it returns the
// column that overlaps most or is nearest.
func findColumnIndex(words []pdfWord, columns []interval) (index int) {
	extent, isNumber := words[0].getUnion(words[len(words)-1].interval), isFigure(words)
	for i, column := range columns {
		if !isNumber && column.getGap(extent) < 0 {
			return i
		}
		if column.getGap(extent) < columns[index].getGap(extent) {
			index = i
		}
	}
	return index
}
