package convert

import (
	"cmp"
	"strconv"
	"strings"
)

// odtStyles holds the styles of an ODT file, from styles.xml and content.xml.
type odtStyles struct {
	textStyles map[odtStyleKey]odtTextStyle
	// listLevels has the levels of each list style. The numbering of headings has the name "".
	listLevels map[string][levelCount]listLevel
}

// odtStyleKey identifies a style, whose name is unique only in its family.
type odtStyleKey struct{ family, name string }

// odtTextStyle has a style's attributes. An empty one is inherited.
type odtTextStyle struct{ parent, font, lineThrough, position, display string }

// inherit fills the empty attributes of s from defaults.
func (s odtTextStyle) inherit(defaults odtTextStyle) odtTextStyle {
	return odtTextStyle{
		parent: defaults.parent, font: cmp.Or(s.font, defaults.font), lineThrough: cmp.Or(s.lineThrough, defaults.lineThrough),
		position: cmp.Or(s.position, defaults.position), display: cmp.Or(s.display, defaults.display),
	}
}

func (s odtTextStyle) toTextStyle() textStyle {
	style := textStyle{isHidden: s.display == "none", isStruck: s.lineThrough != "" && s.lineThrough != "none"}
	switch offset, _, _ := strings.Cut(s.position, " "); offset {
	case "super":
		style.position = superscript
	case "sub":
		style.position = subscript
	default:
		style.position = parseScriptOffset(offset)
	}
	return style
}

// resolve returns a style with the attributes that it inherits from its parents.
func (s odtStyles) resolve(family, name string) odtTextStyle {
	style := odtTextStyle{parent: name}
	for i := 0; i < maxStyleInheritance && style.parent != ""; i++ {
		style = style.inherit(s.textStyles[odtStyleKey{family, style.parent}])
	}
	return style
}

// add records the styles in a styles or automatic-styles element.
func (s odtStyles) add(parent xmlNode) {
	for _, node := range parent.Children {
		switch name := node.getAttribute("name"); node.XMLName.Local {
		case "style":
			properties := node.findChild("text-properties")
			s.textStyles[odtStyleKey{node.getAttribute("family"), name}] = odtTextStyle{
				parent: node.getAttribute("parent-style-name"), font: getODTFont(properties), display: properties.getAttribute("display"),
				lineThrough: properties.getAttribute("text-line-through-style"), position: properties.getAttribute("text-position"),
			}
		case "list-style":
			s.listLevels[name] = parseODTLevels(node)
		case "outline-style":
			s.listLevels[""] = parseODTLevels(node)
		}
	}
}

// getODTFont returns the font's family. LibreOffice numbers the declarations of one family, as in Wingdings1.
func getODTFont(properties xmlNode) string {
	name := properties.getAttribute("font-name")
	if symbolFonts[strings.ToLower(name)] == nil && name != "" && strings.ContainsAny(name[len(name)-1:], "123456789") {
		name = name[:len(name)-1]
	}
	return cmp.Or(strings.Trim(properties.getAttribute("font-family"), "'"), name)
}

// odtNumberFormats maps a number format to its name in DOCX. Any other is decimal.
var odtNumberFormats = map[string]string{
	"": "none", "a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman",
	"一, 二, 三, ...": "chineseCounting", "①, ②, ③, ...": "decimalEnclosedCircle",
}

// parseODTLevels converts the levels of a list style to their DOCX equivalents, so that both formats share one numbering.
func parseODTLevels(style xmlNode) (levels [levelCount]listLevel) {
	for _, node := range style.Children {
		number, err := strconv.Atoi(node.getAttribute("level"))
		if err != nil || number < 1 || number > levelCount {
			continue
		}
		level := &levels[number-1]
		if node.XMLName.Local != "list-level-style-number" && node.XMLName.Local != "outline-level-style" {
			level.Pattern.Value, level.Font.Name = node.getAttribute("bullet-char"), getODTFont(node.findChild("text-properties"))
			continue
		}
		var placeholders []string
		shownCount := valueElement{node.getAttribute("display-levels")}.intOr(1)
		for shown := max(number-shownCount+1, 1); shown <= number; shown++ {
			placeholders = append(placeholders, "%"+strconv.Itoa(shown))
		}
		level.Start.Value = node.getAttribute("start-value")
		level.Format.Value = cmp.Or(odtNumberFormats[node.getAttribute("num-format")], "decimal")
		if level.Format.Value != "none" {
			level.Pattern.Value = node.getAttribute("num-prefix") + strings.Join(placeholders, ".") + node.getAttribute("num-suffix")
		}
	}
	return levels
}
