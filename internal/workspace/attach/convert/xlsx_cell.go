package convert

import (
	"cmp"
	"encoding/xml"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

func (s xlsxSheet) readCell(d *xml.Decoder, cell xml.StartElement, column int) (cellContent, error) {
	var value, formula string
	var runs []textRun
	var hasValue, hasFormula bool
	err := forEachChild(d, func(child xml.StartElement) (err error) {
		switch child.Name.Local {
		case "v":
			value, err = readCharData(d)
			hasValue = true
		case "is":
			runs, err = readRichText(d)
		case "f":
			formula, err = readCharData(d)
			hasFormula = true
		default:
			err = d.Skip()
		}
		return err
	})
	if err != nil {
		return cellContent{}, err
	}
	kind := getAttribute(cell, "t")
	// Programs that cannot evaluate formulas save no result, or save 0 and request a recalculation on load.
	if hasFormula && (value == "" && runs == nil && (kind != "str" || !hasValue) || value == "0" && kind != "s" && isTrue(s.book.Calculation.OnLoad)) {
		return s.addUncomputedFormula(column, cmp.Or(formula, "(filled from the formula above or to the left)")), nil
	}
	styleIndex, _ := strconv.Atoi(getAttribute(cell, "s"))
	style := getOrZero(s.book.styles, styleIndex)
	switch {
	case runs != nil:
		return style.formatRuns(runs), nil
	case value == "":
		return cellContent{}, nil
	case kind == "s":
		runs, err = s.book.readSharedString(strings.TrimSpace(value))
		return style.formatRuns(runs), err
	case kind == "b":
		return style.formatText(formatBoolean(isTrue(value))), nil
	case kind == "str":
		return style.formatText(unescapeCellText(value)), nil
	case kind != "" && kind != "n":
		return style.formatText(value), nil
	}
	return style.formatNumber(value, isTrue(s.book.Properties.Date1904)), nil
}

// readRichText returns the runs of a string, without the phonetic guides that may follow them.
func readRichText(d *xml.Decoder) (runs []textRun, err error) {
	var run textRun
	readRunChild := func(child xml.StartElement) error {
		switch child.Name.Local {
		case "rPr":
			var font xlsxFont
			err := d.DecodeElement(&font, &child)
			run.Font = new(font.resolve())
			return err
		case "t":
			text, err := readCharData(d)
			run.Text = unescapeCellText(text)
			runs = append(runs, run)
			return err
		}
		return d.Skip()
	}
	err = forEachChild(d, func(child xml.StartElement) error {
		run = textRun{}
		if child.Name.Local == "r" {
			return forEachChild(d, readRunChild)
		}
		return readRunChild(child)
	})
	return runs, err
}

var escapePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`) })

// unescapeCellText restores the characters that XML cannot hold, such as _x000D_.
func unescapeCellText(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapePattern().ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return strings.Trim(string(rune(code)), "\x00")
	})
}

type xlsxProperty struct {
	Value string `xml:"val,attr"`
}

// xlsxFont is a font of the style sheet, or the properties of a run.
type xlsxFont struct {
	Name    xlsxProperty  `xml:"name"`
	RunName xlsxProperty  `xml:"rFont"`
	Strike  *xlsxProperty `xml:"strike"`
}

func (f xlsxFont) resolve() cellFont {
	return newCellFont(cmp.Or(f.Name.Value, f.RunName.Value), f.Strike != nil && isTrue(cmp.Or(f.Strike.Value, "true")))
}

type xlsxStyleSheet struct {
	Formats []struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	} `xml:"numFmts>numFmt"`
	Fonts []xlsxFont `xml:"fonts>font"`
	Cells []struct {
		FormatID  int `xml:"numFmtId,attr"`
		FontIndex int `xml:"fontId,attr"`
	} `xml:"cellXfs>xf"`
}

func (x xlsxStyleSheet) resolveStyles() []cellStyle {
	customFormats := map[int]numberFormat{}
	for _, format := range x.Formats {
		customFormats[format.ID] = parseFormat(format.Code)
	}
	styles := make([]cellStyle, len(x.Cells))
	for i, style := range x.Cells {
		styles[i] = cellStyle{resolveFormat(style.FormatID, customFormats), getOrZero(x.Fonts, style.FontIndex).resolve()}
	}
	return styles
}
