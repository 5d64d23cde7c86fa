package i18n

// Setting up web search and a browser.
var (
	FlagInitSearch  = Phrase{"set up web search: brave (needs Node.js and BRAVE_API_KEY)", "配置网页搜索：brave（需要 Node.js 与 BRAVE_API_KEY）"}
	FlagInitBrowser = Phrase{"set up a browser for pages that need JavaScript: playwright (runs outside the sandbox)", "为依赖 JavaScript 的网页配置浏览器：playwright（在沙箱之外运行）"}

	WebSearchNotice = Phrase{
		"Web search runs Brave's MCP server through npx, as you and outside the sandbox. Ministries' queries go to Brave, and may contain text from your files.",
		"网页搜索通过 npx 运行 Brave 官方的 MCP 服务，以你的身份在沙箱之外运行。各部的搜索词会发给 Brave，其中可能含有你文件里的文字。",
	}
	WebBrowserNotice = Phrase{
		"The browser runs Microsoft's Playwright MCP through npx, as you and outside the sandbox, with an empty profile and no approval for each page. Pages and their scripts can reach whatever this machine can, including your private network.",
		"浏览器通过 npx 运行微软官方的 Playwright MCP，以你的身份在沙箱之外运行，使用空白的浏览器配置，打开网页无须逐次准许。网页及其脚本能访问本机可达的一切地址，包括内网。",
	}
	AskWebSetup     = Phrase{"Set it up? [y/N] ", "是否配置？[y/N] "}
	WebSetupTesting = Phrase{"Starting %s, and making one test call…", "正在启动 %s 并试调用一次……"}
	WebSetupSaved   = Phrase{"Granted %s to %s.", "已将 %s 授予 %s。"}

	WebSetupUnknown    = Code{"web_setup_unknown", Rejected, Phrase{"--%s is %q; the only choice is %s", "--%s 的值为 %q；只能选 %s"}}
	WebSetupKeyMissing = Code{"web_setup_key_missing", Rejected, Phrase{"%s is not set; set it, or run starter init on a terminal to store the key", "未设置 %s；请设置该变量，或在终端中运行 starter init 保存 key"}}
	WebSetupNoMinistry = Code{"web_setup_no_ministry", Rejected, Phrase{"no ministry has the tool fetch, so none would be granted %s", "没有哪个部拥有 fetch 工具，无处授予 %s"}}
	WebSetupFailed     = Code{"web_setup_failed", Rejected, Phrase{"%s was not set up: %v", "未能配置 %s：%v"}}
)
