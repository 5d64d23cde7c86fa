package pages

import (
	"html/template"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
)

// maxMarkdownLineBytes bounds the parse time of one line, which is quadratic for some sequences of brackets. Text with a
// longer line is shown verbatim.
const maxMarkdownLineBytes = 20_000

// getMarkdownConverter omits the HTML parsers, so a tag is treated as text. goldmark drops URLs that could run a script.
var getMarkdownConverter = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(
				util.Prioritized(parser.NewSetextHeadingParser(), 100), util.Prioritized(parser.NewThematicBreakParser(), 200),
				util.Prioritized(parser.NewListParser(), 300), util.Prioritized(parser.NewListItemParser(), 400),
				util.Prioritized(parser.NewCodeBlockParser(), 500), util.Prioritized(parser.NewATXHeadingParser(), 600),
				util.Prioritized(parser.NewFencedCodeBlockParser(), 700), util.Prioritized(parser.NewBlockquoteParser(), 800),
				util.Prioritized(parser.NewParagraphParser(), 1000),
			),
			parser.WithInlineParsers(
				util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(parser.NewLinkParser(), 200),
				util.Prioritized(cjkEmphasisParser{parser.NewEmphasisParser()}, 500),
			),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
			parser.WithASTTransformers(util.Prioritized(embedTransformer{}, 100)),
		)),
		goldmark.WithExtensions(
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), // the Content-Security-Policy forbids inline styles
			extension.Strikethrough, extension.TaskList, extension.Linkify,
		),
	)
})

// renderMarkdown renders untrusted Markdown that a model wrote.
func renderMarkdown(source string) (template.HTML, error) {
	return convertMarkdown(source, parser.NewContext())
}

// deliverableKey holds the deliverableLocation of the Markdown that is being parsed.
var deliverableKey = parser.NewContextKey()

type deliverableLocation struct {
	edictID   edict.ID
	directory string
}

// renderDeliverable is renderMarkdown for the deliverable at name, whose relative links and images lead to other deliverables.
func renderDeliverable(id edict.ID, name, source string) (template.HTML, error) {
	parserContext := parser.NewContext()
	parserContext.Set(deliverableKey, deliverableLocation{id, path.Dir(name)})
	return convertMarkdown(source, parserContext)
}

// resolveDeliverable returns the query that selects the file at destination, if that is a relative path inside the deliverables.
func (l deliverableLocation) resolveDeliverable(destination []byte) (query string, isDeliverable bool) {
	parsed, err := url.Parse(string(destination))
	if err != nil || l.edictID == "" || parsed.Scheme != "" || parsed.Host != "" || parsed.Path == "" || path.IsAbs(parsed.Path) {
		return "", false
	}
	name := path.Join(l.directory, parsed.Path)
	return "?path=" + url.QueryEscape(name), fs.ValidPath(name)
}

func convertMarkdown(source string, parserContext parser.Context) (template.HTML, error) {
	source = textutil.StripControl(source)
	for line := range strings.Lines(source) {
		if len(line) > maxMarkdownLineBytes {
			return template.HTML(`<p class="verbatim">` + template.HTMLEscapeString(source) + `</p>`), nil
		}
	}
	var html strings.Builder
	err := getMarkdownConverter().Convert([]byte(source), &html, parser.WithContext(parserContext))
	return template.HTML(html.String()), err
}

// cjkEmphasisParser renders **结论：**通过 as bold. CommonMark requires a space after the closing **; Chinese has none.
type cjkEmphasisParser struct{ parser.InlineParser }

func (e cjkEmphasisParser) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	line, _ := block.PeekLine()
	node := e.InlineParser.Parse(parent, block, pc)
	if delimiter, ok := node.(*parser.Delimiter); ok && delimiter.Char == '*' {
		if after, size := utf8.DecodeRune(line[delimiter.Length:]); util.IsEastAsianWideRune(before) || util.IsEastAsianWideRune(after) {
			delimiter.CanOpen, delimiter.CanClose = size > 0 && !unicode.IsSpace(after), !unicode.IsSpace(before)
		}
	}
	return node
}

// embedTransformer adapts a document for embedding in a page. It demotes headings by one level, and turns images other than
// deliverables into links, since loading one would leak whatever the model put in its URL.
type embedTransformer struct{}

func (embedTransformer) Transform(document *ast.Document, _ text.Reader, parserContext parser.Context) {
	location, _ := parserContext.Get(deliverableKey).(deliverableLocation)
	var images []*ast.Image
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if heading, ok := node.(*ast.Heading); ok && entering {
			heading.Level = min(heading.Level+1, 6)
		}
		if image, ok := node.(*ast.Image); ok && entering {
			if query, isDeliverable := location.resolveDeliverable(image.Destination); isDeliverable {
				image.Destination = []byte("/api/v1/edicts/" + string(location.edictID) + "/file" + query)
			} else {
				images = append(images, image)
			}
		}
		if link, ok := node.(*ast.Link); ok && entering {
			if query, isDeliverable := location.resolveDeliverable(link.Destination); isDeliverable {
				link.Destination = []byte(query)
			}
		}
		return ast.WalkContinue, nil
	})
	for _, image := range images {
		link := ast.NewLink()
		link.Destination = image.Destination
		link.SetAttributeString("class", []byte("image"))
		for image.HasChildren() {
			link.AppendChild(link, image.FirstChild())
		}
		image.Parent().ReplaceChild(image.Parent(), image, link)
	}
}
