package convert

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"sansheng/internal/support/textutil"
)

const levelCount = 9

// valueElement is an element whose value is its val attribute.
type valueElement struct {
	Value string `xml:"val,attr"`
}

func (e *valueElement) isEnabled() bool {
	return e != nil && e.Value != "0" && e.Value != "false" && e.Value != "off"
}

func (e valueElement) intOr(fallback int) int {
	if n, err := strconv.Atoi(e.Value); err == nil && n >= 0 {
		return n
	}
	return fallback
}

type paragraphProperties struct {
	Style   valueElement  `xml:"pStyle"`
	Outline valueElement  `xml:"outlineLvl"`
	List    valueElement  `xml:"numPr>numId"`
	Level   valueElement  `xml:"numPr>ilvl"`
	Deleted *valueElement `xml:"rPr>del"`
}

type wordStyle struct {
	ID        string              `xml:"styleId,attr"`
	Name      valueElement        `xml:"name"`
	Parent    valueElement        `xml:"basedOn"`
	Paragraph paragraphProperties `xml:"pPr"`
	Run       runProperties       `xml:"rPr"`
}

type listLevel struct {
	Index   uint          `xml:"ilvl,attr"`
	Start   valueElement  `xml:"start"`
	Format  valueElement  `xml:"numFmt"`
	Pattern valueElement  `xml:"lvlText"`
	Legal   *valueElement `xml:"isLgl"`
	Font    wordFont      `xml:"rPr>rFonts"`
}

// wordList is one numbered or bulleted list. Lists with the same definition share their counters, unless they restart.
type wordList struct {
	levels         [levelCount]listLevel
	counters       *[levelCount]int // the last number of each level, plus one; zero before the first
	startOverrides [levelCount]valueElement
}

// outline gives paragraphs their heading markers and list numbers. Word does not store the numbers, but documents such as
// contracts use them in cross-references.
type outline struct {
	styles map[string]wordStyle
	lists  map[string]*wordList
}

func loadOutline(ctx context.Context, file *officeFile, relationships relationshipList) (*outline, error) {
	var parts struct {
		Styles      []wordStyle `xml:"style"`
		Definitions []struct {
			ID     string      `xml:"abstractNumId,attr"`
			Levels []listLevel `xml:"lvl"`
		} `xml:"abstractNum"`
		Lists []struct {
			ID         string       `xml:"numId,attr"`
			Definition valueElement `xml:"abstractNumId"`
			Overrides  []struct {
				Index uint         `xml:"ilvl,attr"`
				Start valueElement `xml:"startOverride"`
				Level *listLevel   `xml:"lvl"`
			} `xml:"lvlOverride"`
		} `xml:"num"`
	}
	if err := file.decodeParts(ctx, &parts, append(relationships.listTargets("styles"), relationships.listTargets("numbering")...)...); err != nil {
		return nil, err
	}
	o, definitions := &outline{map[string]wordStyle{}, map[string]*wordList{}}, map[string]wordList{}
	for _, style := range parts.Styles {
		o.styles[style.ID] = style
	}
	for _, definition := range parts.Definitions {
		list := wordList{counters: new([levelCount]int)}
		for _, level := range definition.Levels {
			list.levels[level.Index%levelCount] = level
		}
		definitions[definition.ID] = list
	}
	for _, entry := range parts.Lists {
		list, ok := definitions[entry.Definition.Value]
		if !ok {
			continue
		}
		for _, override := range entry.Overrides {
			list.startOverrides[override.Index%levelCount] = override.Start
			if override.Level != nil {
				list.levels[override.Index%levelCount] = *override.Level
			}
		}
		o.lists[entry.ID] = &list
	}
	return o, nil
}

// nextPrefix returns the paragraph's heading marker and list number, and advances the counter of its list.
func (o *outline) nextPrefix(p paragraphProperties) string {
	id := p.Style.Value
	for i := 0; i < maxStyleInheritance && id != ""; i++ {
		style := o.styles[id]
		if n, err := strconv.Atoi(strings.TrimPrefix(strings.ToLower(style.Name.Value), "heading ")); err == nil && n > 0 {
			p.Outline.Value = cmp.Or(p.Outline.Value, strconv.Itoa(n-1))
		}
		p.Outline = cmp.Or(p.Outline, style.Paragraph.Outline)
		p.List = cmp.Or(p.List, style.Paragraph.List)
		p.Level = cmp.Or(p.Level, style.Paragraph.Level)
		id = style.Parent.Value
	}
	level := p.Level.intOr(0) % levelCount
	var indent, number string
	if list := o.lists[p.List.Value]; list != nil {
		indent, number = strings.Repeat("  ", level), list.nextLabel(level)+" "
	}
	if heading := p.Outline.intOr(levelCount); heading < levelCount {
		indent = strings.Repeat("#", min(heading+1, 6)) + " "
	}
	return indent + number
}

func (l *wordList) nextLabel(level int) string {
	for i := range level + 1 {
		switch {
		case l.startOverrides[i].Value != "":
			l.counters[i], l.startOverrides[i] = l.startOverrides[i].intOr(1)+1, valueElement{}
		case l.counters[i] == 0:
			l.counters[i] = l.levels[i].Start.intOr(1) + 1
		case i == level:
			l.counters[i]++
		}
	}
	clear(l.counters[level+1:])
	current := l.levels[level]
	if current.Format.Value == "bullet" || current.Format.Value == "" {
		return strings.TrimSpace("- " + decodeCheckMark(current.Font.Name, current.Pattern.Value))
	}
	text := textutil.Truncate(current.Pattern.Value, 100)
	for i := range level + 1 {
		format := l.levels[i].Format.Value
		if current.Legal.isEnabled() {
			format = "decimal"
		}
		text = strings.ReplaceAll(text, "%"+strconv.Itoa(i+1), formatNumeral(l.counters[i]-1, format))
	}
	return text
}

// formatNumeral formats n in one of Word's number formats. It falls back to decimal for n >= 100 and for rare formats.
func formatNumeral(n int, format string) string {
	switch {
	case format == "none":
		return ""
	case n < 1 || n > 99:
	case format == "decimalZero":
		return fmt.Sprintf("%02d", n)
	case strings.HasPrefix(format, "lower"):
		return strings.ToLower(formatNumeral(n, "upper"+strings.TrimPrefix(format, "lower")))
	case format == "upperLetter":
		return strings.Repeat(formatColumnName((n-1)%26+1), (n-1)/26+1)
	case format == "upperRoman":
		return strings.Split(",X,XX,XXX,XL,L,LX,LXX,LXXX,XC", ",")[n/10] + strings.Split(",I,II,III,IV,V,VI,VII,VIII,IX", ",")[n%10]
	case strings.Contains(format, "Counting"): // Chinese, Japanese and Taiwanese
		return strings.Split(",十,二十,三十,四十,五十,六十,七十,八十,九十", ",")[n/10] + strings.Split(",一,二,三,四,五,六,七,八,九", ",")[n%10]
	case strings.HasPrefix(format, "decimalEnclosedCircle") && n <= 20:
		return string('①' + rune(n-1))
	}
	return strconv.Itoa(n)
}
