package i18n

// The user's checks and protected globs.
var (
	FlagCheck   = Phrase{"a shell command that must exit 0 on the final files (repeatable)", "在最终文件上必须以 0 退出的 shell 命令（可重复）"}
	FlagProtect = Phrase{"a path or glob, such as tests or '*.lock', that no step may change (repeatable)", "任何步骤都不得改动的路径或通配模式，如 tests 或 '*.lock'（可重复）"}

	UserChecksLabel     = Phrase{"Check", "检查"}
	ProtectedGlobsLabel = Phrase{"Protected", "受保护"}
	GlobMatchesNoFile   = Phrase{"The protected glob %q matches no file, so it only prevents creating one. Globs are case-sensitive and relative to the repository's root; attachments are in inputs/.", "受保护模式 %q 不匹配任何文件，因此只会阻止新建此类文件。模式区分大小写，相对于仓库根目录；附件在 inputs/ 中。"}

	EmptyCheck        = Code{"empty_check", Rejected, Phrase{"check %q contains no command", "检查 %q 中没有命令"}}
	CheckSyntax       = Code{"check_syntax", Rejected, Phrase{"check %q is not valid shell: %s", "检查 %q 不是有效的 shell 命令：%s"}}
	CheckNotText      = Code{"check_not_text", Rejected, Phrase{"check %q contains a NUL byte or invalid UTF-8", "检查 %q 含有 NUL 字节或无效的 UTF-8"}}
	CheckTooLong      = Code{"check_too_long", Rejected, Phrase{"check %q is longer than %d bytes; move it to a script", "检查 %q 超过 %d 字节；请改写为脚本"}}
	TooManyChecks     = Code{"too_many_checks", Rejected, Phrase{"there are %d checks; the limit is %d", "共有 %d 项检查；上限为 %d"}}
	TooManyGlobs      = Code{"too_many_globs", Rejected, Phrase{"there are %d protected globs; the limit is %d", "共有 %d 个受保护模式；上限为 %d"}}
	EmptyGlob         = Code{"empty_glob", Rejected, Phrase{"a protected glob is empty", "受保护模式不能为空"}}
	GlobTooLong       = Code{"glob_too_long", Rejected, Phrase{"protected glob %q is longer than %d bytes", "受保护模式 %q 超过 %d 字节"}}
	GlobNotText       = Code{"glob_not_text", Rejected, Phrase{"protected glob %q contains a control character or invalid UTF-8; give each glob separately", "受保护模式 %q 含有控制字符或无效的 UTF-8；请逐个给出模式"}}
	GlobSyntax        = Code{"glob_syntax", Rejected, Phrase{"protected glob %q is invalid: %s", "受保护模式 %q 无效：%s"}}
	GlobNegated       = Code{"glob_negated", Rejected, Phrase{"protected glob %q starts with !, and negation is not supported; list the paths to protect", "受保护模式 %q 以 ! 开头，而不支持取反；请列出要保护的路径"}}
	GlobOutside       = Code{"glob_outside", Rejected, Phrase{"protected glob %q is outside the repository; give a path relative to its root, such as ./tests, or inputs/NAME for an attachment", "受保护模式 %q 不在仓库内；请给出相对于仓库根目录的路径，如 ./tests；附件请写 inputs/名称"}}
	GlobExpansionSize = Code{"glob_expansion_size", Rejected, Phrase{"with protected glob %q, braces expand to more than %d patterns", "加上受保护模式 %q 后，花括号展开的模式超过 %d 个"}}

	CheckPlaceholderContext = Code{"check_placeholder_context", Rejected, Phrase{"in check %q, {{%s}} is in a position where the shell could interpret its value; use it as a command's argument or a variable's value", "检查 %q 中的 {{%s}} 所在位置会让 shell 解释其值；请把它用作命令的参数或变量的值"}}
)
