package convert

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"sansheng/internal/i18n"
)

// presentation writes a PPTX file as Markdown, one slide at a time.
type presentation struct {
	file *officeFile
	// out and links belong to the current slide, or to its notes.
	out                                      bytes.Buffer
	links                                    map[string]relationship
	hasText, hasGraphics, hasEmbeddedObjects bool
}

func extractPPTX(ctx context.Context, file *officeFile, mainPart string, relationships relationshipList, w io.Writer) (Result, error) {
	root, err := file.loadTree(ctx, mainPart)
	if err != nil {
		return Result{}, err
	}
	slides := root.findChild("sldIdLst").findAll("sldId")
	if len(slides) > maxSections {
		return Result{}, i18n.AttachTooManySections.Invalid(maxSections)
	}
	p, parts := &presentation{file: file}, relationships.indexByID()
	for i, slide := range slides {
		id := slide.getRelationshipID()
		fmt.Fprintf(&p.out, "[slide %d of %d]\n", i+1, len(slides))
		if err := p.renderSlide(ctx, cmp.Or(parts[id].Target, "slide "+id)); err != nil {
			return Result{}, err
		}
		p.out.WriteByte('\n')
		if _, err := p.out.WriteTo(w); err != nil {
			return Result{}, err
		}
	}
	if !p.hasText {
		return Result{}, newNoTextError(p.hasGraphics)
	}
	if p.hasEmbeddedObjects {
		return Result{Warnings: []error{i18n.AttachEmbedded.Err()}}, nil
	}
	return Result{}, nil
}

func (p *presentation) renderSlide(ctx context.Context, part string) error {
	relationships, err := p.renderPart(ctx, part)
	if err != nil {
		return err
	}
	for _, notes := range relationships.listTargets("notesSlide") {
		p.out.WriteString("[notes]\n")
		if _, err := p.renderPart(ctx, notes); err != nil {
			return err
		}
	}
	return nil
}

// renderPart writes a slide or its notes, and returns the part's relationships.
func (p *presentation) renderPart(ctx context.Context, part string) (relationshipList, error) {
	relationships, err := p.file.readRelationships(ctx, part)
	if err != nil {
		return nil, err
	}
	root, err := p.file.loadTree(ctx, part)
	if err != nil {
		return nil, err
	}
	p.links = relationships.indexByID()
	if show := root.getAttribute("show"); show != "" && !isTrue(show) {
		p.out.WriteString("[hidden slide]\n")
	}
	return relationships, p.renderNode(ctx, root.findChild("cSld"))
}

func (p *presentation) renderNode(ctx context.Context, node xmlNode) error {
	if p.out.Len() > maxBlockTextSize {
		return i18n.AttachTextTooLong.Invalid(maxBlockTextSize >> 20)
	}
	switch node.XMLName.Local {
	case "sp":
		placeholder := node.findChild("nvSpPr", "nvPr", "ph")
		kind := placeholder.getAttribute("type")
		p.hasGraphics = p.hasGraphics || placeholder.XMLName.Local == "" && !isTrue(node.findChild("nvSpPr", "cNvSpPr").getAttribute("txBox"))
		if kind == "sldNum" {
			return nil
		}
		if slices.Contains([]string{"title", "ctrTitle"}, kind) {
			return p.writeLine("# ", node.findChild("txBody"), " ")
		}
	case "p":
		level, _ := strconv.Atoi(node.findChild("pPr").getAttribute("lvl"))
		return p.writeLine(strings.Repeat("  ", min(max(level, 0), levelCount)), xmlNode{Children: []xmlNode{node}}, "\n")
	case "tbl":
		return p.renderTable(node)
	case "hlinkClick": // a link on a whole shape or picture
		if link := p.links[node.getRelationshipID()]; link.Mode == "External" {
			p.out.WriteString("<" + link.Target + ">\n")
		}
	case "blip":
		p.hasGraphics = true
		p.out.WriteString("[picture]\n")
	case "cxnSp":
		p.hasGraphics = true
	case "chart", "relIds", "oleObj":
		text, err := p.file.readEmbeddedText(ctx, p.links[cmp.Or(node.getAttribute("dm"), node.getRelationshipID())])
		p.hasGraphics = true
		p.hasText = p.hasText || text != ""
		p.hasEmbeddedObjects = p.hasEmbeddedObjects || text == ""
		p.out.WriteString(cmp.Or(text, unreadObjectMarker) + "\n")
		return err
	case "Fallback": // duplicate content for older PowerPoint versions
		return nil
	}
	for _, child := range node.Children {
		if err := p.renderNode(ctx, child); err != nil {
			return err
		}
	}
	return nil
}

func (p *presentation) writeLine(prefix string, body xmlNode, lineBreak string) error {
	text, err := p.formatTextBody(body, lineBreak)
	if text != "" {
		p.hasText = true
		p.out.WriteString(prefix + text + "\n")
	}
	return err
}

// formatTextBody returns the paragraphs in body, with lineBreak between their lines.
func (p *presentation) formatTextBody(body xmlNode, lineBreak string) (string, error) {
	var text styledBuffer
	for _, paragraph := range body.findAll("p") {
		if text.Len() > 0 {
			text.WriteString(lineBreak)
		}
		bulletFont, bullet := paragraph.findChild("pPr", "buFont").getAttribute("typeface"), paragraph.findChild("pPr", "buChar").getAttribute("char")
		if mark := decodeCheckMark(bulletFont, bullet); mark != "" && paragraph.joinText("t", "") != "" {
			text.WriteString(mark + " ")
		}
		for _, run := range paragraph.Children {
			runText, style := readSlideRun(run)
			link := p.links[run.findChild("rPr", "hlinkClick").getRelationshipID()]
			switch {
			case run.XMLName.Local == "br":
				text.WriteString(lineBreak)
			case link.Mode == "External":
				text.writeRun(style, "["+runText+"]("+link.Target+")")
			default:
				text.writeRun(style, runText)
			}
			if text.Len() > maxBlockTextSize {
				return "", i18n.AttachTextTooLong.Invalid(maxBlockTextSize >> 20)
			}
		}
	}
	return strings.TrimSpace(text.String()), nil
}

// readSlideRun returns a run's text, with symbol fonts decoded, and its style.
func readSlideRun(run xmlNode) (text string, style textStyle) {
	properties := run.findChild("rPr")
	text = cmp.Or(run.findChild("t").Text, run.joinText("t", ""))
	text = decodePrivateUseSymbols(properties.findChild("sym").getAttribute("typeface"), text)
	text = decodeSymbols(properties.findChild("latin").getAttribute("typeface"), text)
	style.isStruck = slices.Contains([]string{"sngStrike", "dblStrike"}, properties.getAttribute("strike"))
	style.position = parseScriptOffset(properties.getAttribute("baseline"))
	return text, style
}

// renderTable writes every cell, since PowerPoint keeps an element for each cell that a merge covers.
func (p *presentation) renderTable(table xmlNode) error {
	p.hasGraphics = true
	p.out.WriteByte('\n')
	for i, row := range table.findAll("tr") {
		cells := row.findAll("tc")
		for _, cell := range cells {
			text, err := p.formatTextBody(cell, "<br>")
			if err != nil {
				return err
			}
			p.hasText = p.hasText || text != ""
			p.out.WriteString("| " + strings.ReplaceAll(text, "|", `\|`) + " ")
			if p.out.Len() > maxBlockTextSize {
				return i18n.AttachTextTooLong.Invalid(maxBlockTextSize >> 20)
			}
		}
		p.out.WriteString("|\n")
		if i == 0 {
			p.out.WriteString("|" + strings.Repeat(" --- |", len(cells)) + "\n")
		}
	}
	p.out.WriteByte('\n')
	return nil
}
