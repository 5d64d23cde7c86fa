package llm

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// errorPattern matches an error by any of statuses, any of the space-separated codes, or text.
type errorPattern struct {
	kind     Kind
	statuses []int
	codes    string
	text     *regexp.Regexp
}

func compileAlternatives(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(strings.Join(patterns, "|"))
}

// errorPatterns are tried in order. An HTTP status alone is ambiguous, so the patterns that rely on it come last.
var errorPatterns = []errorPattern{
	// DashScope reports a rate limit with the code and message of OpenAI's exhausted quota. LiteLLM gives every 429 the type
	// throttling_error, so that type is ignored.
	{kind: Temporary, codes: "1302 1303 1305", text: compileAlternatives("allocated quota", "#token-limit", `throttling\b`)},
	{kind: NoCredit, statuses: []int{402},
		codes: "1113 1008 arrearage insufficient_user_quota billing_hard_limit_reached billing_not_active exceeded_current_quota_error budget_exceeded billing_error",
		text: compileAlternatives("insufficient.(account.)?(balance|credit|funds)", "balance is (too low|insufficient)", "can only afford",
			`(?s)current quota.*platform\.openai\.com`, "余额不足", "额度不足", "额度已用尽", "欠费", "请先充值")},
	{kind: Temporary, codes: "resource_exhausted"}, // Gemini's rate limit also says "exceeded your current quota"
	{kind: MaybeNoCredit, codes: "insufficient_quota", text: compileAlternatives("exceeded your current quota")},
	{kind: NoRoute, text: compileAlternatives("无可用渠道", "可用渠道不存在", "no available channel")},
	{kind: Temporary, statuses: []int{429}},
	{kind: Filtered, codes: "1301 1026 1027 content_filter content_policy_violation invalid_prompt bio_policy misalignment_policy_violation image_content_policy_violation data_inspection_failed datainspectionfailed",
		text: compileAlternatives("content exists risk", "high risk", "inappropriate content", "content (management |usage )?policy",
			"content.filter", "was flagged", "prohibited_content", "敏感", "不安全")},
	{kind: Overflow, statuses: []int{413}, codes: "1261 context_length_exceeded exceed_context_size_error request_too_large",
		text: compileAlternatives("maximum (context|prompt) length", "exceeds? (the )?(model's )?context (window|limit|length)", "context.length.exceeded",
			"range of input length", "context window exceeds", "exceeded model token limit", "prompt ?超长", "prompt exceeds max length",
			"(prompt|input) is too long", "available context size", "context size has been exceeded", "input token count",
			"greater than the context length", "context length is only", "maximum model length", "reduce the length of the messages", "上下文.{0,6}超")},
	{kind: BadKey, statuses: []int{401, 407}, codes: "1004 2049 invalid_api_key api_key_invalid authentication_error no_db_connection",
		text: compileAlternatives("api.?key (is )?(not valid|invalid|expired)", "(invalid|incorrect|missing) api.?key", "无效的令牌")},
	{kind: Temporary, text: compileAlternatives("loading model", "model is (still |currently )?(loading|overloaded)")},
	{kind: NoModel, codes: "1211 model_not_found deploymentnotfound invalid_model",
		text: compileAlternatives(`\bmodels?\b[ /:]*(\S+ )?(is |was )?(not found|(does )?not exist)`, `(unknown|invalid|no such) model\b`, "not a valid model",
			"no endpoints found", "access to (the )?model", "(?m)^model: ", "supported (api )?model names", "the requested model .* does not exist", "模型不存在", "无权(使用|访问)(该)?模型")},
	{kind: BadKey, statuses: []int{403}, codes: "permission_error", text: compileAlternatives("anthropic-workspace-id")},
	{kind: BadURL, statuses: []int{404, 405, 501}, text: compileAlternatives("unexpected endpoint", "invalid url", "404 not_found", "http request (was sent )?to (an )?https")},
	{kind: Rejected, codes: "2013 unsupported_parameter unsupported_value", text: compileAlternatives("requires --jinja")},
	{kind: Temporary, statuses: []int{408, 409, 423, 424, 425, 498, 499}, codes: "server_error overloaded_error rate_limit_exceeded rate_limit_error timeout_error"},
}

func (e *providerError) getKind() Kind {
	switch {
	case e.status/100 == 3:
		return BadURL
	case e.status == http.StatusPaymentRequired && e.retryAfter > 0: // OpenRouter's budget for requests in flight
		return Temporary
	}
	for _, pattern := range errorPatterns {
		if slices.Contains(pattern.statuses, e.status) || e.hasCode(pattern.codes) || pattern.text != nil && pattern.text.MatchString(e.text) {
			return pattern.kind
		}
	}
	if e.status/100 == 4 || e.status == http.StatusOK && e.hasCode("invalid_request_error invalid_parameter_error invalid_argument") {
		return Rejected
	}
	return cmp.Or(e.defaultKind, Temporary)
}

func (e *providerError) hasCode(codes string) bool {
	candidates := strings.Fields(codes)
	return slices.ContainsFunc(e.codes, func(code string) bool { return slices.Contains(candidates, strings.ToLower(code)) })
}

// failedFinishReasons are the finish reasons that make a reply unusable.
var failedFinishReasons = map[string]Kind{
	"length": Truncated, "max_tokens": Truncated, "max_output_tokens": Truncated, "model_length": Truncated,
	"max_messages": Truncated, "reasoning_deadline_exceeded": Truncated,

	"model_context_window_exceeded": Overflow,

	"content_filter": Filtered, "sensitive": Filtered, "safety": Filtered, "refusal": Filtered, "recitation": Filtered,
	"prohibited_content": Filtered, "blocklist": Filtered, "spii": Filtered, "guardrail_intervened": Filtered,

	"error": Temporary, "network_error": Temporary, "insufficient_system_resource": Temporary, "timeout": Temporary,
	"abort": Temporary, "aborted": Temporary, "cancelled": Temporary, "incomplete": Temporary, "steered": Temporary, "pause_turn": Temporary,
	"malformed_function_call": Temporary, "function_call_filter": Temporary,
}

func classifyFinishReason(reason string) Kind {
	reason, _, _ = strings.Cut(reason, ":") // Gemini appends its own reason
	return failedFinishReasons[reason]
}
