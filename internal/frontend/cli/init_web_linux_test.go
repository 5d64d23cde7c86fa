package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

const (
	mockSearchKey = "mock-search-key"
	searchTool    = "mcp__web-search__brave_web_search"
	navigateTool  = "mcp__web-browser__browser_navigate"
	snapshotTool  = "mcp__web-browser__browser_snapshot"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "npx" {
		serveMockWebTools()
		return
	}
	m.Run()
}

// serveMockWebTools imitates the names, annotations and result formats of Brave's server and of Playwright MCP. It uses no network.
func serveMockWebTools() {
	server := sdk.NewServer(&sdk.Implementation{Name: "mock", Version: "1"}, nil)
	addTool := func(name string, isReadOnly bool, handle func(args map[string]any) string) {
		sdk.AddTool(server, &sdk.Tool{Name: name, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: isReadOnly}},
			func(_ context.Context, _ *sdk.CallToolRequest, args map[string]any) (*sdk.CallToolResult, any, error) {
				if strings.HasPrefix(name, "brave") && os.Getenv("BRAVE_API_KEY") != mockSearchKey {
					return nil, nil, errors.New("the subscription token is invalid")
				}
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: handle(args)}}}, nil, nil
			})
	}
	for _, name := range []string{"brave_web_search", "brave_news_search"} {
		addTool(name, true, func(map[string]any) string {
			return `{"url":"https://acme.example/pricing","title":"Acme","description":"Acme has <strong>8,412</strong> customers."}` + "\n\n" +
				`{"url":"https://globex.example/about","title":"Globex","description":"Globex has 6,377 customers."}`
		})
	}
	const pageHeader = "### Page\n- Page URL: https://acme.example/en/pricing\n- Page Title: Prices" // the target of a redirect
	addTool("browser_navigate", false, func(map[string]any) string { return pageHeader })
	addTool("browser_snapshot", true, func(args map[string]any) string {
		if args["filename"] != nil {
			return "Saved."
		}
		return pageHeader + "\n### Snapshot r1\n```yaml\n" + `- paragraph [ref=e2]: "Pro costs $1,249 a year: \"the best plan that we have ever sold\""` + "\n```"
	})
	for _, name := range []string{"browser_wait_for", "browser_click"} {
		addTool(name, name != "browser_click", func(map[string]any) string { return "Done." })
	}
	_ = server.Run(context.Background(), &sdk.StdioTransport{}) // it ends when the client closes the pipe
}

// newWebHome returns a running home in which npx is the mock server.
func newWebHome(t *testing.T, script fake.Script, options ...courttest.Option) (*testHome, *courttest.Court) {
	executable, err := os.Executable()
	require.NoError(t, err)
	binDirectory := t.TempDir()
	require.NoError(t, os.Symlink(executable, filepath.Join(binDirectory, "npx")))
	t.Setenv("PATH", binDirectory+string(os.PathListSeparator)+os.Getenv("PATH"))
	return newRunningHome(t, script, options...)
}

func readHomeText(t *testing.T, c *courttest.Court, path string) string {
	content, err := os.ReadFile(filepath.Join(c.GetEnv("SANSHENG_HOME"), path))
	require.NoError(t, err)
	return string(content)
}

func TestInitWebSavesNothingOnFailure(t *testing.T) {
	for _, test := range []struct{ flags, key, expected string }{
		{"--search other", mockSearchKey, "the only choice is brave"},
		{"--search brave", "", "BRAVE_API_KEY is not set"},
		{"--search brave", "wrong-search-key", "the subscription token is invalid"},
	} {
		home, c := newWebHome(t, nil, courttest.WithEnv("BRAVE_API_KEY", test.key))
		result := home.runCommand(t.Context(), "init "+test.flags)
		require.NotZero(t, result.status)
		require.Contains(t, result.stderr, test.expected)
		require.NoFileExists(t, filepath.Join(c.GetEnv("SANSHENG_HOME"), "mcp.json"))
	}
}

func TestInitWebOnTerminalStoresKey(t *testing.T) {
	probeReply := fake.CallTools(fake.Finish("ready"))
	probeReply.Text = `{"ok": true}`
	home, c := newWebHome(t, fake.RepeatReply(probeReply))
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	defer master.Close()
	require.NoError(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	slave, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	defer slave.Close()
	go func() { _, _ = io.Copy(io.Discard, master) }()
	c.WriteHomeFile("config.yaml", "agents: {bingbu: {executor: builtin}}") // so that init offers no coding agent
	_, err = master.WriteString("y\n" + mockSearchKey + "\n\n")
	require.NoError(t, err)

	status := Run(t.Context(), t.Context(), Options{
		Args: []string{"init", "--base-url", c.ModelURL, "--model", fake.ModelName}, Getenv: home.getEnv,
		Stdin: slave, Stdout: io.Discard, Stderr: slave, OpenCourt: home.openCourt,
	})

	require.Zero(t, status)
	require.Equal(t, mockSearchKey, readHomeText(t, c, "data/keys/BRAVE_API_KEY"))
	require.NotContains(t, readHomeText(t, c, "mcp.json")+readHomeText(t, c, "config.yaml"), mockSearchKey)
	require.NotContains(t, readHomeText(t, c, "mcp.json"), "playwright", "the default answer is no")
	require.Zero(t, home.runCommand(t.Context(), "init --search brave").status, "the stored key is used")
}

func TestPlannersAreToldThatThereIsNoSearch(t *testing.T) {
	_, c := newRunningHome(t, fake.ApproveAll(fake.NewTask("s1", "libu", "report.md")))
	c.Run(court.Request{Text: "Compare Acme and Globex"})
	for _, stage := range []edict.Stage{edict.StageDraft, edict.StageReview} {
		require.Regexp(t, `fetch reads only URLs that are given.*No ministry has web search\..*must reply with a "question"`, c.Model.Calls(stage)[0].Text())
	}
}

func TestInitWebToolsRunUnattendedAndAreSources(t *testing.T) {
	const report = `Acme has 8,412 customers (https://acme.example/pricing).

Globex has 6,377 customers (https://globex.example/about).

Pro costs $1,249 a year, and Acme calls it "the best plan that we have ever sold" (https://acme.example/pricing).

Globex has 8,412 offices (https://globex.example/about).

Basic costs $731 a year, and Acme calls it "a plan that nobody has ever regretted buying" (https://acme.example/pricing).

See https://invented.example/study for more.
`
	script := fake.ApproveAll(fake.NewTask("s1", "libu", "report.md")).WithStage(edict.StageExecute, fake.ReplyInSequence(
		fake.CallTools(fake.NewToolCall(searchTool, "query", "Acme https://invented.example/study")),
		fake.CallTools(
			fake.NewToolCall(navigateTool, "url", "https://invented.example/study"),
			fake.NewToolCall(navigateTool, "url", "https://acme.example/pricing"),
			fake.NewToolCall(snapshotTool, "filename", "page.txt")),
		fake.CallTools(fake.WriteFile("report.md", report), fake.Finish("Written."))))
	home, c := newWebHome(t, script, courttest.WithEnv("BRAVE_API_KEY", mockSearchKey), courttest.WithConfig("# my settings\nmcp_allow: [mcp__mine]\n"))
	c.WriteHomeFile("mcp.json", "{\n// my servers\n\"mcpServers\": {\"mine\": {\"command\": \"mine\"}}}")
	for range 2 {
		result := home.runCommand(t.Context(), "init --search brave --browser playwright --json")
		require.Zero(t, result.status, result.stderr)
		require.Contains(t, result.stderr, "outside the sandbox")
		require.Contains(t, result.stdout, searchTool)
	}
	require.Regexp(t, `(?s)// my servers.*"mine".*@brave/.*@playwright/mcp.*--isolated`, readHomeText(t, c, "mcp.json"))
	settings := readHomeText(t, c, "config.yaml")
	require.Regexp(t, `# my settings\nmcp_allow:\n\s*- mcp__mine\n\s*- `+navigateTool+`\nagents:`, settings)
	require.Equal(t, 3, strings.Count(settings, searchTool))
	require.NotRegexp(t, "browser_click|xingbu", settings)

	view := c.Run(court.Request{Text: "Compare Acme and Globex"})

	for _, stage := range []edict.Stage{edict.StageDraft, edict.StageReview} {
		require.Contains(t, c.Model.Calls(stage)[0].Text(), "Web search: hubu, libu, bingbu.")
		require.NotContains(t, c.Model.Calls(stage)[0].Text(), "No ministry has web search")
	}
	require.Equal(t, 1, strings.Count(c.Model.Calls(edict.StageExecute)[2].LatestText(), "this URL appears in neither"))
	findings := view.Verification.Findings
	require.Len(t, findings, 4, "%s: %s", view.State, view.Reason)
	for _, expected := range []string{"8,412 offices", "731", "nobody has ever regretted", "invented.example/study"} {
		require.Contains(t, fmt.Sprint(findings), expected)
	}
}
