package tools

import (
	"encoding/binary"
	"fmt"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unsafe"
)

const (
	maxPatternBytes = 4 << 10
	// maxLiteralCount bounds the passes that the prefilter makes over a text.
	maxLiteralCount = 32
)

// searchPattern finds the lines that match a regular expression. Package regexp is about 100 times slower than strings.Index,
// so it runs only on the lines that have a required literal. A searchPattern is not safe for concurrent use, but its copies are.
type searchPattern struct {
	*regexp.Regexp
	// Every match contains one of literals. If literals is empty, any line may match.
	literals []string
	// isFolded is set if literals must be searched in the result of foldCase, which foldBuffer holds.
	isFolded   bool
	foldBuffer []byte
}

// lineSpan is a range of whole lines: the number of the first, and their offsets, including the last line end.
type lineSpan struct{ number, start, end int }

func compileSearchPattern(expression string) (searchPattern, error) {
	if len(expression) > maxPatternBytes {
		return searchPattern{}, fmt.Errorf("pattern has %d bytes, and may have %d", len(expression), maxPatternBytes)
	}
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return searchPattern{}, err
	}
	tree, _ := syntax.Parse(expression, syntax.Perl) // regexp.Compile has parsed it with the same flags
	pattern := searchPattern{Regexp: compiled}
	pattern.literals = pattern.findRequiredLiterals(tree)
	if pattern.isFolded && pattern.literals != nil {
		// These are the only non-ASCII characters that fold to ASCII letters: the long s and the Kelvin sign.
		pattern.literals = append(pattern.literals, "\u017f", "\u212a")
		for i, literal := range pattern.literals {
			pattern.literals[i] = string(foldCase(nil, literal))
		}
	}
	return pattern, nil
}

// findRequiredLiterals returns strings of which every match of node contains one, or nil. It sets isFolded if any ignores case.
func (p *searchPattern) findRequiredLiterals(node *syntax.Regexp) (literals []string) {
	switch node.Op {
	case syntax.OpLiteral:
		if node.Flags&syntax.FoldCase != 0 {
			if slices.ContainsFunc(node.Rune, func(r rune) bool { return r > unicode.MaxASCII && unicode.SimpleFold(r) != r }) {
				return nil
			}
			p.isFolded = true
		}
		return []string{string(node.Rune)}
	case syntax.OpCapture, syntax.OpPlus:
		return p.findRequiredLiterals(node.Sub[0])
	case syntax.OpConcat:
		for _, child := range node.Sub {
			if candidates := p.findRequiredLiterals(child); getMinLength(candidates) > getMinLength(literals) {
				literals = candidates
			}
		}
	case syntax.OpAlternate:
		for _, child := range node.Sub {
			alternatives := p.findRequiredLiterals(child)
			literals = append(literals, alternatives...)
			if alternatives == nil || len(literals) > maxLiteralCount {
				return nil
			}
		}
	default:
	}
	return literals
}

func getMinLength(literals []string) int {
	if len(literals) == 0 {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b string) int { return len(a) - len(b) }))
}

// foldCase copies text into buffer, and sets in every byte the bit that distinguishes the cases of an ASCII letter. That also
// merges some other bytes, which only adds candidates.
func foldCase(buffer []byte, text string) []byte {
	buffer = append(buffer[:0], text...)
	rest := buffer
	for ; len(rest) >= 8; rest = rest[8:] {
		binary.LittleEndian.PutUint64(rest, binary.LittleEndian.Uint64(rest)|0x2020202020202020)
	}
	for i := range rest {
		rest[i] |= 0x20
	}
	return buffer
}

// findLines yields each line of text that matches.
func (p *searchPattern) findLines(text string) iter.Seq[lineSpan] {
	return func(yield func(lineSpan) bool) {
		haystack := text
		if p.isFolded && p.literals != nil {
			p.foldBuffer = foldCase(p.foldBuffer, text)
			haystack = unsafe.String(unsafe.SliceData(p.foldBuffer), len(p.foldBuffer)) // not modified until the next call
		}
		nextOffsets := slices.Repeat([]int{-1}, len(p.literals))
		line := lineSpan{number: 1}
		for line.end < len(text) {
			offset := p.findCandidate(haystack, line.end, nextOffsets)
			if offset == len(text) {
				return
			}
			start := findLineStart(text, offset)
			line = lineSpan{number: line.number + strings.Count(text[line.start:start], "\n"), start: start, end: findLineEnd(text, offset)}
			if p.MatchString(trimLineEnd(text[line.start:line.end])) && !yield(line) {
				return
			}
		}
	}
}

// findCandidate returns the offset of the first literal at or after start, or len(haystack). nextOffsets caches the next
// occurrence of each literal, which keeps a search linear.
func (p *searchPattern) findCandidate(haystack string, start int, nextOffsets []int) int {
	if len(p.literals) == 0 {
		return start
	}
	for i, literal := range p.literals {
		if nextOffsets[i] >= start {
			continue
		}
		nextOffsets[i] = len(haystack)
		if index := strings.Index(haystack[start:], literal); index >= 0 {
			nextOffsets[i] = start + index
		}
	}
	return slices.Min(nextOffsets)
}
