package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/engine/prompt"
	"sansheng/internal/llm"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
	"sansheng/internal/tools/fetch"
	"sansheng/internal/tools/mcp"
)

var errUnknownOutcome = errors.New("this call was interrupted, and may or may not have been carried out; find out before you repeat it")

// buildMCPTools returns the MCP tools that the ministry was granted when its plan was approved.
func (s stepTurn) buildMCPTools() (granted []tools.Tool) {
	for _, tool := range s.Agent.MCP {
		callCount := 0
		granted = append(granted, tools.NewRemoteTool(tool.Name, tool.Description, tool.Schema, func(ctx context.Context, arguments json.RawMessage) (string, error) {
			callCount++
			if tool.RequiresApproval() {
				if err := s.checkApproval(tool); err != nil {
					return "", err
				}
			}
			arguments, err := s.restrictBrowserCall(tool, arguments)
			if err != nil {
				return "", err
			}
			if tool.IsRetryable() {
				return s.callMCPTool(ctx, tool, arguments)
			}
			return s.callMCPToolOnce(ctx, tool, arguments, fmt.Sprintf("%s/%d/%s/%d", s.Turn.Thread.Name, s.Turn.Thread.Turn, tool.Name, callCount))
		}))
	}
	return granted
}

func (s stepTurn) callMCPTool(ctx context.Context, tool mcp.Tool, arguments json.RawMessage) (string, error) {
	text, err := s.mcpServers.Call(ctx, tool, arguments)
	// Links in the result, such as search hits, may be fetched, except those that the model itself put in arguments.
	argumentLinks := fetch.ExtractLinks(string(arguments))
	for _, link := range listResultLinks(tool, text) {
		if !slices.Contains(argumentLinks, link) {
			s.response.Links = append(s.response.Links, link)
		}
	}
	return text, err
}

// callMCPToolOnce makes a call that may have side effects at most once, by recording effectName in the store first.
func (s stepTurn) callMCPToolOnce(ctx context.Context, tool mcp.Tool, arguments json.RawMessage, effectName string) (string, error) {
	var result struct {
		Text  string `json:"Text"`
		Error string `json:"Error"`
	}
	effectState, err := s.Store.Turns.BeginEffect(ctx, s.Turn.Edict, effectName, &result)
	s.Snapshot.RecordError(err)
	switch {
	case err != nil:
		return "", err
	case effectState == store.EffectStarted:
		return "", errUnknownOutcome
	case effectState == store.EffectNotStarted:
		result.Text, err = s.callMCPTool(ctx, tool, arguments)
		if errors.Is(err, mcp.ErrUnknownOutcome) || err != nil && ctx.Err() != nil {
			err = errUnknownOutcome
		}
		if err != nil {
			result.Error = err.Error()
		}
		s.Snapshot.RecordError(s.Store.Turns.FinishEffect(ctx, s.Turn.Edict, effectName, result, nil))
	}
	if result.Error != "" {
		return "", errors.New(result.Error)
	}
	return result.Text, nil
}

// maxApprovalRequestSize leaves room for the surrounding sentence within a block's maxReasonBytes.
const maxApprovalRequestSize = maxReasonBytes - 400

var errNotApproved = errors.New("the call was not made, because it needs the user's approval and could not be shown to the user; " +
	"make it again, in a reply with fewer calls or smaller arguments")

// buildApprovalRequest formats those of calls that require the user's approval. It returns "" if there are none.
func (s stepTurn) buildApprovalRequest(calls []llm.ToolCall) (string, error) {
	if s.Step.ToolApproval.Thread == s.Turn.Thread {
		return "", nil
	}
	var unapproved []llm.ToolCall
	for _, call := range calls {
		canModify := slices.ContainsFunc(s.Agent.MCP, func(t mcp.Tool) bool { return t.Name == call.Name && t.RequiresApproval() })
		isOffered := slices.ContainsFunc(s.tools, func(t tools.Tool) bool { return t.Name == call.Name })
		if call.InvalidReason != "" || !canModify || !isOffered {
			continue
		}
		allowed, err := s.isAllowedBySettings(call.Name)
		if err != nil {
			return "", err
		}
		if !allowed {
			unapproved = append(unapproved, call)
		}
	}
	return formatApprovalRequest(unapproved), nil
}

// checkApproval returns an error unless the user or mcp_allow has approved the tool for this turn. It runs directly before
// the call, because an earlier release or earlier settings may have scheduled the turn without approval.
func (s stepTurn) checkApproval(tool mcp.Tool) error {
	if approval := s.Step.ToolApproval; approval.Thread == s.Turn.Thread {
		if approval.Granted {
			return nil
		}
		return fmt.Errorf("the user declined this call: %s", s.Snapshot.LoadText(approval.DenialReasonHash))
	}
	allowed, err := s.isAllowedBySettings(tool.Name)
	if err != nil {
		return fmt.Errorf("the call was not made: read mcp_allow: %w", err)
	}
	if !allowed {
		return errNotApproved
	}
	return nil
}

func (s stepTurn) isAllowedBySettings(toolName string) (bool, error) {
	settings, err := s.loadSettings()
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(settings.PreapprovedMCPTools, func(pattern string) bool { return mcp.Match(pattern, toolName) }), nil
}

// formatApprovalRequest shows every call and every argument, and truncates only long strings. It returns ""
// if the calls still do not fit, so that a ruling never covers a call that the user did not see.
func formatApprovalRequest(calls []llm.ToolCall) string {
	for _, stringLimit := range []int{maxApprovalRequestSize, 1000, 400, 120} {
		var lines []string
		for _, call := range calls {
			lines = append(lines, call.Name+" "+formatArguments(call.Arguments, stringLimit))
		}
		if request := strings.Join(lines, "\n"); len(request) <= maxApprovalRequestSize {
			return request
		}
	}
	return ""
}

func formatArguments(arguments json.RawMessage, stringLimit int) string {
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	var value any
	if len(arguments) <= stringLimit || decoder.Decode(&value) != nil {
		return string(arguments)
	}
	return prompt.EncodeJSON(truncateStrings(value, stringLimit))
}

// truncateStrings shortens each string of a decoded JSON value to limit bytes, in place.
func truncateStrings(value any, limit int) any {
	switch value := value.(type) {
	case string:
		return textutil.Truncate(value, limit)
	case []any:
		for i, element := range value {
			value[i] = truncateStrings(element, limit)
		}
	case map[string]any:
		for key, element := range value {
			value[key] = truncateStrings(element, limit)
		}
	}
	return value
}
