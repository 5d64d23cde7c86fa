package documents

import (
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/support/textutil"
)

var (
	// containerPrefixPattern matches indentation and the markers of lists and block quotes, after which any block can start.
	containerPrefixPattern = regexp.MustCompile(`^(?:[ \t>]|(?:[-+*]|\d{1,9}[.)])[ \t])*`)
	// structuralLinePattern matches the start of a heading or tilde fence, a heading's underline, and a thematic break.
	structuralLinePattern = regexp.MustCompile(`^(?:#|~~~|[-=_* \t]+$)`)
	// inlineLinkTextPattern matches brackets that cannot begin a link reference definition.
	inlineLinkTextPattern = regexp.MustCompile(`^\[[^\]\\]*\][^:]`)
	// plainDestinationPattern matches a link destination that cannot consume a backtick or an escape.
	plainDestinationPattern = regexp.MustCompile("^\\([^\\s`<>()\\[\\]\\\\]*\\)")
	tableDelimiterPattern   = regexp.MustCompile(`^[-:| \t]*-[-:| \t]*$`)
	openingFencePattern     = regexp.MustCompile("^([ \t]*)(`{3,}|~{3,})[ \t]*([\\w+#-]*)[^`]*$")
)

const asciiPunctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

// escapeMarkdown converts untrusted Markdown to Markdown with no HTML, image, heading or thematic break. It preserves
// emphasis, lists, tables, links and code. The result may follow other text on its first line.
func escapeMarkdown(s string) string {
	lines := strings.Split(strings.TrimSpace(textutil.StripControl(s)), "\n")
	hasTable := slices.ContainsFunc(lines, func(line string) bool {
		return tableDelimiterPattern.MatchString(line[len(containerPrefixPattern.FindString(line)):])
	})
	var escaped []string
	for len(lines) > 0 {
		opening := openingFencePattern.FindStringSubmatch(lines[0])
		if opening == nil || len(lines) == 1 {
			escaped = append(escaped, escapeLine(lines[0], hasTable))
			lines = lines[1:]
			continue
		}
		if len(escaped) == 0 {
			escaped = append(escaped, "") // a fence opens only at the start of a line
		}
		indent, originalFence, language := opening[1], opening[2], opening[3]
		var content string
		content, lines = cutFencedContent(lines[1:], indent, originalFence)
		// The block is emitted unindented, with a fence longer than any inside, so every renderer ends it at the same line.
		fence := chooseFence(content)
		escaped = append(escaped, fence+language, content, fence)
	}
	return strings.Join(escaped, "\n")
}

// cutFencedContent returns the text before the line that closes fence, without indent, and the lines after it.
func cutFencedContent(lines []string, indent, fence string) (content string, remaining []string) {
	var contentLines []string
	for i, line := range lines {
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, fence[:1]) == "" {
			remaining = lines[i+1:]
			break
		}
		contentLines = append(contentLines, strings.TrimPrefix(line, indent))
	}
	return strings.Join(contentLines, "\n"), remaining
}

func escapeLine(line string, hasTable bool) string {
	line = strings.TrimRight(line, " \t")
	prefix := containerPrefixPattern.FindString(line)
	content := line[len(prefix):]
	mayDefineLink := strings.HasPrefix(content, "[") && !inlineLinkTextPattern.MatchString(content)
	if mayDefineLink || structuralLinePattern.MatchString(content) {
		content = `\` + content
	}
	escaper := inlineEscaper{hasTable: hasTable}
	for content != "" {
		content = content[escaper.writeToken(content):]
	}
	return prefix + escaper.output.String()
}

// inlineEscaper escapes one line. Code spans are copied unescaped, so it also disables each construct that
// could consume a span's opening backtick: link destinations, autolinks and table cells.
type inlineEscaper struct {
	hasTable bool
	output   strings.Builder
	// wordHasURL and wordHasAlphanumeric describe the output since the last whitespace.
	wordHasURL, wordHasAlphanumeric bool
}

// writeToken writes the first token of input, and returns its length.
func (e *inlineEscaper) writeToken(input string) int {
	switch char := input[0]; {
	case char == '`':
		return e.writeBackticks(input)
	case char == '<':
		e.writeOutsideAutolink(`\<`)
	case strings.HasPrefix(input, `\<`):
		e.writeOutsideAutolink(`\<`)
		return 2
	case input == `\`:
		e.write(`\\`)
	case char == '\\' && strings.IndexByte(asciiPunctuation, input[1]) >= 0:
		e.write(input[:2])
		return 2
	case char == '[' && e.hasSuffix("!"),
		char == '(' && e.hasSuffix("]") && !plainDestinationPattern.MatchString(input):
		e.write(`\` + input[:1])
	default:
		e.write(input[:1])
	}
	return 1
}

// writeBackticks writes the code span at the start of input, or escapes a backtick run that opens none.
func (e *inlineEscaper) writeBackticks(input string) int {
	runLength := countLeadingBackticks(input)
	end := findSpanEnd(input, runLength)
	if end < 0 {
		e.write(strings.Repeat("\\`", runLength))
		return runLength
	}
	span := input[:end]
	if e.hasTable {
		span = strings.ReplaceAll(span, "|", `\|`)
	}
	if e.wordHasAlphanumeric && strings.Contains(span, "@") {
		e.write(" ") // a backtick is valid in the local part of an email autolink
	}
	e.writeOutsideAutolink(span)
	return end
}

// writeOutsideAutolink ends a preceding URL first, which would otherwise consume a backslash or backtick.
func (e *inlineEscaper) writeOutsideAutolink(token string) {
	if e.wordHasURL {
		e.write(" ")
	}
	e.output.WriteString(token)
}

func (e *inlineEscaper) write(token string) {
	e.output.WriteString(token)
	switch char := token[0]; {
	case char == ' ' || char == '\t':
		e.wordHasURL, e.wordHasAlphanumeric = false, false
	case e.hasSuffix("://") || e.hasSuffix("www."):
		e.wordHasURL = true
	case char >= '0' && char <= '9' || char >= 'a' && char <= 'z' || char >= 'A' && char <= 'Z':
		e.wordHasAlphanumeric = true
	}
}

func (e *inlineEscaper) hasSuffix(suffix string) bool {
	return strings.HasSuffix(e.output.String(), suffix)
}

// findSpanEnd returns the index after the second run of exactly runLength backticks in input, or -1.
func findSpanEnd(input string, runLength int) int {
	for index := runLength; index < len(input); {
		length := countLeadingBackticks(input[index:])
		if length == runLength {
			return index + length
		}
		index += max(length, 1)
	}
	return -1
}

func countLeadingBackticks(s string) int { return len(s) - len(strings.TrimLeft(s, "`")) }

var literalEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "<", `\<`, "`", "\\`", "*", `\*`)

// EscapeLiteral returns untrusted text as one line of Markdown that can neither open nor close a link. It truncates s to
// about limit bytes.
func EscapeLiteral(s string, limit int) string {
	s = literalEscaper.Replace(textutil.TruncateLine(s, limit))
	if strings.IndexAny(s, "#>~") == 0 {
		return `\` + s
	}
	return s
}
