package i18n

// The names of states.
var (
	StateTriage     = Phrase{"triage", "分拣"}
	StateDrafting   = Phrase{"drafting", "起草中"}
	StateReviewing  = Phrase{"reviewing", "审核中"}
	StateDispatched = Phrase{"dispatched", "已派发"}
	StateExecuting  = Phrase{"executing", "执行中"}
	StateInspecting = Phrase{"inspecting", "验收中"}
	StateAwaiting   = Phrase{"awaiting ruling", "待裁决"}
	StatePaused     = Phrase{"paused", "已暂停"}
	StateBlocked    = Phrase{"blocked", "受阻"}
	StateDone       = Phrase{"done", "已完成"}
	StateIncomplete = Phrase{"incomplete", "未完成"}
	StateCancelled  = Phrase{"cancelled", "已取消"}

	StepPending = Phrase{"pending", "待办"}
	StepRunning = Phrase{"running", "办理中"}
	StepFailed  = Phrase{"failed", "失败"}
	StepSkipped = Phrase{"skipped", "未执行"}

	Emperor = Phrase{"User", "皇上"}
)

// Reasons for the state transitions of an edict or a step.
var (
	Issued           = Phrase{"edict received", "接旨"}
	SentToDraft      = Phrase{"an explicit edict needs no triage", "明发旨意，无需分拣"}
	Drafted          = Phrase{"draft %d is ready; steps: %d", "第 %d 稿已拟好，共 %d 步"}
	QuestionAsked    = Phrase{"a question for you: %s", "请皇上明示：%s"}
	Approved         = Phrase{"approved in round %d", "第 %d 轮审核通过"}
	Vetoed           = Phrase{"vetoed in round %d: %s", "第 %d 轮封驳：%s"}
	PointsFailed     = Phrase{"failed on the checklist: %s", "清单未通过项：%s"}
	ThirdVeto        = Phrase{"vetoed three times: %s", "三驳上奏：%s"}
	FastTracked      = Phrase{"fast track: review and inspection are skipped", "快速通道：免审核、免验收"}
	PlanReused       = Phrase{"the plan approved in %s is reused, since nothing has changed", "情形未变，沿用 %s 已批准的方案"}
	Dispatching      = Phrase{"steps dispatched: %d; finished steps kept: %d", "派发 %d 步，沿用已完成的 %d 步"}
	AllStepsDone     = Phrase{"every step has reported", "各步均已回报"}
	Accepted         = Phrase{"the inspection accepted the result", "验收通过"}
	FastDone         = Phrase{"fast track: the outputs exist; they were neither reviewed nor inspected", "快速通道：产出已齐，未经审核与验收"}
	Rework           = Phrase{"rework %d of %d: %s", "返工（第 %d 轮，至多 %d 轮）：%s"}
	StillRejected    = Phrase{"still not accepted after %d rounds of rework: %s", "返工 %d 轮后仍未通过验收：%s"}
	StepsFailed      = Phrase{"not every step finished: %s", "有步骤未能完成：%s"}
	DependencyFailed = Phrase{"it needs %s, which did not finish", "所依赖的 %s 未完成"}
	InputReworked    = Phrase{"a step that it depends on is being reworked", "所依赖的步骤正在返工"}
	MergeConflict    = Phrase{"conflict: %s also changed %s, so this step runs again on top of that version", "冲突：%s 也改动了 %s，此步将在其版本之上重做"}
	StoppedAtDraft   = Phrase{"stopped after the draft, as asked", "遵旨止于起草"}
	StoppedAtReview  = Phrase{"stopped after the review, as asked", "遵旨止于审核"}
	StepStarted      = Phrase{"started: %s", "开始：%s"}
	StepParked       = Phrase{"suspended; it resumes where it stopped", "暂停；将从中断处继续"}
	Terminated       = Phrase{"its workflow was terminated externally (%s); finished steps are kept for a retry", "工作流被外部终止（%s）；已完成的步骤保留，可重试"}
)

// The user's orders.
var (
	OrderPaused    = Phrase{"paused by the user", "皇上叫停"}
	OrderResumed   = Phrase{"resumed by the user", "皇上命继续"}
	OrderCancelled = Phrase{"cancelled by the user", "皇上撤旨"}
	OrderAmended   = Phrase{"amended by the user", "皇上修订旨意"}
	OrderOverruled = Phrase{"the user overruled the veto", "皇上驳回封驳，准予执行"}
	OrderRedraft   = Phrase{"the user ordered a new draft", "皇上命重新起草"}
	OrderGranted   = Phrase{"the user allowed the call", "皇上准许调用"}
	OrderDenied    = Phrase{"the user declined the call", "皇上不准调用"}
	OrderAnswered  = Phrase{"the user answered", "皇上已答复"}
	OrderAbandoned = Phrase{"abandoned by the user", "皇上命作罢"}
	OrderRetried   = Phrase{"retried by the user", "皇上命重试"}
	OrderIgnored   = Code{"order_ignored", Rejected, Phrase{"%s was rejected: %s", "%s 未予执行：%s"}}
	WithReason     = Phrase{"%s: %s", "%s：%s"}
	Rerouted       = Phrase{"the default provider is now %s instead of %s", "默认服务地址改为 %s（原为 %s）"}
)

// Reasons for rejecting an order.
var (
	AlreadyEnded      = Code{"already_ended", Rejected, Phrase{"edict %s is %s, and only an incomplete or cancelled edict can run again, by retry", "旨意 %s %s；只有未完成或已取消的旨意可用 retry 重试"}}
	NotHalted         = Code{"not_halted", Rejected, Phrase{"edict %s is %s, not paused or blocked", "旨意 %s 当前为「%s」，并未暂停或受阻"}}
	NeedsRuling       = Code{"needs_ruling", Rejected, Phrase{"edict %s waits for a ruling; give it with: starter rule %[1]s", "旨意 %s 正待裁决，请用：starter rule %[1]s"}}
	NoRulingPending   = Code{"no_ruling_pending", Rejected, Phrase{"edict %s is %s and waits for no ruling", "旨意 %s 当前为「%s」，无需裁决"}}
	WrongRuling       = Code{"wrong_ruling", Rejected, Phrase{"%q is not a ruling that edict %s can take; choose from: %s", "%q 不是旨意 %s 可用的裁决；可选：%s"}}
	RulingIsStale     = Code{"ruling_is_stale", Rejected, Phrase{"edict %s has changed since this was shown; view it again before you rule", "旨意 %s 此后已有变动；请看过最新内容再裁决"}}
	StagePassed       = Code{"stage_passed", Rejected, Phrase{"edict %s has already passed its %s", "旨意 %s 已过 %s 阶段"}}
	AnswerIsEmpty     = Code{"answer_is_empty", Rejected, Phrase{"an answer needs its text", "答复不能为空"}}
	UnknownOrder      = Code{"unknown_order", Rejected, Phrase{"%q is not an order; send pause, resume, cancel, rule or steer", "%q 不是有效指令；可用 pause、resume、cancel、rule、steer"}}
	ImportedNeverRuns = Code{"imported_never_runs", Rejected, Phrase{"edict %s is imported history and never runs; follow it up with: starter issue TEXT --after %[1]s", "旨意 %s 是导入的历史记录，不会执行；可续办：starter issue 内容 --after %[1]s"}}
	NotRetryable      = Code{"not_retryable", Rejected, Phrase{"edict %s is %s; only an incomplete or cancelled edict can be retried", "旨意 %s 当前为「%s」；只有未完成或已取消的旨意可以重试"}}
)

// Why an edict is blocked or a step failed.
var (
	HandOffForbidden      = Phrase{"the permission matrix does not let %s address %s; add it to agents.%[1]s.may_address in config.yaml, then resume", "权限矩阵不允许 %s 向 %s 行文；请在 config.yaml 的 agents.%[1]s.may_address 中添加后继续"}
	ChecksCannotRun       = Phrase{"the plan has checks, and this court cannot run commands (%s); fix that and resume, or amend the edict to do without them", "方案含有检查命令，但本朝廷无法运行命令（%s）；请排除后 resume，或修订旨意、去掉检查"}
	CheckFailed           = Phrase{"the check `%s` fails with exit status %d", "检查 `%s` 未通过，退出码 %d"}
	CheckPassed           = Phrase{"the check `%s` passed", "检查 `%s` 已通过"}
	FinalOutputsMissing   = Phrase{"these outputs are not among the final files: %s", "最终文件中缺少以下产出：%s"}
	ToolApprovalRequested = Phrase{"%s requests approval for a call that may have effects outside the court: %s", "%s 奏请准许一项可能影响外界的调用：%s"}
	ProviderMismatch      = Code{"provider_mismatch", Rejected, Phrase{"this edict was issued for %s, but the open court's default provider is %s; open the court with the first, or resume to accept the second", "此旨意下达时的服务地址是 %s，而当前朝廷的默认地址是 %s；请用前者开朝，或 resume 以改用后者"}}
	ReplyUnusable         = Phrase{"%s gave no usable reply in %d attempts (%s); resume to ask again, or give it a stronger model", "%s 连续 %d 次未给出可用的答复（%s）；可 resume 再问，或换用更强的模型"}
	OutputsMissing        = Phrase{"it reported that it had finished, but these outputs do not exist: %s", "自称完成，但以下产出并不存在：%s"}
	StepLooped            = Phrase{"it kept repeating the same tool calls, so its work is partial", "反复进行相同的工具调用，工作只完成了一部分"}
	StepOutOfTurns        = Phrase{"it used all of its %d turns, so its work is partial", "%d 个回合已用尽，工作只完成了一部分"}
	CourtFailure          = Phrase{"the court could not continue (%s); fix that, then resume", "朝廷无法继续（%s）；排除后请 resume"}
	NotDelivered          = Code{"not_delivered", Rejected, Phrase{"the files could not be written to %s (%s); fetch them with: starter export %s --out DIR", "无法写入 %s（%s）；请用 starter export %s --out 目录 取回"}}
)

// Provider errors. Each takes the model, the base URL and the provider's own message.
var (
	ProviderDown            = Code{"provider_down", Rejected, Phrase{"%[2]s keeps failing for model %[1]s (%[3]s)", "%[2]s 的模型 %[1]s 持续出错（%[3]s）"}}
	ProviderUnreachable     = Code{"provider_unreachable", Rejected, Phrase{"%[2]s cannot be reached for model %[1]s (%[3]s); check the base URL and the network", "无法连接 %[2]s（模型 %[1]s：%[3]s）；请检查服务地址与网络"}}
	ProviderBadKey          = Code{"provider_bad_key", Rejected, Phrase{"%[2]s rejected the API key for model %[1]s (%[3]s); set a valid key where the court runs, then resume", "%[2]s 拒绝了 API key（模型 %[1]s：%[3]s）；请在朝廷运行处设置有效的 key 后 resume"}}
	ProviderNoCredit        = Code{"provider_no_credit", Rejected, Phrase{"the account at %[2]s has no credit for model %[1]s (%[3]s); add credit, then resume", "%[2]s 的账户余额不足（模型 %[1]s：%[3]s）；充值后请 resume"}}
	ProviderNoModel         = Code{"provider_no_model", Rejected, Phrase{"%[2]s does not serve model %[1]s (%[3]s); correct SANSHENG_MODEL or the agent's model, then resume", "%[2]s 没有模型 %[1]s（%[3]s）；请更正 SANSHENG_MODEL 或该官员的模型后 resume"}}
	ProviderBadURL          = Code{"provider_bad_url", Rejected, Phrase{"%[2]s does not serve the %[4]s API (model %[1]s: %[3]s); correct the base URL, which usually ends in /v1, or set providers.%[5]s.api in config.yaml to %[6]s, then resume", "%[2]s 不提供 %[4]s 接口（模型 %[1]s：%[3]s）；请更正服务地址（通常以 /v1 结尾），或在 config.yaml 中把 providers.%[5]s.api 设为 %[6]s 后 resume"}}
	ProviderWrongAPI        = Code{"provider_wrong_api", Rejected, Phrase{"model %[1]s at %[2]s needs another API (%[3]s); set providers.%[4]s.api in config.yaml to %[5]s, then resume", "%[2]s 的模型 %[1]s 需要另一种接口（%[3]s）；请在 config.yaml 中把 providers.%[4]s.api 设为 %[5]s 后 resume"}}
	ProviderModelList       = Code{"provider_model_list", Rejected, Phrase{"%s. Its models are: %s", "%s。可用的模型有：%s"}}
	ProviderRejected        = Code{"provider_rejected", Rejected, Phrase{"%[2]s rejected the request for model %[1]s (%[3]s); correct the model's settings, then resume", "%[2]s 拒绝了请求（模型 %[1]s：%[3]s）；请更正模型设置后 resume"}}
	ProviderContextOverflow = Code{"provider_context_overflow", Rejected, Phrase{"the request is too long for model %[1]s at %[2]s (%[3]s); choose a model with a larger context, then resume", "请求超出 %[2]s 的模型 %[1]s 的上下文（%[3]s）；请换用上下文更长的模型后 resume"}}
	ProviderFiltered        = Code{"provider_filtered", Rejected, Phrase{"the content filter at %[2]s stopped model %[1]s (%[3]s)", "%[2]s 的内容审查拦截了模型 %[1]s（%[3]s）"}}
	ProviderTruncated       = Code{"provider_truncated", Rejected, Phrase{"the reply of model %[1]s at %[2]s was truncated (%[3]s); raise max_tokens for the agent or its provider, or choose another model", "%[2]s 的模型 %[1]s 答复被截断（%[3]s）；请调高该官员或其服务商的 max_tokens 或更换模型"}}
	ProviderTooLarge        = Code{"provider_too_large", Rejected, Phrase{"the reply of model %[1]s at %[2]s did not end (%[3]s); resume to ask again, or choose another model", "%[2]s 的模型 %[1]s 答复过长（%[3]s）；可 resume 再问，或更换模型"}}
	ProviderEmpty           = Code{"provider_empty", Rejected, Phrase{"model %[1]s at %[2]s keeps giving empty replies (%[3]s); try again or choose another model", "%[2]s 的模型 %[1]s 持续返回空答复（%[3]s）；请重试或更换模型"}}
	ProviderNoTools         = Code{"provider_no_tools", Rejected, Phrase{"model %[1]s at %[2]s writes tool calls as text (%[3]s); turn on the server's tool parser (llama.cpp: --jinja; vLLM: --tool-call-parser), then resume", "%[2]s 的模型 %[1]s 把工具调用写成了文本（%[3]s）；请开启服务端的工具解析（llama.cpp：--jinja；vLLM：--tool-call-parser）后 resume"}}
	CallFailed              = Phrase{"call to %s failed: %s", "调用 %s 失败：%s"}
	CallAborted             = Phrase{"call to %s was stopped", "已中止对 %s 的调用"}
	CallAnswered            = Phrase{"%s answered: %d tokens in, %d out", "%s 已答复：输入 %d、输出 %d tokens"}
	MemorySaved             = Phrase{"noted for later edicts: %s", "记下备用：%s"}
	ReplyRejected           = Phrase{"reply rejected: %s", "答复被退回：%s"}
)

// Temporary blocks.
var (
	NextAttemptAt        = Phrase{"%s; a running worker makes the next attempt at %s", "%s；运行中的 worker 将于 %s 自动重试"}
	ResumedAutomatically = Phrase{"resumed automatically (attempt %d)", "自动继续（第 %d 次尝试）"}
	SettingsUnusable     = Phrase{"the settings cannot be used (%s)", "设置不可用（%s）"}
)

// Merging the work of steps, and retaining it through amendments and follow-ups.
var (
	StepMerged       = Phrase{"merged with the edits that %s made to the same files", "已与 %s 对相同文件的改动合并"}
	WorkRetained     = Phrase{"the new plan no longer has %s; the files made so far are kept", "新方案已不含 %s；已产出的文件予以保留"}
	EditsConflict    = Phrase{"conflict: earlier edits no longer apply, and were shown to this step: %s", "冲突：此前的改动已无法套用，已交此步查看：%s"}
	FollowUpConflict = Phrase{"conflict: the repository and edict %s changed the same lines, so the repository's version is used: %s", "冲突：仓库与旨意 %s 改动了相同的行，以仓库中的版本为准：%s"}
)
