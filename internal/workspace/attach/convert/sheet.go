package convert

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"sansheng/internal/i18n"
)

// The size limits of a sheet in Excel, and this package's limit on the text of one row.
const (
	maxRows        = 1 << 20
	maxColumns     = 1 << 14
	maxRowTextSize = 16 << 20
)

// sheet collects a worksheet of any format. It takes two passes, because its width, merged cells and comments are known only
// at its end.
type sheet struct {
	name string
	// sparseWriter receives the rows that have values: the row number, the cell count, the values, and any annotations.
	sparseWriter             *csv.Writer
	rowNumber, height, width int
	// values and annotations are the current row, and rowSize is their size in bytes.
	values, annotations, record []string
	rowSize                     int
	// anchoredAnnotations are comments and check boxes, which are stored apart from their cells, by row number.
	anchoredAnnotations map[int][]anchoredAnnotation
	summary             annotationSummary

	merges                            []mergedRange
	mergedRefs, hiddenRefs, textBoxes []string
	isHidden, hasPercent, hasGraphics bool
	uncomputedCount                   int
	firstUncomputedRef                string
}

// mergedRange is the first column of a merged range.
type mergedRange struct{ column, top, bottom int }

type anchoredAnnotation struct {
	column int
	text   string
}

// beginRow starts the row with the given 1-based number, which must be greater than the previous one.
func (s *sheet) beginRow(number int) error {
	if number <= s.rowNumber || number > maxRows {
		return fmt.Errorf("row %d of %s is out of order or out of range", number, s.name)
	}
	s.rowNumber, s.rowSize = number, 0
	s.values, s.annotations = s.values[:0], s.annotations[:0]
	return nil
}

// setCell sets a cell of the current row. column is 1-based.
func (s *sheet) setCell(column int, content cellContent) error {
	if content.value == "" {
		return nil
	}
	if column > maxColumns {
		return fmt.Errorf("row %d of %s has more than %d columns", s.rowNumber, s.name, maxColumns)
	}
	annotation := strings.Join(content.annotations, annotationSeparator)
	s.rowSize += len(content.value) + len(annotation)
	if s.rowSize > maxRowTextSize {
		return i18n.AttachTextTooLong.Invalid(maxRowTextSize >> 20)
	}
	s.values = setPadded(s.values, column-1, content.value)
	if annotation != "" {
		s.annotations = setPadded(s.annotations, column-1, annotation)
	}
	for _, text := range content.annotations {
		s.summary.add(column, s.rowNumber, text)
	}
	s.hasPercent = s.hasPercent || content.isPercent
	return nil
}

func setPadded(items []string, index int, item string) []string {
	for len(items) <= index {
		items = append(items, "")
	}
	items[index] = item
	return items
}

func (s *sheet) endRow(isHidden bool) error {
	if len(s.values) == 0 {
		return nil
	}
	if isHidden {
		s.hiddenRefs = append(s.hiddenRefs, strconv.Itoa(s.rowNumber))
	}
	s.height, s.width = s.rowNumber, max(s.width, len(s.values))
	s.record = append(s.record[:0], strconv.Itoa(s.rowNumber), strconv.Itoa(len(s.values)))
	s.record = append(append(s.record, s.values...), s.annotations...)
	return s.sparseWriter.Write(s.record)
}

// addUncomputedFormula records a formula with no saved result in the current row, and returns the content of its cell.
func (s *sheet) addUncomputedFormula(column int, formula string) cellContent {
	s.uncomputedCount++
	if s.uncomputedCount == 1 {
		s.firstUncomputedRef = formatCellReference(column, s.rowNumber)
	}
	return cellContent{value: "=" + formula}
}

// addAnchoredAnnotation annotates a cell of any row. A position outside the sheet's limits is clamped to them.
func (s *sheet) addAnchoredAnnotation(column, row int, text string) {
	column, row = min(max(column, 1), maxColumns), min(max(row, 1), maxRows)
	s.anchoredAnnotations[row] = append(s.anchoredAnnotations[row], anchoredAnnotation{column, text})
	s.summary.add(column, row, text)
}

func (s *sheet) addMergedRange(left, top, right, bottom int) {
	if bottom > top && left > 0 {
		s.merges = append(s.merges, mergedRange{left, top, bottom})
	}
	if len(s.mergedRefs) <= maxListedItems {
		s.mergedRefs = append(s.mergedRefs, formatCellReference(left, top)+":"+formatCellReference(right, bottom))
	}
}

func (s *sheet) addHiddenColumns(first, last int) {
	s.hiddenRefs = append(s.hiddenRefs, formatColumnName(first)+":"+formatColumnName(last))
}

// finish completes the first pass, and extends the sheet to include the anchored annotations.
func (s *sheet) finish() error {
	for row, annotations := range s.anchoredAnnotations {
		for _, annotation := range annotations {
			s.height, s.width = max(s.height, row), max(s.width, annotation.column)
		}
	}
	s.sparseWriter.Flush()
	return s.sparseWriter.Error()
}

// forEachDenseRow visits the rows at full width and at their original positions, so that cell references stay valid in a CSV.
// sparse is what sparseWriter wrote. visit may modify its arguments.
func (s *sheet) forEachDenseRow(sparse io.Reader, visit func(values, annotations []string) error) (err error) {
	in := csv.NewReader(sparse)
	in.FieldsPerRecord, in.ReuseRecord = -1, true
	slices.SortFunc(s.merges, func(a, b mergedRange) int { return a.top - b.top })
	values, annotations := make([]string, s.width), make([]string, s.width)
	labels, lastMergedRows := make([]string, s.width), make([]int, s.width)
	var next []string
	for row := 1; row <= s.height; row++ {
		if next == nil {
			if next, err = in.Read(); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
		}
		clear(values)
		clear(annotations)
		if next != nil && next[0] == strconv.Itoa(row) {
			valueCount, _ := strconv.Atoi(next[1]) // endRow wrote it
			copy(values, next[2:2+valueCount])
			copy(annotations, next[2+valueCount:])
			next = nil
		}
		s.appendAnchoredAnnotations(annotations, row)
		for ; len(s.merges) > 0 && s.merges[0].top <= row; s.merges = s.merges[1:] {
			if i := s.merges[0].column - 1; i < s.width {
				labels[i], lastMergedRows[i] = getMergedLabel(values[i]), s.merges[0].bottom
			}
		}
		for i := range values {
			if values[i] == "" && row <= lastMergedRows[i] {
				values[i] = labels[i]
			}
		}
		if err := visit(values, annotations); err != nil {
			return err
		}
	}
	return nil
}

func (s *sheet) appendAnchoredAnnotations(annotations []string, row int) {
	if s.anchoredAnnotations[row] == nil {
		return
	}
	textsByColumn := map[int][]string{}
	for _, annotation := range s.anchoredAnnotations[row] {
		textsByColumn[annotation.column] = append(textsByColumn[annotation.column], annotation.text)
	}
	for column, texts := range textsByColumn {
		if annotations[column-1] != "" {
			texts = slices.Insert(texts, 0, annotations[column-1])
		}
		annotations[column-1] = strings.Join(texts, annotationSeparator)
	}
}

// getMergedLabel returns the text to repeat in each row of a merged cell. It omits numbers, to keep sums correct.
func getMergedLabel(value string) string {
	if _, err := strconv.ParseFloat(value, 64); err == nil || strings.HasPrefix(value, "=") {
		return ""
	}
	return value
}

// parseCellReference returns the 1-based column and row of a reference such as B7, or zeros.
func parseCellReference(reference string) (column, row int) {
	i := 0
	for ; i < min(len(reference), 4) && 'A' <= reference[i] && reference[i] <= 'Z'; i++ {
		column = column*26 + int(reference[i]-'A') + 1
	}
	row, _ = strconv.Atoi(reference[i:])
	return column, row
}

func formatColumnName(column int) (name string) {
	for ; column > 0; column = (column - 1) / 26 {
		name = string(rune('A'+(column-1)%26)) + name
	}
	return name
}

func formatCellReference(column, row int) string { return formatColumnName(column) + strconv.Itoa(row) }
