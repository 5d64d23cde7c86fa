package i18n

// ExecutorUnusable is the reason of a block by a coding agent that is missing or fails.
var ExecutorUnusable = Phrase{"executor %s cannot do the step: %s\nFix that or choose another executor, then resume.", "执行器 %s 无法执行此步：%s\n请排除原因或改用其他执行器，然后 resume。"}

// Errors in the settings of executors.
var (
	ExecutorInvalid   = Code{"executor_invalid", Rejected, Phrase{"executor %q needs a command, and a name other than builtin", "执行器 %q 须有 command，且不能命名为 builtin"}}
	ExecutorUnknown   = Code{"executor_unknown", Rejected, Phrase{"there is no executor %q; choose from %s", "没有执行器 %q；可选：%s"}}
	ExecutorForbidden = Code{"executor_forbidden", Rejected, Phrase{"a coding agent runs commands, so %s can have that executor only as a ministry with the tool run and no mcp grant", "编程智能体会运行命令，因此 %s 须是拥有 run 工具且没有 mcp 授权的部，才能使用该执行器"}}
)
