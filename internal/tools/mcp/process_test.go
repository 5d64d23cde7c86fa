package mcp

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMessageFilterSkipsLogLines(t *testing.T) {
	const messages = `{"result":{},"jsonrpc":"2.0","id":1}` + "\n" + `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"
	const logLines = `{"error": "no cache yet"}
{"id": 7, "method": "GET"}
{"result": "truncated
{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"parse error"}}
{"jsonrpc":"2.0","id":1,"result":{}} was sent
`
	var logOutput strings.Builder
	passed, err := io.ReadAll(newMessageFilter(io.NopCloser(strings.NewReader(logLines+messages)), &logOutput))
	require.NoError(t, err)
	require.Equal(t, messages, string(passed))
	require.Equal(t, logLines, logOutput.String())
}
