package tools

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
)

func TestOnlyStepsRunCommandsInBackground(t *testing.T) {
	stepRun := FilterByName(Run)
	require.JSONEq(t, `{"type": "object", "required": ["command"], "properties": {
		"command": {"type": "string"}, "timeout_seconds": {"type": "number"}, "background": {"type": "boolean"}}}`, string(stepRun[0].Schema()))
	call := llm.ToolCall{Name: Run, Arguments: json.RawMessage(`{"command": "true", "background": true}`)}

	_, err := Call(t.Context(), &ExecutionContext{}, []Tool{ThrowawayRun}, call)
	require.ErrorContains(t, err, `there is no argument "background"`)
	_, err = Call(t.Context(), &ExecutionContext{}, stepRun, call)
	require.ErrorContains(t, err, "background is not supported")
}
