package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

// The stages that only CrewAI's planner and manager have.
const (
	stagePlanning edict.Stage = "planning"
	stageManaging edict.Stage = "managing"
)

const delegateToolName = "delegate_work_to_coworker"

// FormatJobText returns the task text for the job with the given id.
func FormatJobText(id string) string {
	return "@job:" + id + " Prepare the launch of our note-taking app: the budget, the announcement, the technical design, " +
		"a security review, the release pipeline and the staffing. Keep each to a page, and say what you assumed."
}

// request is a chat request from any client. The llmtest server is unsuitable: it rejects null content and always streams.
type request struct {
	Stream   bool            `json:"stream"`
	Tools    json.RawMessage `json:"tools"`
	Format   json.RawMessage `json:"response_format"`
	Messages []struct {
		Role    string `json:"role"`
		Content string `json:"content"`
		Calls   []struct {
			Function struct {
				Name      string `json:"name"`
				Arguments string `json:"arguments"`
			} `json:"function"`
		} `json:"tool_calls"`
	} `json:"messages"`
}

// serializePrompt concatenates the request in the order in which a model reads it.
func (r *request) serializePrompt() []byte {
	text := fmt.Appendf(nil, "%s%s", r.Tools, r.Format)
	for _, message := range r.Messages {
		text = fmt.Appendf(text, "<%s>%s", message.Role, message.Content)
		for _, call := range message.Calls {
			text = fmt.Appendf(text, "<call>%s%s", call.Function.Name, call.Function.Arguments)
		}
	}
	return text
}

// CallInfo identifies the job, stage, step and turn of a request.
type CallInfo struct {
	Job   string
	Stage edict.Stage
	Step  edict.StepID
	// Turn counts the model's replies since it was given the task.
	Turn      int
	canFinish bool
}

// parseCallInfo reads the court's headers, or the markers in the peers' prompts.
func (r *request) parseCallInfo(header http.Header) (info CallInfo) {
	for _, message := range r.Messages {
		if message.Role == "assistant" {
			info.Turn++
		}
		if job := findMarkerValue(message.Content, "@job:"); job != "" {
			info.Job, info.Turn = job, 0
		}
		info.Stage = cmp.Or(edict.Stage(findMarkerValue(message.Content, "@stage:")), info.Stage)
		info.Step = cmp.Or(edict.StepID(findMarkerValue(message.Content, "@step:")), info.Step)
	}
	info.Stage = cmp.Or(edict.Stage(header.Get("X-Sansheng-Stage")), info.Stage)
	info.Step = cmp.Or(edict.StepID(header.Get("X-Sansheng-Step")), info.Step)
	hasTool := func(tool string) bool { return strings.Contains(string(r.Tools), `"`+tool+`"`) }
	info.canFinish = hasTool("finish")
	switch {
	case hasTool(delegateToolName):
		info.Stage = stageManaging
	case len(r.Messages) > 0 && strings.Contains(r.Messages[0].Content, "Task Execution Planner"):
		info.Stage = stagePlanning
	}
	return info
}

func findMarkerValue(text, marker string) string {
	_, rest, _ := strings.Cut(text, marker)
	if end := strings.IndexFunc(rest, unicode.IsSpace); end >= 0 {
		return rest[:end]
	}
	return rest
}

type jsonObject = map[string]any

type usage struct{ input, cached, output int }

func countReplyBytes(reply fake.Reply) int {
	n := len(reply.Text)
	for _, call := range reply.Calls {
		n += len(call.Name) + len(call.Arguments)
	}
	return n
}

func encodeJSON(value any) string {
	data, _ := json.Marshal(value) // value holds only maps, slices, strings and numbers
	return string(data)
}

func writeJSON(w http.ResponseWriter, value jsonObject) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, encodeJSON(value))
}

// writeCompletion sends the reply as one chunk, so that streaming and non-streaming clients have the same parsing cost.
func writeCompletion(w http.ResponseWriter, stream bool, replyNumber int64, reply fake.Reply, tokens usage) {
	message := jsonObject{"role": "assistant", "content": reply.Text}
	choice := jsonObject{"index": 0, "finish_reason": "stop"}
	var calls []jsonObject
	for i, call := range reply.Calls {
		function := jsonObject{"name": call.Name, "arguments": call.Arguments}
		calls = append(calls, jsonObject{"index": i, "id": fmt.Sprintf("call_%d_%d", replyNumber, i), "type": "function", "function": function})
		message["tool_calls"], choice["finish_reason"] = calls, "tool_calls"
	}
	completion := jsonObject{"id": fmt.Sprint("reply-", replyNumber), "created": 1, "model": fake.ModelName, "choices": []jsonObject{choice}, "usage": jsonObject{
		"prompt_tokens": tokens.input, "completion_tokens": tokens.output, "total_tokens": tokens.input + tokens.output,
		"prompt_tokens_details": jsonObject{"cached_tokens": tokens.cached},
	}}
	if !stream {
		completion["object"], choice["message"] = "chat.completion", message
		writeJSON(w, completion)
		return
	}
	completion["object"], choice["delta"] = "chat.completion.chunk", message
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", encodeJSON(completion))
}
