package i18n

// Command descriptions.
var (
	HelpEdicts      = Phrase{"Edicts:", "旨意："}
	HelpDay         = Phrase{"Daily operations:", "朝廷的一天："}
	HelpCourt       = Phrase{"Agents:", "官员："}
	HelpMaintenance = Phrase{"Maintenance:", "维护："}
	HelpStarter     = Phrase{"A court of AI agents: your task is planned, reviewed, executed and verified", "三省六部：先拟方案，再经审核，六部执行，验收回奏"}
	HelpWorker      = Phrase{"Run the court until stopped: Temporal, the workers and the HTTP server. Settings come from the environment and config.yaml.", "常开朝廷：Temporal、worker 与 HTTP 服务。设置取自环境变量和 config.yaml。"}
	HelpIssue       = Phrase{"Issue an edict and follow it to its end; - reads the text from standard input", "下旨并跟进到结束；写 - 则从标准输入读取"}
	HelpWatch       = Phrase{"Follow an edict, and execute it if no court is open", "跟进旨意；朝廷未开时接手办理"}
	HelpShow        = Phrase{"Show an edict", "查看旨意"}
	HelpList        = Phrase{"List edicts, newest first", "列出旨意，新的在前"}
	HelpLog         = Phrase{"Show an edict's event log", "查看旨意的全部经过"}
	HelpExport      = Phrase{"Write an edict's files and documents to a directory", "把旨意的文件与文书写入目录"}
	HelpPause       = Phrase{"Pause an edict: model calls stop at once", "暂停旨意：模型调用立即中止"}
	HelpResume      = Phrase{"Resume a paused or blocked edict, or amend a running one", "继续已暂停或受阻的旨意，或修订办理中的旨意"}
	HelpCancel      = Phrase{"Cancel an edict: model calls and commands stop at once", "撤旨：模型调用与命令立即中止"}
	HelpRule        = Phrase{"Rule on a third veto, a question or a tool call", "裁决三驳、请示或工具调用"}
	HelpRetry       = Phrase{"Run an incomplete or cancelled edict again, keeping its finished steps", "重试未完成或已取消的旨意，沿用已完成的步骤"}
	HelpEnv         = Phrase{"Print the variables with which scripts and the temporal CLI reach the open court", "输出脚本和 temporal 命令连接朝廷所需的变量"}
	HelpDemo        = Phrase{"Run the real court on a scripted model; needs no key", "用脚本模型演示真实流程，无需 key"}
	HelpDoctor      = Phrase{"Probe each model, the sandbox, Temporal and the store", "检查各模型、沙箱、Temporal 与存储"}

	HelpAgents   = Phrase{"List the agents and their models", "列出百官及其模型"}
	HelpAgent    = Phrase{"Show an agent's persona, grants and usage", "查看官员的人设、权限与用量"}
	HelpSetModel = Phrase{"Give an agent a model from its next call on; \"\" is the default", "更换官员的模型，下次调用即生效；\"\" 表示默认"}

	HelpSkills       = Phrase{"List the skills", "列出技能"}
	HelpSkillsRemote = Phrase{"List the skills that were installed from elsewhere", "列出从别处安装的技能"}
	HelpSkillAdd     = Phrase{"Install a skill from a directory, a URL or a git repository", "从目录、网址或 git 仓库安装技能"}
	HelpSkillUpdate  = Phrase{"Fetch a skill again and show what changed", "更新技能并显示改动"}
	HelpSkillRemove  = Phrase{"Remove an installed skill", "移除已安装的技能"}
	HelpSkillImport  = Phrase{"Install every skill in a git repository", "安装 git 仓库中的全部技能"}
)

// Flag descriptions.
var (
	FlagJSON        = Phrase{"print one JSON value, and progress on standard error", "输出一个 JSON 值，进度写到标准错误"}
	FlagFile        = Phrase{"attach a file or directory; may be repeated", "附上文件或目录，可重复"}
	FlagRepo        = Phrase{"work on a snapshot of this git repository, and deliver a patch", "在此 git 仓库的快照上工作，交付补丁"}
	FlagOut         = Phrase{"the directory for the results (default ./edicts/ID, or edicts/ID in the home if that is inside the repository)", "存放成果的目录（默认 ./edicts/ID；若位于仓库之内，则为主目录下的 edicts/ID）"}
	FlagDemoOut     = Phrase{"the directory for the results (default: a new temporary one)", "存放成果的目录（默认新建临时目录）"}
	FlagDetach      = Phrase{"let the worker execute the edict, and return immediately", "交给 worker 办理，立即返回"}
	FlagID          = Phrase{"the edict's id; repeating it attaches to that edict", "旨意编号；重复使用则接上原旨意"}
	FlagAfter       = Phrase{"start from the files and outcome of this edict", "以该旨意的文件和结果为起点"}
	FlagFast        = Phrase{"skip review and inspection if the plan is one step with no checks", "方案仅一步且无检查时，免审核与验收"}
	FlagUntil       = Phrase{"pause after draft or review", "在 draft 或 review 之后暂停"}
	FlagAllowNet    = Phrase{"let commands reach the public internet", "允许命令访问公网"}
	FlagMaxCalls    = Phrase{"the edict's limit on model calls", "本旨意的模型调用总次数上限"}
	FlagMaxTokens   = Phrase{"the edict's limit on tokens", "tokens 总量上限"}
	FlagMaxCost     = Phrase{"the edict's limit on cost, at the prices in config.yaml", "总费用上限，按 config.yaml 中的价格计算"}
	FlagAmend       = Phrase{"change the edict; it is drafted and reviewed again (- reads standard input)", "修订旨意；将重新起草并审核（- 表示读取标准输入）"}
	FlagState       = Phrase{"only edicts in these states", "只列出这些状态的旨意"}
	FlagSearch      = Phrase{"only edicts that contain this text", "只列出含此文字的旨意"}
	FlagLimit       = Phrase{"how many to list", "列出多少条"}
	FlagCursor      = Phrase{"continue from an earlier page", "从上一页继续"}
	FlagProvider    = Phrase{"a provider in config.yaml, or default", "config.yaml 中的服务商，或 default"}
	FlagAgent       = Phrase{"for this agent only", "仅限此官员"}
	FlagAgents      = Phrase{"for these agents only, separated by commas", "仅限这些官员，以逗号分隔"}
	FlagName        = Phrase{"the skill's name", "技能名称"}
	FlagSource      = Phrase{"a directory, a URL or a git repository", "目录、网址或 git 仓库"}
	FlagDescription = Phrase{"when to use it, in place of its own description", "何时使用（取代技能自带的说明）"}
)

// Command output.
var (
	SeeHelp            = Code{"see_help", Rejected, Phrase{"%s\nSee: %s --help", "%s\n用法见：%s --help"}}
	ValueNeeded        = Code{"value_needed", Rejected, Phrase{"%s is needed", "缺少 %s"}}
	ResumingEdicts     = Phrase{"Resuming edicts that were in progress: %s", "接着办理此前未了的旨意：%s"}
	PausingNow         = Phrase{"Pausing…", "正在暂停……"}
	WaitingForWork     = Phrase{"Waiting for running commands to finish. Ctrl-C kills them, and they run again on resume.", "正在等待运行中的命令结束。按 Ctrl-C 可终止，继续时会重新运行。"}
	StoppedWatch       = Phrase{"Stopped watching. The edict continues whenever a court is open; to follow it: starter watch %s", "已停止跟进。朝廷开着时旨意会继续办理；再次跟进：starter watch %s"}
	HintResume         = Phrase{"To resume: starter resume %s", "继续办理：starter resume %s"}
	HintRetry          = Phrase{"To try again, keeping what is finished: starter retry %s", "沿用已完成部分重试：starter retry %s"}
	HintWatch          = Phrase{"To follow it: starter watch %s", "跟进：starter watch %s"}
	HintExport         = Phrase{"To get the files: starter export %s --out DIR", "取回文件：starter export %s --out 目录"}
	HintMore           = Phrase{"More: starter list --cursor %s", "更多：starter list --cursor %s"}
	NoEdicts           = Phrase{"No edicts found. Issue one with: starter issue \"...\"", "没有找到旨意。下旨：starter issue \"……\""}
	ResultsAreIn       = Phrase{"Results: %s", "成果目录：%s"}
	WrittenWithNewName = Phrase{"%s already exists and differs, so the new file is %s", "%s 已存在且内容不同，新文件另存为 %s"}
	UsageLine          = Phrase{"%s calls · %s tokens in, %s out · cost %s", "调用 %s 次 · 输入 %s、输出 %s tokens · 费用 %s"}
	RulingPrompt       = Phrase{"Your ruling (Enter decides later): ", "请皇上裁决（直接回车则稍后再定）："}
	RuleApproveHelp    = Phrase{"approve and continue", "准予执行"}
	RuleRedraftHelp    = Phrase{"draft again, with your guidance", "依指示重新起草"}
	RuleAnswerHelp     = Phrase{"answer the question", "答复请示"}
	RuleDeclineHelp    = Phrase{"decline the call, and say why", "不准调用，并说明原因"}
	RuleAbandonHelp    = Phrase{"abandon the edict", "作罢"}
	UserInputPrompt    = Phrase{"Your text: ", "请皇上示下："}
	DefaultModel       = Phrase{"(default)", "（默认）"}
	ColID              = Phrase{"ID", "编号"}
	ColName            = Phrase{"Name", "名称"}
	ColTitle           = Phrase{"Title", "标题"}
	ColDuty            = Phrase{"Duty", "职责"}
	ColSource          = Phrase{"Source", "来源"}
	ColSkills          = Phrase{"Skills", "技能"}
	ColFallbacks       = Phrase{"Fallbacks", "备用模型"}
	ColMayAddress      = Phrase{"May address", "可行文"}
	Everyone           = Phrase{"all", "全体"}
	NoSkills           = Phrase{"No skills found. Add one with: starter skills add PATH", "没有找到技能。添加：starter skills add 路径"}
	SkillInstalled     = Phrase{"Installed %s in %s", "已安装 %s：%s"}
	SkillUninstall     = Phrase{"Removed %s", "已移除 %s"}
	SkillIsCurrent     = Phrase{"%s is up to date", "%s 已是最新"}
	SkillCopyKept      = Phrase{"Your edited copy is kept in %s", "你改过的版本保存在 %s"}
	SkillIsEdited      = Phrase{"(edited since it was installed)", "（安装后已被改动）"}

	DemoBegins = Phrase{"SCRIPTED DEMO: the court is real, but the model's replies are written in advance. Your own edicts are untouched.", "脚本演示（scripted demo）：流程是真实的，模型的答复是预先写好的。不会影响你自己的旨意。"}
	DemoEnds   = Phrase{"That was a scripted model. To use a real one, run: starter init, then: starter issue \"...\"", "以上为脚本模型。正式使用请先运行 starter init，然后：starter issue \"……\""}

	CourtIsOpen   = Phrase{"The court is open: %s", "朝廷已开：%s"}
	StandingBy    = Phrase{"Another process hosts this home; this one takes over when it stops.", "此目录已有进程主持；它退出后本进程即接手。"}
	Draining      = Phrase{"Closing. Calls in flight may finish first; signal again to stop at once.", "正在退出，等待进行中的调用结束；再按一次则立即停止。"}
	DoctorFailed  = Code{"doctor_failed", Rejected, Phrase{"%d of %d probes failed", "%d 项检查未通过（共 %d 项）"}}
	ProbeNoJSON   = Code{"probe_no_json", Rejected, Phrase{"asked for JSON, it said %q; choose a stronger model", "要求输出 JSON，它却答 %q；请换用更强的模型"}}
	ProbeNoTools  = Code{"probe_no_tools", Rejected, Phrase{"asked to call a tool, it said %q; choose a model that calls tools, and turn on the server's tool parser (llama.cpp: --jinja; vLLM: --enable-auto-tool-choice)", "要求调用工具，它却答 %q；请换用支持工具调用的模型，并开启服务端的工具解析（llama.cpp：--jinja；vLLM：--enable-auto-tool-choice）"}}
	StoreUnusable = Code{"store_unusable", Rejected, Phrase{"the store cannot be used (%s); check the disk's free space, or SANSHENG_DATABASE_URL", "存储不可用（%s）；请检查磁盘空间或 SANSHENG_DATABASE_URL"}}
)
