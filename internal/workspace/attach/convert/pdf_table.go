package convert

import (
	"cmp"
	"regexp"
	"slices"
)

// Distances in units of the font size.
const (
	// maxRowDistance is the largest distance between the baselines of two rows of one table.
	maxRowDistance = 4
	// minTextCellGap separates cells that have no figure. Justified prose has narrower gaps.
	minTextCellGap = 2
	// minProseWidth is the width of the narrowest column of prose.
	minProseWidth = 12
)

// maxInteriorRows is the most consecutive rows inside a table that are not tabular, such as the lines of a wrapped cell.
const maxInteriorRows = 6

var listMarkerPattern = regexp.MustCompile(`^(\d+(\.\d+)*\.|\(?\w{1,4}\)|\w\.|\[\d+\]|[^\pL\pN])$`)

// pdfRow is the segments that share a baseline, from left to right.
type pdfRow struct {
	pdfLine
	segments  []*pdfSegment
	hasFigure bool
}

// pdfTable is consecutive rows that have columns.
type pdfTable struct {
	rows []*pdfRow
	// text is "" if the rows could not be formatted as a table.
	text      string
	isWritten bool
}

// findTables returns the tables of a page from top to bottom, and links their segments to them.
func findTables(segments []*pdfSegment) (tables []*pdfTable) {
	groupRows(segments) // markProse needs every segment's row
	markProse(segments)
	rows := groupRows(slices.DeleteFunc(slices.Clone(segments), func(s *pdfSegment) bool { return s.isProse }))
	isAdjacent := func(upper int) bool {
		a, b := rows[upper], rows[upper+1]
		return a.quarterTurns == b.quarterTurns && a.baseline-b.baseline <= maxRowDistance*max(a.fontSize, b.fontSize)
	}
	for next, firstFree := 0, 0; next < len(rows); next++ {
		if !rows[next].isTabular() {
			continue
		}
		first, last := next, next
		for i := last + 1; i < len(rows) && i-last <= maxInteriorRows+1 && isAdjacent(i-1); i++ {
			if rows[i].isTabular() || i == last+1 && rows[i].hasFigure {
				last = i
			} else if rows[i].isSpanning(rows[last]) {
				break
			}
		}
		const maxHeaderRows = 4
		for i := first - 1; i >= max(firstFree, next-maxHeaderRows) && isAdjacent(i); i-- {
			if rows[i].isPossibleHeader() {
				first = i
			}
		}
		table := &pdfTable{rows: rows[first : last+1]}
		for _, row := range table.rows {
			for _, segment := range row.segments {
				segment.table = table
			}
		}
		tables, next, firstFree = append(tables, table), last, last+1
	}
	return tables
}

// groupRows returns the rows from top to bottom, and links the segments to them.
func groupRows(segments []*pdfSegment) (rows []*pdfRow) {
	sorted := slices.SortedStableFunc(slices.Values(segments), func(a, b *pdfSegment) int {
		return cmp.Or(cmp.Compare(a.quarterTurns, b.quarterTurns), cmp.Compare(b.baseline, a.baseline))
	})
	for _, segment := range sorted {
		if len(rows) == 0 || !isSameRow(rows[len(rows)-1].pdfLine, segment.pdfLine) {
			rows = append(rows, &pdfRow{pdfLine: segment.pdfLine})
		}
		row := rows[len(rows)-1]
		if segment.fontSize > row.fontSize {
			row.pdfLine = segment.pdfLine
		}
		row.segments, row.hasFigure = append(row.segments, segment), row.hasFigure || segment.isFigure
		segment.row = row
	}
	for _, row := range rows {
		slices.SortStableFunc(row.segments, func(a, b *pdfSegment) int { return cmp.Compare(a.left, b.left) })
	}
	return rows
}

// markProse finds long passages, so that a column of prose beside a table or another column keeps its reading order.
func markProse(segments []*pdfSegment) {
	for start := 0; start < len(segments); {
		end := start + 1
		for end < len(segments) && isNextLine(segments[end-1], segments[end]) {
			end++
		}
		isCell := start > 0 && segments[start-1].row == segments[start].row
		if lines := segments[start:end]; !isCell && isPassage(lines) {
			for _, line := range lines {
				line.isProse = true
			}
		}
		start = end
	}
}

func isNextLine(upper, lower *pdfSegment) bool {
	distance := upper.baseline - lower.baseline
	return upper.row != lower.row && distance > 0 && distance <= maxRowDistance*upper.fontSize && upper.getGap(lower.interval) < 0
}

// isPassage reports whether consecutive lines are wrapped prose, and not the labels of a table that is drawn column by column.
func isPassage(lines []*pdfSegment) bool {
	const minLineCount, minFullLineShare = 8, 0.8
	var width float64
	for _, line := range lines {
		width = max(width, line.getWidth())
	}
	var fullLineCount, figureRowCount int
	for _, line := range lines {
		if line.getWidth() >= max(minFullLineShare*width, minProseWidth*line.fontSize) {
			fullLineCount++
		}
		if line.row.hasFigure {
			figureRowCount++
		}
	}
	return len(lines) >= minLineCount && 2*fullLineCount > len(lines) && 2*figureRowCount < len(lines)
}

// isTabular reports whether the row has several cells. Lines of two columns of prose also share a baseline, but they are not
// consecutive in the reading order.
func (r *pdfRow) isTabular() bool {
	if len(r.segments) < 2 || r.isListItem() {
		return false
	}
	for i, right := range r.segments[1:] {
		left := r.segments[i]
		if r.hasFigure || right.index == left.index+1 && left.getGap(right.interval) > minTextCellGap*r.fontSize {
			return true
		}
	}
	return false
}

// isSpanning reports whether the row is a line of prose that runs under all the cells of above.
func (r *pdfRow) isSpanning(above *pdfRow) bool {
	line := r.segments[len(r.segments)-1]
	return len(above.segments) > 1 && line.getGap(above.segments[0].interval) < 0 && line.right > above.segments[len(above.segments)-1].left
}

func (r *pdfRow) isListItem() bool {
	return len(r.segments) == 2 && !r.segments[1].isFigure && listMarkerPattern.MatchString(r.segments[0].text)
}

func (r *pdfRow) isPossibleHeader() bool {
	narrowCount := 0
	for _, segment := range r.segments {
		if segment.getWidth() < minProseWidth*segment.fontSize {
			narrowCount++
		}
	}
	return narrowCount >= 2 && !r.isListItem()
}
