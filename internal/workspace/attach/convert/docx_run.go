package convert

import (
	"cmp"
	"encoding/xml"
	"strconv"
	"strings"
)

// maxStyleInheritance limits a chain of parent styles, which may be cyclic.
const maxStyleInheritance = 20

type wordFont struct {
	Name string `xml:"ascii,attr"`
}

type runProperties struct {
	Style        valueElement  `xml:"rStyle"`
	Font         wordFont      `xml:"rFonts"`
	Strike       *valueElement `xml:"strike"`
	DoubleStrike *valueElement `xml:"dstrike"`
	Hidden       *valueElement `xml:"vanish"`
	Position     valueElement  `xml:"vertAlign"`
}

// resolveRun returns the current run's properties, with the defaults of its character style and its paragraph's style.
func (doc *wordDocument) resolveRun() runProperties {
	run := *doc.run
	for _, id := range []string{run.Style.Value, doc.paragraph.Style.Value} {
		for i := 0; i < maxStyleInheritance && id != ""; i++ {
			style := doc.outline.styles[id]
			run.Font = cmp.Or(run.Font, style.Run.Font)
			run.Strike = cmp.Or(run.Strike, style.Run.Strike)
			run.DoubleStrike = cmp.Or(run.DoubleStrike, style.Run.DoubleStrike)
			run.Hidden = cmp.Or(run.Hidden, style.Run.Hidden)
			run.Position = cmp.Or(run.Position, style.Run.Position)
			id = style.Parent.Value
		}
	}
	return run
}

func (doc *wordDocument) renderRun(d *xml.Decoder) error {
	outerRun := doc.run // a run may hold a text box, which has its own runs
	doc.run = &runProperties{}
	text, err := doc.captureText(d, "rPr", doc.run)
	run := doc.resolveRun()
	doc.run = outerRun

	style := textStyle{isHidden: run.Hidden.isEnabled(), isStruck: run.Strike.isEnabled() || run.DoubleStrike.isEnabled()}
	switch {
	case strings.HasPrefix(text, "[^"): // a footnote reference has its own markup
	case run.Position.Value == "superscript":
		style.position = superscript
	case run.Position.Value == "subscript":
		style.position = subscript
	}
	doc.out.writeRun(style, text)
	return err
}

// decodeWordSymbol converts the attributes of a sym element to Unicode.
func decodeWordSymbol(font, hexCode string) string {
	code, err := strconv.ParseUint(hexCode, 16, 16)
	if err != nil {
		return "[symbol]"
	}
	if symbol := decodeSymbols(font, string(rune(code))); !strings.ContainsFunc(symbol, isSymbolCodePoint) {
		return symbol
	}
	return "[symbol]"
}

// renderFormField consumes a fldChar element, and writes the state of its check box or drop-down list, which has no text.
func (doc *wordDocument) renderFormField(d *xml.Decoder, start xml.StartElement) error {
	var field struct {
		CheckBox *struct {
			Default *valueElement `xml:"default"`
			Checked *valueElement `xml:"checked"`
		} `xml:"ffData>checkBox"`
		Default valueElement   `xml:"ffData>ddList>default"`
		Result  valueElement   `xml:"ffData>ddList>result"`
		Entries []valueElement `xml:"ffData>ddList>listEntry"`
	}
	if err := d.DecodeElement(&field, &start); err != nil {
		return err
	}
	if box := field.CheckBox; box != nil {
		doc.out.WriteString(getCheckBoxSymbol(cmp.Or(box.Checked, box.Default).isEnabled()))
	} else if index := field.Result.intOr(field.Default.intOr(0)); index < len(field.Entries) {
		doc.out.WriteString(field.Entries[index].Value)
	}
	return nil
}
