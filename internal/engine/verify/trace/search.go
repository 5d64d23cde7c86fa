package trace

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"html"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"sansheng/internal/edict"
	"sansheng/internal/tools/fetch"
)

const chunkBytes = 64 << 10

var (
	// markupPattern matches what a reader of a source does not see as its words: link destinations, URLs, markers and inline tags.
	markupPattern = regexp.MustCompile(`\]\((?:[^()\s]|\([^()\s]*\))*(?: "[^"\n]*")?\)|https?://[!#-+\--;=?-{~]+|</?(?:a|b|i|em|strong|span|br|p|sup)\b[^<>\n]*>`)
	// referencePattern matches a footnote reference inside a source's sentence.
	referencePattern = regexp.MustCompile(`\[\\?\[?\^?\d{1,3}\\?\]`)
	escapePattern    = regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|[nrt]|[[:punct:]])`)
)

// searcher marks the claims that one text supports.
type searcher struct {
	figures          figureIndex
	quotations, urls []*claim
	reader           numberReader
	// window is the end of the normalized text, kept so that a quotation can span chunks.
	window       string
	overlapBytes int
}

func newSearcher(claims []*claim) *searcher {
	s := &searcher{figures: figureIndex{}}
	s.reader.onObservation = s.figures.markFound
	for _, c := range claims {
		switch c.Kind {
		case edict.FindingUnverifiedFigure:
			s.figures.add(c)
		case edict.FindingUnverifiedQuote:
			s.quotations = append(s.quotations, c)
			s.overlapBytes = max(s.overlapBytes, c.quotation.getMaxLength())
		default:
			s.urls = append(s.urls, c)
		}
	}
	return s
}

func isContentClaim(c *claim) bool { return c.Kind != edict.FindingUnfetchedSource }

func searchEdict(ctx context.Context, claims []*claim, text string) error {
	return newSearcher(filterClaims(claims, isContentClaim)).searchStream(ctx, strings.NewReader(text))
}

func searchSource(ctx context.Context, claims []*claim, index int, source Source) error {
	pending := filterClaims(claims, func(c *claim) bool {
		if !isContentClaim(c) {
			return source.URL == ""
		}
		return len(c.sourceIndexes) == 0 || slices.Contains(c.sourceIndexes, index)
	})
	if len(pending) == 0 || source.Open == nil {
		return nil
	}
	content, err := source.Open()
	if err != nil {
		return fmt.Errorf("open: %w", err)
	}
	defer content.Close()
	s := newSearcher(pending)
	if source.URL != "" {
		s.searchChunk(source.Name)
	} else {
		s.reader.fixedDelimiter = map[string]byte{".csv": ',', ".tsv": '\t'}[strings.ToLower(path.Ext(source.Name))]
	}
	return s.searchStream(ctx, content)
}

func (s *searcher) searchStream(ctx context.Context, content io.Reader) error {
	scanner := bufio.NewScanner(content)
	scanner.Buffer(nil, 2*chunkBytes)
	scanner.Split(splitChunks)
	for ctx.Err() == nil && scanner.Scan() {
		s.searchChunk(scanner.Text())
	}
	if err := scanner.Err(); err != nil {
		return fmt.Errorf("read: %w", err)
	}
	return ctx.Err()
}

// splitChunks is a [bufio.SplitFunc] that ends a chunk after a line, or failing that between words or between runes.
func splitChunks(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if len(data) <= chunkBytes {
		if !atEOF || len(data) == 0 {
			return 0, nil, nil
		}
		return len(data), data, nil
	}
	for _, separator := range []string{"\n", "。", ", ", " ", ","} {
		if index := bytes.LastIndex(data[:chunkBytes], []byte(separator)); index >= 0 {
			return index + len(separator), data[:index+len(separator)], nil
		}
	}
	end := chunkBytes
	for end > chunkBytes-utf8.UTFMax && !utf8.RuneStart(data[end]) {
		end--
	}
	return end, data[:end], nil
}

func (s *searcher) searchChunk(chunk string) {
	s.searchURLs(chunk)
	if len(s.figures) == 0 && len(s.quotations) == 0 {
		return
	}
	chunk = stripMarkup(chunk)
	if len(s.figures) > 0 {
		for line := range strings.Lines(chunk) {
			s.reader.readLine(line)
		}
	}
	if len(s.quotations) > 0 {
		s.window = s.window[max(0, len(s.window)-s.overlapBytes):] + normalizeSource(chunk)
		for _, c := range s.quotations {
			c.isFound = c.isFound || c.quotation.occursIn(s.window)
		}
		s.quotations = slices.DeleteFunc(s.quotations, func(c *claim) bool { return c.isFound })
	}
}

func (s *searcher) searchURLs(chunk string) {
	if len(s.urls) == 0 {
		return
	}
	// Link extraction is slow, so it runs only on a chunk that names a pending host.
	lowerCase := strings.ToLower(chunk)
	candidates := filterClaims(s.urls, func(c *claim) bool { return strings.Contains(lowerCase, getHost(c.urlKeys[0])) })
	if len(candidates) == 0 {
		return
	}
	isPresent := map[string]bool{}
	// In a CSV file, a comma ends a URL.
	for _, link := range fetch.ExtractLinks(chunk + "\n" + strings.ReplaceAll(chunk, ",", " ")) {
		isPresent[getURLKey(link)] = true
	}
	for _, c := range candidates {
		c.isFound = slices.ContainsFunc(c.urlKeys, func(key string) bool { return isPresent[key] })
	}
}

func normalizeSource(text string) string {
	return normalizeQuote(referencePattern.ReplaceAllString(text, ""))
}

// stripMarkup decodes JSON, Markdown and HTML escapes, and removes markupPattern.
func stripMarkup(text string) string {
	text = html.UnescapeString(decodeEscapes(text))
	if !strings.Contains(text, "](") && !strings.Contains(text, "://") && !strings.Contains(text, "<") {
		return text
	}
	return markupPattern.ReplaceAllStringFunc(text, func(markup string) string {
		if markup[0] == ']' {
			return "]"
		}
		return " "
	})
}

func decodeEscapes(text string) string {
	return escapePattern.ReplaceAllStringFunc(text, func(escape string) string {
		if decoded, err := strconv.Unquote(`"` + escape + `"`); err == nil {
			return decoded
		}
		return escape[1:]
	})
}
