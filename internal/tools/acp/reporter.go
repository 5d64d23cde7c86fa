package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"unicode"

	sdk "github.com/coder/acp-go-sdk"

	"sansheng/internal/support/textutil"
)

// Limits on what is retained of an agent's output.
const (
	maxFinalTextBytes = 256 << 10
	maxInputBytes     = 64 << 10
	maxOutputBytes    = 32 << 10
	maxTitleBytes     = 1 << 10
	// maxTrackedCalls limits the tool calls in memory. The oldest is evicted first.
	maxTrackedCalls = 256
)

// reporter turns session/update notifications into the callbacks of a Request.
type reporter struct {
	request Request

	mu sync.Mutex
	// sessionID is empty while no prompt runs, so that replayed history is not reported.
	sessionID sdk.SessionId
	finalText strings.Builder
	calls     []*trackedCall
}

// trackedCall is a tool call with its updates merged. It stays tracked after it has ended, because agents send late updates.
type trackedCall struct {
	ToolCall
	// terminalOutput is the output that arrived in deltas.
	terminalOutput string
	// titleCommand is the whole title, if the agent's titles are commands.
	titleCommand string
	hasEnded     bool
}

// update has the fields of a session update that are reported. One type serves tool_call and tool_call_update, which the SDK
// declares separately.
type update struct {
	Type       string             `json:"sessionUpdate"`
	Content    json.RawMessage    `json:"content"`
	ToolCallID string             `json:"toolCallId"`
	Kind       string             `json:"kind"`
	Title      string             `json:"title"`
	Status     sdk.ToolCallStatus `json:"status"`
	RawInput   json.RawMessage    `json:"rawInput"`
	RawOutput  json.RawMessage    `json:"rawOutput"`
	Meta       struct {
		// Codex sends a command's output only here.
		TerminalOutputDelta struct {
			Data string `json:"data"`
		} `json:"terminal_output_delta"`
	} `json:"_meta"`
}

func newReporter(request Request) *reporter { return &reporter{request: request} }

// start reports the updates of the session id from now on.
func (r *reporter) start(id sdk.SessionId) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessionID = id
	if r.request.OnSession != nil {
		r.request.OnSession(string(id))
	}
}

// stop reports the calls that have not ended as failed, and ignores later updates.
func (r *reporter) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessionID = ""
	for _, call := range r.calls {
		r.endCall(call, true)
	}
}

func (r *reporter) getFinalText() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.ToValidUTF8(r.finalText.String(), "")
}

// handleUpdate ignores params that are malformed or belong to another session.
func (r *reporter) handleUpdate(params json.RawMessage) {
	var notification struct {
		SessionID sdk.SessionId `json:"sessionId"`
		Update    update        `json:"update"`
	}
	if json.Unmarshal(params, &notification) != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessionID == "" || notification.SessionID != r.sessionID {
		return
	}
	switch notification.Update.Type {
	case "agent_message_chunk":
		r.addText(notification.Update.Content)
	case "tool_call", "tool_call_update":
		r.updateCall(notification.Update)
	}
}

func (r *reporter) addText(content json.RawMessage) {
	var block sdk.ContentBlock
	if json.Unmarshal(content, &block) != nil || block.Text == nil || block.Text.Text == "" {
		return
	}
	delta := block.Text.Text
	r.finalText.WriteString(delta[:min(len(delta), maxFinalTextBytes-r.finalText.Len())])
	if r.request.OnText != nil {
		r.request.OnText(delta)
	}
}

func (r *reporter) updateCall(u update) {
	call := r.trackCall(u)
	if call.hasEnded {
		return
	}
	call.Kind = cmp.Or(textutil.Truncate(u.Kind, maxTitleBytes), call.Kind)
	call.Title = cmp.Or(textutil.Truncate(u.Title, maxTitleBytes), call.Title)
	if len(u.RawInput) > 0 && string(u.RawInput) != "null" {
		call.Input, call.Command = u.RawInput, textutil.Truncate(extractCommand(u.RawInput), maxInputBytes)
		if len(call.Input) > maxInputBytes {
			call.Input = nil
		}
	}
	if u.Title != "" && r.request.Agent.preset.HasCommandInTitle {
		call.titleCommand = textutil.Truncate(u.Title, maxInputBytes)
	}
	call.terminalOutput = keepOutputTail(call.terminalOutput + u.Meta.TerminalOutputDelta.Data)
	// Raw text is preferred, because content may be formatted as Markdown.
	rawText, rawJSON := decodeRawOutput(u.RawOutput)
	call.Output = keepOutputTail(cmp.Or(rawText, extractContentText(u.Content), call.terminalOutput, call.Output, rawJSON))
	if u.Status == sdk.ToolCallStatusCompleted || u.Status == sdk.ToolCallStatusFailed {
		r.endCall(call, u.Status == sdk.ToolCallStatusFailed)
	}
}

// trackCall returns the call that u belongs to, and adds it if it is new. Some models reuse the ID of a call that has ended.
func (r *reporter) trackCall(u update) *trackedCall {
	id := textutil.Truncate(u.ToolCallID, maxTitleBytes)
	for _, call := range slices.Backward(r.calls) {
		if call.ID == id && (!call.hasEnded || u.Type != "tool_call") {
			return call
		}
	}
	if len(r.calls) == maxTrackedCalls {
		r.endCall(r.calls[0], true)
		r.calls = slices.Delete(r.calls, 0, 1)
	}
	call := &trackedCall{ToolCall: ToolCall{ID: id, Kind: string(sdk.ToolKindOther)}}
	r.calls = append(r.calls, call)
	r.finalText.Reset()
	return call
}

// endCall reports call, unless it has ended already.
func (r *reporter) endCall(call *trackedCall, hasFailed bool) {
	if call.hasEnded {
		return
	}
	ended := call.ToolCall
	ended.Command, ended.HasFailed = "", hasFailed
	if call.Kind == string(sdk.ToolKindExecute) {
		ended.Command = cmp.Or(call.titleCommand, call.Command, call.Title)
	}
	*call = trackedCall{ToolCall: ToolCall{ID: call.ID}, hasEnded: true}
	if r.request.OnToolCall != nil {
		r.request.OnToolCall(ended)
	}
}

// keepOutputTail returns a copy, so that the rest of output can be collected. It drops a word that the cut has split, because
// a part of a credential could not be masked.
func keepOutputTail(output string) string {
	tail := textutil.KeepTail(output, maxOutputBytes)
	if index := strings.IndexFunc(tail, unicode.IsSpace); len(output) > maxOutputBytes && index >= 0 {
		tail = tail[index:]
	}
	return strings.Clone(tail)
}

// extractCommand returns the field "command" of input, if that is a string.
func extractCommand(input json.RawMessage) string {
	var fields struct {
		Command string `json:"command"`
	}
	_ = json.Unmarshal(input, &fields) // the input of other tools has any shape
	return fields.Command
}

func extractContentText(content json.RawMessage) string {
	var items []sdk.ToolCallContent
	_ = json.Unmarshal(content, &items) // content is optional
	var texts []string
	for _, item := range items {
		if item.Content != nil && item.Content.Content.Text != nil {
			texts = append(texts, item.Content.Content.Text.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// decodeRawOutput returns text if output is a JSON string, and otherwise encoded.
func decodeRawOutput(output json.RawMessage) (text, encoded string) {
	if json.Unmarshal(output, &text) != nil {
		return "", string(output)
	}
	return text, ""
}
