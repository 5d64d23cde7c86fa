package tools

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
)

func TestCallAllRunsAdjacentParallelCallsConcurrently(t *testing.T) {
	var barrier sync.WaitGroup
	var finishedCount atomic.Int64
	barrier.Add(2)
	parallel := NewRemoteTool("parallel", "", nil, func(_ context.Context, arguments json.RawMessage) (string, error) {
		barrier.Done()
		barrier.Wait()
		finishedCount.Add(1)
		return string(arguments), nil
	})
	parallel.Parallel = true
	serial := NewRemoteTool("serial", "", nil, func(context.Context, json.RawMessage) (string, error) {
		require.EqualValues(t, 2, finishedCount.Load())
		return "last", nil
	})

	results := CallAll(t.Context(), nil, []Tool{parallel, serial}, []llm.ToolCall{
		{Name: "parallel", Arguments: json.RawMessage("1")}, {Name: "parallel", Arguments: json.RawMessage("2")}, {Name: "serial"},
	})
	require.Equal(t, []Result{{Text: "1"}, {Text: "2"}, {Text: "last"}}, results)
}

func TestCallDoesNotRunWithInvalidArguments(t *testing.T) {
	execCtx := &ExecutionContext{}
	_, err := Call(t.Context(), execCtx, FilterByName(Finish), llm.ToolCall{Name: Finish, Arguments: json.RawMessage("{}"), InvalidReason: "truncated"})
	require.ErrorContains(t, err, "truncated")
	require.Nil(t, execCtx.Report)
}

func TestBuiltinToolProperties(t *testing.T) {
	var readOnly, slow []string
	for _, tool := range FilterByName(ListNames()...) {
		require.Contains(t, string(tool.Schema()), `"properties"`, tool.Name)
		require.NotContains(t, string(tool.Schema()), "additionalProperties", tool.Name)
		if tool.ReadOnly {
			readOnly = append(readOnly, tool.Name)
		}
		if tool.Slow {
			slow = append(slow, tool.Name)
		}
	}
	require.Equal(t, []string{"list_files", "read_file", "search", ReadSkill, SkillStats}, readOnly)
	require.Equal(t, []string{Run, Fetch}, slow)
}

func TestIsSameCallIgnoresFormatting(t *testing.T) {
	call := llm.ToolCall{Name: "search", Arguments: json.RawMessage(`{"a":1,"b":2}`)}
	require.True(t, IsSameCall(call, llm.ToolCall{Name: "search", Arguments: json.RawMessage(`{"b": 2, "a": 1}`)}))
	require.False(t, IsSameCall(call, llm.ToolCall{Name: "search", Arguments: json.RawMessage(`{"a":1}`)}))
	require.False(t, IsSameCall(call, llm.ToolCall{Name: "other", Arguments: call.Arguments}))
}

func TestSummarizeArguments(t *testing.T) {
	for arguments, expected := range map[string]string{`{"command":"cd a\nmake"}`: "cd a make", `{"path":"a","pattern":"b"}`: "b", `{"name":1}`: `{"name":1}`} {
		require.Equal(t, expected, SummarizeArguments(llm.ToolCall{Arguments: json.RawMessage(arguments)}))
	}
}

func TestUnknownArgumentListsArguments(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{"a.py": "one"})
	require.Equal(t, `bad arguments: there is no argument "replaceAll"; the arguments are: path, old, new, replace_all`,
		mustFail(t, execCtx, "edit_file", `{"path":"a.py","old":"one","new":"two","replaceAll":true}`))
	require.Contains(t, mustFail(t, execCtx, "read_file", `{"file_path":"a.py"}`), "the arguments are: path, offset, limit, page")
	require.Contains(t, mustFail(t, execCtx, Run, `{"command":"true","timeout_seconds":-1}`), "timeout_seconds is -1")
}
