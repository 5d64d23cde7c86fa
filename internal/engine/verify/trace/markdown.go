package trace

import (
	"cmp"
	"html"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tableast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"sansheng/internal/tools/fetch"
)

// maskByte replaces text that holds no figure, such as code and URLs.
const maskByte = '\x01'

// maxBoldLabelBytes distinguishes a callout's label from an emphasized quotation.
const maxBoldLabelBytes = 24

var (
	// entryLinePattern matches the start of a footnote or of a numbered source, with or without a link definition's colon.
	entryLinePattern     = regexp.MustCompile(`(?m)^ {0,3}(\[(?:\^[^\]\s]+|\d{1,3})\]|【\d{1,3}】)(?:[:：] ?| |(\p{L}))`)
	markerPattern        = regexp.MustCompile(`\[\^[^\]\s]+\]|[\[【]\d{1,3}(?: ?[-–,，、] ?\d{1,3})*[\]】]`)
	markerRangePattern   = regexp.MustCompile(`(\d+)(?: ?[-–] ?(\d+))?`)
	bareURLPattern       = regexp.MustCompile(`(?i)https?://[^\s<>"|\x01，。；：、！？（）【】「」『』“”《》]+`)
	adjacentURLPattern   = regexp.MustCompile(`(?:[,;]|[^[:ascii:]])(https?://)`)
	urlTemplatePattern   = regexp.MustCompile(`[{}]|\$[A-Z]`)
	sourceHeadingPattern = regexp.MustCompile(`(?i)^[\d. ]*(?:sources?|references|bibliography|citations|works cited)[:：]?$|(?:来源|参考(?:资料|文献|链接)?)[:：]?$`)
	nonFigurePattern     = regexp.MustCompile(`\+\d{1,3}(?:[ -]\(?\d{2,4}\)?){3,5}|\(\d{3}\) ?\d{3}[- ]\d{4}|\b1[3-9]\d[ -]?\d{4}[ -]?\d{4}\b[^.元]?|\b[48]00[ -]\d{3}[ -]\d{4}\b|` +
		`\b10\.\d{4,}/\S+|arXiv:? ?[\d.]+|\bpp\. ?\d+[-–]\d+|\b[\w.-]+\.(?:com|org|net|io|cn)/[!-~]*|《[^《》]*》`)
	indentPattern     = regexp.MustCompile(`(?m)^[ \t]+`)
	hiddenHTMLPattern = regexp.MustCompile(`(?is)<!--.*?-->|<script.*?</script>|<style.*?</style>|<pre.*?</pre>|<code.*?</code>`)
	htmlBreakPattern  = regexp.MustCompile(`(?i)</(?:tr|p|li|div|h\d)>`)
	htmlTagPattern    = regexp.MustCompile(`<(?:a\s[^<>]*?href=["']([^"']*)["'])?[^<>]*>`)
)

// block is a paragraph, a heading or a table row, as plain text.
type block struct {
	text string
	// masked has the length of text, with maskByte in place of code, URLs and markers.
	masked    []byte
	citations []citation
	// cells is empty unless the block is a table row.
	cells []cell
	// listItem is the innermost list item that contains the block, and blockQuote the innermost block quote.
	listItem, blockQuote ast.Node
	// label is the block's number in a list, or its footnote name.
	label                                  string
	isHeading, isSourceEntry, hasBoldLabel bool
}

type cell struct {
	span
	declared declaration
}

func (b *block) mask(target span) {
	for offset := target.start; offset < target.end; offset++ {
		b.masked[offset] = maskByte
	}
}

// blockParser flattens a Markdown document into blocks.
type blockParser struct {
	source []byte
	blocks []*block
	// content is the text of the current block.
	content      strings.Builder
	captionScale float64
	inSourceList bool
}

func parseBlocks(documentPath, markdown string) []*block {
	markdown = strings.ReplaceAll(markdown, "\r\n", "\n")
	if path.Ext(documentPath) == ".txt" {
		// Indentation in plain text does not mean code.
		markdown = indentPattern.ReplaceAllString(markdown, "")
	}
	// Each entry becomes a paragraph, so that footnotes, numbered link definitions and source lists resolve in one way.
	p := blockParser{source: []byte(entryLinePattern.ReplaceAllString(markdown, "\n$1 $2"))}
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(p.source))
	p.addChildren(root, block{})
	return p.blocks
}

// addChildren adds the blocks under parent. inherited holds the fields that their containers determine.
func (p *blockParser) addChildren(parent ast.Node, inherited block) {
	itemIndex := 0
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		b := inherited
		switch node := node.(type) {
		case *ast.Paragraph, *ast.TextBlock, *ast.Heading:
			p.addParagraph(node, &b)
		case *ast.HTMLBlock:
			p.addHTML(node, b)
		case *tableast.Table:
			p.addTable(node)
		case *ast.Blockquote:
			b.blockQuote = node
			p.addChildren(node, b)
		case *ast.ListItem:
			b.listItem, b.label = node, ""
			if list, ok := parent.(*ast.List); ok && list.IsOrdered() {
				b.label = strconv.Itoa(list.Start + itemIndex)
			}
			itemIndex++
			p.addChildren(node, b)
		case *ast.List:
			p.addChildren(node, b)
		}
	}
}

func (p *blockParser) addParagraph(node ast.Node, b *block) {
	b.isHeading = node.Kind() == ast.KindHeading
	if emphasis, ok := node.FirstChild().(*ast.Emphasis); ok && emphasis.Level == 2 {
		label, isText := emphasis.FirstChild().(*ast.Text)
		b.hasBoldLabel = isText && label.Segment.Len() <= maxBoldLabelBytes
	}
	p.writeInlines(node, b)
	p.finishBlock(b)
	isSourceHeading := len(b.text) < maxLabelBytes && sourceHeadingPattern.MatchString(b.text)
	p.inSourceList = isSourceHeading || p.inSourceList && !b.isHeading
	b.isSourceEntry = b.isSourceEntry || p.inSourceList && b.listItem != nil
	p.captionScale = cmp.Or(parseCaptionScale(b.text), p.captionScale)
	if b.isHeading || len(b.text) < maxHeaderCellBytes && strings.ContainsAny(b.text, "(（") {
		p.captionScale = parseHeader(b.text).scale
	}
}

func (p *blockParser) addHTML(node *ast.HTMLBlock, inherited block) {
	markup := string(node.Lines().Value(p.source))
	if node.HasClosure() {
		markup += string(node.ClosureLine.Value(p.source))
	}
	for _, part := range htmlBreakPattern.Split(hiddenHTMLPattern.ReplaceAllString(markup, ""), -1) {
		b := inherited
		p.write(&b, html.UnescapeString(htmlTagPattern.ReplaceAllString(part, " $1 ")))
		p.finishBlock(&b)
	}
}

func (p *blockParser) addTable(table *tableast.Table) {
	var columns []declaration
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		b := &block{}
		var rowLabel declaration
		for node := row.FirstChild(); node != nil; node = node.NextSibling() {
			index := len(b.cells)
			if index > 0 {
				p.write(b, " | ")
			}
			current := cell{span: span{start: p.content.Len()}}
			p.writeInlines(node, b)
			current.end = p.content.Len()
			content := p.content.String()[current.start:]
			switch {
			case row == table.FirstChild():
				columns = append(columns, parseHeader(content))
			case index == 0:
				rowLabel, current.declared = parseHeader(content), columns[0]
				current.declared.scale = 0
			case index < len(columns):
				column := columns[index]
				current.declared = declaration{
					scale:        cmp.Or(column.scale, rowLabel.scale, columns[0].scale, p.captionScale),
					isPercent:    column.isPercent || rowLabel.isPercent && strings.Contains(p.content.String()[:b.cells[0].end], "%"),
					isMoney:      column.isMoney,
					isIdentifier: column.isIdentifier || rowLabel.isIdentifier,
				}
			}
			b.cells = append(b.cells, current)
		}
		p.finishBlock(b)
	}
}

func (p *blockParser) write(b *block, content string) {
	p.content.WriteString(content)
	b.masked = append(b.masked, content...)
}

func (p *blockParser) writeInlines(parent ast.Node, b *block) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		start := p.content.Len()
		switch node := node.(type) {
		case *ast.Text:
			p.write(b, unescapeMarkdown(node.Value(p.source)))
			if node.SoftLineBreak() || node.HardLineBreak() {
				p.write(b, "\n")
			}
		case *ast.CodeSpan:
			p.writeInlines(node, b)
			b.mask(span{start, p.content.Len()})
		case *ast.Link:
			p.writeInlines(node, b)
			label := span{start, p.content.Len()}
			if content := p.content.String()[start:]; bareURLPattern.MatchString(content) || len(content) <= 3 && strings.Trim(content, "0123456789[]") == "" {
				b.mask(label)
			}
			b.addLink(label, unescapeMarkdown(node.Destination))
		case *ast.AutoLink:
			p.write(b, string(node.URL(p.source)))
		case *ast.RawHTML:
			tag := string(node.Segments.Value(p.source))
			if match := htmlTagPattern.FindStringSubmatch(tag); match != nil && match[1] != "" {
				b.addLink(span{start, start}, html.UnescapeString(match[1]))
			} else if strings.HasPrefix(tag, "<br") || strings.HasPrefix(tag, "<sup") {
				p.write(b, " ")
			}
		case *ast.Image:
		default:
			p.writeInlines(node, b)
		}
	}
}

func unescapeMarkdown(content []byte) string {
	return html.UnescapeString(string(util.UnescapePunctuations(content)))
}

func (b *block) addLink(label span, destination string) {
	link := citation{span: label, address: destination}
	if lowerCase := strings.ToLower(destination); strings.HasPrefix(lowerCase, "http://") || strings.HasPrefix(lowerCase, "https://") {
		if key := getURLKey(destination); key != "" {
			link.urlKeys = []string{key}
		}
	}
	b.citations = append(b.citations, link)
}

// finishBlock finds the bare URLs and markers of the current block, and adds the block.
func (p *blockParser) finishBlock(b *block) {
	b.text = p.content.String()
	p.content.Reset()
	b.addMarkers()
	b.addBareURLs()
	for _, match := range nonFigurePattern.FindAllIndex(b.masked, -1) {
		if !strings.HasPrefix(strings.TrimSpace(b.text[match[1]:]), "元") {
			b.mask(span{match[0], match[1]})
		}
	}
	p.blocks = append(p.blocks, b)
}

func (b *block) addMarkers() {
	for _, match := range markerPattern.FindAllIndex(b.masked, -1) {
		marker := span{match[0], match[1]}
		labels := parseMarker(b.text[marker.start:marker.end])
		b.mask(marker)
		if marker.start == 0 && len(labels) == 1 {
			b.label, b.isSourceEntry = labels[0], true
		} else {
			b.citations = append(b.citations, citation{span: marker, labels: labels})
		}
	}
}

// parseMarker returns the labels in [^name], [1] or [1, 3-5].
func parseMarker(marker string) (labels []string) {
	if strings.HasPrefix(marker, "[^") {
		return []string{strings.Trim(marker, "[]")}
	}
	for _, match := range markerRangePattern.FindAllStringSubmatch(marker, -1) {
		first, _ := strconv.Atoi(match[1])
		last, _ := strconv.Atoi(cmp.Or(match[2], match[1]))
		for label := first; label <= min(last, first+20); label++ {
			labels = append(labels, strconv.Itoa(label))
		}
	}
	return labels
}

func (b *block) addBareURLs() {
	for _, match := range bareURLPattern.FindAllIndex(b.masked, -1) {
		start := match[0]
		for _, next := range adjacentURLPattern.FindAllStringSubmatchIndex(b.text[match[0]:match[1]], -1) {
			b.addBareURL(span{start, match[0] + next[2]})
			start = match[0] + next[2]
		}
		b.addBareURL(span{start, match[1]})
	}
}

// addBareURL adds the URL that starts candidate, which may end with punctuation or Chinese prose.
func (b *block) addBareURL(candidate span) {
	content := b.text[candidate.start:candidate.end]
	if urlTemplatePattern.MatchString(content) {
		b.mask(candidate)
		return
	}
	links := fetch.ExtractLinks(content)
	if len(links) == 0 {
		return
	}
	address := content[:strings.IndexFunc(content+"中", func(r rune) bool { return r >= utf8.RuneSelf })]
	if strings.HasSuffix(address, "/") || strings.HasSuffix(address, "=") {
		// Chinese text that starts a path segment or a parameter's value is probably part of the URL.
		address = content
		slices.Reverse(links)
	}
	address = strings.TrimRight(address, ".,;:!?'*]")
	for excess := strings.Count(address, ")") - strings.Count(address, "("); excess > 0 && strings.HasSuffix(address, ")"); excess-- {
		address = strings.TrimRight(address[:len(address)-1], ".,;")
	}
	cited := citation{span: span{candidate.start, candidate.start + len(address)}, address: address}
	for _, link := range links {
		cited.urlKeys = append(cited.urlKeys, getURLKey(link))
	}
	b.mask(cited.span)
	b.citations = append(b.citations, cited)
}
