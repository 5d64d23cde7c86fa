package trace

import (
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"

	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
)

const (
	maxContextBytes = 240
	// contextLeadBytes is how much text before a claim a shortened context keeps.
	contextLeadBytes = 120
	// maxIntroBytes is how much text on each side of a quotation can identify it as a title or as speech.
	maxIntroBytes = 40
)

var (
	// sentenceEndPattern includes the markers that follow the punctuation, because they cite the preceding sentence.
	sentenceEndPattern = regexp.MustCompile(`[.!?][)"”’]*(?:[ \n]*\x01+)*(?:\s+|$)|[。！？][）”」』]*(?: ?\x01+)*`)
	sourceNotePattern  = regexp.MustCompile(`(?i)^[\s(（]*(?:sources?|来源|数据来源|出处)[:：]`)
	abbreviations      = buildSet("mr mrs ms dr prof inc ltd co corp vs e.g i.e approx u.s no fig etc est")
)

// claim is a figure, a quotation or a URL that needs support. It becomes a miss unless isFound is set.
type claim struct {
	Miss
	figure    figure
	quotation quotation
	urlKeys   []string
	// sourceIndexes restricts the lookup to those sources. It is empty if no available source is cited.
	sourceIndexes []int
	// offset is in the block's text.
	offset  int
	isFound bool
}

// getIdentity returns a key that is equal for the same claim in two versions of a document.
func (c *claim) getIdentity() string {
	return fmt.Sprint(c.Kind, c.figure.unit, c.figure.value, c.quotation.fragments, c.urlKeys)
}

func filterClaims(claims []*claim, predicate func(*claim) bool) (matches []*claim) {
	for _, c := range claims {
		if !c.isFound && predicate(c) {
			matches = append(matches, c)
		}
	}
	return matches
}

// extractNewClaims omits the claims of each OriginalText, unless they are now attributed to another source.
func extractNewClaims(documents []Document, sources []Source) (claims []*claim) {
	catalog := newSourceCatalog(sources)
	for _, document := range documents {
		isOriginal := map[string]bool{}
		for _, c := range extractClaims(document.Path, document.OriginalText, catalog) {
			isOriginal[c.getIdentity()] = true
			isOriginal[c.getIdentity()+c.CitedSource] = true
		}
		claims = append(claims, filterClaims(extractClaims(document.Path, document.Text, catalog), func(c *claim) bool {
			return !isOriginal[c.getIdentity()+c.CitedSource]
		})...)
	}
	return claims
}

func extractClaims(documentPath, markdown string, catalog sourceCatalog) (claims []*claim) {
	blocks := parseBlocks(documentPath, markdown)
	catalog.resolveCitations(blocks)
	containerCitations := map[ast.Node][]citation{}
	isCallout := map[ast.Node]bool{}
	for _, b := range blocks {
		if container := b.getContainer(); container != nil {
			containerCitations[container] = append(containerCitations[container], b.citations...)
		}
		if _, isClassified := isCallout[b.blockQuote]; !isClassified && b.blockQuote != nil {
			isCallout[b.blockQuote] = b.hasBoldLabel || b.isHeading || calloutPattern.MatchString(b.text)
		}
	}
	containerSources := map[ast.Node][]int{}
	for container, citations := range containerCitations {
		containerSources[container] = collectSourceIndexes(citations)
	}
	for _, b := range blocks {
		e := claimExtractor{block: b, documentPath: documentPath, catalog: catalog, quotedSpans: findQuotedSpans(string(b.masked))}
		e.splitSentences(containerSources[b.getContainer()])
		e.addQuotations(b.blockQuote != nil && !isCallout[b.blockQuote])
		e.addFigures()
		e.addUnfetchedURLs()
		slices.SortStableFunc(e.claims, func(x, y *claim) int { return x.offset - y.offset })
		claims = append(claims, e.claims...)
	}
	return claims
}

// getContainer returns the block quote or list item whose citations all apply to b, or nil.
func (b *block) getContainer() ast.Node {
	if b.blockQuote != nil {
		return b.blockQuote
	}
	return b.listItem
}

type sentence struct {
	span
	sourceIndexes []int
}

// claimExtractor collects the claims of one block.
type claimExtractor struct {
	*block
	documentPath string
	catalog      sourceCatalog
	quotedSpans  []span
	sentences    []sentence
	claims       []*claim
}

func (e *claimExtractor) splitSentences(containerSources []int) {
	start := 0
	for _, match := range sentenceEndPattern.FindAllIndex(e.masked, -1) {
		if len(e.cells) == 0 && match[1] < len(e.text) && e.isSentenceEnd(match[0], match[1]) {
			e.sentences = append(e.sentences, sentence{span: span{start, match[1]}})
			start = match[1]
		}
	}
	e.sentences = append(e.sentences, sentence{span: span{start, len(e.text)}})
	for index := range e.sentences {
		current := &e.sentences[index]
		current.sourceIndexes = containerSources
		if len(containerSources) == 0 {
			end := current.end
			if end == len(e.text) {
				end++
			}
			current.sourceIndexes = collectSourceIndexes(e.citations[e.findCitation(current.start):e.findCitation(end)])
		}
	}
}

// findCitation returns the index of the first citation that starts at or after offset.
func (e *claimExtractor) findCitation(offset int) int {
	return sort.Search(len(e.citations), func(index int) bool { return e.citations[index].start >= offset })
}

func (e *claimExtractor) isSentenceEnd(start, end int) bool {
	quoteIndex := sort.Search(len(e.quotedSpans), func(index int) bool { return e.quotedSpans[index].end > end })
	if quoteIndex < len(e.quotedSpans) && e.quotedSpans[quoteIndex].start < start {
		return false
	}
	isAbbreviation, _ := abbreviations.matchSuffix(e.text[:start])
	if e.text[start] == '.' && (isAbbreviation || isLetter(e.text[end]) && !isUpper(e.text[end])) {
		return false
	}
	// A citation that stands alone after the punctuation belongs to the preceding sentence.
	if index := e.findCitation(end); index < len(e.citations) {
		next := e.citations[index]
		lead, rest := e.text[end:next.start], e.text[next.end:]
		if lead == "(" || lead == "（" || lead == "" && len(rest) <= len("。") {
			return false
		}
	}
	return !sourceNotePattern.MatchString(e.text[end:min(len(e.text), end+maxIntroBytes)])
}

func (e *claimExtractor) getSentence(offset int) sentence {
	return e.sentences[sort.Search(len(e.sentences)-1, func(index int) bool { return e.sentences[index].end > offset })]
}

func (e *claimExtractor) addClaim(kind edict.FindingKind, text string, offset int) *claim {
	enclosing := e.getSentence(offset)
	start, prefix := enclosing.start, ""
	if enclosing.end-start > maxContextBytes && offset-start > contextLeadBytes {
		start, prefix = offset-contextLeadBytes, "…"
	}
	excerpt := strings.ToValidUTF8(e.text[start:min(enclosing.end, start+2*maxContextBytes)], "")
	c := &claim{offset: offset, Miss: Miss{
		Kind: kind, Path: e.documentPath, Text: collapseSpaces(text), Context: textutil.Truncate(prefix+collapseSpaces(excerpt), maxContextBytes),
	}}
	if kind != edict.FindingUnfetchedSource {
		c.sourceIndexes = enclosing.sourceIndexes
		var labels []string
		for _, index := range c.sourceIndexes {
			labels = append(labels, e.catalog.sources[index].getLabel())
		}
		c.CitedSource = strings.Join(slices.Compact(labels), ", ")
	}
	e.claims = append(e.claims, c)
	return c
}

func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }

func (e *claimExtractor) addUnfetchedURLs() {
	for _, cited := range e.citations {
		if len(cited.urlKeys) > 0 && len(cited.sourceIndexes) == 0 && !namespacePattern.MatchString(cited.urlKeys[0]) {
			c := e.addClaim(edict.FindingUnfetchedSource, cited.address, cited.start)
			c.urlKeys = cited.urlKeys
		}
	}
}

func (e *claimExtractor) addQuotations(isBlockQuotation bool) {
	if e.isHeading || e.isSourceEntry {
		return
	}
	if isBlockQuotation && (len(e.quotedSpans) == 0 || e.quotedSpans[0].start > 0 && !speechVerbPattern.MatchString(e.text[:e.quotedSpans[0].start])) {
		e.addQuotation(span{0, e.findBlockQuotationEnd()}, "", "")
		return
	}
	for _, quoted := range e.quotedSpans {
		_, markSize := utf8.DecodeRuneInString(e.text[quoted.start:])
		content := span{quoted.start + markSize, quoted.end - markSize}
		e.addQuotation(content, e.text[max(0, quoted.start-maxIntroBytes):quoted.start], e.text[quoted.end:min(len(e.text), quoted.end+maxIntroBytes)])
	}
}

// findBlockQuotationEnd excludes the attribution and the citations that follow the quoted words.
func (e *claimExtractor) findBlockQuotationEnd() int {
	end := len(e.text)
	if match := attributionPattern.FindStringSubmatchIndex(e.text); match != nil {
		end = match[2]
	}
	for _, cited := range slices.Backward(e.citations) {
		if cited.start < end && cited.start > 0 && !strings.ContainsFunc(e.text[min(cited.end, end):end], isWordRune) {
			end = cited.start
		}
	}
	if dashIndex := strings.LastIndex(e.text[:end], " — "); dashIndex > 0 && end-dashIndex < maxLabelBytes {
		return dashIndex
	}
	return end
}

func (e *claimExtractor) addQuotation(content span, before, after string) {
	text := e.text[content.start:content.end]
	if parsed := parseQuotation(text); len(parsed.fragments) > 0 && isQuotation(string(e.masked[content.start:content.end]), before, after) {
		c := e.addClaim(edict.FindingUnverifiedQuote, text, content.start)
		c.quotation = parsed
	}
}

func (e *claimExtractor) addFigures() {
	location := numberContext{isTable: len(e.cells) > 0, isHeading: e.isHeading}
	cells := []cell{{span: span{0, len(e.text)}}}
	if location.isTable {
		cells = e.cells
		location.isTotalRow = totalRowPattern.MatchString(e.text[:cells[min(1, len(cells)-1)].end])
	}
	for _, current := range cells {
		original := string(e.masked[current.start:current.end])
		location.text, location.declared = strings.ReplaceAll(foldWidth(original), "\n", " "), current.declared
		offsets := mapOffsets(location.text, original)
		for _, n := range appendNumbers(nil, location.text) {
			start, end := current.start+offsets[n.start], current.start+offsets[n.end]
			location.isCited = len(e.getSentence(start).sourceIndexes) > 0
			if material, ok := buildFigure(n, location); ok {
				_, counterLength := counterWords.matchPrefix(e.text[end:])
				c := e.addClaim(edict.FindingUnverifiedFigure, e.text[start:end+counterLength], start)
				c.figure = material
			}
		}
	}
}

// mapOffsets returns, for each rune boundary of folded, the offset of the same boundary in original.
func mapOffsets(folded, original string) []int {
	offsets := make([]int, len(folded)+1)
	originalOffset := 0
	for offset, r := range folded {
		for index := offset; index < min(len(folded), offset+utf8.RuneLen(r)); index++ {
			offsets[index] = originalOffset
		}
		_, size := utf8.DecodeRuneInString(original[originalOffset:])
		originalOffset += size
	}
	offsets[len(folded)] = len(original)
	return offsets
}
