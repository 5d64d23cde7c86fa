package mcp

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// The browser tools of Playwright MCP that setup grants.
const (
	navigateTool = "browser_navigate"
	snapshotTool = "browser_snapshot"
	waitTool     = "browser_wait_for"
)

var (
	webPattern = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:web(?:search)?|internet)(?:[^a-z]|$)|网页|联网|全网`)

	pageURLPattern    = regexp.MustCompile(`(?m)^### Page\n- Page URL: (https?://\S+)$`)
	httpErrorPattern  = regexp.MustCompile(`(?m)^- HTTP status: [45]`)
	pageLinkPattern   = regexp.MustCompile(`(?m)^ *- /url: "?([^\s"]+)"?$`)
	pageMarkupPattern = regexp.MustCompile(`(?m) \[(?:ref|level|cursor|box)=[^\]\n]*\]|^(?:### |- Console: ).*`)
	resultURLPattern  = regexp.MustCompile(`(?m)^URL: (https?://\S+)$`)
)

// IsWebSearch reports whether the tool's name has "search", and its name or description mentions the web. The protocol has
// no annotation for this.
func (t Tool) IsWebSearch() bool {
	return IsSearchName(t.Name) && webPattern.MatchString(t.Name+" "+t.Description)
}

// IsNavigation reports whether the tool opens a URL in Playwright's browser.
func (t Tool) IsNavigation() bool { return t.RemoteName == navigateTool }

// IsSearchName reports whether name, a [Tool.Name], is that of a search tool.
func IsSearchName(name string) bool {
	_, tool, ok := splitPattern(name)
	return ok && slices.ContainsFunc([]string{"search", "websearch"}, func(word string) bool {
		return slices.Contains(strings.FieldsFunc(strings.ToLower(tool), func(r rune) bool { return r == '_' || r == '-' }), word)
	})
}

// IsBrowserName reports whether name, a [Tool.Name], is that of a browser tool that setup grants.
func IsBrowserName(name string) bool {
	_, tool, ok := splitPattern(name)
	return ok && slices.Contains([]string{navigateTool, snapshotTool, waitTool}, tool)
}

// Page is the text that a tool's result attributes to a URL.
type Page struct {
	URL, Text string
	// Links are the absolute URLs of a browser page's links.
	Links []string
}

// ParseBrowserPage returns the page in a result of Playwright MCP. It returns false if the result has no HTTP page, or an
// error status.
func ParseBrowserPage(result string) (Page, bool) {
	// A result that begins with another section may repeat the model's arguments.
	match := pageURLPattern.FindStringSubmatch(result)
	if match == nil || httpErrorPattern.MatchString(result) || strings.HasPrefix(result, "### Result") {
		return Page{}, false
	}
	base, err := url.Parse(match[1])
	if err != nil {
		return Page{}, false
	}
	page := Page{URL: match[1], Text: pageMarkupPattern.ReplaceAllString(result, "")}
	for _, link := range pageLinkPattern.FindAllStringSubmatch(result, -1) {
		if resolved, err := base.Parse(link[1]); err == nil {
			page.Links = append(page.Links, resolved.String())
		}
	}
	return page, true
}

// ParseSearchHits returns the hits in a search tool's result: JSON objects with a "url" or a "link", or paragraphs with a line
// "URL: ...".
func ParseSearchHits(result string) (hits []Page) {
	for paragraph := range strings.SplitSeq(result, "\n\n") {
		var value any
		if json.Unmarshal([]byte(paragraph), &value) == nil {
			hits = appendJSONHits(hits, value)
		} else if match := resultURLPattern.FindStringSubmatch(paragraph); match != nil {
			hits = append(hits, Page{URL: match[1], Text: paragraph})
		}
	}
	return hits
}

func appendJSONHits(hits []Page, value any) []Page {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			hits = appendJSONHits(hits, element)
		}
	case map[string]any:
		address, _ := value["url"].(string)
		link, _ := value["link"].(string)
		if address = cmp.Or(address, link); address != "" {
			text, _ := json.MarshalIndent(value, "", "") // value was decoded from JSON
			return append(hits, Page{URL: address, Text: string(text)})
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			hits = appendJSONHits(hits, value[key])
		}
	}
	return hits
}
