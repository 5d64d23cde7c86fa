package acp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// reportUpdates passes updates to a new reporter, and returns it with the tool calls that it reported.
func reportUpdates(updates ...string) (*reporter, []ToolCall) {
	var calls []ToolCall
	r := newReporter(Request{OnToolCall: func(call ToolCall) { calls = append(calls, call) }})
	r.start("s")
	for _, update := range updates {
		r.handleUpdate([]byte(`{"sessionId":"s","update":{` + update + `}}`))
	}
	r.stop()
	return r, calls
}

func formatTextUpdate(text string) string {
	return `"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"` + text + `"}`
}

const (
	callStart  = `"sessionUpdate":"tool_call","toolCallId":"c",`
	callUpdate = `"sessionUpdate":"tool_call_update","toolCallId":"c",`
)

func TestReporterMergesUpdatesAndReportsEachCallOnce(t *testing.T) {
	r, calls := reportUpdates(
		formatTextUpdate("before"),
		callStart+`"kind":"execute","title":"ls"`,
		callUpdate+`"_meta":{"terminal_output_delta":{"data":"a"}}`,
		callUpdate+`"_meta":{"terminal_output_delta":{"data":"b"}},"status":"completed","rawOutput":{"exit_code":0}`,
		callStart+`"title":"the same ID","status":"failed","rawOutput":{"error":1}`,
		formatTextUpdate("after"),
		callUpdate+`"status":"completed"`,
	)
	require.Equal(t, []ToolCall{
		{ID: "c", Kind: "execute", Title: "ls", Command: "ls", Output: "ab"},
		{ID: "c", Kind: "other", Title: "the same ID", Output: `{"error":1}`, HasFailed: true},
	}, calls)
	require.Equal(t, "after", r.getFinalText())
}

func TestReporterBoundsRetainedOutput(t *testing.T) {
	long := strings.Repeat("长", maxFinalTextBytes/2)
	updates := []string{callStart + `"kind":"execute","title":"` + long + `","rawInput":{"command":"` + long + `"},"rawOutput":"` + long + `end"`}
	for index := range 2 * maxTrackedCalls {
		updates = append(updates, fmt.Sprintf(`"sessionUpdate":"tool_call","toolCallId":"%d"`, index))
	}
	r, calls := reportUpdates(append(updates, formatTextUpdate(long), formatTextUpdate(long))...)
	require.Len(t, r.calls, maxTrackedCalls)
	require.Len(t, calls, 2*maxTrackedCalls+1)
	require.Nil(t, calls[0].Input)
	require.LessOrEqual(t, len(calls[0].Title), maxTitleBytes)
	require.LessOrEqual(t, len(calls[0].Command), maxInputBytes)
	require.LessOrEqual(t, len(calls[0].Output), maxOutputBytes)
	require.True(t, strings.HasSuffix(calls[0].Output, "长end"))
	require.Len(t, r.getFinalText(), maxFinalTextBytes/len("长")*len("长"))
}

func FuzzReporter(f *testing.F) {
	f.Add(callStart+`"kind":"execute","rawInput":{"command":["ls"]}`, callUpdate+`"content":[{"type":"content"},null]`)
	f.Add(formatTextUpdate("text"), `"sessionUpdate":"agent_message_chunk","content":null`)
	f.Fuzz(func(t *testing.T, first, second string) {
		_, calls := reportUpdates(first, second)
		require.LessOrEqual(t, len(calls), 2)
	})
}
