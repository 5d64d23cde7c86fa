package convert

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"sansheng/internal/i18n"
)

// The number of bytes from the start and the end of a large sheet that are in the workbook's text.
const maxSheetHeadSize, maxSheetTailSize = 120 << 10, 8 << 10

// SheetHeadingPrefix begins each sheet's section in a workbook's text. A section has notes, an empty line, rows and an empty line.
const SheetHeadingPrefix = `## Sheet "`

// workbookWriter writes the text and the CSV files of a workbook of any format.
type workbookWriter struct {
	ctx context.Context //nolint:containedctx // the writer exists only during writeWorkbook
	src Source
	w   io.Writer

	sparseBuffer                 *TempBuffer
	values, annotations, display *tableBuffer

	result                Result
	sheetCount            int
	hasCells, hasGraphics bool
}

// tableBuffer holds one sheet as CSV. Its size limit covers all the sheets of a workbook.
type tableBuffer struct {
	*csv.Writer
	buffer *TempBuffer
}

func (t *tableBuffer) drain() (*io.SectionReader, error) {
	t.Flush()
	if err := t.Error(); err != nil {
		return nil, err
	}
	return t.buffer.Drain()
}

// writeWorkbook writes the sheets that readSheets adds.
func writeWorkbook(ctx context.Context, src Source, w io.Writer, readSheets func(*workbookWriter) error) (Result, error) {
	var buffers [4]*TempBuffer
	for i := range buffers {
		var err error
		if buffers[i], err = NewTempBuffer(); err != nil {
			return Result{}, err
		}
		defer buffers[i].Remove()
	}
	newTable := func(buffer *TempBuffer) *tableBuffer {
		return &tableBuffer{csv.NewWriter(src.limitText(buffer)), buffer}
	}
	writer := &workbookWriter{
		ctx: ctx, src: src, w: w, sparseBuffer: buffers[0],
		values: newTable(buffers[1]), annotations: newTable(buffers[2]), display: newTable(buffers[3]),
	}
	if err := readSheets(writer); err != nil {
		return Result{}, err
	}
	if !writer.hasCells {
		return Result{}, newNoTextError(writer.hasGraphics)
	}
	return writer.result, nil
}

// addSheet writes the sheet that fill populates.
func (b *workbookWriter) addSheet(name string, fill func(*sheet) error) error {
	b.sheetCount++
	if b.sheetCount > maxSections {
		return i18n.AttachTooManySections.Invalid(maxSections)
	}
	sparse := b.src.limitText(b.sparseBuffer)
	s := &sheet{name: name, sparseWriter: csv.NewWriter(sparse), anchoredAnnotations: map[int][]anchoredAnnotation{}}
	if err := fill(s); err != nil {
		return err
	}
	if err := s.finish(); err != nil {
		return err
	}
	if int64(s.height)*int64(s.width) > sparse.limit {
		return i18n.AttachTextTooLong.Invalid(sparse.limit >> 20)
	}
	if err := b.writeTables(s); err != nil {
		return err
	}
	b.result.Warnings = append(b.result.Warnings, s.listWarnings()...)
	b.hasCells = b.hasCells || s.height > 0 || s.textBoxes != nil
	b.hasGraphics = b.hasGraphics || s.hasGraphics
	return b.writeSection(s)
}

// writeTables fills b.values and, if the sheet has annotations, b.annotations and b.display.
func (b *workbookWriter) writeTables(s *sheet) error {
	sparse, err := b.sparseBuffer.Drain()
	if err != nil {
		return err
	}
	return s.forEachDenseRow(sparse, func(values, annotations []string) error {
		if err := b.ctx.Err(); err != nil {
			return err
		}
		if err := b.values.Write(values); err != nil || s.summary.isEmpty() {
			return err
		}
		if err := b.annotations.Write(annotations); err != nil {
			return err
		}
		for i, annotation := range annotations {
			if annotation != "" {
				values[i] = strings.TrimPrefix(values[i]+" {"+annotation+"}", " ")
			}
		}
		return b.display.Write(values)
	})
}

// writeSection saves the sheet's CSV files, and writes its section of the workbook's text.
func (b *workbookWriter) writeSection(s *sheet) error {
	values, valuesErr := b.values.drain()
	annotations, annotationsErr := b.annotations.drain()
	display, displayErr := b.display.drain()
	if err := errors.Join(valuesErr, annotationsErr, displayErr); err != nil {
		return err
	}
	var text bytes.Buffer
	fmt.Fprintf(&text, "## Sheet %q: %d rows, %d columns\n", s.name, s.height, s.width)
	if b.src.SaveSheet != nil && s.height > 0 {
		csvPath, err := b.src.SaveSheet(s.name, io.NewSectionReader(values, 0, values.Size()))
		if err != nil {
			return err
		}
		fmt.Fprintf(&text, "As CSV: %s\n", csvPath)
	}
	if s.summary.isEmpty() {
		display = values
	} else if err := b.writeAnnotationNotes(&text, s, annotations); err != nil {
		return err
	}
	s.writeNotes(&text)
	text.WriteByte('\n')
	if err := writeRows(&text, display, b.src.SaveSheet != nil); err != nil {
		return err
	}
	text.WriteByte('\n')
	_, err := text.WriteTo(b.w)
	return err
}

func (b *workbookWriter) writeAnnotationNotes(text *bytes.Buffer, s *sheet, annotations io.Reader) error {
	text.WriteString("Braces hold a cell's formatting or comment, and are not part of its value.")
	if b.src.SaveSheet != nil {
		csvPath, err := b.src.SaveSheet(s.name+".annotations", annotations)
		if err != nil {
			return err
		}
		fmt.Fprintf(text, " The CSV has only values, struck-through ones too; the text in braces is at the same row and column of %s.", csvPath)
	}
	fmt.Fprintf(text, "\nFound: %s.\n", s.summary.format())
	return nil
}

// writeRows copies table to text. If canOmitRows is set, the middle of a large table is omitted.
func writeRows(text *bytes.Buffer, table *io.SectionReader, canOmitRows bool) error {
	if !canOmitRows || table.Size() <= maxSheetHeadSize+maxSheetTailSize {
		_, err := text.ReadFrom(table)
		return err
	}
	if _, err := io.CopyN(text, table, maxSheetHeadSize); err != nil {
		return err
	}
	text.Truncate(bytes.LastIndexByte(text.Bytes(), '\n') + 1)
	text.WriteString("[rows omitted; the CSV has all of them]\n")
	tail, err := io.ReadAll(io.NewSectionReader(table, table.Size()-maxSheetTailSize, maxSheetTailSize))
	text.Write(tail[bytes.IndexByte(tail, '\n')+1:])
	return err
}

func (s *sheet) listWarnings() (warnings []error) {
	if s.isHidden && s.height > 0 {
		warnings = append(warnings, i18n.AttachHiddenSheet.Err(s.name))
	}
	if s.hiddenRefs != nil && s.height > 0 {
		warnings = append(warnings, i18n.AttachHiddenCells.Err(s.name, joinTruncated(s.hiddenRefs)))
	}
	if s.uncomputedCount > 0 {
		warnings = append(warnings, i18n.AttachUncomputed.Err(s.name, s.uncomputedCount, s.firstUncomputedRef))
	}
	if s.hasGraphics {
		warnings = append(warnings, i18n.AttachSheetGraphics.Err(s.name))
	}
	return warnings
}

func (s *sheet) writeNotes(text *bytes.Buffer) {
	for _, warning := range s.listWarnings() {
		fmt.Fprintf(text, "Note: %s.\n", warning)
	}
	if s.mergedRefs != nil {
		fmt.Fprintf(text, "Merged cells: %s. A label is repeated down its rows; a number is only in the first cell.\n", joinTruncated(s.mergedRefs))
	}
	if s.hasPercent {
		text.WriteString("Percentages are fractions: 0.25 is 25%.\n")
	}
	for _, textBox := range s.textBoxes {
		fmt.Fprintf(text, "Text box: %s\n", strings.Join(strings.Fields(textBox), " "))
	}
}
