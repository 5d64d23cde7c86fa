package convert

import (
	"cmp"
	"context"
	"encoding/xml"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"sansheng/internal/i18n"
)

// maxODSAnnotations limits the comments and merged ranges that repeated rows and columns may expand to.
const maxODSAnnotations = 1 << 20

var odsDurationPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?$`)
})

// isOpenDocument reports whether the file is an OpenDocument file or template of a kind such as "text" or "spreadsheet".
func (o *officeFile) isOpenDocument(kind string) bool {
	mediaType := "application/vnd.oasis.opendocument." + kind
	if !o.hasPart("mimetype") {
		return false
	}
	content, err := o.parts["mimetype"].Open()
	if err != nil {
		return false
	}
	defer content.Close()
	prefix, _ := io.ReadAll(io.LimitReader(content, int64(len(mediaType)))) // a failed read gives no match
	return string(prefix) == mediaType
}

// isEncryptedOpenDocument reads the manifest. That is needed only to name the cause, so a missing or corrupt one is ignored.
func (o *officeFile) isEncryptedOpenDocument(ctx context.Context) bool {
	manifest, err := o.loadTree(ctx, "META-INF/manifest.xml")
	return err == nil && manifest.findAll("encryption-data") != nil
}

// extractODS streams an OpenDocument spreadsheet.
func extractODS(ctx context.Context, file *officeFile, src Source, w io.Writer) (Result, error) {
	if file.isEncryptedOpenDocument(ctx) {
		return Result{}, i18n.AttachEncrypted.Err()
	}
	styles := odsStyles{map[string]odsStyle{}, map[string]odsDataStyle{}, map[string]string{}}
	if file.hasPart("styles.xml") {
		if err := file.walkElements(ctx, "styles.xml", styles.readStyleElement); err != nil {
			return Result{}, err
		}
	}
	return writeWorkbook(ctx, src, w, func(writer *workbookWriter) error {
		var outputErr error // walkElements would report a failure of the store as a corrupt file
		err := file.walkElements(ctx, "content.xml", func(d *xml.Decoder, start xml.StartElement) error {
			switch start.Name.Local {
			case "tracked-changes", "dde-links":
				return d.Skip()
			case "table":
				outputErr = writer.addSheet(getAttribute(start, "name"), func(s *sheet) error {
					s.isHidden = styles.styles[getAttribute(start, "style-name")].display == "false"
					reader := &odsSheet{sheet: s, styles: styles, decoder: d, controls: map[string]string{}}
					return wrapParseError(forEachChild(d, reader.readTableChild))
				})
				return outputErr
			}
			return styles.readStyleElement(d, start)
		})
		return cmp.Or(outputErr, err)
	})
}

// odsSheet reads one table.
type odsSheet struct {
	*sheet
	styles  odsStyles
	decoder *xml.Decoder
	// columnStyleNames has the default cell style of each column.
	columnStyleNames []string
	// controls has the annotation of each check box by ID.
	controls                                 map[string]string
	rowCount, annotationCount, textBoxesSize int
}

// odsCell is a cell that is repeated in columnCount columns.
type odsCell struct {
	cellContent
	column, columnCount, rowSpan, columnSpan int
	anchoredAnnotations                      []string
}

// getCountAttribute returns a count from 1 to maxRows+1, which is enough to exceed any limit without an overflow.
func getCountAttribute(element xml.StartElement, name string) int {
	count, _ := strconv.Atoi(getAttribute(element, name))
	return min(max(count, 1), maxRows+1)
}

func isODSHidden(element xml.StartElement) bool {
	return cmp.Or(getAttribute(element, "visibility"), "visible") != "visible"
}

func (s *odsSheet) readTableChild(start xml.StartElement) error {
	switch start.Name.Local {
	case "table-row":
		return s.readRow(start)
	case "table-column":
		first := len(s.columnStyleNames) + 1
		count := min(getCountAttribute(start, "number-columns-repeated"), maxColumns-len(s.columnStyleNames))
		s.columnStyleNames = append(s.columnStyleNames, slices.Repeat([]string{getAttribute(start, "default-cell-style-name")}, count)...)
		if isODSHidden(start) && count > 0 {
			s.addHiddenColumns(first, first+count-1)
		}
	case "checkbox", "radio":
		isChecked := getAttribute(start, "current-state") == "checked" || isTrue(getAttribute(start, "current-selected"))
		s.controls[getAttribute(start, "id")] = formatCheckBoxAnnotation(isChecked, getAttribute(start, "label"))
	case "shapes":
		return forEachChild(s.decoder, func(shape xml.StartElement) error {
			annotation, err := s.readShape(shape)
			if annotation != "" {
				s.textBoxes = append(s.textBoxes, annotation)
				s.textBoxesSize += len(annotation)
			}
			if s.textBoxesSize > maxRowTextSize { // many shapes may refer to one control that has a long label
				return i18n.AttachTextTooLong.Invalid(maxRowTextSize >> 20)
			}
			return err
		})
	}
	return forEachChild(s.decoder, s.readTableChild) // groups of rows, columns and controls
}

func (s *odsSheet) readRow(start xml.StartElement) error {
	var cells []odsCell
	column, size := 1, 0
	err := forEachChild(s.decoder, func(child xml.StartElement) error {
		cell, err := s.readCell(child, column, getAttribute(start, "default-cell-style-name"))
		column += cell.columnCount
		if cell.value != "" || cell.anchoredAnnotations != nil || cell.rowSpan*cell.columnSpan > 1 {
			cells = append(cells, cell)
		}
		size += len(cell.value)
		if size > maxRowTextSize || len(cells) > maxColumns {
			return i18n.AttachTextTooLong.Invalid(maxRowTextSize >> 20)
		}
		return err
	})
	firstRow := s.rowCount + 1
	s.rowCount += getCountAttribute(start, "number-rows-repeated")
	for row := firstRow; row <= s.rowCount && cells != nil && err == nil; row++ {
		err = s.writeRow(row, cells, isODSHidden(start))
	}
	return err
}

func (s *odsSheet) writeRow(row int, cells []odsCell, isHidden bool) error {
	if err := s.beginRow(row); err != nil {
		return err
	}
	for _, cell := range cells {
		for column := cell.column; column < cell.column+cell.columnCount; column++ {
			if err := s.setCell(column, cell.cellContent); err != nil {
				return err
			}
			if cell.rowSpan*cell.columnSpan > 1 {
				s.addMergedRange(column, row, column+cell.columnSpan-1, row+cell.rowSpan-1)
				s.annotationCount++
			}
			for _, text := range cell.anchoredAnnotations {
				s.addAnchoredAnnotation(column, row, text)
				s.annotationCount += 1 + len(text)/100 // a long text counts several times, which bounds the total size
			}
			if s.annotationCount > maxODSAnnotations {
				return newXMLLimitError()
			}
		}
	}
	return s.endRow(isHidden)
}

func (s *odsSheet) readCell(start xml.StartElement, column int, rowStyleName string) (odsCell, error) {
	cell := odsCell{
		column: column, columnCount: getCountAttribute(start, "number-columns-repeated"),
		rowSpan: getCountAttribute(start, "number-rows-spanned"), columnSpan: getCountAttribute(start, "number-columns-spanned"),
	}
	style := s.styles.resolveStyle(cmp.Or(getAttribute(start, "style-name"), rowStyleName, getOrZero(s.columnStyleNames, column-1)))
	font := s.styles.resolveFont(style, cellFont{})
	text := odsText{sheet: s}
	err := forEachChild(s.decoder, func(child xml.StartElement) error {
		if child.Name.Local == "p" || child.Name.Local == "h" {
			return text.readParagraph(font)
		}
		annotation, err := s.readShape(child)
		if annotation != "" {
			cell.anchoredAnnotations = append(cell.anchoredAnnotations, annotation)
		}
		return err
	})
	if start.Name.Local != "covered-table-cell" { // a merged range hides a covered cell's value
		cell.cellContent = s.formatCell(start, cellStyle{font: font}, style.dataStyleName, text.runs)
	}
	if formula := getAttribute(start, "formula"); formula != "" && cell.value == "" && getAttribute(start, "value-type") == "" && !text.hasParagraph {
		s.uncomputedCount++
		s.firstUncomputedRef = cmp.Or(s.firstUncomputedRef, formatCellReference(column, s.rowCount+1))
		_, expression, _ := strings.Cut(formula, "=")
		cell.value = "=" + expression
	}
	return cell, err
}

func (s *odsSheet) formatCell(start xml.StartElement, style cellStyle, dataStyleName string, runs []textRun) cellContent {
	isError := slices.ContainsFunc(start.Attr, func(a xml.Attr) bool { return a.Name.Local == "value-type" && a.Value == "error" })
	switch kind := getAttribute(start, "value-type"); {
	case isError:
	case kind == "float" || kind == "percentage" || kind == "currency":
		style.format = numberFormat{isPercent: kind == "percentage", units: s.styles.resolveUnits(dataStyleName)}
		if currency := getAttribute(start, "currency"); currency != "" && !strings.HasPrefix(style.format.units.positive, "unscaled") {
			style.format.units = newUniformUnits(currency)
		}
		stored := getAttribute(start, "value")
		if displayed := joinRuns(runs); strings.HasPrefix(displayed, "0") && strings.TrimLeft(displayed, "0") == stored {
			style.format.paddedWidth = len(displayed)
		}
		return style.formatNumber(stored, false)
	case kind == "boolean":
		return style.formatLiteral(formatBoolean(isTrue(getAttribute(start, "boolean-value"))), "")
	case kind == "date":
		date := strings.Replace(getAttribute(start, "date-value"), "T", " ", 1)
		if !s.styles.dataStyles[dataStyleName].isDateTime {
			date = strings.TrimSuffix(date, " 00:00:00")
		}
		return style.formatLiteral(date, "")
	case kind == "time":
		return style.formatLiteral(formatODSDuration(getAttribute(start, "time-value")), "")
	case runs == nil:
		return style.formatText(getAttribute(start, "string-value"))
	}
	return style.formatRuns(runs)
}

// formatODSDuration converts an ISO 8601 duration such as PT09H30M00S to 09:30:00. Any other text is returned unchanged.
func formatODSDuration(text string) string {
	match := odsDurationPattern().FindStringSubmatch(text)
	if match == nil {
		return text
	}
	var days float64
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		count, _ := strconv.ParseFloat(match[2+i], 64) // an absent unit is 0
		days += count * unit.Hours() / 24
	}
	return match[1] + numberFormat{hasTime: true}.formatValue(strconv.FormatFloat(days, 'f', -1, 64), false)
}

// readShape returns the annotation for a comment, a control or a shape with text, or "".
func (s *odsSheet) readShape(start xml.StartElement) (string, error) {
	text := odsText{sheet: s}
	var readChild func(xml.StartElement) error
	readChild = func(child xml.StartElement) error {
		switch child.Name.Local {
		case "p":
			return text.readParagraph(cellFont{})
		case "image", "object", "object-ole":
			s.hasGraphics = true
		}
		return forEachChild(s.decoder, readChild)
	}
	err := forEachChild(s.decoder, readChild)
	switch content := joinRuns(text.runs); {
	case start.Name.Local == "annotation":
		return formatComment(content), err
	case start.Name.Local == "control":
		annotation, isCheckBox := s.controls[getAttribute(start, "control")]
		s.hasGraphics = s.hasGraphics || !isCheckBox
		return annotation, err
	case strings.TrimSpace(content) != "":
		return "text box: " + strings.Join(strings.Fields(content), " "), err
	}
	return "", err
}

// odsText collects the paragraphs of a cell or a shape.
type odsText struct {
	sheet        *odsSheet
	runs         []textRun
	size         int
	hasParagraph bool
}

func (t *odsText) readParagraph(font cellFont) error {
	if t.hasParagraph {
		t.appendRun("\n", font)
	}
	t.hasParagraph = true
	return t.readSpan(font)
}

func (t *odsText) appendRun(text string, font cellFont) {
	const runOverhead = 32
	t.runs = append(t.runs, textRun{text, &font})
	t.size += len(text) + runOverhead
}

func (t *odsText) readSpan(font cellFont) error {
	for t.size <= maxRowTextSize {
		token, err := t.sheet.decoder.Token()
		switch token := token.(type) {
		case xml.CharData:
			t.appendRun(string(token), font)
		case xml.EndElement:
			return nil
		case xml.StartElement:
			if whitespace, ok := map[string]string{"s": " ", "tab": "\t", "line-break": "\n"}[token.Name.Local]; ok {
				t.appendRun(strings.Repeat(whitespace, getCountAttribute(token, "c")), font)
			}
			styles := t.sheet.styles
			err = t.readSpan(styles.resolveFont(styles.resolveStyle(getAttribute(token, "style-name")), font))
		}
		if err != nil {
			return err
		}
	}
	return i18n.AttachTextTooLong.Invalid(maxRowTextSize >> 20)
}
