package i18n

// Reasons for the state transitions of an organisation's edict.
var (
	Chartered        = Phrase{"the charter is written and the executives appointed: %s", "章程已定，高管已就位：%s"}
	PlanChartered    = Phrase{"the plan is that of organisation %s, version %d", "依组织 %s 第 %d 版的既定方案办理"}
	SignOffRequired  = Phrase{"%s is waiting for your sign-off: %s", "%s 待皇上签批：%s"}
	OrderSignedOff   = Phrase{"signed off by the user", "皇上已签批"}
	OrderSentBack    = Phrase{"sent back by the user", "皇上发回重做"}
	NoReflection     = Phrase{"could not reflect on this run: %s", "未能复盘：%s"}
	RuleSignOffHelp  = Phrase{"approve the result", "签批通过"}
	RuleSendBackHelp = Phrase{"run the step again with your guidance", "依指示重做"}
	GuidanceRequired = Code{"guidance_required", Rejected, Phrase{`say what should change: starter rule %s redraft "…"`, `请说明要改什么：starter rule %s redraft "…"`}}
	OrgNoAmending    = Code{"org_no_amending", Rejected, Phrase{"edict %s belongs to an organisation and cannot be amended; cancel it, then change its inputs with: starter org rerun %s", "旨意 %s 属于组织，不能修订；请先取消，再用 starter org rerun %s 更改输入"}}
)

// Text in an organisation's edicts and versions.
var (
	OrgMaster              = Phrase{"Master", "道主"}
	OrgMasterDuty          = Phrase{"Writes the charter and checks alignment; executes nothing", "订立章程，检查对齐；不办具体事务"}
	OrgPersonaIntro        = Phrase{"You are %s, of %s. Your duty: %s", "你是%[2]s的%[1]s。职责：%[3]s"}
	OrgOutline             = Phrase{"%s, in full in %s\nRoles: %s\nPipeline (✋ is a sign-off): %s", "%s，详见 %s\n角色：%s\n流水线（✋ 为签批点）：%s"}
	OrgApproved            = Phrase{"organisation %s is approved as version %d; run it with: starter org run %[1]s", "组织 %s 已获批准（第 %d 版）；运行：starter org run %[1]s"}
	OrgRealigned           = Phrase{"the proposals are now in organisation %s, as version %d", "提议已生效：组织 %s 第 %d 版"}
	OrgNotEnacted          = Phrase{"the organisation has changed, and this no longer applies: %v", "组织已有变动，此项不再适用：%v"}
	OrgNoProposals         = Phrase{"The Master proposes no change.", "道主未提出改动。"}
	OrgProposals           = Phrase{"Changes that the Master proposes: %d, in full in %s", "道主提出 %d 项改动，详见 %s"}
	OrgAlignTitle          = Phrase{"Alignment of %s", "%s：对齐检查"}
	OrgAlignTask           = Phrase{"Compare these runs of %s with its charter, and propose what should change: %s", "对照章程检视「%s」的以下各次运行，提出应作的改动：%s"}
	OrgRunText             = Phrase{"Carry out run %d of the pipeline.", "办理流水线的第 %d 次运行。"}
	OrgStageInput          = Phrase{"The user adds, for this stage: %s", "皇上对本环节另有交代：%s"}
	OrgInputChanged        = Phrase{"its inputs have changed since %s; update its files to match", "自 %s 以来，此步的输入已有变动；请据此更新文件"}
	OrgAgentBudgetExceeded = Phrase{`%s has reached its own limit on %s (%s) in this edict; raise it and resume: starter org call %s agent.update '{"id": %q, "budget": {…}, "reason": "…"}'`, `%s 在本旨意中的 %s 上限（%s）已用完；请调高后继续：starter org call %s agent.update '{"id": %q, "budget": {…}, "reason": "…"}'`}
	OrgRolledBack          = Phrase{"rolled back to version %d", "回到第 %d 版"}
	OrgDissolvedByUser     = Phrase{"the organisation was dissolved", "组织已解散"}
	OrgImportedFiles       = Phrase{"imported from files", "从文件导入"}
	OrgFileChanged         = Phrase{"changed %s", "改动 %s"}
)

// Reasons for rejecting a run or a change to an organisation.
var (
	UnknownOrg               = Code{"unknown_org", NotFound, Phrase{"there is no organisation %q; see: starter org list", "没有名为 %q 的组织；可运行 starter org list 查看"}}
	OrgExists                = Code{"org_exists", Rejected, Phrase{"the name %s is taken; choose another with --id", "名称 %s 已被占用；请用 --id 另取一个"}}
	OrgAmbiguous             = Code{"org_ambiguous", Rejected, Phrase{`there are %d organisations, so the parameters must name one in "org"`, `现有 %d 个组织，请在参数 "org" 中指明`}}
	OrgMismatch              = Code{"org_mismatch", Rejected, Phrase{"this call is within organisation %s, and cannot name %q", "此调用限于组织 %s，不能指向 %q"}}
	OrgBadID                 = Code{"org_bad_id", Rejected, Phrase{"%q cannot be an id; use up to %d lower-case ASCII letters, digits, - and _, beginning with a letter", "%q 不能用作 id；请用不超过 %d 个小写英文字母、数字、- 或 _，以字母开头"}}
	OrgBadLang               = Code{"org_bad_lang", Rejected, Phrase{"lang is %q, and must be en or zh", "lang 为 %q，应为 en 或 zh"}}
	OrgFieldEmpty            = Code{"org_field_empty", Rejected, Phrase{"%s must not be empty", "%s 不能为空"}}
	OrgFieldTooLong          = Code{"org_field_too_long", Rejected, Phrase{"%s has %d bytes, and the limit is %d", "%s 有 %d 字节，上限为 %d"}}
	OrgUnknownMethod         = Code{"org_unknown_method", Rejected, Phrase{"%q is not a method; there are: %s", "%q 不是可用的方法；可用的有：%s"}}
	OrgBadParams             = Code{"org_bad_params", Rejected, Phrase{"the parameters of %s are not valid: %s", "%s 的参数有误：%s"}}
	OrgUnknownVersion        = Code{"org_unknown_version", Rejected, Phrase{"organisation %s has no version %v; its versions are 1 to %d", "组织 %s 没有第 %v 版；现有第 1 至 %d 版"}}
	OrgVersionDissolved      = Code{"org_version_dissolved", Rejected, Phrase{"version %d is a dissolution; choose another, or use: starter org dissolve %s", "第 %d 版是解散记录；请另选一版，或用 starter org dissolve %s"}}
	OrgIsDissolved           = Code{"org_is_dissolved", Rejected, Phrase{"organisation %s is dissolved; a rollback restores it: starter org versions %[1]s", "组织 %s 已解散；回滚即可恢复：starter org versions %[1]s"}}
	OrgNotApproved           = Code{"org_not_approved", Rejected, Phrase{"organisation %s has not been approved yet; see: starter show %[1]s-founding", "组织 %s 尚未获批准；请查看：starter show %[1]s-founding"}}
	OrgOnlyUser              = Code{"org_only_user", Rejected, Phrase{"organisation %s is no longer being founded, so only the user can change it", "组织 %s 已不在筹建中，只有皇上能改动"}}
	OrgUnknownAgent          = Code{"org_unknown_agent", Rejected, Phrase{"%q is not an agent of organisation %s", "%q 不是组织 %s 的成员"}}
	OrgAgentExists           = Code{"org_agent_exists", Rejected, Phrase{"agent %s already exists; update it, or choose another id", "已有成员 %s；请更新它，或另取 id"}}
	OrgOneMaster             = Code{"org_one_master", Rejected, Phrase{"no agent can be %s, of which there is only one; choose another id", "%s 只有一位，不能再创建；请另取 id"}}
	OrgMasterIsShared        = Code{"org_master_is_shared", Rejected, Phrase{"the Master serves every organisation; only its tools, skills and budget can be set in one", "道主为各组织共有；在单个组织里只能设定其 tools、skills 和 budget"}}
	OrgNotCreator            = Code{"org_not_creator", Rejected, Phrase{"%s may not do that to %s: only its creator, or the user, may", "%s 无权对 %s 这样做：只有其创建者或皇上可以"}}
	OrgBadCreator            = Code{"org_bad_creator", Rejected, Phrase{"%s cannot be created by %q: the Master creates CXOs, a CXO creates roles, and a role creates nobody", "%s 不能由 %q 创建：道主创建高管，高管创建角色，角色不能再创建"}}
	OrgGrantsExceedCreator   = Code{"org_grants_exceed_creator", Rejected, Phrase{"%s would have more than its creator %s (%s); grant less, or give the creator more first", "%s 的权限将超过其创建者 %s（%s）；请少授一些，或先扩大创建者的权限"}}
	OrgTooManyAgents         = Code{"org_too_many_agents", Rejected, Phrase{"an organisation may have %d CXOs and %d roles; retire one first", "一个组织至多 %d 位高管、%d 个角色；请先裁撤"}}
	OrgRoleLimit             = Code{"org_role_limit", Rejected, Phrase{"agents may create roles only until there are %d; work with those", "角色满 %d 个后，智能体不能再创建；请用现有的角色"}}
	OrgProposalLimit         = Code{"org_proposal_limit", Rejected, Phrase{"%d changes may be proposed at a time; defer the rest to the next check", "一次至多提出 %d 项改动；其余留待下次"}}
	OrgTooManySkills         = Code{"org_too_many_skills", Rejected, Phrase{`%s may list %d tools or skills; "*" grants every skill`, `%s 至多列出 %d 个工具或技能；"*" 表示全部技能`}}
	OrgUnknownSkill          = Code{"org_unknown_skill", Rejected, Phrase{"there is no shared skill %q; install it first: starter skills add PATH", "没有共用技能 %q；请先安装：starter skills add 路径"}}
	OrgNeedsExecutive        = Code{"org_needs_executive", Rejected, Phrase{"an organisation must have a CXO with the id %s, created by the Master", "组织必须有一位由道主创建、id 为 %s 的高管"}}
	OrgAgentHasRoles         = Code{"org_agent_has_roles", Rejected, Phrase{"%s still has roles, such as %s; retire them first", "%s 之下还有角色（如 %s）；请先裁撤"}}
	OrgAgentHasStage         = Code{"org_agent_has_stage", Rejected, Phrase{"%s is still assigned to stage %s; change the pipeline first", "%s 仍承办环节 %s；请先修改流水线"}}
	OrgPipelineForbidden     = Code{"org_pipeline_forbidden", Rejected, Phrase{"%s may not set the pipeline: only the COO, or the user, may", "%s 无权设定流水线：只有 COO 或皇上可以"}}
	OrgNeedsPipeline         = Code{"org_needs_pipeline", Rejected, Phrase{"an organisation must have a pipeline of at least one stage; set one with pipeline.set", "组织必须有至少一个环节的流水线；请用 pipeline.set 设定"}}
	OrgStageNeedsRole        = Code{"org_stage_needs_role", Rejected, Phrase{"the stage %q names %q, which is not a role; create the role first", "环节 %q 指定的 %q 不是角色；请先创建该角色"}}
	OrgBadPipeline           = Code{"org_bad_pipeline", Rejected, Phrase{"the pipeline cannot run: %s", "流水线无法运行：%s"}}
	OrgUnknownStageReference = Code{"org_unknown_stage_reference", Rejected, Phrase{"the stage %q reads %q, which is not a reference file; add the file, or remove it from reads", "环节 %q 要读的 %q 不是参考文件；请添加该文件，或从 reads 中去掉"}}
	OrgSenderMismatch        = Code{"org_sender_mismatch", Rejected, Phrase{`you are %s, so "from" cannot be %q`, `你是 %s，"from" 不能是 %q`}}
	OrgTwoExecutives         = Code{"org_two_executives", Rejected, Phrase{`"from" (%q) and "to" (%q) must be two different CXOs`, `"from"（%q）与 "to"（%q）必须是两位不同的高管`}}
	OrgOnlyModels            = Code{"org_only_models", Rejected, Phrase{"only the models of %s are set here; change the rest with: starter org call", "此处只能设定 %s 的模型；其余请用 starter org call 修改"}}

	OrgBusy           = Code{"org_busy", Rejected, Phrase{"organisation %s allows one run at a time, and %s is still %s; wait until it ends, or: starter cancel %[2]s", "组织 %s 同时只能有一次运行，而 %s 仍为「%s」；请等它结束，或运行 starter cancel %[2]s"}}
	OrgUnknownStage   = Code{"org_unknown_stage", Rejected, Phrase{"%q is not a stage of the pipeline; there are: %s", "%q 不是流水线的环节；现有：%s"}}
	OrgNothingToRerun = Code{"org_nothing_to_rerun", Rejected, Phrase{"organisation %s has no such run; see: starter org show %[1]s", "找不到组织 %s 的这次运行；请查看：starter org show %[1]s"}}
	OrgNothingChanged = Code{"org_nothing_changed", Rejected, Phrase{"no input of %s has changed; change a reference file or a role, or give --set STAGE=TEXT", "%s 的输入没有任何变动；请修改参考文件或角色，或用 --set 环节=内容"}}
	OrgNothingToAlign = Code{"org_nothing_to_align", Rejected, Phrase{"organisation %s has no finished run to compare with its charter", "组织 %s 还没有已结束的运行可供对照"}}
	OrgNoNewRuns      = Code{"org_no_new_runs", Rejected, Phrase{"skipped, because no run has ended since %s", "已跳过：%s 之后没有新结束的运行"}}
	OrgReservedName   = Code{"org_reserved_name", Rejected, Phrase{"an attachment cannot be named %s, which is reserved for the organisation's own files; rename it", "附件不能叫 %s，那里放的是组织自己的文件；请改名"}}

	OrgTooManyFiles       = Code{"org_too_many_files", Rejected, Phrase{"an organisation may have %d reference files", "一个组织至多 %d 个参考文件"}}
	OrgBadFileName        = Code{"org_bad_file_name", Rejected, Phrase{"%q cannot name a reference file; use a plain relative path that no other file has", "%q 不能用作参考文件名；请用不与其他文件冲突的普通相对路径"}}
	OrgNoSuchFile         = Code{"org_no_such_file", NotFound, Phrase{"organisation %s has no reference file %q; see: starter org show %[1]s", "组织 %s 没有参考文件 %q；请查看：starter org show %[1]s"}}
	OrgNotRegularFile     = Code{"org_not_plain_file", Rejected, Phrase{"%s is a link or a special file; replace it with a regular file", "%s 是链接或特殊文件；请换成普通文件"}}
	OrgCannotRead         = Code{"org_cannot_read", Rejected, Phrase{"%s cannot be read: %v", "无法读取 %s：%v"}}
	OrgNotExportDirectory = Code{"org_not_export_directory", Rejected, Phrase{"%s has no %s; specify a directory written by starter org export", "%s 中没有 %s；请指定 starter org export 写出的目录"}}
	OrgExportDiffers      = Code{"org_export_differs", Rejected, Phrase{"%s already exists and differs, so nothing was written; import it first, or replace it with --force", "%s 已存在且内容不同，未写入任何文件；请先导入它，或用 --force 覆盖"}}
	YAMLNotPlain          = Code{"yaml_not_plain", Rejected, Phrase{"line %d has an alias, or is nested too deeply; write the value out", "第 %d 行用了别名或嵌套过深；请直接写出其值"}}

	BadSkillAgent     = Code{"bad_skill_agent", Rejected, Phrase{"skill %s cannot be called, because of its %s: %v", "技能 %s 无法调用，其 %s 有误：%v"}}
	SkillAgentName    = Code{"skill_agent_name", Rejected, Phrase{"the skill's name must be up to 58 ASCII letters, digits, - and _", "技能名须为不超过 58 个英文字母、数字、- 或 _"}}
	SkillAgentTimeout = Code{"skill_agent_timeout", Rejected, Phrase{"timeout must be a time such as 30s, up to %v", "timeout 应为 30s 这样的时长，至多 %v"}}
	SkillAgentSchema  = Code{"skill_agent_schema", Rejected, Phrase{"%s must be the JSON Schema of an object, with no references (%v)", "%s 必须是对象的 JSON Schema，且不含引用（%v）"}}

	RPCPostOnly = Phrase{"send JSON-RPC 2.0 requests with POST", "请用 POST 发送 JSON-RPC 2.0 请求"}
	RPCNotJSON  = Phrase{"the request is not valid JSON", "请求不是有效的 JSON"}
	RPCLimits   = Phrase{"a request must contain 1 to %d calls and at most %d MB", "一次请求须含 1 至 %d 个调用，且不超过 %d MB"}
)
