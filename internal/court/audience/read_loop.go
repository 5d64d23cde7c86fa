package audience

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/engine/transcript"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/llm/router"
	"sansheng/internal/tools"
)

// Limits on one answer that uses tools: its model calls, and the bytes that its tools may return.
const (
	MaxTurns           = 8
	MaxToolOutputBytes = 4 * tools.PageSize
)

const (
	openEdictTool   = "open_edict"
	openEdictSchema = `{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}`
)

// readLoop is the model calls and the read-only tool calls of one answer.
type readLoop struct {
	conversation           *Conversation
	request                router.ChatRequest
	execCtx                *tools.ExecutionContext
	granted                []tools.Tool
	callCount, outputBytes int
}

// newReadLoop returns a loop that answers text with open_edict and the read-only tools among toolNames.
func (c *Conversation) newReadLoop(text string, execCtx *tools.ExecutionContext, toolNames []string) *readLoop {
	granted := slices.DeleteFunc(tools.FilterByName(toolNames...), func(t tools.Tool) bool { return !t.ReadOnly || t.Name == tools.ReadSkill })
	granted = append(granted, tools.NewRemoteTool(openEdictTool, "Read an edict's text, state and steps' reports, and turn your file tools to its files.",
		json.RawMessage(openEdictSchema), func(ctx context.Context, arguments json.RawMessage) (string, error) {
			var args struct {
				ID edict.ID `json:"id"`
			}
			if err := json.Unmarshal(arguments, &args); err != nil {
				return "", err
			}
			_, description, err := c.openEdict(ctx, execCtx, args.ID)
			return description, err
		}))
	request := c.buildRequest(edict.StageAudience, text)
	request.Tools = transcript.DescribeTools(granted)
	return &readLoop{conversation: c, request: request, execCtx: execCtx, granted: granted}
}

// run returns the next reply that has no tool call. All runs of a loop share its limits.
func (l *readLoop) run(ctx context.Context) (string, error) {
	for l.callCount < MaxTurns {
		l.callCount++
		reply, err := l.conversation.Caller.CompleteChat(ctx, l.request)
		if err != nil {
			return "", err
		}
		l.request.Messages = append(l.request.Messages, reply)
		if len(reply.Calls) == 0 {
			return strings.TrimSpace(reply.Content), nil
		}
		for _, call := range reply.Calls {
			l.request.Messages = append(l.request.Messages, llm.Message{Role: llm.ToolResult, CallID: call.ID, Content: l.callTool(ctx, call)})
		}
		l.request.Messages = append(l.request.Messages, l.execCtx.TakeImageMessages()...)
		if l.callCount == MaxTurns-1 {
			l.addUserMessage("You can use no more tools. Answer from what you have read.")
		}
	}
	return "", i18n.AudienceUnanswered.Err(l.conversation.Agent.Name, MaxTurns)
}

func (l *readLoop) callTool(ctx context.Context, call llm.ToolCall) string {
	if l.outputBytes >= MaxToolOutputBytes {
		return "Not run: you have read all that one answer may."
	}
	result, err := tools.Call(ctx, l.execCtx, l.granted, call)
	if err != nil {
		result = "Error: " + err.Error()
	} else if call.Name != openEdictTool { // its result is already fenced
		result = prompt.Fence(call.Name, result)
	}
	l.outputBytes += len(result)
	return result
}

func (l *readLoop) addUserMessage(text string) {
	l.request.Messages = append(l.request.Messages, llm.Message{Role: llm.User, Content: text})
}
