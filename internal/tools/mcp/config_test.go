package mcp

import (
	"os"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
)

const otherClientConfig = "\ufeff" + `{
	// from another client
	"globalShortcut": "",
	"mcpServers": {
		"files": {"type": "stdio", "command": "npx", "args": ["-p", 80, "--api-key", "literal-key", "${env:DIR}"], "autoApprove": [], "timeout": 60},
		"maps": {"serverUrl": "https://${HOST:-maps.example}/mcp?key=${KEY}", "headers": {"X-Trace": true}},
		"off": {"command": "x", "disabled": true},
	},
}`

func TestLoadOtherClientConfig(t *testing.T) {
	pool := newTestPool(t, nil, map[string]string{"DIR": "/srv/documents", "KEY": "abcdef"})
	require.NoError(t, os.WriteFile(pool.configPath(), []byte(strings.ReplaceAll(otherClientConfig, "\n", "\r\n")), 0o600))
	servers, err := pool.ListServers()
	require.NoError(t, err)
	require.Equal(t, []string{"files", "maps"}, servers)

	entries, err := readConfigFile(pool.configPath())
	require.NoError(t, err)
	files, err := entries["files"].resolve(pool.home, pool.env)
	require.NoError(t, err)
	require.Equal(t, []string{"-p", "80", "--api-key", "literal-key", "/srv/documents"}, files.args)
	require.Equal(t, "[secret] on port 80", files.secrets.redact("literal-key on port 80"))
	maps, err := entries["maps"].resolve(pool.home, pool.env)
	require.NoError(t, err)
	require.Equal(t, "https://maps.example/mcp?key=[secret]", maps.secrets.redact(maps.address.String()))
	require.Equal(t, map[string]string{"X-Trace": "true"}, maps.headers)
}

func TestMissingConfigFile(t *testing.T) {
	servers, err := NewPool(config.Home(t.TempDir()), os.Getenv).ListServers()
	require.NoError(t, err)
	require.Empty(t, servers)
}

func TestInvalidConfigErrors(t *testing.T) {
	for source, cause := range map[string]string{
		"{\n\"mcpServers\": {\"s\": {\"env\": {\"K\": sensitive}}}}":  "line 2, column 35",
		`{"mcpServers": {"s": {"command": "C:\sensitive\x.exe"}}}`:    "double each backslash",
		`{"s": {"command": "x"}}`:                                     `must be listed as {"mcpServers"`,
		strings.Repeat("[", 1<<20):                                    `must be listed as {"mcpServers"`,
		`{"mcpServers": {"s": {"command": "x", "args": "-y"}}}`:       `server "s": "args" has the wrong form`,
		`{"mcpServers": {"s": {"command": "x", "url": "sensitive"}}}`: `server "s": give either command or url`,
		`{"mcpServers": {"s": {"url": "ws://sensitive"}}}`:            `server "s": url must be`,
		`{"servers": {"s": {"command": "${input:program}"}}}`:         `server "s": ${input:program} is not set`,
		`{"mcpServers": {"t": {}}}`:                                   `has no server "s", or it is disabled; there are: t`,
	} {
		pool := newTestPool(t, nil, nil)
		require.NoError(t, os.WriteFile(pool.configPath(), []byte(source), 0o600))
		_, err := pool.ListTools(t.Context(), "s")
		require.ErrorContains(t, err, cause)
		require.ErrorContains(t, err, pool.configPath())
		require.NotContains(t, err.Error(), "sensitive")
		require.True(t, i18n.IsInvalid(err))
	}
}

func FuzzParse(f *testing.F) {
	f.Add(strings.TrimPrefix(otherClientConfig, "\ufeff"))
	f.Fuzz(func(t *testing.T, source string) {
		entries, _ := parseConfig([]byte(source))
		for _, e := range entries {
			if s, err := e.resolve("home", strings.ToLower); err == nil {
				require.NotEqual(t, s.command == "", s.address == nil)
			}
		}
	})
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	name := rapid.OneOf(rapid.StringMatching(`[a_.图-]{0,4}`), rapid.StringMatching(`a{22,70}[ab_]{0,2}`))
	rapid.Check(t, func(t *rapid.T) {
		server, tool, otherServer, otherTool := name.Draw(t, "server"), name.Draw(t, "tool"), name.Draw(t, "other server"), name.Draw(t, "other tool")
		full, other := formatToolName(server, tool), formatToolName(otherServer, otherTool)
		require.Regexp(t, `^[A-Za-z0-9_-]{1,64}$`, full)
		require.Equal(t, server == otherServer && tool == otherTool, full == other)
		require.Equal(t, full == other, Match(full, other))
		require.Equal(t, server == otherServer, Match(formatServerPrefix(server)+"*", other))
	})
}

func TestMatch(t *testing.T) {
	for pattern, matches := range map[string]bool{
		"mcp__web": true, "mcp__web__*": true, "mcp__web__page.get": true,
		"mcp__we": false, "mcp__web__page": false, "mcp__web__page*": false, "mcp__web__": false, "mcp__*": false, "mcp__": false, "web": false, "": false,
	} {
		require.Equal(t, matches, Match(pattern, formatToolName("web", "page.get")), pattern)
	}
}

func TestNewToolCompletesAndRedactsSchema(t *testing.T) {
	require.JSONEq(t, `{"type":"object","properties":{}}`, string(newTool("s", &sdk.Tool{Name: "t"}, nil).Schema))
	schema := object{"properties": object{"key": object{"enum": []any{"sensitive-value"}}}}
	tool := newTool("s", &sdk.Tool{Name: "t", Description: "Uses sensitive-value.", InputSchema: schema}, secretSet{"sensitive-value": {}})
	require.JSONEq(t, `{"type":"object","properties":{"key":{"enum":["[secret]"]}}}`, string(tool.Schema))
	require.Equal(t, "Uses [secret].", tool.Description)
}
