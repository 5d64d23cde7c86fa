package mcp

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestIsWebSearch(t *testing.T) {
	for name, expected := range map[string]bool{
		"mcp__brave__brave_web_search": true, "mcp__web-search__brave_news_search": true,
		"mcp__files__search_files": false, "mcp__web__send": false, "mcp__web__research_notes": false,
	} {
		require.Equal(t, expected, Tool{Name: name}.IsWebSearch(), name)
	}
	require.True(t, Tool{Name: "mcp__tavily__tavily_search", Description: "Search the web."}.IsWebSearch())
}

func TestParseSearchHits(t *testing.T) {
	for _, result := range []string{
		"{\"url\": \"https://a.example/\", \"title\": \"one\"}\n\n{\"url\": \"https://b.example/\", \"title\": \"two\"}",
		`{"query": "echo", "results": [{"link": "https://a.example/", "title": "one"}, {"link": "https://b.example/", "title": "two"}]}`,
		"Results for echo\n\nTitle: one\nURL: https://a.example/\n\nTitle: two\nURL: https://b.example/",
	} {
		hits := ParseSearchHits(result)
		require.Len(t, hits, 2, result)
		require.Equal(t, "https://b.example/", hits[1].URL)
		require.Contains(t, hits[0].Text, "one")
		require.NotRegexp(t, "two|echo", hits[0].Text)
	}
}

func TestParseBrowserPage(t *testing.T) {
	const header = "### Page\n- Page URL: https://a.example/p\n"
	page, ok := ParseBrowserPage(header + "### Snapshot r1\n- link \"Team\" [ref=e3]:\n  - /url: /team\n")
	require.True(t, ok)
	require.Equal(t, []string{"https://a.example/team"}, page.Links)
	require.NotContains(t, page.Text, "e3")
	for _, result := range []string{header + "- HTTP status: 404", "### Page\n- Page URL: about:blank", "### Result\nWaited for \n" + header} {
		_, ok := ParseBrowserPage(result)
		require.False(t, ok, result)
	}
}

func FuzzParseWebResults(f *testing.F) {
	f.Add("### Page\n- Page URL: https://a.example/p\n- /url: ../%zz\n\n[{\"url\": \"x\"}]")
	f.Fuzz(func(t *testing.T, result string) {
		if page, ok := ParseBrowserPage(result); ok {
			require.Contains(t, result, page.URL)
		}
		for _, hit := range ParseSearchHits(result) {
			require.NotEmpty(t, hit.URL)
		}
	})
}

func TestAddToConfigKeepsOtherServers(t *testing.T) {
	for source, serverCount := range map[string]int{
		"": 1, "{}": 1, `{"servers": {"a": {"command": "a"}}}`: 2, `{"mcpServers": {"web-search": {"disabled": true}}}`: 1,
	} {
		path := filepath.Join(t.TempDir(), "mcp.json")
		require.NoError(t, os.WriteFile(path, []byte(source), 0o600))
		updated, err := NewSearchPreset().addToConfig(path)
		require.NoError(t, err)
		require.True(t, json.Valid(updated), "standard JSON stays standard")
		entries, err := parseConfig(updated)
		require.NoError(t, err)
		require.Len(t, entries, serverCount, source)
		require.Equal(t, "npx", entries["web-search"].Command)
	}
}
