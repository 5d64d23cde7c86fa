package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"

	"sansheng/internal/llm/internal/rawjson"
)

const (
	// minOutputTokens is the smallest useful output cap. Below it, the conversation must be compacted.
	minOutputTokens = 256
	// windowMarginTokens is the tokens of a context window that are left unused, because the input size is an estimate.
	windowMarginTokens = 64
)

// The two names that chat completions has for the output cap.
const (
	MaxTokensField           = "max_tokens"
	MaxCompletionTokensField = "max_completion_tokens"
)

var (
	// reservedFields cannot be set through Endpoint.Extra.
	reservedFields = []string{
		"model", "messages", "input", "system", "instructions", "tools", "functions", "stream", "n", "best_of",
		"background", "conversation", "previous_response_id",
	}
	// outputCapFields are those through which Endpoint.Extra can lower the output cap.
	outputCapFields = []string{MaxTokensField, MaxCompletionTokensField, "max_output_tokens", "max_new_tokens", "n_predict", "num_predict"}
)

// Dialect is what has been learned about one endpoint. Each field changes in one direction only, so
// adaptation terminates. The exported fields are stored between processes.
type Dialect struct {
	RejectsMaxTokens           bool `json:"rejects_max_tokens,omitempty"`
	RejectsMaxCompletionTokens bool `json:"rejects_max_completion_tokens,omitempty"`
	// MaxOutputTokens is the highest output cap that the model accepts, and NeededOutputTokens the cap that its replies have
	// needed. Zero means unknown.
	MaxOutputTokens    int `json:"max_output_tokens,omitempty"`
	NeededOutputTokens int `json:"needed_output_tokens,omitempty"`

	RejectedFields    []string `json:"rejected_fields,omitempty"`
	RejectsJSONSchema bool     `json:"rejects_json_schema,omitempty"`
	RejectsJSONObject bool     `json:"rejects_json_object,omitempty"`
	RejectsImages     bool     `json:"rejects_images,omitempty"`
	ImagesVerified    bool     `json:"images_verified,omitempty"`

	RejectsReasoningWithTools bool `json:"rejects_reasoning_with_tools,omitempty"`
	RejectsReasoningReplay    bool `json:"rejects_reasoning_replay,omitempty"`
	RequiresReasoningReplay   bool `json:"requires_reasoning_replay,omitempty"`
	RequiresThoughtSignature  bool `json:"requires_thought_signature,omitempty"`

	// These are not stored: a local server's window changes at a restart, and a URL can hold a secret.
	contextWindow int // in EstimateInput's tokens
	redirectURL   *url.URL
}

// AcceptsImages reports whether images are to be sent to endpoint.
func (d Dialect) AcceptsImages(endpoint Endpoint) bool {
	return *cmp.Or(endpoint.AcceptsImages, new(!d.RejectsImages))
}

// GetOutputCap returns the lowest cap that applies to request, or 0 if there is none.
func (d Dialect) GetOutputCap(request Request) int {
	outputCap := minLimit(max(request.MaxTokens, 0), Parameters(request.Endpoint.Extra).FindOutputCap())
	if outputCap > 0 && d.contextWindow > 0 {
		input := request.estimateInput()
		outputCap = min(outputCap, max(d.contextWindow-input-input/100-windowMarginTokens, minOutputTokens))
	}
	return minLimit(outputCap, d.MaxOutputTokens)
}

// minLimit returns the lower of a and b, where zero means unlimited.
func minLimit(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// GetReplySchema returns the schema to send with request, or nil. Given both tools and a schema, vLLM and Ollama invent an
// answer instead of calling a tool, so only the vendors' own hosts get both.
func (d Dialect) GetReplySchema(request Request) json.RawMessage {
	if d.RejectsJSONSchema || request.AllowsToolCalls() && !request.Endpoint.IsVendorHost() {
		return nil
	}
	return request.ReplySchema
}

// Parameters is the optional top-level fields of a request body.
type Parameters map[string]json.RawMessage

// FindOutputCap returns the lowest output cap in p under any of its names, or 0 if there is none.
func (p Parameters) FindOutputCap() (outputCap int) {
	for name, value := range p {
		var tokens float64
		if slices.Contains(outputCapFields, strings.ToLower(name)) && json.Unmarshal(value, &tokens) == nil && tokens >= 1 {
			outputCap = minLimit(outputCap, int(min(tokens, math.MaxInt32)))
		}
	}
	return outputCap
}

// GetParameters is [Dialect.MergeExtra] with the endpoint's Extra, without the fields that need tools if request has none.
func (d Dialect) GetParameters(request Request, defaults Parameters) Parameters {
	parameters := d.MergeExtra(defaults, request.Endpoint.Extra)
	if len(request.Tools) == 0 {
		delete(parameters, "tool_choice")
		delete(parameters, "parallel_tool_calls")
	}
	return parameters
}

// MergeExtra returns defaults with extra merged over them, without the fields that are reserved, null or rejected.
// Objects are merged one level deep, so that extra can add to text or output_config.
func (d Dialect) MergeExtra(defaults, extra Parameters) Parameters {
	parameters := maps.Clone(defaults)
	for name, value := range extra {
		parameters.Merge(name, value)
	}
	maps.DeleteFunc(parameters, func(name string, value json.RawMessage) bool {
		name = strings.ToLower(name)
		return len(value) == 0 || string(bytes.TrimSpace(value)) == "null" ||
			slices.Contains(reservedFields, name) || slices.Contains(outputCapFields, name) || slices.Contains(d.RejectedFields, name)
	})
	return parameters
}

// ForbidToolCalls sets "tool_choice" to value, which is the codec's spelling of "none". The tools stay in the request,
// because cached prefixes and signed reasoning depend on them.
func (d Dialect) ForbidToolCalls(request Request, parameters Parameters, value any) {
	delete(parameters, "tool_choice")
	if len(request.Tools) > 0 && !slices.Contains(d.RejectedFields, "tool_choice") {
		parameters.Set("tool_choice", value)
	}
}

// Merge sets the field name to value. If both the old and the new value are objects, it keeps the old members too.
func (p Parameters) Merge(name string, value json.RawMessage) {
	var members, added map[string]json.RawMessage
	if rawjson.IsSet(p[name]) && rawjson.IsSet(value) && json.Unmarshal(p[name], &members) == nil && json.Unmarshal(value, &added) == nil {
		maps.Copy(members, added)
		value, _ = json.Marshal(members) // the members came from the decoder
	}
	p[name] = value
}

// Set encodes value as JSON and passes it to Merge.
func (p Parameters) Set(name string, value any) {
	encoded, _ := json.Marshal(value) // callers pass strings, numbers and valid JSON
	p.Merge(name, encoded)
}

// GetFormatType returns the type of the field response_format, or "" if there is none.
func (p Parameters) GetFormatType() string {
	var format struct {
		Type string `json:"type"`
	}
	_ = json.Unmarshal(p["response_format"], &format) // an absent format has no type
	return format.Type
}

// AsMap returns the parameters in the form that the SDKs accept for extra fields.
func (p Parameters) AsMap() map[string]any {
	fields := make(map[string]any, len(p))
	for name, value := range p {
		fields[name] = value
	}
	return fields
}
