package convert

import (
	"cmp"
	"context"
	"encoding/xml"
	"io"
	"math"
	"strings"

	"sansheng/internal/i18n"
)

// maxSpaceCount limits the spaces that one s element stands for.
const maxSpaceCount = 16

// odtDocument streams an ODT file as Markdown, with the conventions of wordDocument.
type odtDocument struct {
	w      io.Writer
	out    styledBuffer
	styles odtStyles
	// style applies to the text of the innermost open paragraph or span.
	style odtTextStyle
	lists odtLists
	// controls has the state of each form control by ID. Controls are declared before the text that shows them.
	controls map[string]string
	documentFeatures
}

func extractODT(ctx context.Context, file *officeFile, w io.Writer) (Result, error) {
	if file.isEncryptedOpenDocument(ctx) {
		return Result{}, i18n.AttachEncrypted.Err()
	}
	doc := &odtDocument{w: w, controls: map[string]string{}}
	doc.styles = odtStyles{map[odtStyleKey]odtTextStyle{}, map[string][levelCount]listLevel{}}
	doc.lists = odtLists{byID: map[string]*wordList{}, byStyle: map[string]*wordList{}}
	// The first pass over styles.xml reads the styles that the body needs. The second writes the headers and footers.
	for _, pass := range []struct{ part, section string }{{"styles.xml", ""}, {"content.xml", "body"}, {"styles.xml", "master-styles"}} {
		if pass.part == "styles.xml" && !file.hasPart(pass.part) {
			continue
		}
		if err := doc.readPart(ctx, file, pass.part, pass.section); err != nil {
			return Result{}, err
		}
	}
	if !doc.hasText && doc.hasEmbeddedObjects {
		return Result{}, i18n.AttachEmbedded.Err()
	}
	return doc.getResult()
}

// readPart records the styles of a part, and writes the child of its root that has the name section.
func (doc *odtDocument) readPart(ctx context.Context, file *officeFile, part, section string) error {
	remainingElements := maxInMemoryElements
	return file.readPart(ctx, part, &remainingElements, func(d *xml.Decoder) error {
		if _, err := readRootElement(d); err != nil {
			return err
		}
		return forEachChild(d, func(child xml.StartElement) error {
			switch child.Name.Local {
			case "styles", "automatic-styles":
				var styles xmlNode
				err := d.DecodeElement(&styles, &child)
				doc.styles.add(styles)
				return err
			case section:
				budget := remainingElements
				remainingElements = math.MaxInt // the section is streamed
				defer func() { remainingElements = budget }()
				return doc.readElement(d, child)
			}
			return d.Skip()
		})
	})
}

// readElement consumes one element.
func (doc *odtDocument) readElement(d *xml.Decoder, start xml.StartElement) error {
	if err := doc.renderElement(d, start); err != nil {
		return err
	}
	return doc.out.flush(doc.w)
}

func (doc *odtDocument) renderElement(d *xml.Decoder, start xml.StartElement) error {
	switch name := start.Name.Local; name {
	case "p", "h":
		return doc.renderParagraph(d, start)
	case "span":
		outerStyle := doc.style
		doc.style = doc.styles.resolve("text", getAttribute(start, "style-name")).inherit(outerStyle)
		defer func() { doc.style = outerStyle }()
	case "a":
		if target := getAttribute(start, "href"); target != "" && !strings.HasPrefix(target, "#") {
			return doc.wrapText(d, "[", "]("+target+")")
		}
	case "list":
		return doc.renderList(d, start)
	case "table":
		return doc.renderTable(d)
	case "s":
		doc.out.WriteString(strings.Repeat(" ", min(valueElement{getAttribute(start, "c")}.intOr(1), maxSpaceCount)))
	case "tab":
		doc.out.WriteByte('\t')
	case "line-break":
		doc.out.WriteByte('\n')
	case "note-body":
		return doc.wrapText(d, " [note: ", "]")
	case "annotation":
		return doc.wrapText(d, " [comment: ", "] ")
	case "creator":
		return doc.wrapText(d, "", ": ")
	case "text-box", "custom-shape":
		return doc.wrapText(d, " [text box: ", "] ")
	case "header", "header-first", "header-left":
		return doc.wrapText(d, "[page header: ", "]\n\n")
	case "footer", "footer-first", "footer-left":
		return doc.wrapText(d, "[page footer: ", "]\n\n")
	case "section":
		if getAttribute(start, "display") == "none" {
			return doc.wrapText(d, "[hidden: ", "]\n\n")
		}
	case "image":
		doc.hasGraphics = true
		doc.out.WriteString("[picture]")
		return d.Skip()
	case "object", "object-ole":
		doc.hasEmbeddedObjects = true
		doc.out.WriteString(unreadObjectMarker)
		return d.Skip()
	case "forms":
		return doc.readControls(d)
	case "control":
		doc.out.WriteString(doc.controls[getAttribute(start, "control")])
	case "fieldmark":
		return doc.renderFieldMark(d, start)
	case "changed-region": // holds the deleted text
		doc.hasTrackedChanges = true
		return d.Skip()
	case "note-citation", "number", "date-string", "creator-initials", "sender-initials", "title", "desc", "ruby-text", "date":
		if isODTMetadata(start.Name) {
			return d.Skip()
		}
	default:
		if strings.HasSuffix(name, "-source") { // the template of an index
			return d.Skip()
		}
	}
	return doc.readChildren(d)
}

// isODTMetadata distinguishes an annotation's date or a picture's title from the text fields that have the same local names.
func isODTMetadata(name xml.Name) bool {
	isField := strings.HasSuffix(name.Space, ":text:1.0") && (name.Local == "date" || name.Local == "title")
	return !isField
}

// readChildren consumes the content of the open element.
func (doc *odtDocument) readChildren(d *xml.Decoder) error {
	for {
		token, err := d.Token()
		switch token := token.(type) {
		case xml.CharData:
			doc.writeText(string(token))
		case xml.StartElement:
			err = doc.readElement(d, token)
		case xml.EndElement:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// writeText collapses white space, as ODF requires, and drops the white space between blocks.
func (doc *odtDocument) writeText(text string) {
	isSpace := func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' || r == '\r' }
	trimmed := strings.Join(strings.FieldsFunc(text, isSpace), " ")
	if strings.IndexFunc(text, isSpace) == 0 && doc.out.Len() > 0 && !isSpace(rune(doc.out.Bytes()[doc.out.Len()-1])) {
		doc.out.WriteByte(' ')
	}
	if trimmed == "" {
		return
	}
	doc.hasText = true
	doc.out.writeRun(doc.style.toTextStyle(), decodeSymbols(doc.style.font, trimmed))
	if isSpace(rune(text[len(text)-1])) {
		doc.out.WriteByte(' ')
	}
}

// captureText returns the text of the open element.
func (doc *odtDocument) captureText(d *xml.Decoder) (string, error) {
	return doc.out.capture(func() error { return doc.readChildren(d) })
}

func (doc *odtDocument) wrapText(d *xml.Decoder, before, after string) error {
	text, err := doc.captureText(d)
	if text = strings.TrimSpace(text); text != "" {
		doc.out.WriteString(before + text + after)
	}
	return err
}

func (doc *odtDocument) renderParagraph(d *xml.Decoder, start xml.StartElement) error {
	prefix := doc.lists.takeLabel()
	if start.Name.Local == "h" {
		level := min(max(valueElement{getAttribute(start, "outline-level")}.intOr(1), 1), levelCount)
		if doc.lists.depth == 0 && !isTrue(getAttribute(start, "is-list-header")) {
			prefix = doc.nextHeadingLabel(level - 1)
		}
		prefix = strings.Repeat("#", min(level, 6)) + " " + strings.TrimLeft(prefix, " ")
	}
	outerStyle := doc.style
	doc.style = doc.styles.resolve("paragraph", getAttribute(start, "style-name"))
	defer func() { doc.style = outerStyle }()
	return doc.wrapText(d, prefix, "\n\n")
}

// readControls records the state of the form controls inside the open element.
func (doc *odtDocument) readControls(d *xml.Decoder) error {
	return forEachChild(d, func(child xml.StartElement) error {
		state := cmp.Or(getAttribute(child, "current-value"), getAttribute(child, "value"))
		if kind := child.Name.Local; kind == "checkbox" || kind == "radio" {
			isChecked := cmp.Or(getAttribute(child, "current-state"), getAttribute(child, "state")) == "checked" || isTrue(getAttribute(child, "current-selected"))
			state = strings.TrimSpace(getCheckBoxSymbol(isChecked) + " " + getAttribute(child, "label"))
		}
		if id := getAttribute(child, "id"); id != "" {
			doc.controls[id] = state
		}
		return doc.readControls(d)
	})
}

// renderFieldMark writes the state of a check box that came from a Word form.
func (doc *odtDocument) renderFieldMark(d *xml.Decoder, start xml.StartElement) error {
	isChecked := false
	err := forEachChild(d, func(child xml.StartElement) error {
		isChecked = isChecked || getAttribute(child, "name") == "Checkbox_Checked" && isTrue(getAttribute(child, "value"))
		return d.Skip()
	})
	if strings.HasSuffix(getAttribute(start, "type"), "FORMCHECKBOX") {
		doc.out.WriteString(getCheckBoxSymbol(isChecked))
	} else {
		doc.hasEmbeddedObjects = true
		doc.out.WriteString(unreadObjectMarker)
	}
	return err
}
