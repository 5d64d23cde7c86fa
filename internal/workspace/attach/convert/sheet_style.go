package convert

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	annotationSeparator = "; "
	struckAnnotation    = "struck through"
	// maxListedItems limits each list in a warning or a note.
	maxListedItems = 20
)

// cellContent is a cell as plain data, and the meaning that its formatting adds.
type cellContent struct {
	value string
	// annotations are units such as "€", and phrases such as "struck through". Any free text follows a colon.
	annotations []string
	isPercent   bool
}

// cellFont is the part of a font that carries meaning. Its fields are exported for JSON.
type cellFont struct {
	// SymbolName is the name of a symbol font, and "" for any other.
	SymbolName string `json:"n,omitempty"`
	IsStruck   bool   `json:"s,omitempty"`
}

func newCellFont(name string, isStruck bool) cellFont {
	if symbolFonts[strings.ToLower(name)] == nil {
		name = ""
	}
	return cellFont{name, isStruck}
}

// textRun is a part of a cell's text. Font is nil if the run has the cell's font.
type textRun struct {
	Text string    `json:"t"`
	Font *cellFont `json:"f,omitempty"`
}

func joinRuns(runs []textRun) string {
	var text strings.Builder
	for _, run := range runs {
		text.WriteString(run.Text)
	}
	return text.String()
}

type cellStyle struct {
	format numberFormat
	font   cellFont
}

// formatNumber returns the content of a cell whose number is stored as decimal text.
func (c cellStyle) formatNumber(stored string, uses1904Epoch bool) cellContent {
	content := c.formatLiteral(c.format.formatValue(stored, uses1904Epoch), c.format.units.getUnit(stored))
	content.isPercent = c.format.isPercent
	return content
}

// formatLiteral returns the content of a cell whose value is not decoded by the font. unit may be empty.
func (c cellStyle) formatLiteral(value, unit string) cellContent {
	content := cellContent{value: value}
	if unit != "" {
		content.annotations = append(content.annotations, unit)
	}
	if c.font.IsStruck {
		content.annotations = append(content.annotations, struckAnnotation)
	}
	return content
}

func (c cellStyle) formatText(text string) cellContent { return c.formatRuns([]textRun{{Text: text}}) }

func (c cellStyle) formatRuns(runs []textRun) (content cellContent) {
	if len(runs) == 1 && runs[0].Font == nil && c.font == (cellFont{}) {
		return cellContent{value: runs[0].Text}
	}
	var value strings.Builder
	var struckTexts []string
	isAllStruck := true
	for _, run := range runs {
		font := c.font
		if run.Font != nil {
			font = *run.Font
		}
		text := decodeSymbols(font.SymbolName, run.Text)
		value.WriteString(text)
		switch trimmed := strings.TrimSpace(text); {
		case trimmed == "":
		case font.IsStruck:
			struckTexts = append(struckTexts, trimmed)
		default:
			isAllStruck = false
		}
	}
	content.value = value.String()
	if struckTexts != nil && isAllStruck {
		content.annotations = append(content.annotations, struckAnnotation)
	} else if struckTexts != nil {
		content.annotations = append(content.annotations, "partly "+struckAnnotation+": "+strings.Join(struckTexts, " "))
	}
	return content
}

func formatBoolean(value bool) string { return strings.ToUpper(strconv.FormatBool(value)) }

func formatComment(text string) string { return "comment: " + strings.Join(strings.Fields(text), " ") }

func formatCheckBoxAnnotation(isChecked bool, label string) string {
	state := "☐ unchecked"
	if isChecked {
		state = "☑ checked"
	}
	return strings.TrimSuffix(state+": "+strings.Join(strings.Fields(label), " "), ": ")
}

// getOrZero returns items[index], or the zero value if index is out of range.
func getOrZero[T any](items []T, index int) (item T) {
	if 0 <= index && index < len(items) {
		return items[index]
	}
	return item
}

// annotationSummary counts the cells of each column by kind of annotation, so that a rare one is seen without reading every row.
type annotationSummary struct {
	entries     []annotationCount
	isTruncated bool
}

type annotationCount struct {
	kind                        string
	column, firstRow, cellCount int
}

func (a *annotationSummary) add(column, row int, annotation string) {
	kind, _, _ := strings.Cut(annotation, ": ")
	index := slices.IndexFunc(a.entries, func(entry annotationCount) bool { return entry.column == column && entry.kind == kind })
	switch {
	case index >= 0:
		a.entries[index].cellCount++
	case len(a.entries) < maxListedItems:
		a.entries = append(a.entries, annotationCount{kind, column, row, 1})
	default:
		a.isTruncated = true
	}
}

func (a *annotationSummary) isEmpty() bool { return a.entries == nil }

func (a *annotationSummary) format() string {
	var items []string
	for _, entry := range a.entries {
		item := fmt.Sprintf("{%s} in %s", entry.kind, formatCellReference(entry.column, entry.firstRow))
		if entry.cellCount > 1 {
			item += fmt.Sprintf(" and %d more in that column", entry.cellCount-1)
		}
		items = append(items, item)
	}
	if a.isTruncated {
		items = append(items, "…")
	}
	return strings.Join(items, "; ")
}
