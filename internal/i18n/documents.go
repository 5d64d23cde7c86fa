package i18n

// The titles and headings of the draft, review, execution report and memorial.
var (
	DocDraft    = Phrase{"Draft (诏令草案)", "诏令草案"}
	DocReview   = Phrase{"Review (审核表)", "审核表"}
	DocReport   = Phrase{"Execution report (执行报告)", "执行报告"}
	DocMemorial = Phrase{"Memorial (奏折)", "奏折"}

	DocAnalysis    = Phrase{"Analysis", "任务分析"}
	DocBackground  = Phrase{"Background", "背景"}
	DocGoal        = Phrase{"Goal", "目标"}
	DocConstraints = Phrase{"Constraints", "约束"}
	DocPlan        = Phrase{"Plan", "执行计划"}
	DocResources   = Phrase{"Resources", "资源分配"}
	DocExpected    = Phrase{"Expected outputs", "预期产出"}
	DocCriteria    = Phrase{"Criteria", "验收标准"}
	DocDraftNumber = Phrase{"Draft %d", "第 %d 稿"}

	DocRound       = Phrase{"Round %d: draft %d", "第 %d 轮：第 %d 稿"}
	DocFeasibility = Phrase{"Feasibility", "可行性"}
	DocRisk        = Phrase{"Risk", "风险"}
	DocOmissions   = Phrase{"Omissions", "遗漏"}
	DocVerdict     = Phrase{"Verdict", "结论"}
	DocApproved    = Phrase{"Approved", "通过"}
	DocVetoed      = Phrase{"Vetoed", "封驳"}
	DocOverruled   = Phrase{"The veto was overruled by the user, and the plan ran without the approval of 门下省", "皇上驳回封驳，方案未经门下省同意即付执行"}

	DocProblems = Phrase{"Problems and decisions", "问题与决策"}
	DocOutputs  = Phrase{"Final outputs", "最终产出"}

	DocFiles       = Phrase{"Files", "文件"}
	DocChecks      = Phrase{"Checks", "检查"}
	DocUnmet       = Phrase{"Unfinished", "未完成的部分"}
	DocAttachments = Phrase{"Attachments that could not be read in full", "未能完整读取的附件"}
	DocSources     = Phrase{"Sources", "来源"}
	DocTimeline    = Phrase{"Timeline", "时间线"}
	DocUsage       = Phrase{"Calls, tokens and cost", "调用、tokens 与费用"}
)

// DocChecklistLabels holds the labels of a review's checklist items, by item key.
var DocChecklistLabels = map[string]Phrase{
	"technical": {"Technical", "技术"}, "resources": {"Resources", "资源"}, "time": {"Time", "时间"}, "dependencies": {"Dependencies", "依赖"},
	"security": {"Security", "安全"}, "compliance": {"Compliance", "合规"}, "dependency_risk": {"Dependency risk", "依赖风险"},
	"edge_cases": {"Edge cases", "边界情况"}, "error_handling": {"Error handling", "错误处理"}, "rollback": {"Rollback", "回滚"},
}

// The columns and short entries of documents and tables.
var (
	ColStep         = Phrase{"Step", "步骤"}
	ColMinistry     = Phrase{"Ministry", "部门"}
	ColAgent        = Phrase{"Agent", "官员"}
	ColTask         = Phrase{"Task", "任务"}
	ColAfter        = Phrase{"After", "依赖"}
	ColState        = Phrase{"State", "状态"}
	ColOutput       = Phrase{"Output", "产出"}
	ColTools        = Phrase{"Tools", "工具"}
	ColTime         = Phrase{"Time", "时间"}
	ColReason       = Phrase{"Reason", "事由"}
	ColModel        = Phrase{"Model", "模型"}
	ColCalls        = Phrase{"Calls", "调用"}
	ColInputTokens  = Phrase{"Tokens in", "输入 tokens"}
	ColCached       = Phrase{"Cached", "其中缓存"}
	ColOutputTokens = Phrase{"Tokens out", "输出 tokens"}
	ColCost         = Phrase{"Cost", "费用"}

	Nothing          = Phrase{"None", "无"}
	NotKnown         = Phrase{"unknown", "未知"}
	InTotal          = Phrase{"Total", "合计"}
	SomeEstimated    = Phrase{"Figures marked ≈ are estimated, because the provider reported none.", "标 ≈ 的数字为估算值（服务商未报告用量）。"}
	SizeInBytes      = Phrase{"%s (%d bytes)", "%s（%d 字节）"}
	PatchToApply     = Phrase{"%s: all changes to the repository; apply them with `starter apply %s`", "%s：对仓库的全部改动，可用 `starter apply %s` 应用"}
	FileDeleted      = Phrase{"%s is deleted", "%s 已删除"}
	RepoFilesSkipped = Phrase{"%d files of the repository were excluded because of their name or size: %s", "仓库中有 %d 个文件因名称或大小未纳入：%s"}
	ChecksNotRun     = Phrase{"Each check is shown as its step last ran it.", "以下是各步最后一次运行检查的结果。"}
	NotEvaluated     = Phrase{"not judged: %s", "未经验收：%s"}
	OutputAbsent     = Phrase{"%s was not produced", "%s 未产出"}
	SourceLine       = Phrase{"%s, fetched %s, SHA-256 %s; snapshot: %s", "%s，读取于 %s，SHA-256 %s；快照：%s"}
	AndMore          = Phrase{"and %d more", "另有 %d 项"}
)

// Messages about delivered and undelivered files.
var (
	ResultsWillBeIn      = Phrase{"The results will be written to %s", "成果将写入 %s"}
	ReservedPathRenamed  = Phrase{"a step wrote %s, which is reserved for the court's records, so its file is %s", "有步骤写入了 %s，该路径留作朝廷文书之用，故其文件改存为 %s"}
	DeliveredWithNewName = Phrase{"%s, because another file has the path %s", "%s，因为路径 %s 已被其他文件占用"}
	FileNotWritten       = Phrase{"%s could not be written here; get it with `starter export`", "%s 未能写入此目录；请用 `starter export` 取回"}
	PathExcluded         = Phrase{"%s was not kept, because it is ignored or a build product", "%s 被忽略或属于构建产物，未予保留"}
	DocExcludedPaths     = Phrase{"Written by commands, but not delivered (ignored files and build products)", "命令生成但未交付的文件（被忽略的文件与构建产物）"}
)
