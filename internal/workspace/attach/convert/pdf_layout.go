package convert

import (
	"cmp"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Distances in units of the font size.
const (
	// maxWordGap is the widest gap inside a segment. maxFigureGap replaces it between two figures.
	maxWordGap, maxFigureGap = 0.9, 0.65
	// maxBaselineOffset is how far text may be raised or lowered and stay in its row.
	maxBaselineOffset = 0.7
)

// pdfSegment is a run of words with no wide gap: a line of prose, or a line of a table's cell.
type pdfSegment struct {
	interval
	pdfLine
	words    []pdfWord
	text     string
	isFigure bool
	// isProse is set for a line of a long passage, which is never part of a table.
	isProse bool
	// index is the segment's position in the page's reading order.
	index int
	row   *pdfRow
	table *pdfTable
}

// pdfLayout formats the pages of one document. It keeps PDFium's reading order, which follows the columns of prose, and
// rearranges only tables.
type pdfLayout struct {
	// lastColumns belong to the latest table, which may continue on the next page without its header.
	lastColumns []interval
}

func (l *pdfLayout) formatPage(words []pdfWord) string {
	words = removeLeaders(words)
	markScripts(words)
	segments := splitSegments(words)
	for _, table := range findTables(segments) {
		l.formatTable(table)
	}
	var text strings.Builder
	var previous *pdfSegment
	for _, segment := range segments {
		if table := segment.table; table != nil && table.text != "" {
			if !table.isWritten {
				text.WriteString("\n\n" + table.text + "\n\n")
			}
			table.isWritten, previous = true, nil
			continue
		}
		if previous != nil {
			text.WriteString(getSegmentSeparator(previous, segment))
		}
		text.WriteString(segment.text)
		previous = segment
	}
	return strings.ReplaceAll(text.String(), "\n\n\n\n", "\n\n")
}

func getSegmentSeparator(previous, next *pdfSegment) string {
	separator := next.words[0].separator
	switch {
	case separator == "\n":
		return separator
	case isPDFHyphen(previous.words[len(previous.words)-1].text):
		return "\n"
	case areDigitsAdjacent(previous.text, next.text):
		return " | "
	case separator == "" && isSameRow(previous.pdfLine, next.pdfLine):
		return " "
	}
	return separator
}

// isPDFHyphen reports whether text ends in one of PDFium's marks for a hyphen that ends a line.
func isPDFHyphen(text []rune) bool { return text[len(text)-1] == 2 || text[len(text)-1] == 0xfffe }

func areDigitsAdjacent(left, right string) bool {
	last, _ := utf8.DecodeLastRuneInString(left)
	first, _ := utf8.DecodeRuneInString(right)
	return unicode.IsDigit(last) && unicode.IsDigit(first)
}

func isSameRow(a, b pdfLine) bool {
	return a.quarterTurns == b.quarterTurns && math.Abs(a.baseline-b.baseline) <= maxBaselineOffset*min(a.fontSize, b.fontSize)
}

// removeLeaders drops the runs of dots that fill the gaps between the columns of a table.
func removeLeaders(words []pdfWord) (kept []pdfWord) {
	const minLeaderLength = 4 // longer than an ellipsis
	for i, word := range words {
		if len(word.text) < minLeaderLength || strings.Trim(string(word.text), ".") != "" {
			kept = append(kept, word)
		} else if i+1 < len(words) && words[i+1].separator != "\n" {
			words[i+1].separator = cmp.Or(word.separator, " ")
		}
	}
	return kept
}

// markScripts sets the position of each word that is a superscript or subscript of an adjacent word.
func markScripts(words []pdfWord) {
	for i := range words {
		word := &words[i]
		if i > 0 && isSameLine(words[i-1].pdfLine, word.pdfLine) && word.getGap(words[i-1].interval) < maxWordGap*word.fontSize {
			word.position = words[i-1].position
		} else if i > 0 {
			word.position = getScriptPosition(*word, words[i-1])
		}
		if word.position == onBaseline && i+1 < len(words) && getScriptPosition(*word, words[i+1]) == superscript {
			word.position = superscript
		}
	}
}

// getScriptPosition returns the position of word relative to base. A script is smaller than its base, but not by as much as
// the text beside a drop capital.
func getScriptPosition(word, base pdfWord) scriptPosition {
	const minScale, maxScale, minRise, minDrop, maxDrop = 0.45, 0.9, 0.15, 0.08, 0.4
	scale, rise := word.fontSize/base.fontSize, (word.baseline-base.baseline)/base.fontSize
	switch {
	case word.quarterTurns != base.quarterTurns || scale < minScale || scale > maxScale || word.getGap(base.interval) > maxWordGap*base.fontSize:
	case minRise < rise && rise < maxBaselineOffset:
		return superscript
	case minDrop < -rise && -rise < maxDrop && word.getGap(base.interval) < maxLetterGap*word.fontSize:
		return subscript
	}
	return onBaseline
}

func splitSegments(words []pdfWord) (segments []*pdfSegment) {
	for start := 0; start < len(words); {
		segment := &pdfSegment{interval: words[start].interval, pdfLine: words[start].pdfLine, index: len(segments)}
		end := start + 1
		for ; end < len(words) && segment.isContinuedBy(words[end-1], words[end]); end++ {
			segment.interval = segment.getUnion(words[end].interval)
			if words[end].fontSize > segment.fontSize {
				segment.pdfLine = words[end].pdfLine
			}
		}
		segment.words = words[start:end]
		segment.text = formatWords(segment.words)
		segment.isFigure = isFigure(segment.words)
		segments, start = append(segments, segment), end
	}
	return segments
}

func (s *pdfSegment) isContinuedBy(last, next pdfWord) bool {
	fontSize, maxGap := max(s.fontSize, next.fontSize), maxWordGap
	if last.position == next.position && unicode.IsDigit(last.text[len(last.text)-1]) && unicode.IsDigit(next.text[0]) {
		maxGap = maxFigureGap
	}
	isScript := last.position != onBaseline || next.position != onBaseline
	isInRow := isSameRow(s.pdfLine, next.pdfLine) || isScript && math.Abs(s.baseline-next.baseline) < maxBaselineOffset*fontSize
	// A gap that is far below zero is text drawn over other text, such as a cell that overflows into the next.
	return isInRow && s.getGap(next.interval) < maxGap*fontSize && last.getGap(next.interval) > -fontSize
}

func formatWords(words []pdfWord) string {
	var text styledBuffer
	for i, word := range words {
		if i > 0 {
			previous := words[i-1]
			gap := word.getGap(previous.interval) / max(word.fontSize, previous.fontSize)
			// Where the baseline shifts, PDFium may report a line break or nothing, with or without a space.
			const minSpaceWidth = 0.15
			isShifted := word.separator == "\n" || word.position != previous.position
			if word.separator == " " || isShifted && gap > minSpaceWidth || gap > maxLetterGap {
				text.WriteByte(' ')
			}
		}
		text.writeRun(textStyle{position: word.position}, strings.TrimSpace(cleanPDFText(string(word.text))))
	}
	return text.String()
}

// isFigure reports whether words are a number, with at most a short unit, that does not end a sentence.
func isFigure(words []pdfWord) bool {
	const maxUnitLength = 3
	var digitCount, letterCount int
	var last rune
	for _, word := range words {
		if word.position != onBaseline {
			continue
		}
		for _, character := range word.text {
			if unicode.IsDigit(character) {
				digitCount++
			} else if unicode.IsLetter(character) {
				letterCount++
			}
			if !unicode.Is(unicode.Quotation_Mark, character) {
				last = character
			}
		}
	}
	return digitCount > 0 && letterCount <= maxUnitLength && last != '.' && last != '。'
}
