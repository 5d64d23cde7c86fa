package i18n

// Errors in mcp.json, and in reaching the servers that it names.
var (
	MCPServer          = Code{"mcp_server", Rejected, Phrase{"%s: server %q: %s", "%s：服务 %q：%s"}}
	MCPNotJSON         = Code{"mcp_not_json", Rejected, Phrase{"this is not valid JSON (%s); in a Windows path, double each backslash", "不是有效的 JSON（%s）；Windows 路径中的反斜杠须写两次"}}
	MCPNoServers       = Code{"mcp_no_servers", Rejected, Phrase{`the servers must be listed as {"mcpServers": {"NAME": {...}}}`, `服务须写成 {"mcpServers": {"名称": {...}}}`}}
	MCPUnknownServer   = Code{"mcp_unknown_server", Rejected, Phrase{"%s has no server %q, or it is disabled; there are: %s", "%s 中没有服务 %q，或已停用；现有：%s"}}
	MCPUnknownTool     = Code{"mcp_unknown_tool", Rejected, Phrase{"%q is not a tool of that server; there are: %s", "该服务没有工具 %q；现有：%s"}}
	MCPBadPattern      = Code{"mcp_bad_pattern", Rejected, Phrase{"%q names no MCP tool; write mcp__SERVER or mcp__SERVER__TOOL", "%q 不是 MCP 工具名；请写成 mcp__服务 或 mcp__服务__工具"}}
	MCPBadKey          = Code{"mcp_bad_key", Rejected, Phrase{"%q has the wrong form: args and the lists of tools are lists of strings, env and headers are objects of strings, and command and url are strings", "%q 的格式不对：args 与工具列表为字符串列表，env 与 headers 为字符串对象，command 与 url 为字符串"}}
	MCPCommandOrURL    = Code{"mcp_command_or_url", Rejected, Phrase{"give either command or url", "command 与 url 须填且只填一项"}}
	MCPBadURL          = Code{"mcp_bad_url", Rejected, Phrase{"url must be an http:// or https:// address", "url 须为 http:// 或 https:// 地址"}}
	MCPVariableUnset   = Code{"mcp_variable_unset", Rejected, Phrase{"${%s} is not set where the court runs; set it, or write ${NAME:-default}", "朝廷运行处未设置 ${%s}；请设置该变量，或写成 ${变量名:-默认值}"}}
	MCPCannotStart     = Code{"mcp_cannot_start", Rejected, Phrase{"cannot start it (%s); install the program or give its full path as command, with its arguments in args", "无法启动（%s）；请安装该程序，或在 command 中写完整路径，参数写在 args 中"}}
	MCPServerOutput    = Code{"mcp_server_output", Rejected, Phrase{"%s; it printed: %s", "%s；其输出为：%s"}}
	MCPTimeout         = Code{"mcp_timeout", Rejected, Phrase{"no response within %s", "%s 内没有应答"}}
	MCPRequestRejected = Code{"mcp_request_rejected", Rejected, Phrase{"it rejected the request with HTTP %d; check the key in headers, and its quota", "请求被拒（HTTP %d）；请检查 headers 中的 key 及其额度"}}
	MCPTooManyTools    = Code{"mcp_too_many_tools", Rejected, Phrase{"it lists more than %d tools", "所列工具超过 %d 个"}}
)
