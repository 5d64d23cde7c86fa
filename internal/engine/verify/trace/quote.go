package trace

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// The lengths are in words. Two Chinese characters count as one word.
	minQuoteWords           = 6
	minAttributedQuoteWords = 4
	// The gaps are the most normalized source bytes that an ellipsis or an [insertion] can stand for.
	maxEllipsisGap  = 2000
	maxInsertionGap = 80
	maxQuoteBytes   = 8 << 10
)

var (
	closingMarks       = map[rune]string{'“': "”", '"': `"`, '「': "」", '『': "』"}
	omissionPattern    = regexp.MustCompile(`[\[(（]?(?:…+|\.(?: ?\.){2,}|⋯+)[\])）]?|\[[^\[\]]*\]|【[^【】]*】`)
	speechVerbPattern  = regexp.MustCompile(`(?i)\b(?:said|says|wrote|writes|told|stated|states|added|according to)\b|说|表示|指出|写道|强调|称[：:，“]`)
	titleIntroPattern  = regexp.MustCompile(`(?i)(?:\b(?:titled|entitled|named|headlined|labell?ed|so-called|click|select|press|the (?:article|report|paper|section|page|post))|点击|题为|名为|所谓的?|标题[是为]?)[ :：]*$`)
	attributionPattern = regexp.MustCompile(`(?i)(?:^|\n|[.!?。！？”"] ?)\s*((?:—|–|--|―|[(（]?(?:source|来源|出处)[:：])[^\n]{0,200})$`)
	calloutPattern     = regexp.MustCompile(`(?i)^(?:\[!|\p{So}|ℹ|(?:[\w;-]+ ){0,2}[\w;-]+:|\p{Han}{1,6}[:：]|(?:note|warning|tip|important|caution|disclaimer)\s*[\n.—–-]|` +
		`(?:all (?:prices|figures|amounts)|this (?:report|document|summary)|prepared|generated|last updated)\b|本报告|本文档|注意|数据来源|数据截至|` +
		`(?:prices|figures|amounts|numbers|data)\b.*\b(?:checked|as of|retrieved|rounded|excludes?|subject to change)\b|(?:以上|以下|所有)?(?:价格|数据|金额).*(?:截至|来自|为准|仅供参考))`)
)

// span is a range of byte offsets.
type span struct{ start, end int }

// findQuotedSpans returns the outermost quoted ranges of text, including their marks.
func findQuotedSpans(text string) (spans []span) {
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRuneInString(text[offset:])
		start := offset
		offset += size
		closingMark := closingMarks[r]
		// A straight mark directly after a digit or a letter means inches, or closes a quotation.
		if closingMark == "" || r == '"' && (isDigit(getByte(text, start-1)) || isLetter(getByte(text, start-1))) {
			continue
		}
		if length := strings.Index(text[offset:min(len(text), offset+maxQuoteBytes)], closingMark); length >= 0 {
			offset += length + len(closingMark)
			spans = append(spans, span{start, offset})
		}
	}
	return spans
}

// isQuotation distinguishes a quotation from a term, a title or a label. before and after are the adjacent text.
func isQuotation(text, before, after string) bool {
	hanCount, wordCount, longWordCount, capitalizedCount := 0, 0, 0, 0
	for _, r := range text {
		if unicode.Is(unicode.Han, r) {
			hanCount++
		}
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Han, r) }) {
		if strings.ContainsFunc(word, isWordRune) {
			wordCount++
		}
		if len(word) > 4 && isLetter(word[0]) {
			longWordCount++
			if isUpper(word[0]) {
				capitalizedCount++
			}
		}
	}
	isAttributed := speechVerbPattern.MatchString(before + "“ " + after)
	isTitleCase := hanCount == 0 && longWordCount >= 2 && capitalizedCount == longWordCount
	if isTitleCase || titleIntroPattern.MatchString(before) {
		return false
	}
	length := wordCount + hanCount/2
	return length >= minQuoteWords || isAttributed && length >= minAttributedQuoteWords
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// normalizeQuote keeps only letters and digits, in lower case, so that spacing, punctuation and markup do not matter.
func normalizeQuote(text string) string {
	return strings.Map(func(r rune) rune {
		if !isWordRune(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))
}

// quotation is a sequence of normalized fragments. gaps[i] is the most bytes allowed before fragments[i].
type quotation struct {
	fragments []string
	gaps      []int
}

func parseQuotation(text string) (q quotation) {
	start, gap := 0, 0
	for _, match := range append(omissionPattern.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		if fragment := normalizeQuote(text[start:match[0]]); fragment != "" {
			q.fragments = append(q.fragments, fragment)
			q.gaps = append(q.gaps, gap)
			gap = 0
		}
		gap = max(gap, maxInsertionGap)
		if omission := text[match[0]:match[1]]; strings.ContainsAny(omission, "…⋯") || strings.Count(omission, ".") >= 3 {
			gap = maxEllipsisGap
		}
		start = match[1]
	}
	return q
}

// getMaxLength returns the most normalized bytes that a match can cover.
func (q quotation) getMaxLength() (length int) {
	for index, fragment := range q.fragments {
		length += q.gaps[index] + len(fragment)
	}
	return length
}

// occursIn searches normalized text. The longest fragment is the anchor, because it has the fewest occurrences.
func (q quotation) occursIn(text string) bool {
	anchor := slices.MaxFunc(q.fragments, func(a, b string) int { return len(a) - len(b) })
	anchorIndex := slices.Index(q.fragments, anchor)
	for offset := 0; ; offset++ {
		distance := strings.Index(text[offset:], anchor)
		if distance < 0 {
			return false
		}
		offset += distance
		if q.matchesBefore(text[:offset], anchorIndex) && q.matchesAfter(text[offset+len(anchor):], anchorIndex) {
			return true
		}
	}
}

func (q quotation) matchesBefore(text string, anchorIndex int) bool {
	for index := anchorIndex - 1; index >= 0; index-- {
		windowStart := max(0, len(text)-q.gaps[index+1]-len(q.fragments[index]))
		distance := strings.LastIndex(text[windowStart:], q.fragments[index])
		if distance < 0 {
			return false
		}
		text = text[:windowStart+distance]
	}
	return true
}

func (q quotation) matchesAfter(text string, anchorIndex int) bool {
	for index := anchorIndex + 1; index < len(q.fragments); index++ {
		distance := strings.Index(text[:min(len(text), q.gaps[index]+len(q.fragments[index]))], q.fragments[index])
		if distance < 0 {
			return false
		}
		text = text[distance+len(q.fragments[index]):]
	}
	return true
}
