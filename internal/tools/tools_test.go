package tools

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/workspace"
)

type noBlobs struct{ workspace.BlobStore }

func (noBlobs) GetJSON(context.Context, edict.Hash, any) error { return nil }

func TestCallRejectsInvalidInput(t *testing.T) {
	files, err := workspace.NewLoader(noBlobs{}).Open(t.Context(), edict.Layers{}, "")
	require.NoError(t, err)
	execCtx := &ExecutionContext{Files: files, ConcurrentSteps: edict.Steps{{ID: "s2", Outputs: []string{"docs"}}}}
	call := func(name, arguments string) (string, error) {
		return Call(t.Context(), execCtx, FilterByName(FileToolNames...), llm.ToolCall{Name: name, Arguments: json.RawMessage(arguments)})
	}
	_, err = call("write_file", `{"path": "a.txt", "content": "one\r\ntwo\r\ntwo\r\n"}`)
	require.NoError(t, err)
	for expected, invalidCall := range map[string][2]string{
		`"content" is required`: {"write_file", `{"path": "a.txt"}`},
		"belongs to step s2":    {"write_file", `{"path": "docs/a.md", "content": ""}`},
		"would collide":         {"write_file", `{"path": "A.txt", "content": ""}`},
		"more than once":        {"edit_file", `{"path": "a.txt", "old": "two", "new": ""}`},
		"does not occur":        {"edit_file", `{"path": "a.txt", "old": "three", "new": ""}`},
		"leaves the workspace":  {"read_file", `{"path": "../a.txt"}`},
		`no tool "run"`:         {"run", `{"command": "true"}`},
	} {
		_, err := call(invalidCall[0], invalidCall[1])
		require.ErrorContains(t, err, expected)
	}
	_, err = call("edit_file", `{"path": "a.txt", "old": "one\ntwo", "new": "1\n2"}`)
	require.NoError(t, err)
	text, err := call("read_file", `{"path": "./a.txt"}`)
	require.NoError(t, err)
	require.Equal(t, "1\r\n2\r\ntwo\r\n", text)
}

func TestPaginatePreservesText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(rapid.StringOf(rapid.RuneFrom([]rune("a茶\n"))).Draw(t, "piece"), rapid.IntRange(0, 20_000).Draw(t, "times"))
		pages := paginate(text)
		require.True(t, strings.Join(pages, "") == text)
		for _, page := range pages {
			require.True(t, len(page) <= PageSize && IsText([]byte(page)))
		}
	})
}
