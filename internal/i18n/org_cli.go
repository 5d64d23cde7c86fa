package i18n

// The org command.
var (
	HelpOrg          = Phrase{"Found and run long-lived organisations of agents", "创办并运行常设的智能体组织"}
	HelpOrgFound     = Phrase{"Turn an intent into a charter, executives, roles and a pipeline, for you to approve", "把一句意向变成章程、高管、角色与流水线，呈皇上批准"}
	HelpOrgRun       = Phrase{"Run the pipeline, now or with --at on a schedule", "运行流水线；加 --at 则定时运行"}
	HelpOrgRerun     = Phrase{"Do a run again, but only the stages whose inputs have changed", "重做某次运行，只跑输入有变的环节"}
	HelpOrgAlign     = Phrase{"Have the Master compare recent results with the charter, now or with --at on a schedule", "请道主对照章程检视近期成果；加 --at 则定时检查"}
	HelpOrgList      = Phrase{"List organisations", "列出组织"}
	HelpOrgShow      = Phrase{"Show an organisation's charter, chart, pipeline and memory", "查看组织的章程、架构、流水线与记忆"}
	HelpOrgVersions  = Phrase{"List an organisation's versions, with their authors and reasons", "列出组织的各版本及其作者与事由"}
	HelpOrgSkills    = Phrase{"List skill agents with their calls, failures and time", "列出技能智能体及其调用、失败与耗时"}
	HelpOrgCall      = Phrase{"Call agent.create, agent.update, agent.retire, pipeline.set or cxo.review", "调用 agent.create、agent.update、agent.retire、pipeline.set 或 cxo.review"}
	HelpOrgReference = Phrase{"Print a reference file, or replace or remove it", "打印参考文件，或替换、删除"}
	HelpOrgRollback  = Phrase{"Restore an earlier version of an organisation", "把组织回滚到先前的版本"}
	HelpOrgExport    = Phrase{"Write an organisation as plain files", "把组织导出为普通文件"}
	HelpOrgImport    = Phrase{"Make or update an organisation from plain files", "用普通文件创建或更新组织"}
	HelpOrgDissolve  = Phrase{"End an organisation; its versions and results stay", "解散组织；其版本与成果保留"}

	FlagOrgID       = Phrase{"a short name for it, such as studio (default org1, org2, …)", "组织的简称，如 studio（默认 org1、org2……）"}
	FlagOrgImportID = Phrase{"import it under this id instead of the one in org.yaml", "以此 id 导入，而非 org.yaml 中的"}
	FlagOrgFile     = Phrase{"a file or directory to keep as a reference file; may be repeated", "作为参考文件的文件或目录；可重复"}
	FlagOrgAlign    = Phrase{"when the Master checks new runs against the charter, or never", "道主何时对照章程检视新的运行；never 表示不定时检查"}
	FlagOrgSet      = Phrase{"STAGE=TEXT: input for one stage only; may be repeated", "环节=内容：只交代给该环节的话；可重复"}
	FlagOrgOf       = Phrase{"the run to do again (default: the latest)", "要重做的那次运行（默认为最近一次）"}
	FlagOrgReason   = Phrase{"the reason, which is stored with the version", "事由，随版本保存"}
	FlagOrgVersion  = Phrase{"as it was in this version", "查看该版本时的内容"}
	FlagOrgFrom     = Phrase{"replace it with this file, or with - for standard input", "用此文件替换；- 表示标准输入"}
	FlagOrgRemove   = Phrase{"remove it", "删除该文件"}
	FlagOrgOut      = Phrase{"the directory to write (default ./ORG)", "写入的目录（默认 ./组织id）"}
	FlagOrgForce    = Phrase{"replace files that differ", "覆盖内容不同的文件"}

	NoOrgs            = Phrase{`No organisations. Found one with: starter org found "what you want it to do"`, `尚无组织。创办：starter org found "你想做的事"`}
	NoSkillAgents     = Phrase{"No skill declares a command. One does so in a tool.yaml next to its SKILL.md.", "尚无技能声明命令。在 SKILL.md 旁放一个 tool.yaml 即可声明。"}
	OrgNewVersion     = Phrase{"%s is now at version %d: %s", "%s 现为第 %d 版：%s"}
	OrgUnchanged      = Phrase{"Nothing differs; %s stays at version %d.", "没有差异；%s 仍为第 %d 版。"}
	OrgHintRevive     = Phrase{"To restore it: starter org rollback %s %d", "如需恢复：starter org rollback %s %d"}
	OrgUntrackedFiles = Phrase{"These are in reference/ and not in the organisation, so an import would add them: %s", "以下文件在 reference/ 中但不属于组织，导入时会被加入：%s"}
	OrgScheduledRun   = Phrase{"a run of %s", "运行 %s"}
	OrgScheduledAlign = Phrase{"the alignment check of %s", "%s 的对齐检查"}
)

// The parts of an organisation, in the terminal and on the dashboard.
var (
	OrgFounding  = Phrase{"being founded", "筹建中"}
	OrgActive    = Phrase{"active", "运营中"}
	OrgDissolved = Phrase{"dissolved", "已解散"}

	OrgCharter   = Phrase{"Charter", "章程"}
	OrgChart     = Phrase{"Chart", "组织架构"}
	OrgPipeline  = Phrase{"Pipeline", "流水线"}
	OrgReference = Phrase{"Reference files", "参考文件"}
	OrgMemory    = Phrase{"Memory", "记忆"}
	OrgSchedules = Phrase{"Schedules", "定时"}
	OrgEdicts    = Phrase{"Latest edicts", "近期旨意"}
	OrgGate      = Phrase{"sign-off", "须签批"}

	OrgColVersion  = Phrase{"Version", "版本"}
	OrgColRoles    = Phrase{"Roles", "角色"}
	OrgColAuthor   = Phrase{"Author", "作者"}
	OrgColAction   = Phrase{"Action", "方式"}
	OrgColChanged  = Phrase{"Changed", "改动"}
	OrgColCaller   = Phrase{"Caller", "调用者"}
	OrgColFailures = Phrase{"Failures", "失败"}
	OrgColMean     = Phrase{"Mean time", "平均耗时"}
)
