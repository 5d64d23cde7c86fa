package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/verify/trace"
	"sansheng/internal/tools/fetch"
	"sansheng/internal/tools/mcp"
)

// restrictBrowserCall returns the arguments to send to tool. The browser that setup installs runs without approval, so it
// follows the rules of fetch, and writes no file. Other servers get arguments unchanged.
func (s stepTurn) restrictBrowserCall(tool mcp.Tool, arguments json.RawMessage) (json.RawMessage, error) {
	if tool.Server != mcp.BrowserServer {
		return arguments, nil
	}
	var fields map[string]any
	if err := json.Unmarshal(arguments, &fields); err != nil && len(arguments) > 0 {
		return nil, errors.New("bad arguments: they must be a JSON object")
	}
	delete(fields, "filename")
	if tool.IsNavigation() {
		requested, _ := fields["url"].(string)
		address, err := fetch.Canonicalize(requested)
		if err != nil {
			return nil, fmt.Errorf("the call was not made: %w", err)
		}
		external := externalTools{stepTurn: s}
		if err := external.checkPageRequest(address, slices.Concat(s.thread.ListSources(), s.response.Sources)); err != nil {
			return nil, err
		}
		s.response.FetchCount++
		fields["url"] = address // without the fragment, which the page's script could read
	}
	return json.Marshal(fields)
}

// listResultLinks returns the URLs in an MCP tool's result, including a browser page's relative links.
func listResultLinks(tool mcp.Tool, result string) []string {
	if mcp.IsBrowserName(tool.Name) {
		page, _ := mcp.ParseBrowserPage(result)
		result = strings.Join(append(page.Links, page.Text), "\n")
	}
	return fetch.ExtractLinks(result)
}

// webResultParser extracts sources from the calls of search and browser tools, in the order of the calls.
type webResultParser struct {
	// requestedURLs maps the URL of a loaded page to the URLs that redirected to it.
	requestedURLs map[string][]string
}

// isWebTool reports whether name is a tool whose result, and never its arguments, says which pages it has read.
func isWebTool(name string) bool { return mcp.IsSearchName(name) || mcp.IsBrowserName(name) }

// listSources returns each search hit or browser page in entry as the source for its own URL.
func (p *webResultParser) listSources(entry edict.CommandEntry) (sources []trace.Source) {
	if !isWebTool(entry.Tool) {
		return listToolSources(entry)
	}
	if strings.HasPrefix(entry.Output, toolErrorPrefix) {
		return nil
	}
	for _, page := range p.listPages(entry) {
		if address, err := fetch.Canonicalize(page.URL); err == nil {
			open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(page.Text)), nil }
			sources = append(sources, trace.Source{URL: address, Name: address, Open: open})
		}
	}
	return sources
}

func (p *webResultParser) listPages(entry edict.CommandEntry) []mcp.Page {
	if mcp.IsSearchName(entry.Tool) {
		return mcp.ParseSearchHits(entry.Output)
	}
	page, ok := mcp.ParseBrowserPage(entry.Output)
	if !ok {
		return nil
	}
	var args struct {
		URL string `json:"url"`
	}
	isNavigation := strings.HasSuffix(entry.Tool, "navigate") && json.Unmarshal([]byte(entry.Input), &args) == nil
	if isNavigation && args.URL != page.URL && !slices.Contains(p.requestedURLs[page.URL], args.URL) {
		p.requestedURLs[page.URL] = append(p.requestedURLs[page.URL], args.URL)
	}
	pages := []mcp.Page{page}
	for _, address := range p.requestedURLs[page.URL] {
		pages = append(pages, mcp.Page{URL: address, Text: page.Text})
	}
	return pages
}
