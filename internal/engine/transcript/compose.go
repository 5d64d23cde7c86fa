package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/llm"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
)

// Limits on the summary of the compacted turns, and on each kind of line in it.
const (
	maxSummaryLines    = 40
	maxReplyBytes      = 300
	maxToolResultBytes = 100
	maxFeedbackBytes   = 400
)

// DescribeTools converts the granted tools to the definitions that are sent to a model.
func DescribeTools(granted []tools.Tool) (definitions []llm.Tool) {
	for _, tool := range granted {
		definitions = append(definitions, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema()})
	}
	return definitions
}

// Compose returns this turn's request, which ends with update, and its Reply without the message.
//
// Above tokenLimit, the oldest turns are compacted into a summary. It compacts whole turns, so that no call loses its
// result, and never the initial prompt, which holds the edict and the task. It frees half the capacity at once, because each
// compaction invalidates the provider's cache.
func (t *Thread) Compose(availableTools []llm.Tool, update UserUpdate, tokenLimit int) ([]llm.Message, Reply) {
	reply := Reply{UserUpdate: update, CompactedCount: t.CompactedCount(), TokenLimit: t.previousTurn().Reply.TokenLimit}
	if len(t.History) == 0 {
		reply.InitialPrompt = new(t.InitialPrompt)
	}
	estimateTokens := func(compactedCount int) int {
		return llm.EstimateInput(t.buildMessages(compactedCount, update), availableTools)
	}
	tokenLimit = min(tokenLimit, cmp.Or(reply.TokenLimit, tokenLimit))
	if len(t.History) > 0 && estimateTokens(reply.CompactedCount) > tokenLimit {
		targetTokens := (estimateTokens(len(t.History)) + tokenLimit) / 2
		for reply.CompactedCount < len(t.History)-1 && estimateTokens(reply.CompactedCount) > targetTokens {
			reply.CompactedCount++
		}
		if estimateTokens(reply.CompactedCount) > tokenLimit {
			reply.CompactedCount = len(t.History)
		}
		reply.TokenLimit = tokenLimit
	}
	return t.buildMessages(reply.CompactedCount, update), reply
}

func (t *Thread) buildMessages(compactedCount int, update UserUpdate) []llm.Message {
	messages := []llm.Message{{Role: llm.System, Content: t.InitialPrompt.System}, {Role: llm.User, Content: t.InitialPrompt.User + t.summarizeTurns(compactedCount), Images: t.InitialPrompt.Images}}
	for _, turn := range t.History[compactedCount:] {
		messages = appendUserUpdate(messages, turn.Reply.UserUpdate)
		messages = append(append(messages, turn.Reply.Message), turn.Response.Messages...)
	}
	return appendUserUpdate(messages, update)
}

func appendUserUpdate(messages []llm.Message, update UserUpdate) []llm.Message {
	if update.Text == "" {
		return messages
	}
	return append(messages, llm.Message{Role: llm.User, Content: update.Text})
}

func (t *Thread) summarizeTurns(compactedCount int) string {
	if compactedCount == 0 {
		return ""
	}
	var lines []string
	var updates strings.Builder
	for _, turn := range t.History[:compactedCount] {
		if text := turn.Reply.UserUpdate.Text; text != "" {
			updates.WriteString("\n\n" + text)
		}
		if content := textutil.TruncateLine(turn.Reply.Message.Content, maxReplyBytes); content != "" {
			lines = append(lines, "You said: "+content)
		}
		for i, message := range turn.Response.Messages {
			if calls := turn.Reply.Message.Calls; i < len(calls) {
				lines = append(lines, fmt.Sprintf("%s %s → %s", calls[i].Name, tools.SummarizeArguments(calls[i]), textutil.TruncateLine(message.Content, maxToolResultBytes)))
			} else {
				lines = append(lines, "The court said: "+textutil.TruncateLine(message.Content, maxFeedbackBytes))
			}
		}
	}
	return updates.String() + "\n\n# Your earlier turns, in outline\nThe files hold what you wrote. Read again whatever you need.\n" +
		strings.Join(lines[max(len(lines)-maxSummaryLines, 0):], "\n")
}

// How many repeats of a call, with the same file changes, count as a loop. maxIdenticalResults also requires equal results.
// maxIdenticalCalls does not, since a timestamp in a command's output makes every result different.
const (
	maxIdenticalResults = 3
	maxIdenticalCalls   = 6
)

// IsLooping reports whether this turn, given its response, is part of a loop. Compacted turns do not count, because the
// agent no longer has their results and must repeat a call to get one.
func (t *Thread) IsLooping(response *Response) bool {
	identicalResults, identicalCalls := 1, 1
	for _, turn := range t.History[t.Reply.CompactedCount:] {
		if turn.Response.Rejected || turn.Response.Outcome.Changes != response.Outcome.Changes ||
			!slices.EqualFunc(turn.Reply.Message.Calls, t.Reply.Message.Calls, tools.IsSameCall) {
			continue
		}
		identicalCalls++
		if slices.EqualFunc(turn.Response.Messages, response.Messages, func(a, b llm.Message) bool { return a.Content == b.Content }) {
			identicalResults++
		}
	}
	return identicalResults >= maxIdenticalResults || identicalCalls >= maxIdenticalCalls
}
