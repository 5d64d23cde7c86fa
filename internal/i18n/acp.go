package i18n

// Errors in starting and running a coding agent.
var (
	CodingAgentNotInstalled     = Code{"coding_agent_not_installed", Rejected, Phrase{"the coding agent %s is not installed; install it with: %s", "未安装编程智能体 %s；可用此命令安装：%s"}}
	CodingAgentProgramMissing   = Code{"coding_agent_program_missing", Rejected, Phrase{"the coding agent %s needs the program %s, which is not on PATH", "编程智能体 %s 需要程序 %s，但它不在 PATH 中"}}
	CodingAgentNotVisible       = Code{"coding_agent_not_visible", Rejected, Phrase{"the coding agent %s needs %s, which is not visible in the sandbox; add its installation directory to sandbox.toolchains in config.yaml", "编程智能体 %s 需要 %s，但它在沙箱中不可见；请将其安装目录加入 config.yaml 的 sandbox.toolchains"}}
	CodingAgentPresetNotVisible = Code{"coding_agent_preset_not_visible", Rejected, Phrase{"the coding agent %s is at %s, which is not visible in the sandbox; add its installation directory to sandbox.toolchains in config.yaml, or install it with: %s", "编程智能体 %s 位于 %s，但在沙箱中不可见；请将其安装目录加入 config.yaml 的 sandbox.toolchains，或用此命令安装：%s"}}
	CodingAgentBadVariable      = Code{"coding_agent_bad_variable", Rejected, Phrase{"executor %s has an invalid environment variable name, %q", "执行器 %s 的环境变量名 %q 无效"}}
	CodingAgentFailed           = Code{"coding_agent_failed", Rejected, Phrase{"the coding agent %s failed: %s", "编程智能体 %s 运行失败：%s"}}
	CodingAgentStateTooLarge    = Code{"coding_agent_state_too_large", TooLarge, Phrase{"the session state of the coding agent %s exceeds %d MiB or %d files", "编程智能体 %s 的会话状态超过 %d MiB 或 %d 个文件"}}
)

// What doctor and init say about coding agents.
var (
	CodingAgentUnused      = Phrase{"not used by the settings, and does not start: %s", "设置中未使用，且无法启动：%s"}
	CodingAgentAPIMismatch = Phrase{"warning: it sends the %s format, but provider %s of %s is set to %s; its calls fail unless the provider serves both", "警告：它使用 %s 格式，而提供方 %s（%s 所用）设置为 %s；除非该提供方同时支持两种格式，否则调用会失败"}
	CodingAgentsFound      = Phrase{"Coding agents found: %s. The setting agents.bingbu.executor in config.yaml selects one.", "已发现编程智能体：%s。可通过 config.yaml 的 agents.bingbu.executor 选用。"}
	CodingAgentAsk         = Phrase{"Coding agent for bingbu (number or name; Enter keeps the built-in tools): ", "兵部使用的编程智能体（编号或名称；直接回车则使用内置工具）："}
	CodingAgentSaved       = Phrase{"bingbu now uses %s.", "兵部现已使用 %s。"}
)
