package llm

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// safeOutputTokens is an output cap that every model accepts. It is used if a rejection states no maximum.
const safeOutputTokens = 4096

// rejectedRequest is a provider's error with the request and the dialect that caused it.
type rejectedRequest struct {
	*providerError
	request Request
	dialect Dialect
}

// adaptationRule changes a dialect when a rejection matches all of its patterns.
type adaptationRule struct {
	patterns []*regexp.Regexp
	// additionalKind is a kind besides Rejected to which the rule applies.
	additionalKind Kind
	// apply returns a description of the change.
	apply func(dialect *Dialect, rejected rejectedRequest) string
}

func compilePatterns(patterns ...string) (compiled []*regexp.Regexp) {
	for _, pattern := range patterns {
		compiled = append(compiled, regexp.MustCompile(pattern))
	}
	return compiled
}

const (
	unknownFieldRegex = `unsupported|not support|unrecognized|unknown|unexpected|not permitted|not allowed|extra.(input|field|forbidden)|additional propert|remove|不支持`
	outputCapRegex    = `max.?(completion|output|new)?.?tokens|(output|completion) tokens`
	tooHighRegex      = `too (large|high|big)|at most|less than|range|between|exceed|greater than|maximum|must be|\d+ > \d+|<=|范围|超过|不能大于`
	imageRegex        = `image.?(url|input|content)|input.image|\bimages?\b|multi.?modal|vision|mmproj|图片|图像`
)

var (
	// optionalFieldPattern matches the fields that can be omitted without changing a request's meaning.
	optionalFieldPattern = regexp.MustCompile(`\b(temperature|top_p|top_k|stream_options|include|tool_choice|parallel_tool_calls|store|seed|` +
		`frequency_penalty|presence_penalty|prompt_cache_key|cache_control|reasoning_effort|enable_thinking)\b`)
	unknownFieldPattern  = regexp.MustCompile(unknownFieldRegex)
	tokenCountPattern    = regexp.MustCompile(`(?:^|[^\w.-])(\d{3,7})\b`)
	contextWindowPattern = regexp.MustCompile(`context (?:length|window) (?:is|of) (?:only )?(\d+)|\+ \d+ > (\d+)|token limit:? (\d+)`)
	totalTokensPattern   = regexp.MustCompile(`requested:? (?:about |a total of )?(\d+)(?: tokens|\))`)
	inputTokensPattern   = regexp.MustCompile(`(\d+) (?:in the messages|in your prompt|input tokens|\+ \d+ >)`)

	staleReasoningPattern    = regexp.MustCompile(`signature|encrypted.content|thinking.* blocks?|reasoning.* item|item with id .rs_`)
	requiresResponsesPattern = regexp.MustCompile(`v1/responses|responses (api|endpoint)`)
	reasoningEffortPattern   = regexp.MustCompile(`reasoning.effort`)
)

// adaptationRules are tried in order, until one would change the request.
var adaptationRules = []adaptationRule{
	{patterns: []*regexp.Regexp{contextWindowPattern}, additionalKind: Overflow, apply: fitContextWindow},
	{patterns: compilePatterns(outputCapRegex, tooHighRegex), apply: lowerOutputCap},
	{patterns: compilePatterns(MaxTokensField, MaxCompletionTokensField+`|`+unknownFieldRegex), apply: switchOutputCapField},
	{patterns: compilePatterns(MaxCompletionTokensField), apply: switchOutputCapField},
	// Local servers return 500 for a schema that they cannot compile, or an image that the model does not accept.
	{patterns: compilePatterns(`response.format|json.schema|json_object|json mode|text\.format|output.(config|format)|structured output|grammar`), additionalKind: Temporary, apply: downgradeReplyFormat},
	{patterns: compilePatterns(imageRegex, unknownFieldRegex+`|only supported|not a multi|missing data|doesn't support`), additionalKind: Temporary, apply: disableImages},
	{patterns: compilePatterns(`endpoints found that support image`), additionalKind: NoModel, apply: disableImages}, // OpenRouter
	{patterns: compilePatterns(`reasoning.effort`, `tool|function`), apply: func(dialect *Dialect, _ rejectedRequest) string {
		dialect.RejectsReasoningWithTools = true
		return "reasoning is off in calls with tools; set api: responses on the provider to have both"
	}},
	{patterns: compilePatterns(`reasoning(_content|_details)?\b`, unknownFieldRegex), apply: func(dialect *Dialect, _ rejectedRequest) string {
		dialect.RejectsReasoningReplay = true
		return "earlier reasoning is no longer replayed"
	}},
	{patterns: compilePatterns(`reasoning_content`), apply: func(dialect *Dialect, _ rejectedRequest) string {
		dialect.RequiresReasoningReplay = true
		return "every assistant turn now carries reasoning_content"
	}},
	{patterns: compilePatterns(`thought.?signature`), apply: func(dialect *Dialect, _ rejectedRequest) string {
		dialect.RequiresThoughtSignature = true
		return "tool calls without a thought signature now carry a placeholder"
	}},
	{patterns: compilePatterns(optionalFieldPattern.String() + `|include_usage|encrypted content is not supported`), apply: dropRejectedFields},
	// Some rejections name no field, so the features that the user did not configure are removed one at a time.
	{apply: downgradeFormatIfReplySchemaSet},
	{patterns: compilePatterns(`content|message`, `string|invalid type|deserialize|variant|参数|格式`), apply: disableImages},
}

// adaptDialect returns an Adjusted error if a rule changes the request that was sent, and otherwise the rejection. Rules
// start from rejected.dialect, not the current dialect, so that concurrent calls get the same result.
func (c *Client) adaptDialect(rejected rejectedRequest) error {
	kind, endpoint := rejected.getKind(), rejected.request.Endpoint
	if kind == Rejected && c.recordRejectedReasoning(rejected) {
		return Errorf(Adjusted, "the reasoning of earlier turns is no longer valid, and is left out")
	}
	if requiresResponses(rejected) {
		return &Error{Kind: BadURL, Detail: "the model takes tools only through the Responses API", RequiredAPI: Responses}
	}
	for _, rule := range adaptationRules {
		if !rule.matches(kind, rejected) {
			continue
		}
		adapted := rejected.dialect
		description := rule.apply(&adapted, rejected)
		if changesRequest(rejected, adapted) {
			c.UpdateDialect(endpoint, func(dialect *Dialect) { rule.apply(dialect, rejected) })
			return Errorf(Adjusted, "%s", description)
		}
	}
	if rejected.redirectURL != nil && rejected.dialect.redirectURL == nil {
		c.UpdateDialect(endpoint, func(dialect *Dialect) { dialect.redirectURL = rejected.redirectURL })
		return Errorf(Adjusted, "%s", rejected.Error())
	}
	return rejected.providerError
}

func (rule adaptationRule) matches(kind Kind, rejected rejectedRequest) bool {
	if kind != Rejected && kind != rule.additionalKind {
		return false
	}
	return !slices.ContainsFunc(rule.patterns, func(pattern *regexp.Regexp) bool { return !pattern.MatchString(rejected.text) })
}

func changesRequest(rejected rejectedRequest, adapted Dialect) bool {
	request := rejected.request
	if adapted.AcceptsImages(request.Endpoint) != rejected.dialect.AcceptsImages(request.Endpoint) {
		return HasImages(request.Messages)
	}
	// EncodeRequest already succeeded for this request, so its errors are ignored.
	before, _ := request.Endpoint.Codec.EncodeRequest(request, rejected.dialect)
	after, _ := request.Endpoint.Codec.EncodeRequest(request, adapted)
	return !bytes.Equal(before, after)
}

// recordRejectedReasoning marks the request's signed reasoning as unusable if the provider rejected it, and reports whether
// any was marked. A signature is valid only for the same preceding conversation and account.
func (c *Client) recordRejectedReasoning(rejected rejectedRequest) (marked bool) {
	if !staleReasoningPattern.MatchString(rejected.text) {
		return false
	}
	for _, message := range rejected.request.Messages {
		if key := getReasoningKey(message); key != "" {
			c.rejectedReasoning.Add(key, struct{}{})
			marked = true
		}
	}
	return marked
}

// requiresResponses reports whether the model cannot serve the request through chat completions at all.
func requiresResponses(rejected rejectedRequest) bool {
	if rejected.request.Endpoint.Codec.API() != ChatCompletions {
		return false
	}
	mentionsEffort := reasoningEffortPattern.MatchString(rejected.text)
	if rejected.dialect.RejectsReasoningWithTools && rejected.request.AllowsToolCalls() && mentionsEffort {
		return true
	}
	return requiresResponsesPattern.MatchString(rejected.text) && !mentionsEffort
}

// GetOutputCapField prefers "max_tokens": a server that lacks it fails, but may silently ignore "max_completion_tokens".
func (d Dialect) GetOutputCapField(request Request) string {
	extra := request.Endpoint.Extra
	isRequested := extra[MaxCompletionTokensField] != nil && string(extra[MaxCompletionTokensField]) != "null" || string(extra[MaxTokensField]) == "null"
	if isRequested && !d.RejectsMaxCompletionTokens || d.RejectsMaxTokens {
		return MaxCompletionTokensField
	}
	return MaxTokensField
}

func switchOutputCapField(dialect *Dialect, rejected rejectedRequest) string {
	if rejected.dialect.GetOutputCapField(rejected.request) == MaxCompletionTokensField {
		dialect.RejectsMaxCompletionTokens = true
		return "the output cap is now sent as " + MaxTokensField
	}
	dialect.RejectsMaxTokens = dialect.RejectsMaxTokens || !rejected.dialect.RejectsMaxCompletionTokens
	return "the output cap is now sent as " + MaxCompletionTokensField
}

func lowerOutputCap(dialect *Dialect, rejected rejectedRequest) string {
	requested, outputCap := rejected.dialect.GetOutputCap(rejected.request), 0
	for _, match := range tokenCountPattern.FindAllStringSubmatch(strings.Join(rejected.messages, " "), -1) {
		n, _ := strconv.Atoi(match[1]) // the pattern matches only digits
		if n >= minOutputTokens && n <= requested && (n < requested || rejected.dialect.MaxOutputTokens > 0) {
			outputCap = max(outputCap, n)
		}
	}
	switch {
	case outputCap == 0 && requested > safeOutputTokens:
		outputCap = safeOutputTokens
	case outputCap%2 == 1 && strings.Contains(rejected.text, "exclusive"):
		outputCap--
	}
	dialect.MaxOutputTokens = minLimit(dialect.MaxOutputTokens, outputCap)
	return fmt.Sprintf("the output cap is lowered to the model's maximum of %d tokens", outputCap)
}

// fitContextWindow records the context window instead of a fixed output cap, so shorter prompts keep the full cap.
func fitContextWindow(dialect *Dialect, rejected rejectedRequest) string {
	request := rejected.request
	window, input := findNumber(contextWindowPattern, rejected.text), findNumber(inputTokensPattern, rejected.text)
	if total := findNumber(totalTokensPattern, rejected.text); input == 0 && total > 0 {
		input = total - rejected.dialect.GetOutputCap(request)
	}
	if input > 0 && window-input >= minOutputTokens {
		dialect.contextWindow = minLimit(dialect.contextWindow, window-input+request.estimateInput())
	}
	return fmt.Sprintf("the output cap is lowered to %d tokens to fit the context of %d", dialect.GetOutputCap(request), window)
}

func findNumber(pattern *regexp.Regexp, text string) int {
	for _, group := range pattern.FindStringSubmatch(text) {
		if n, err := strconv.Atoi(group); err == nil {
			return n
		}
	}
	return 0
}

func downgradeReplyFormat(dialect *Dialect, rejected rejectedRequest) string {
	if !rejected.dialect.RejectsJSONSchema && Parameters(rejected.request.Endpoint.Extra).GetFormatType() != "json_object" {
		dialect.RejectsJSONSchema = true
		return "the reply's JSON schema is no longer sent"
	}
	dialect.RejectsJSONObject = true
	return "response_format is no longer sent"
}

func downgradeFormatIfReplySchemaSet(dialect *Dialect, rejected rejectedRequest) string {
	if rejected.request.ReplySchema == nil {
		return ""
	}
	return downgradeReplyFormat(dialect, rejected)
}

func disableImages(dialect *Dialect, _ rejectedRequest) string {
	dialect.RejectsImages = true
	return "the model does not accept images, so they are left out"
}

var fieldAliasReplacer = strings.NewReplacer("include_usage", "stream_options", "encrypted content", "include")

func dropRejectedFields(dialect *Dialect, rejected rejectedRequest) string {
	names := slices.Compact(slices.Sorted(slices.Values(optionalFieldPattern.FindAllString(fieldAliasReplacer.Replace(rejected.text), -1))))
	if !unknownFieldPattern.MatchString(rejected.text) { // "store" and "include" also occur in prose, so drop them only for an unknown-field error
		names = slices.DeleteFunc(names, func(name string) bool { return name == "store" || name == "include" })
	}
	dialect.RejectedFields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(dialect.RejectedFields, names))))
	return "no longer sent: " + strings.Join(names, ", ")
}
