package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/tailscale/hujson"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
)

// BrowserServer is the name in mcp.json of the browser that setup installs.
const BrowserServer = "web-browser"

// Preset is a vendor's own MCP server that setup can install.
type Preset struct {
	// Name is the value of setup's flag, and Server the name in mcp.json.
	Name, Server string
	// KeyVariable is empty for a server that needs no key.
	KeyVariable string

	// npxArgs pins the version, because the tools, flags and result formats belong to it.
	npxArgs, tools []string
	// probeArguments are those of a call of tools[0] that fails if the key or the browser is unusable.
	probeArguments string
}

// NewSearchPreset returns the preset of Brave Search.
func NewSearchPreset() Preset {
	return Preset{
		Name: "brave", Server: "web-search", KeyVariable: "BRAVE_API_KEY",
		npxArgs: []string{"-y", "@brave/brave-search-mcp-server@2.2.2", "--transport", "stdio"},
		tools:   []string{"brave_web_search", "brave_news_search"}, probeArguments: `{"query": "weather", "count": 1}`,
	}
}

// NewBrowserPreset returns the preset of Playwright MCP. It uses the Chromium on PATH, or else an installed Google Chrome.
func NewBrowserPreset() Preset {
	sandboxFlag := "--sandbox"
	if os.Geteuid() == 0 { // Chromium does not start its sandbox as root
		sandboxFlag = "--no-sandbox"
	}
	args := []string{
		"-y", "@playwright/mcp@0.0.88", "--headless", "--isolated", sandboxFlag, "--block-service-workers", "--no-webmcp",
		"--blocked-origins", "http://localhost:*;https://localhost:*;http://127.0.0.1:*;https://127.0.0.1:*",
		"--image-responses", "omit", "--codegen", "none", "--snapshot-mode", "none", "--output-max-size", "50000000",
	}
	for _, program := range []string{"chromium", "chromium-browser"} {
		if path, err := exec.LookPath(program); err == nil {
			args = append(args, "--executable-path", path)
			break
		}
	}
	return Preset{
		Name: "playwright", Server: BrowserServer, npxArgs: args,
		tools: []string{navigateTool, snapshotTool, waitTool}, probeArguments: `{"url": "about:blank"}`,
	}
}

// Install starts the preset's server, makes one call, and only then adds the server to mcp.json. An enabled entry of the same
// name is tested and kept. Install returns the tools to grant.
func (p Preset) Install(ctx context.Context, home config.Home, env config.Env) ([]Tool, error) {
	pool := NewPool(home, env)
	defer pool.Close()
	source, err := p.addToConfig(pool.configPath())
	if err != nil {
		return nil, err
	}
	pool.readEntries = func(string) (map[string]serverEntry, error) {
		return parseConfig(bytes.Clone(source)) // parsing erases the comments in place
	}
	var patterns []string
	for _, tool := range p.tools {
		patterns = append(patterns, formatToolName(p.Server, tool))
	}
	tools, err := pool.ListGrantedTools(ctx, patterns)
	if err != nil {
		return nil, err
	}
	probeIndex := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == patterns[0] })
	if _, err := pool.Call(ctx, tools[probeIndex], json.RawMessage(p.probeArguments)); err != nil {
		return nil, fmt.Errorf("call %s: %w", p.tools[0], err)
	}
	return tools, config.WriteText(pool.configPath(), source)
}

// addToConfig returns the content of the mcp.json at path with the preset's entry, and with its comments.
func (p Preset) addToConfig(path string) ([]byte, error) {
	entries, err := readConfigFile(path)
	if err != nil {
		return nil, err
	}
	source, err := config.ReadText(path)
	if _, exists := entries[p.Server]; exists || err != nil {
		return source, err
	}
	if len(bytes.TrimSpace(source)) == 0 {
		source = []byte("{\n}")
	}
	file, err := hujson.Parse(source)
	if err != nil {
		return nil, i18n.BadSettings.Invalid(path, err)
	}
	entry := map[string]any{"command": "npx", "args": p.npxArgs, "includeTools": p.tools}
	if p.KeyVariable != "" {
		entry["env"] = map[string]string{p.KeyVariable: "${" + p.KeyVariable + "}"}
	}
	operation := map[string]any{"op": "add", "path": "/mcpServers", "value": map[string]any{p.Server: entry}}
	for _, list := range []string{"/servers", "/mcpServers"} { // the last one takes precedence, as in parseConfig
		if file.Find(list) != nil {
			operation["path"], operation["value"] = list+"/"+p.Server, entry
		}
	}
	patch, err := json.MarshalIndent([]any{operation}, "", "\t")
	if err := cmp.Or(err, file.Patch(patch)); err != nil {
		return nil, i18n.BadSettings.Invalid(path, err)
	}
	file.Format()
	return file.Pack(), nil
}
