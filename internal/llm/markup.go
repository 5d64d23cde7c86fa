package llm

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/llm/internal/rawjson"
)

// thinkTags are the delimiters with which models enclose reasoning in their text.
var thinkTags = []struct{ open, close string }{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
}

// toolCallTags begin the markup of a tool call.
var toolCallTags = []string{
	"<tool_call>", "<tool_calls>", "<function_calls>", "<function=", "<invoke name=", "<minimax:tool_call>", "<seed:tool_call>",
	"<｜DSML｜", "<｜｜DSML｜｜", "<|DSML|", "<｜tool▁call", "<|tool_call", "<|python_tag|>", "[TOOL_CALLS]", "<|channel|>commentary to=",
}

// proseSuffixPattern matches the text after a tag that is only mentioned in a sentence.
var proseSuffixPattern = regexp.MustCompile(`^( +\pL|[.,;:)，。]|\p{Han})`)

const (
	whitespaceChars = " \t\r\n\ufeff"
	// maxQuotedTags keeps the search for an unquoted tag linear.
	maxQuotedTags = 64
)

// splitThink splits text into its leading reasoning and the answer, which is empty if a block never closes. With
// allowMissingOpenTag, a block may lack its opening tag, which some chat templates put in the prompt.
func splitThink(text string, allowMissingOpenTag bool) (think, answer string) {
	answer = text
	for {
		rest, closeTag := cutOpenTag(answer)
		if closeTag == "" {
			break
		}
		_, answer, _ = strings.Cut(rest, closeTag)
		answer, allowMissingOpenTag = strings.TrimLeft(answer, whitespaceChars), false
	}
	for _, tag := range thinkTags {
		index := findUnquotedTag(answer, tag.close, func(int) bool { return true })
		if index >= 0 && (allowMissingOpenTag && !strings.Contains(answer[:index], tag.open) || strings.Trim(answer[:index], whitespaceChars) == "") {
			answer = strings.TrimLeft(answer[index+len(tag.close):], whitespaceChars)
			break
		}
	}
	return text[:len(text)-len(answer)], answer
}

// cutOpenTag returns the text after a leading think tag, and the matching closing tag.
func cutOpenTag(text string) (rest, closeTag string) {
	text = strings.TrimLeft(text, whitespaceChars)
	for _, tag := range thinkTags {
		if rest, ok := strings.CutPrefix(text, tag.open); ok {
			return rest, tag.close
		}
	}
	return text, ""
}

// findUnquotedTag returns the first index of tag that satisfies isMatch and is outside code and JSON strings, or -1.
func findUnquotedTag(text, tag string, isMatch func(index int) bool) int {
	offset := 0
	for range maxQuotedTags {
		i := strings.Index(text[offset:], tag)
		if i < 0 {
			break
		}
		before := text[:offset+i]
		line := before[strings.LastIndexByte(before, '\n')+1:]
		// Quotes in prose may be unbalanced, so they are tracked across lines only in JSON.
		scope := line
		if strings.HasPrefix(strings.TrimLeft(before, whitespaceChars), "{") {
			scope = before
		}
		var scanner rawjson.Scanner
		scanner.Scan(scope)
		inString := scanner.InString && strings.Contains(before, "{")
		inCode := strings.Count("\n"+before, "\n```")%2 == 1 || strings.Count(line, "`")%2 == 1
		if !inString && !inCode && isMatch(len(before)) {
			return len(before)
		}
		offset += i + len(tag)
	}
	return -1
}

// findToolCallMarkup returns the index of a tool call written as text, or -1.
func findToolCallMarkup(text string, tools []Tool) int {
	firstIndex := -1
	for _, tag := range toolCallTags {
		index := findUnquotedTag(text, tag, func(index int) bool { return index == 0 || !proseSuffixPattern.MatchString(text[index+len(tag):]) })
		if index >= 0 && (firstIndex < 0 || index < firstIndex) {
			firstIndex = index
		}
	}
	// Small local models write the call as bare JSON.
	var bareCall struct {
		Name       string          `json:"name"`
		Arguments  json.RawMessage `json:"arguments"`
		Parameters json.RawMessage `json:"parameters"`
	}
	if json.Unmarshal([]byte(strings.TrimPrefix(strings.Trim(text, whitespaceChars+"`"), "json")), &bareCall) == nil &&
		(bareCall.Arguments != nil || bareCall.Parameters != nil) &&
		slices.ContainsFunc(tools, func(tool Tool) bool { return tool.Name == bareCall.Name }) {
		return 0
	}
	return firstIndex
}

// preview forwards a streaming answer to onText, without its leading think block.
type preview struct {
	onText   func(string)
	offset   int    // the text before this offset has been processed
	closeTag string // the closing tag of the open think block
	inAnswer bool
}

func (p *preview) update(text string) {
	for p.onText != nil && !p.inAnswer {
		if p.closeTag != "" {
			i := strings.Index(text[p.offset:], p.closeTag)
			if i < 0 {
				p.offset = max(p.offset, len(text)-len(p.closeTag))
				return
			}
			p.offset += i + len(p.closeTag)
		}
		var rest string
		rest, p.closeTag = cutOpenTag(text[p.offset:])
		p.offset = len(text) - len(rest)
		if p.closeTag != "" {
			continue
		}
		for _, tag := range thinkTags {
			if strings.HasPrefix(tag.open, rest) {
				return
			}
		}
		p.inAnswer = true
	}
	p.flush(text)
}

func (p *preview) flush(text string) {
	if p.onText != nil && p.closeTag == "" && p.offset < len(text) {
		p.onText(text[p.offset:])
		p.offset = len(text)
	}
}
