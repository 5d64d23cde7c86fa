package gateway

import (
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/llm"
	"sansheng/internal/llm/anthropic"
	"sansheng/internal/llm/chatcompletions"
	"sansheng/internal/llm/responses"
)

// format lists what is passed through in one wire format. Every other top-level field and tool is removed: providers keep
// adding fields that select another model, a higher price or a server-side tool.
type format struct {
	codec llm.RelayCodec
	// promptFields hold the input, and parameterFields the options that Endpoint.Extra may override.
	promptFields, parameterFields []string
	// networkFields are passed only if the network is allowed.
	networkFields []string
	// clientToolTypes matches the types of the tools that the agent runs itself.
	clientToolTypes *regexp.Regexp
	// headers are those of the agent that are passed, in canonical form.
	headers []string
}

var formats = map[llm.API]*format{
	llm.ChatCompletions: {
		codec:        chatcompletions.Codec{},
		promptFields: strings.Fields("messages tools functions"),
		parameterFields: strings.Fields(`temperature top_p top_k min_p seed stop frequency_penalty presence_penalty repetition_penalty
			logit_bias logprobs top_logprobs response_format tool_choice function_call parallel_tool_calls tool_stream
			reasoning reasoning_effort reasoning_split verbosity thinking enable_thinking preserve_thinking thinking_budget
			chat_template_kwargs vl_high_resolution_images cache_control prompt_cache_key user safety_identifier`),
		networkFields:   strings.Fields("web_search_options enable_search search_options search_parameters plugins"),
		clientToolTypes: regexp.MustCompile(`^(|function|custom)$`),
	},
	llm.Responses: {
		codec:        responses.Codec{},
		promptFields: strings.Fields("instructions input tools"),
		parameterFields: strings.Fields(`temperature top_p top_logprobs text tool_choice parallel_tool_calls reasoning include truncation
			prompt_cache_key metadata user safety_identifier`),
		networkFields:   strings.Fields("max_tool_calls"),
		clientToolTypes: regexp.MustCompile(`^(function|custom|namespace|local_shell|apply_patch|tool_search|computer|computer_use_preview)$`),
		headers:         []string{"Openai-Beta"},
	},
	llm.Anthropic: {
		codec:        anthropic.Codec{},
		promptFields: strings.Fields("system messages tools"),
		parameterFields: strings.Fields(`temperature top_p top_k stop_sequences tool_choice thinking output_config output_format
			context_management cache_control metadata`),
		networkFields:   strings.Fields("mcp_servers container"),
		clientToolTypes: regexp.MustCompile(`^(|custom|(bash|text_editor|computer|memory)_\d+)$`),
		headers:         []string{"Anthropic-Version", "Anthropic-Beta"},
	},
}

// networkToolTypes matches the provider-side tools that are passed if the network is allowed. Tools that call another model
// or read the account's stored files are never passed.
var networkToolTypes = regexp.MustCompile(`^(web_search\w*|web_fetch\w*|x_search|builtin_function|mcp|mcp_toolset|code_execution\w*|code_interpreter|shell)$`)

func (f *format) allowsField(name string, allowNetwork bool) bool {
	return slices.Contains(f.promptFields, name) || slices.Contains(f.parameterFields, name) || allowNetwork && slices.Contains(f.networkFields, name)
}

// allowsTool reports whether tool, which may be nil, is passed to the provider.
func (f *format) allowsTool(tool *object, allowNetwork bool) bool {
	toolType, isString := tool.get("type").(string)
	if tool == nil || !isString && tool.get("type") != nil {
		return false
	}
	if toolType == "" && f.codec.API() == llm.ChatCompletions { // Gemini names a built-in tool by its only member
		return tool.getObject("function") != nil
	}
	isLocalShell := toolType == "shell" && tool.getObject("environment").getString("type") == "local"
	return f.clientToolTypes.MatchString(toolType) || isLocalShell || allowNetwork && networkToolTypes.MatchString(toolType)
}
