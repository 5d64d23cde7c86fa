package convert

import (
	"cmp"
	"encoding/xml"
	"strings"
)

// odsStyle is a cell, text or table style. An empty field is inherited from the parent.
type odsStyle struct {
	parentName, dataStyleName, fontName, lineThrough, display string
}

// odsDataStyle is a number format. Its maps select another data style by the sign of the number.
type odsDataStyle struct {
	unit             string
	isDateTime       bool
	styleNamesByRule map[string]string
}

// odsStyles holds the styles of a spreadsheet by name.
type odsStyles struct {
	styles     map[string]odsStyle
	dataStyles map[string]odsDataStyle
	// fontFamilies has the family of each declared font.
	fontFamilies map[string]string
}

// readStyleElement records the element that was just opened, if it is a style or a font declaration.
func (o odsStyles) readStyleElement(d *xml.Decoder, start xml.StartElement) error {
	name := getAttribute(start, "name")
	switch start.Name.Local {
	case "font-face":
		o.fontFamilies[name] = strings.Trim(getAttribute(start, "font-family"), `'"`)
		return nil
	case "style", "number-style", "currency-style", "percentage-style", "date-style":
	default:
		return nil
	}
	var node xmlNode
	if err := d.DecodeElement(&node, &start); err != nil {
		return err
	}
	if start.Name.Local == "style" {
		text := node.findChild("text-properties")
		o.styles[name] = odsStyle{
			parentName: node.getAttribute("parent-style-name"), dataStyleName: node.getAttribute("data-style-name"),
			fontName: cmp.Or(text.getAttribute("font-name"), text.getAttribute("font-family")), lineThrough: text.getAttribute("text-line-through-style"),
			display: node.findChild("table-properties").getAttribute("display"),
		}
	} else {
		o.dataStyles[name] = parseODSDataStyle(node)
	}
	if len(o.styles)+len(o.dataStyles) > maxInMemoryElements {
		return newXMLLimitError()
	}
	return nil
}

func parseODSDataStyle(node xmlNode) odsDataStyle {
	style := odsDataStyle{styleNamesByRule: map[string]string{}}
	var code strings.Builder // the equivalent Excel format, without its digits
	isScaled := false
	for _, child := range node.Children {
		switch child.XMLName.Local {
		case "text", "currency-symbol":
			code.WriteString(`"` + strings.NewReplacer(`"`, "", "%", "").Replace(child.Text) + `"`)
		case "number":
			code.WriteByte('0')
			isScaled = isScaled || cmp.Or(child.getAttribute("display-factor"), "1") != "1" || child.joinText("embedded-text", "") == "."
		case "hours":
			style.isDateTime = true
		case "map":
			style.styleNamesByRule[strings.TrimPrefix(child.getAttribute("condition"), "value()")] = child.getAttribute("apply-style-name")
		}
	}
	style.unit = parseUnits(code.String()).positive
	if isScaled {
		style.unit = strings.TrimSpace("unscaled value, displayed scaled " + style.unit)
	}
	return style
}

// resolveStyle returns the named style with what it inherits.
func (o odsStyles) resolveStyle(name string) (resolved odsStyle) {
	const maxInheritanceDepth = 16
	for depth := 0; name != "" && depth < maxInheritanceDepth; depth++ {
		style := o.styles[name]
		resolved.dataStyleName = cmp.Or(resolved.dataStyleName, style.dataStyleName)
		resolved.fontName = cmp.Or(resolved.fontName, style.fontName)
		resolved.lineThrough = cmp.Or(resolved.lineThrough, style.lineThrough)
		name = style.parentName
	}
	return resolved
}

// resolveFont returns base with the changes that style makes.
func (o odsStyles) resolveFont(style odsStyle, base cellFont) cellFont {
	fontName := strings.Trim(cmp.Or(o.fontFamilies[style.fontName], style.fontName, base.SymbolName), `'"`)
	return newCellFont(fontName, style.lineThrough != "none" && (style.lineThrough != "" || base.IsStruck))
}

// resolveUnits returns the units of the named data style.
func (o odsStyles) resolveUnits(name string) numberUnits {
	style := o.dataStyles[name]
	getUnit := func(rules ...string) string {
		for _, rule := range rules {
			if mappedName, isMapped := style.styleNamesByRule[rule]; isMapped {
				return o.dataStyles[mappedName].unit
			}
		}
		return style.unit
	}
	return numberUnits{getUnit(">0", ">=0"), getUnit("<0", "<=0"), getUnit("=0", ">=0", "<=0")}
}
