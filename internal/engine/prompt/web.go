package prompt

import (
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/tools"
	"sansheng/internal/tools/mcp"
)

var (
	webHeading = i18n.NewPhrase("The web", "网络")

	searchFormat  = i18n.NewPhrase("Web search: %s. They may fetch the URLs in their search results.", "可搜索网页的部：%s。搜索结果中的网址可供其 fetch。")
	browserFormat = i18n.NewPhrase("A browser, for pages that need JavaScript: %s.", "有浏览器、可读取依赖 JavaScript 的网页的部：%s。")
	noSearchText  = i18n.NewPhrase("No ministry has web search.", "各部均不能搜索网页。")
	otherMCPText  = i18n.NewPhrase("No ministry has web search, unless one of its MCP tools above provides it.", "各部均不能搜索网页，除非上列某个 MCP 工具有此功能。")
	fetchText     = i18n.NewPhrase("fetch reads only URLs that are given, and their links. A plan must not guess a URL.", "fetch 只能读取给定的网址及其中的链接。方案不得猜测网址。")
	noFetchText   = i18n.NewPhrase("No ministry has fetch.", "各部均没有 fetch。")
	noSourceText  = i18n.NewPhrase(
		`If the edict needs facts from the web, and no readable URL or file has them, the drafter must reply with a "question" that asks for them. A plan that would leave them empty or invent them is unacceptable.`,
		`若旨意需要网上的资料，却没有可读取的网址或文件，起草者须以 "question" 向皇上索要。会把这些资料留空或编造的方案不可接受。`)
)

// addWebAccess says how the ministries that a plan may use can reach the web.
func (b *builder) addWebAccess() {
	roster := b.LoadRoster()
	ministries := slices.DeleteFunc(slices.Clone(roster.Ministries()), func(id edict.AgentID) bool { return !b.PermissionMatrix.Allows(edict.Shangshu, id) })
	if len(ministries) == 0 {
		return
	}
	filterByTool := func(matches func(mcp.Tool) bool) []edict.AgentID {
		return slices.DeleteFunc(slices.Clone(ministries), func(id edict.AgentID) bool { return !slices.ContainsFunc(roster.Get(id).MCP, matches) })
	}
	fetchRule := noFetchText
	if slices.ContainsFunc(ministries, func(id edict.AgentID) bool { return slices.Contains(roster.Get(id).Tools, tools.Fetch) }) {
		fetchRule = fetchText
	}
	sentences := []string{b.Localize(fetchRule)}
	if browserUsers := filterByTool(mcp.Tool.IsNavigation); len(browserUsers) > 0 {
		sentences = append(sentences, b.Localize(browserFormat, i18n.JoinList(b.Lang, browserUsers)))
	}
	switch searchUsers := filterByTool(mcp.Tool.IsWebSearch); {
	case len(searchUsers) > 0:
		sentences = append(sentences, b.Localize(searchFormat, i18n.JoinList(b.Lang, searchUsers)))
	case len(filterByTool(func(tool mcp.Tool) bool { return !mcp.IsBrowserName(tool.Name) })) > 0:
		sentences = append(sentences, b.Localize(otherMCPText), b.Localize(noSourceText))
	default:
		sentences = append(sentences, b.Localize(noSearchText), b.Localize(noSourceText))
	}
	b.addSection(webHeading, strings.Join(sentences, " "))
}
