package convert

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"

	"sansheng/internal/support/textutil"
)

// Limits that keep a small page from becoming a huge text.
const (
	maxLinks         = 10_000
	maxLinkLength    = 4096
	maxIndent        = 12
	maxTableTextSize = 32 << 20
)

// webPage holds the metadata collected by normalizeHTML.
type webPage struct {
	baseURL       *url.URL
	title         string
	links         []string
	menus         []*html.Node
	tableTextSize int
}

// normalizeHTML rewrites the tree so that its Markdown matches what a reader of the page would see.
func normalizeHTML(root *html.Node, baseURL *url.URL) *webPage {
	page := &webPage{baseURL: baseURL}
	if page.baseURL == nil {
		page.baseURL = &url.URL{}
	}
	page.visit(root, 0)
	// Menus go last, so that the text starts with the content.
	if body := dom.FindFirstNode(root, matchTagName("body")); body != nil {
		for _, menu := range page.menus {
			dom.RemoveNode(menu)
			body.AppendChild(menu)
		}
	}
	return page
}

func (p *webPage) visit(n *html.Node, indent int) {
	switch dom.NodeName(n) {
	case "title":
		if p.title == "" {
			p.title = textutil.TruncateLine(dom.CollectText(n), 300)
		}
	case "base":
		if target, err := p.baseURL.Parse(dom.GetAttributeOr(n, "href", "")); err == nil && len(target.String()) <= maxLinkLength {
			p.baseURL = target
		}
	case "a":
		p.normalizeLink(n)
	case "img", "svg":
		replaceImage(n)
	case "template":
		n.FirstChild, n.LastChild = nil, nil
	case "nav":
		p.menus = append(p.menus, n)
	case "sup": // $19<sup>99</sup> is not $1999
		n.InsertBefore(newTextNode("^"), n.FirstChild)
	case "button", "option", "label":
		n.AppendChild(newTextNode(" "))
	case "span":
		if next := n.NextSibling; next != nil && dom.NodeName(next) == "span" && hasAdjacentDigits(n, next) {
			n.AppendChild(newTextNode(" "))
		}
	case "table":
		p.normalizeTable(n)
	case "ul", "ol", "blockquote":
		indent++
		if indent > maxIndent {
			setTagName(n, "div")
		}
	}
	for child := range n.ChildNodes() {
		p.visit(child, indent)
	}
}

func (p *webPage) normalizeLink(n *html.Node) {
	href := strings.TrimSpace(dom.GetAttributeOr(n, "href", ""))
	if label := dom.GetAttributeOr(n, "aria-label", ""); label != "" && strings.TrimSpace(dom.CollectText(n)) == "" {
		n.AppendChild(newTextNode(label))
	}
	target, err := p.baseURL.Parse(href)
	if err != nil || href == "" || href[0] == '#' || len(href) > maxLinkLength || len(p.links) == maxLinks ||
		target.Scheme == "javascript" || target.Scheme == "data" {
		setTagName(n, "span")
		return
	}
	if !p.baseURL.IsAbs() && !target.IsAbs() {
		return
	}
	n.Attr = []html.Attribute{{Key: "href", Val: target.String()}}
	p.links = append(p.links, target.String())
}

// normalizeTable prepares a table for Markdown, whose cells cannot hold block elements. The table becomes <div> elements if
// it contains other tables (a layout table), or if its spans would exceed maxTableTextSize.
func (p *webPage) normalizeTable(n *html.Node) {
	var elements []*html.Node
	isLayout := false
	var collect func(*html.Node)
	collect = func(parent *html.Node) {
		for child := range parent.ChildNodes() {
			if dom.NodeName(child) == "table" {
				isLayout = true
			} else if child.Type == html.ElementNode {
				elements = append(elements, child)
				collect(child)
			}
		}
	}
	collect(n)
	if !isLayout {
		size := estimateTableSize(elements)
		isLayout = p.tableTextSize+size > maxTableTextSize
		if !isLayout {
			p.tableTextSize += size
		}
	}
	for _, child := range append(elements, n) {
		switch name := child.Data; name {
		case "table", "tr", "td", "th":
			if isLayout {
				setTagName(child, "div")
			}
		case "ul", "ol", "li", "blockquote", "hr", "h1", "h2", "h3", "h4", "h5", "h6":
			if !isLayout {
				setTagName(child, "div")
			}
		}
	}
}

// estimateTableSize returns the maximum memory that a table takes with its spans repeated and its rows padded.
func estimateTableSize(elements []*html.Node) (size int) {
	const bytesPerCell = 32
	span := func(n *html.Node, name string) int {
		count, _ := strconv.Atoi(dom.GetAttributeOr(n, name, ""))
		return min(max(count, 1), maxTableTextSize/bytesPerCell)
	}
	var rows, width, maxWidth, maxHeight int
	for _, n := range elements {
		switch n.Data {
		case "tr":
			rows, width = rows+1, 0
		case "td", "th":
			colspan, rowspan := span(n, "colspan"), span(n, "rowspan")
			width += colspan
			maxWidth, maxHeight = max(maxWidth, width), max(maxHeight, rows+rowspan)
			size += min(colspan*rowspan, maxTableTextSize) * (bytesPerCell + len(dom.CollectText(n)))
			if size > maxTableTextSize {
				return size
			}
		}
	}
	return max(size, maxWidth*maxHeight*bytesPerCell)
}

func isInCell(n *html.Node) bool {
	for range 3 {
		if n = n.Parent; n == nil {
			return false
		}
		if n.Data == "td" {
			return true
		}
	}
	return false
}

// replaceImage replaces an image with its description. An unlabelled icon in a cell is kept, as it may mean yes or no.
func replaceImage(n *html.Node) {
	label := dom.GetAttributeOr(n, "alt", dom.GetAttributeOr(n, "aria-label", ""))
	if title := dom.FindFirstNode(n, matchTagName("title")); label == "" && title != nil {
		label = dom.CollectText(title)
	}
	if label == "" && isInCell(n) {
		label = textutil.TruncateLine("icon "+dom.GetAttributeOr(n, "class", ""), 60)
	}
	setTagName(n, "span")
	n.FirstChild, n.LastChild = nil, nil
	if label != "" {
		n.AppendChild(newTextNode(" (" + label + ") "))
	}
}

// hasAdjacentDigits reports whether two numbers that only a style sheet separates would be concatenated.
func hasAdjacentDigits(a, b *html.Node) bool {
	const digits = "0123456789"
	left, right := a.LastChild, b.FirstChild
	return left != nil && right != nil && left.Type == html.TextNode && right.Type == html.TextNode &&
		strings.TrimRight(left.Data, digits) != left.Data && strings.TrimLeft(right.Data, digits) != right.Data
}

func newTextNode(text string) *html.Node { return &html.Node{Type: html.TextNode, Data: text} }

func setTagName(n *html.Node, name string) { n.Data, n.DataAtom, n.Attr = name, 0, nil }

func matchTagName(name string) func(*html.Node) bool {
	return func(n *html.Node) bool { return dom.NodeName(n) == name }
}
