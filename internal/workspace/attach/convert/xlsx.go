package convert

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"sansheng/internal/i18n"
)

// richTextMarker begins a stored shared string that is JSON. No text of a cell has this character.
const richTextMarker = "\x00"

// workbook streams an XLSX file. Spreadsheet libraries either hold a sheet in memory, at a hundred times the file's size, or
// stream it without the types and formats that distinguish a date from a number.
type workbook struct {
	Properties struct {
		Date1904 string `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	Calculation struct {
		OnLoad string `xml:"fullCalcOnLoad,attr"`
	} `xml:"calcPr"`
	Sheets []struct {
		Name  string `xml:"name,attr"`
		State string `xml:"state,attr"`
		ID    string `xml:"id,attr"`
	} `xml:"sheets>sheet"`

	styles []cellStyle
	// sharedStrings is a temporary file, in which string n is between offsets[n] and offsets[n+1].
	sharedStrings *io.SectionReader
	offsets       []uint32
}

func extractXLSX(ctx context.Context, file *officeFile, mainPart string, relationships relationshipList, src Source, w io.Writer) (Result, error) {
	sharedStringsBuffer, err := NewTempBuffer()
	if err != nil {
		return Result{}, err
	}
	defer sharedStringsBuffer.Remove()
	book := &workbook{}
	if err := book.load(ctx, file, mainPart, relationships, sharedStringsBuffer); err != nil {
		return Result{}, err
	}
	parts := relationships.indexByID()
	return writeWorkbook(ctx, src, w, func(writer *workbookWriter) error {
		for _, entry := range book.Sheets {
			err := writer.addSheet(entry.Name, func(s *sheet) error {
				s.isHidden = entry.State != "" && entry.State != "visible"
				if path.Base(parts[entry.ID].Type) == "chartsheet" {
					s.hasGraphics = true
					return nil
				}
				return xlsxSheet{s, book, file, &xlsxControls{idsByShapeID: map[string]string{}}}.read(ctx, parts[entry.ID].Target)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// load reads the styles and strings that the sheets share.
func (b *workbook) load(ctx context.Context, file *officeFile, mainPart string, relationships relationshipList, shared *TempBuffer) (err error) {
	if err := file.decodeParts(ctx, b, mainPart); err != nil {
		return err
	}
	if len(b.Sheets) > maxSections {
		return i18n.AttachTooManySections.Invalid(maxSections)
	}
	var styles xlsxStyleSheet
	if err := file.decodeParts(ctx, &styles, relationships.listTargets("styles")...); err != nil {
		return err
	}
	b.styles, b.offsets = styles.resolveStyles(), []uint32{0}
	for _, part := range relationships.listTargets("sharedStrings") {
		err := file.walkElements(ctx, part, func(d *xml.Decoder, start xml.StartElement) error {
			if start.Name.Local != "si" {
				return nil
			}
			runs, err := readRichText(d)
			text := encodeRuns(runs)
			if int64(b.offsets[len(b.offsets)-1])+int64(len(text)) > maxUnpackedSize {
				return i18n.AttachDecompressionLimit.Invalid(maxUnpackedSize >> 20)
			}
			_, _ = shared.WriteString(text)                                              // Drain reports a write error
			b.offsets = append(b.offsets, b.offsets[len(b.offsets)-1]+uint32(len(text))) //nolint:gosec // at most maxUnpackedSize
			return err
		})
		if err != nil {
			return err
		}
	}
	b.sharedStrings, err = shared.Drain()
	return err
}

// encodeRuns returns the stored form of a shared string: its text, or JSON if a run has a font.
func encodeRuns(runs []textRun) string {
	if !slices.ContainsFunc(runs, func(run textRun) bool { return run.Font != nil }) {
		return joinRuns(runs)
	}
	encoded, _ := json.Marshal(runs) // textRun has only strings and booleans
	return richTextMarker + string(encoded)
}

func (b *workbook) readSharedString(index string) (runs []textRun, err error) {
	n, err := strconv.Atoi(index)
	if err != nil || n < 0 || n >= len(b.offsets)-1 {
		return nil, fmt.Errorf("shared string %q is missing", index)
	}
	stored := make([]byte, b.offsets[n+1]-b.offsets[n])
	if len(stored) == 0 {
		return nil, nil
	}
	if _, err := b.sharedStrings.ReadAt(stored, int64(b.offsets[n])); err != nil {
		return nil, err
	}
	if text := string(stored); !strings.HasPrefix(text, richTextMarker) {
		return []textRun{{Text: text}}, nil
	}
	err = json.Unmarshal(stored[len(richTextMarker):], &runs)
	return runs, err
}
