package i18n

// Errors in the user's request.
var (
	EmptyEdict          = Code{"empty_edict", Rejected, Phrase{"the edict is empty; say what you want done", "旨意为空；请写明要办的事"}}
	TextTooLong         = Code{"text_too_long", Rejected, Phrase{"the text has %d bytes, and the limit is %d", "文字有 %d 字节，上限为 %d 字节"}}
	InputTooLong        = Code{"input_too_long", Rejected, Phrase{"the text is over the limit of %d bytes; attach it with --file instead", "文字超过 %d 字节的上限；请改用 --file 作为附件"}}
	TextNotUTF8         = Code{"text_not_utf8", Rejected, Phrase{"the text is not UTF-8; save it as UTF-8 and try again", "文字不是 UTF-8 编码；请另存为 UTF-8 后重试"}}
	BadID               = Code{"bad_id", Rejected, Phrase{"%q cannot be an edict's id: use up to 64 letters, digits, - and _, starting with a letter or digit", "%q 不能用作旨意编号：限 64 位以内的字母、数字、- 和 _，且以字母或数字开头"}}
	UnknownEdict        = Code{"unknown_edict", NotFound, Phrase{"there is no edict %q; see them all with: starter list", "没有编号为 %q 的旨意；可用 starter list 查看全部"}}
	IDTaken             = Code{"id_taken", Rejected, Phrase{"edict %s already exists with other text or files, or other checks or protected globs; choose another id", "旨意 %s 已存在，且内容、附件、检查或受保护模式不同；请换一个编号"}}
	BadUntil            = Code{"bad_until", Rejected, Phrase{"--until takes draft or review, not %q", "--until 只能是 draft 或 review，不能是 %q"}}
	UnknownState        = Code{"unknown_state", Rejected, Phrase{"%q is not a state; choose from: %s", "%q 不是有效状态；可选：%s"}}
	BadCursor           = Code{"bad_cursor", Rejected, Phrase{"%q is not a cursor from an earlier page", "%q 不是上一页给出的游标"}}
	FollowUpNotTerminal = Code{"follow_up_not_terminal", Rejected, Phrase{"edict %s is %s; a follow-up can start once it has ended", "旨意 %s 当前为「%s」；须待其结束才能续办"}}
	NeedsWorker         = Code{"needs_worker", Rejected, Phrase{"--detach needs a running worker to continue the work; start one with: worker (or: go run ./worker)", "--detach 需要常开的朝廷来接手；请先运行 worker（或 go run ./worker）"}}
	AttachmentClash     = Code{"attachment_clash", Rejected, Phrase{"the repository already has %s; rename the attachment", "仓库中已有 %s；请给附件改名"}}
	OrderPending        = Code{"order_pending", Unavailable, Phrase{"the order for edict %s was sent, but no worker has received it yet; it takes effect when one does", "对旨意 %s 的指令已发出，但尚无 worker 接办；一有即会生效"}}
	NoSuchAgent         = Code{"no_such_agent", NotFound, Phrase{"there is no agent %q; there are: %s", "没有名为 %q 的官员；现有：%s"}}
	NoSuchSkill         = Code{"web_no_such_skill", NotFound, Phrase{"there is no skill %q", "没有名为 %q 的技能"}}
	NoCourtOpen         = Code{"no_court_open", Rejected, Phrase{"no court is open; start one with: worker (or: go run ./worker)", "朝廷未开；请先运行 worker（或 go run ./worker）"}}
	OutNotWritable      = Code{"out_not_writable", Rejected, Phrase{"cannot write to %s: %s", "无法写入 %s：%s"}}
)

// Errors in the settings.
var (
	BadSettings     = Code{"bad_settings", Rejected, Phrase{"%s: %s", "%s：%s"}}
	BadSetting      = Code{"bad_setting", Rejected, Phrase{"%s line %d: %s", "%s 第 %d 行：%s"}}
	BadChoice       = Code{"bad_choice", Rejected, Phrase{"%s is %q; choose from: %s", "%s 的值为 %q；可选：%s"}}
	BadBaseURL      = Code{"bad_base_url", Rejected, Phrase{"%s must be an http:// or https:// address with no user or password in it, such as https://api.openai.com/v1", "%s 须为不含用户名和密码的 http:// 或 https:// 地址，例如 https://api.openai.com/v1"}}
	BadListen       = Code{"bad_listen", Rejected, Phrase{"%s is %q; give a host and port, such as 127.0.0.1:7891", "%s 的值为 %q；请写成主机加端口，例如 127.0.0.1:7891"}}
	BadHeader       = Code{"bad_header", Rejected, Phrase{"the header %q has a name or a value that HTTP does not allow", "请求头 %q 的名称或取值不符合 HTTP 的要求"}}
	NotPositive     = Code{"not_positive", Rejected, Phrase{"%s must be above zero", "%s 须大于零"}}
	NotAVariable    = Code{"not_a_variable", Rejected, Phrase{"%s takes the name of an environment variable, such as DEEPSEEK_API_KEY, not the secret itself", "%s 应填环境变量的名字（如 DEEPSEEK_API_KEY），而非密钥本身"}}
	UnknownProvider = Code{"unknown_provider", Rejected, Phrase{"provider %q is not under providers; there are: %s", "providers 中没有 %q；现有：%s"}}
	KeyNotSet       = Code{"key_not_set", Rejected, Phrase{"provider %s takes its key from %s, which is not set where the court runs", "服务商 %s 的 key 取自 %s，但朝廷运行处未设置该变量"}}
	NoProvider      = Code{"no_provider", Rejected, Phrase{"no model provider is set; run starter init, or set OPENAI_API_KEY (with OPENAI_BASE_URL for another endpoint) and SANSHENG_MODEL; to try the program without one, run: starter demo", "尚未设置模型服务；请运行 starter init，或设置 OPENAI_API_KEY（其他服务另设 OPENAI_BASE_URL）与 SANSHENG_MODEL；也可先运行 starter demo 体验"}}
	ChooseModel     = Code{"choose_model", Rejected, Phrase{"no model is chosen; set %s to one of those at %s: %s", "尚未选定模型；请将 %s 设为 %s 提供的模型之一：%s"}}
	ModelListFailed = Code{"model_list_failed", Rejected, Phrase{"no model is chosen, and %[2]s did not list any (%[3]s); check the address and key, and set %[1]s", "尚未选定模型，且 %[2]s 未能列出模型（%[3]s）；请检查地址与 key，并设置 %[1]s"}}
	UnknownAgent    = Code{"unknown_agent", Rejected, Phrase{"%q is not an agent; to add it as a ministry, write its persona in %s", "没有名为 %q 的官员；若要新设此部，请把人设写入 %s"}}
	BadAgentID      = Code{"bad_agent_id", Rejected, Phrase{"%q cannot be an agent's id: use lower-case letters, digits, - and _, and give the display name as name in config.yaml", "%q 不能用作官员编号：限小写字母、数字、- 和 _；显示名称请写在 config.yaml 的 name 中"}}
	UnknownTool     = Code{"unknown_tool", Rejected, Phrase{"%q is not a tool; there are: %s", "没有名为 %q 的工具；现有：%s"}}
	OfficeRequired  = Code{"office_required", Rejected, Phrase{"%s is an office, not a ministry, and cannot be removed", "%s 不是可裁撤的部"}}
	OfficeReadOnly  = Code{"office_read_only", Rejected, Phrase{"%s evaluates the work and cannot be granted %s", "%s 职在评议，不能授予 %s"}}
	NoMinistries    = Code{"no_ministries", Rejected, Phrase{"every ministry has been removed; keep or add at least one", "各部均已裁撤；请至少保留或新设一部"}}
	PersonaTooLong  = Code{"persona_too_long", Rejected, Phrase{"%s has %d bytes, and the limit for a persona is %d", "%s 有 %d 字节，人设上限为 %d 字节"}}
)

// Errors in opening the court.
var (
	HomeUnusable        = Code{"home_unusable", Rejected, Phrase{"cannot use %s as the court's home: %s", "无法把 %s 用作朝廷目录：%s"}}
	StoreTooNew         = Code{"store_too_new", Rejected, Phrase{"the store is at version %d, and this program knows up to %d; upgrade the program", "存储版本为 %d，本程序只支持到 %d；请升级程序"}}
	TemporalUnreachable = Code{"temporal_unreachable", Rejected, Phrase{"cannot reach Temporal at %s (%s); check the TEMPORAL_* settings, or unset SANSHENG_TEMPORAL to use the embedded server", "无法连接 Temporal（%s：%s）；请检查 TEMPORAL_* 设置，或取消 SANSHENG_TEMPORAL 以使用内置服务"}}
	TemporalMismatch    = Code{"temporal_mismatch", Rejected, Phrase{"the court that is open on this home uses Temporal %s, and this command is set to %s; use the same SANSHENG_TEMPORAL for both", "此目录下已开的朝廷使用 %s Temporal，而本命令设为 %s；请让两者的 SANSHENG_TEMPORAL 一致"}}
	CannotListen        = Code{"cannot_listen", Rejected, Phrase{"cannot listen on %s (%s); choose another address with SANSHENG_LISTEN", "无法监听 %s（%s）；请用 SANSHENG_LISTEN 另选地址"}}
	CourtUnreachable    = Code{"court_unreachable", Unavailable, Phrase{"the running court did not answer: %s", "朝廷没有应答：%s"}}
)

// SettingsIgnored is the warning while config.yaml is invalid.
var SettingsIgnored = Code{"settings_ignored", Rejected, Phrase{
	"%s; until that is corrected no command starts work, and work in progress uses the last valid version",
	"%s；更正之前，命令不能开始新的工作，进行中的工作沿用上一个有效版本",
}}

// Requests whose result is unknown, because the court did not answer in time.
var (
	IssueUnconfirmed = Code{"issue_unconfirmed", Unavailable, Phrase{
		"edict %[1]s is recorded, but the running court did not answer (%[2]s). It starts when the court does, so do not issue it again; follow it with: starter watch %[1]s, or cancel it with: starter cancel %[1]s",
		"旨意 %[1]s 已登记，但朝廷没有应答（%[2]s）。朝廷恢复后即开始办理，请勿重复下达；可用 starter watch %[1]s 跟踪，或用 starter cancel %[1]s 撤回",
	}}
	OrderUnconfirmed = Code{"order_unconfirmed", Unavailable, Phrase{
		"the running court did not answer (%[2]s), and the order for edict %[1]s may still take effect; check with: starter show %[1]s",
		"朝廷没有应答（%[2]s），对旨意 %[1]s 的指令仍可能生效；请用 starter show %[1]s 查看",
	}}
)
