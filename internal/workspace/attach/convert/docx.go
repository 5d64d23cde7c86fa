package convert

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"sansheng/internal/i18n"
)

// maxBlockTextSize is the limit for one paragraph, table or slide.
const maxBlockTextSize = 32 << 20

// documentFeatures records what a DOCX or ODT file contains.
type documentFeatures struct {
	hasText, hasGraphics, hasTrackedChanges, hasEmbeddedObjects bool
}

func (f documentFeatures) getResult() (result Result, err error) {
	if !f.hasText {
		return Result{}, newNoTextError(f.hasGraphics || f.hasEmbeddedObjects)
	}
	if f.hasTrackedChanges {
		result.Warnings = append(result.Warnings, i18n.AttachTrackedChanges.Err())
	}
	if f.hasEmbeddedObjects {
		result.Warnings = append(result.Warnings, i18n.AttachEmbedded.Err())
	}
	return result, nil
}

// wordDocument streams a DOCX file as Markdown. Each element writes its children to out and then rewrites that range, so
// only one paragraph or table is ever in memory.
type wordDocument struct {
	w       io.Writer
	out     styledBuffer
	links   map[string]relationship
	outline *outline
	// paragraph and run are the properties of the innermost open elements. They are never nil.
	paragraph *paragraphProperties
	run       *runProperties
	// readEmbeddedText returns the text of a chart or diagram.
	readEmbeddedText func(relationship) (string, error)
	// fieldInstructions has the instruction of each open field, innermost last.
	fieldInstructions [][]byte
	linkBytes         int
	documentFeatures
}

func extractDOCX(ctx context.Context, file *officeFile, mainPart string, relationships relationshipList, w io.Writer) (Result, error) {
	outline, err := loadOutline(ctx, file, relationships)
	if err != nil {
		return Result{}, err
	}
	doc, parts := &wordDocument{w: w, outline: outline, paragraph: &paragraphProperties{}, run: &runProperties{}}, []string{mainPart}
	doc.readEmbeddedText = func(target relationship) (string, error) { return file.readEmbeddedText(ctx, target) }
	for _, kind := range []string{"footnotes", "endnotes", "comments", "header", "footer"} {
		parts = append(parts, relationships.listTargets(kind)...)
	}
	for _, part := range parts {
		links, err := file.readRelationships(ctx, part)
		if err != nil {
			return Result{}, err
		}
		doc.links = links.indexByID()
		if err := file.walkElements(ctx, part, doc.readElement); err != nil {
			return Result{}, err
		}
	}
	return doc.getResult()
}

// readElement consumes one element.
func (doc *wordDocument) readElement(d *xml.Decoder, start xml.StartElement) error {
	if err := doc.renderElement(d, start); err != nil {
		return err
	}
	return doc.out.flush(doc.w)
}

func (doc *wordDocument) renderElement(d *xml.Decoder, start xml.StartElement) error {
	switch name := start.Name.Local; name {
	case "t":
		text, err := readCharData(d)
		doc.hasText = doc.hasText || strings.TrimSpace(text) != ""
		doc.out.WriteString(decodeSymbols(doc.resolveRun().Font.Name, text))
		return err
	case "p":
		return doc.renderParagraph(d)
	case "r":
		return doc.renderRun(d)
	case "tbl":
		doc.hasGraphics = true
		return doc.renderTable(d)
	case "hyperlink":
		if target := doc.links[getAttribute(start, "id")].Target; target != "" {
			return doc.wrapLink(d, target)
		}
	case "fldSimple":
		if target := parseHyperlinkField(getAttribute(start, "instr")); target != "" {
			return doc.wrapLink(d, target)
		}
	case "instrText":
		return doc.readFieldInstruction(d)
	case "fldChar":
		if err := doc.readFieldChar(getAttribute(start, "fldCharType")); err != nil {
			return err
		}
		return doc.renderFormField(d, start)
	case "hlinkClick": // a link on a picture or shape
		if err := doc.writeLink(doc.links[getAttribute(start, "id")].Target); err != nil {
			return err
		}
	case "drawing", "pict", "object":
		doc.hasGraphics = true
	case "footnote", "endnote":
		return doc.wrapText(d, "[^"+name+"-"+getAttribute(start, "id")+"]: ", "\n\n")
	case "comment":
		return doc.wrapText(d, "[^comment-"+getAttribute(start, "id")+"]: "+getAttribute(start, "author")+": ", "\n\n")
	case "hdr":
		return doc.wrapText(d, "[page header: ", "]\n\n")
	case "ftr":
		return doc.wrapText(d, "[page footer: ", "]\n\n")
	case "txbxContent":
		return doc.wrapText(d, " [text box: ", "] ")
	case "footnoteReference", "endnoteReference", "commentReference":
		fmt.Fprintf(&doc.out, "[^%s-%s]", strings.TrimSuffix(name, "Reference"), getAttribute(start, "id"))
	case "num": // this and the next four are parts of equations
		return doc.wrapText(d, "(", ")")
	case "den":
		return doc.wrapText(d, "/(", ")")
	case "sup":
		return doc.wrapText(d, "^(", ")")
	case "sub":
		return doc.wrapText(d, "_(", ")")
	case "rad":
		return doc.wrapText(d, "√(", ")")
	case "tab", "ptab":
		doc.out.WriteByte('\t')
	case "br", "cr":
		doc.out.WriteByte('\n')
	case "noBreakHyphen":
		doc.out.WriteByte('-')
	case "sym":
		doc.out.WriteString(decodeWordSymbol(getAttribute(start, "font"), getAttribute(start, "char")))
	case "blip", "imagedata":
		doc.hasGraphics = true
		doc.out.WriteString("[picture]")
	case "chart", "relIds", "OLEObject", "altChunk", "control":
		text, err := doc.readEmbeddedText(doc.links[cmp.Or(getAttribute(start, "dm"), getAttribute(start, "id"))])
		if err != nil {
			return err
		}
		doc.hasText = doc.hasText || text != ""
		doc.hasEmbeddedObjects = doc.hasEmbeddedObjects || text == ""
		doc.out.WriteString(cmp.Or(text, unreadObjectMarker))
	case "ins", "moveTo":
		doc.hasTrackedChanges = true
	case "del", "moveFrom":
		doc.hasTrackedChanges = true
		return d.Skip()
	case "Fallback", "rt": // duplicate content for older Word versions, and phonetic guides
		return d.Skip()
	}
	return forEachChild(d, func(child xml.StartElement) error { return doc.readElement(d, child) })
}

// captureText returns the text of the open element, and decodes its child of the given name into properties.
func (doc *wordDocument) captureText(d *xml.Decoder, name string, properties any) (string, error) {
	return doc.out.capture(func() error {
		return forEachChild(d, func(child xml.StartElement) error {
			if child.Name.Local == name {
				return d.DecodeElement(properties, &child)
			}
			return doc.readElement(d, child)
		})
	})
}

func (doc *wordDocument) wrapText(d *xml.Decoder, before, after string) error {
	text, err := doc.captureText(d, "", nil)
	if text = strings.TrimSpace(text); text != "" {
		doc.out.WriteString(before + text + after)
	}
	return err
}

func (doc *wordDocument) renderParagraph(d *xml.Decoder) error {
	var properties paragraphProperties
	outerParagraph := doc.paragraph
	doc.paragraph = &properties
	text, err := doc.captureText(d, "pPr", &properties)
	doc.paragraph = outerParagraph
	if text = strings.TrimSpace(text); text == "" && properties.Deleted != nil {
		return err
	}
	if prefix := doc.outline.nextPrefix(properties); text != "" { // an empty paragraph consumes a number too
		doc.out.WriteString(prefix + text + "\n\n")
	}
	return err
}
