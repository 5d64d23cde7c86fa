package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/llm"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/credentials"
)

// Limits on the text of a tool event, and on the error within it.
const (
	maxToolEventBytes = 500
	maxToolErrorBytes = 200
)

const toolErrorPrefix = prompt.ToolErrorPrefix

func (c *conversation) newExecutionContext() *tools.ExecutionContext {
	return &tools.ExecutionContext{
		Files: c.Files, Masker: c.loadMasker(), ReadOverflow: c.readOverflow, OpenSkill: c.openSkill, GetSkillStats: c.formatSkillStats,
	}
}

// callTools runs a reply's tool calls, and adds one result message for each. A call of the "finish" tool is ignored if
// another call in the reply has failed.
func (c *conversation) callTools(ctx context.Context, execCtx *tools.ExecutionContext, calls []llm.ToolCall) {
	hasFailed, finishIndex := false, -1
	for i, callResult := range tools.CallAll(ctx, execCtx, c.tools, calls) {
		// An MCP server or a page may return a credential that is also in the user's files.
		call, result, err := calls[i], execCtx.Masker.MaskKnown(callResult.Text), callResult.Err
		if store.IsUnavailable(err) {
			c.Snapshot.RecordError(err) // the model cannot fix this, so the turn is retried
		}
		event := c.Turn.NewEvent(edict.EventTool, call.Name+" "+tools.SummarizeArguments(call))
		event.ToolStatus = edict.ToolSucceeded
		if err != nil {
			failure := execCtx.Masker.MaskKnown(err.Error())
			hasFailed, result = true, toolErrorPrefix+failure
			event.ToolStatus = edict.ToolFailed
			event.Text += " ✗ " + textutil.TruncateLine(failure, maxToolErrorBytes)
		}
		event.Text = textutil.TruncateLine(event.Text, maxToolEventBytes)
		if call.Name == tools.Finish && err == nil {
			finishIndex = i
		} else {
			c.events = append(c.events, event)
		}
		c.response.Messages = append(c.response.Messages, llm.Message{Role: llm.ToolResult, CallID: call.ID, Content: result})
	}
	c.response.Messages = append(c.response.Messages, execCtx.TakeImageMessages()...)
	if hasFailed && finishIndex >= 0 {
		execCtx.Report, c.response.Messages[finishIndex].Content = nil, "Not finished, because a call in this reply failed. Put that right first."
	}
}

func (c *conversation) openSkill(ctx context.Context, name string) (*workspace.Workspace, error) {
	i := slices.IndexFunc(c.Agent.Skills, func(skill agents.Skill) bool { return skill.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("you have no skill %q", name)
	}
	return c.Loader.Open(ctx, edict.Layers{Base: c.Agent.Skills[i].Files}, "")
}

// formatSkillStats implements the skill_stats tool.
func (e *Engine) formatSkillStats(ctx context.Context) (string, error) {
	stats, err := e.Store.Orgs.ListSkillStats(ctx)
	if len(stats) == 0 {
		return "No skill agent has been called yet.", err
	}
	var lines []string
	for _, row := range stats {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s@%.8s, called by %s: %d calls, %d failures, %.2f s in all. %s",
			row.Skill, row.Version, row.Agent, row.CallCount, row.FailureCount, row.Seconds, row.LastError)))
	}
	return strings.Join(lines, "\n"), err
}

// loadMasker returns the edict's masker. Its credential scan ignores values that the agent wrote, such as a test password.
func (c *conversation) loadMasker() *credentials.Masker {
	return c.Snapshot.LoadMasker().WithVisibleTexts(c.thread.ListCallArguments()...)
}
