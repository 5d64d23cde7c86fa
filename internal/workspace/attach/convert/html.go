package convert

import (
	"bytes"
	"context"
	"io"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"sansheng/internal/i18n"
)

// MaxHTMLSize is the size of the largest page that becomes Markdown, since its tree is held in memory. A larger one is read
// as plain text.
const MaxHTMLSize = 5 << 20

// extractHTML writes the whole page as Markdown. Extracting only the article, as reader modes do, would lose price tables
// and most of a landing page.
func extractHTML(ctx context.Context, src Source, w io.Writer) (Result, error) {
	if src.Content.Size() > MaxHTMLSize {
		return extractPlainText(src, src.ContentType, w)
	}
	source, err := io.ReadAll(src.open())
	if err != nil {
		return Result{}, err
	}
	var decoded bytes.Buffer
	result, err := extractPlainText(src, detectContentType(source, src.ContentType), &decoded)
	if err != nil {
		return Result{}, err
	}
	if !result.IsPlain {
		source = decoded.Bytes()
	}
	root, err := html.Parse(bytes.NewReader(source))
	if err != nil {
		return Result{}, wrapParseError(err)
	}
	page := normalizeHTML(root, src.BaseURL)
	markdown, err := newConverter().ConvertNode(root, converter.WithContext(ctx))
	if err != nil {
		return Result{}, wrapParseError(err)
	}
	if len(markdown) == 0 {
		return Result{}, i18n.AttachNoText.Err()
	}
	_, err = w.Write(append(markdown, '\n'))
	return Result{Title: page.title, Links: page.links, Warnings: result.Warnings}, err
}

// detectContentType returns contentType, or the charset in the page's <meta> element. That charset is ignored if it is
// windows-1252, the library's default, or if source is valid UTF-8, since a re-saved page keeps its outdated <meta>.
func detectContentType(source []byte, contentType string) string {
	_, name, certain := charset.DetermineEncoding(source, contentType)
	if certain || name == "windows-1252" || utf8.Valid(source) {
		return contentType
	}
	return "text/html; charset=" + name
}

func newConverter() *converter.Converter {
	conv := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(
			table.WithSpanCellBehavior(table.SpanBehaviorMirror),
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
			table.WithHeaderPromotion(true),
			table.WithPresentationTables(true),
		),
	))
	// The converter does not check its context for cancellation.
	conv.Register.Renderer(func(ctx converter.Context, _ converter.Writer, _ *html.Node) converter.RenderStatus {
		if ctx.Err() != nil {
			return converter.RenderSuccess
		}
		return converter.RenderTryNext
	}, converter.PriorityEarly)
	return conv
}
