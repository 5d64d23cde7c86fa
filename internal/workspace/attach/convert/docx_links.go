package convert

import (
	"encoding/xml"
	"strings"

	"sansheng/internal/i18n"
)

// wrapLink writes the open element as a link to target.
func (doc *wordDocument) wrapLink(d *xml.Decoder, target string) error {
	if err := doc.countLink(target); err != nil {
		return err
	}
	return doc.wrapText(d, "[", "]("+target+")")
}

// writeLink writes a link that has no text of its own. An empty target writes nothing.
func (doc *wordDocument) writeLink(target string) error {
	if target != "" {
		doc.out.WriteString(" <" + target + "> ")
	}
	return doc.countLink(target)
}

// countLink limits the total size of link targets, since many small elements may reference one long target.
func (doc *wordDocument) countLink(target string) error {
	doc.linkBytes += len(target)
	if doc.linkBytes > maxBlockTextSize {
		return i18n.AttachTextTooLong.Invalid(maxBlockTextSize >> 20)
	}
	return nil
}

// readFieldChar tracks a complex field, whose instruction may span runs, and writes a hyperlink's target at the field's end.
func (doc *wordDocument) readFieldChar(kind string) error {
	last := len(doc.fieldInstructions) - 1
	switch {
	case kind == "begin" && last < maxDepth:
		doc.fieldInstructions = append(doc.fieldInstructions, nil)
	case kind == "end" && last >= 0:
		instruction := string(doc.fieldInstructions[last])
		doc.fieldInstructions = doc.fieldInstructions[:last]
		return doc.writeLink(parseHyperlinkField(instruction))
	}
	return nil
}

func (doc *wordDocument) readFieldInstruction(d *xml.Decoder) error {
	text, err := readCharData(d)
	if last := len(doc.fieldInstructions) - 1; last >= 0 {
		doc.fieldInstructions[last] = append(doc.fieldInstructions[last], text...)
	}
	return err
}

// parseHyperlinkField returns the URL in an instruction such as HYPERLINK "https://example.com" \o "tip", or "".
func parseHyperlinkField(instruction string) string {
	name, arguments, _ := strings.Cut(strings.TrimSpace(instruction), " ")
	if !strings.EqualFold(name, "HYPERLINK") {
		return ""
	}
	for argument := range strings.FieldsSeq(arguments) {
		if strings.Contains(argument, "://") {
			return strings.Trim(argument, `"`)
		}
	}
	return ""
}
