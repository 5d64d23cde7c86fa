// Package gateway passes a third-party agent's model requests to a provider in the agent's own wire format. It checks and
// rewrites a request, and relays the response. Models, budgets and retries are the router's.
//
//	request, err := gateway.ParseRequest(api, header, body, options)
//	response := gateway.NewResponse(w, api)
//	reply, err := client.Relay(ctx, request.NewCall(endpoint, outputCap, response))
package gateway

import (
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"sansheng/internal/llm"
)

// MaxRequestBytes limits a request body. It is the limit of Anthropic's API.
const MaxRequestBytes = 32 << 20

// The lowest values that the vendors accept.
const (
	minResponsesOutputCap = 16
	minThinkingBudget     = 1024
)

// Options controls how a request is rewritten.
type Options struct {
	// AllowNetwork passes the provider-side features that reach the network.
	AllowNetwork bool
	// MaskText, if set, is applied to every string except signed, encrypted and binary data.
	MaskText func(string) string
}

// Request is an agent's request that has passed all checks.
type Request struct {
	// Model is the model that the agent requested.
	Model string
	// OutputCap is the lowest cap that the agent requested, or 0 if there is none.
	OutputCap int
	// Input is the estimated size of the input.
	Input llm.InputEstimate

	format             *format
	header             http.Header
	prompt, parameters llm.Parameters
	isStream, hasTools bool
}

// ParseRequest checks and rewrites a request in the wire format api. The provider receives a new encoding of what was
// checked, never the original bytes. An error is the agent's, and its text is meant for the agent.
func ParseRequest(api llm.API, header http.Header, data []byte, options Options) (*Request, error) {
	body, err := parseObject(data)
	if err != nil {
		return nil, fmt.Errorf("the request body is not a valid JSON object: %w", err)
	}
	request := &Request{
		Model: body.getString("model"), OutputCap: findOutputCap(api, body), isStream: isLiteral(body.get("stream"), "true"),
		format: formats[api], header: http.Header{}, prompt: llm.Parameters{}, parameters: llm.Parameters{},
	}
	if request.Model == "" {
		return nil, errors.New(`"model" must be a string that is not empty`)
	}
	if err := checkCost(body); err != nil {
		return nil, err
	}
	if err := (policy{request.format, options.AllowNetwork}).apply(body); err != nil {
		return nil, err
	}
	masker := &textMasker{maskText: options.MaskText}
	masker.maskObject(body)
	request.Input = masker.estimate

	tools, _ := body.get("tools").([]any)
	request.hasTools = len(tools) > 0
	buffer := make([]byte, 0, len(data)) // one allocation for all fields
	for _, field := range body.members {
		encoded := appendJSON(buffer, field.value)
		buffer = encoded[len(encoded):]
		if slices.Contains(request.format.promptFields, field.name) {
			request.prompt[field.name] = encoded
		} else {
			request.parameters[field.name] = encoded
		}
	}
	for _, name := range request.format.headers {
		for _, value := range header.Values(name) {
			request.header.Add(name, value)
		}
	}
	return request, nil
}

// API returns the request's wire format.
func (r *Request) API() llm.API { return r.format.codec.API() }

func findOutputCap(api llm.API, body *object) int {
	literals := llm.Parameters{}
	for _, field := range body.members {
		if literal, ok := field.value.(jsontext.Value); ok {
			literals[field.name] = literal
		}
	}
	outputCap := literals.FindOutputCap()
	if api == llm.Responses && outputCap > 0 {
		return max(outputCap, minResponsesOutputCap)
	}
	return outputCap
}

// encode returns the body to send for call.
func (r *Request) encode(call llm.Request, dialect llm.Dialect) []byte {
	fields := r.buildParameters(call, dialect)
	maps.Copy(fields, r.prompt)
	fields.Set("model", call.Endpoint.Model)
	fields.Set("stream", r.isStream)
	body := &object{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		body.members = append(body.members, member{name, fields[name]})
	}
	return appendJSON(nil, body)
}

func (r *Request) buildParameters(call llm.Request, dialect llm.Dialect) llm.Parameters {
	isChat := r.API() == llm.ChatCompletions
	defaults, outputCapField := maps.Clone(r.parameters), llm.MaxTokensField
	if isChat {
		outputCapField = dialect.GetOutputCapField(call)
		defaults.Set("stream_options", map[string]bool{"include_usage": true})
	} else if r.API() == llm.Responses {
		outputCapField = "max_output_tokens"
		defaults.Set("store", false)
	}
	// The agent's own loop decides the form of a reply.
	extra := maps.Clone(call.Endpoint.Extra)
	delete(extra, "response_format")
	delete(extra, "tool_choice")
	if !r.hasTools {
		delete(extra, "parallel_tool_calls")
	}
	parameters := dialect.MergeExtra(defaults, extra)
	r.format.codec.ConvertParameters(parameters)
	if !r.isStream {
		delete(parameters, "stream_options")
	}
	if isChat && r.hasTools && dialect.RejectsReasoningWithTools {
		parameters.Set("reasoning_effort", "none")
	}
	outputCap := dialect.GetOutputCap(call)
	parameters.Set(outputCapField, outputCap)
	limitThinking(parameters, outputCap)
	return parameters
}

// limitThinking lowers a thinking budget that is not below outputCap. Anthropic rejects such a budget, and some providers
// spend it in addition to the cap.
func limitThinking(parameters llm.Parameters, outputCap int) {
	exceedsCap := func(value json.RawMessage) bool {
		var tokens float64
		return value != nil && (json.Unmarshal(value, &tokens) != nil || tokens < 0 || tokens >= float64(outputCap))
	}
	getMember := func(field, name string) json.RawMessage {
		var members llm.Parameters
		_ = json.Unmarshal(parameters[field], &members) // a field that is not an object has no members
		return members[name]
	}
	budget := max(outputCap/2, 1)
	if exceedsCap(parameters["thinking_budget"]) {
		parameters.Set("thinking_budget", budget)
	}
	if exceedsCap(getMember("reasoning", "max_tokens")) {
		parameters.Set("reasoning", map[string]int{"max_tokens": budget})
	}
	switch {
	case !exceedsCap(getMember("thinking", "budget_tokens")):
	case outputCap > minThinkingBudget:
		parameters.Set("thinking", map[string]int{"budget_tokens": max(budget, minThinkingBudget)})
	default:
		delete(parameters, "thinking")
		delete(parameters, "context_management") // its clear_thinking edit requires thinking
	}
}
