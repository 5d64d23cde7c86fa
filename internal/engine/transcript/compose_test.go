package transcript

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
)

func newReadTurn(path, content string) Turn {
	call := llm.ToolCall{ID: "call", Name: "read_file", Arguments: fmt.Appendf(nil, `{"path":%q}`, path)}
	return Turn{
		Reply:    &Reply{Message: llm.Message{Role: llm.Assistant, Calls: []llm.ToolCall{call}}},
		Response: &Response{Messages: []llm.Message{{Content: content}}},
	}
}

func TestIsLooping(t *testing.T) {
	for name, test := range map[string]struct {
		pastResults    []string
		compactedCount int
		expected       bool
	}{
		"second identical read":                 {[]string{"x"}, 0, false},
		"third identical read":                  {[]string{"x", "x"}, 0, true},
		"fifth read with varying results":       {[]string{"1", "2", "3", "4"}, 0, false},
		"sixth read with varying results":       {[]string{"1", "2", "3", "4", "5"}, 0, true},
		"earlier reads were compacted":          {[]string{"x", "x", "x", "x", "x"}, 5, false},
		"third identical read after compaction": {[]string{"x", "x", "x"}, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			thread := Thread{Turn: newReadTurn("a.txt", "x")}
			thread.Reply.CompactedCount = test.compactedCount
			for _, result := range test.pastResults {
				thread.History = append(thread.History, newReadTurn("a.txt", result))
			}
			require.Equal(t, test.expected, thread.IsLooping(thread.Response))
		})
	}
}

func TestComposeCompactsOldestTurns(t *testing.T) {
	const tokenLimit = 4000
	thread := Thread{InitialPrompt: InitialPrompt{System: "persona", User: "task"}}
	for i := range 20 {
		thread.History = append(thread.History, newReadTurn(fmt.Sprintf("%d.txt", i), strings.Repeat("word ", 400)))
	}

	messages, reply := thread.Compose(nil, UserUpdate{}, tokenLimit)

	require.LessOrEqual(t, llm.EstimateInput(messages, nil), tokenLimit)
	require.Positive(t, reply.CompactedCount)
	require.Len(t, messages, 2+2*(len(thread.History)-reply.CompactedCount))
	require.True(t, strings.HasPrefix(messages[1].Content, "task"))
	require.Contains(t, messages[1].Content, "read_file 0.txt")
	require.Equal(t, thread.History[19].Reply.Message, messages[len(messages)-2])
}

func TestCompactionRetainsWholeUserUpdates(t *testing.T) {
	thread := Thread{InitialPrompt: InitialPrompt{System: "persona", User: "task"}}
	for i := range 2 * maxSummaryLines {
		thread.History = append(thread.History, newReadTurn(fmt.Sprintf("%d.txt", i), strings.Repeat("word ", 400)))
	}
	longText := strings.Repeat("use tabs\n", maxFeedbackBytes)
	thread.History[1].Reply.UserUpdate.Text = longText

	messages, reply := thread.Compose(nil, UserUpdate{Text: "add a manual"}, 6000)

	require.Greater(t, reply.CompactedCount, maxSummaryLines+1)
	require.Equal(t, 1, strings.Count(messages[1].Content, longText))
	require.Equal(t, llm.Message{Role: llm.User, Content: "add a manual"}, messages[len(messages)-1])
}
