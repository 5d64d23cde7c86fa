package i18n

// The levels of a done edict, and what each means.
var (
	OutcomeTested    = Phrase{"tested", "已测试"}
	OutcomeInspected = Phrase{"inspected", "仅经验收"}
	OutcomeUnchecked = Phrase{"not inspected", "未经验收"}

	OutcomeTestedMeaning    = Phrase{"a check fails without the change and passes with it", "有检查在改动前失败、改动后通过"}
	OutcomeInspectedMeaning = Phrase{"no check distinguishes the result from its absence, so it rests on the inspector's judgement", "没有检查能区分改动前后，结论依据的是验收方的判断"}
	OutcomeFastTrackMeaning = Phrase{"on the fast track, the outputs are neither reviewed nor inspected", "快速通道的产出未经审核与验收"}
	OutcomeAlignmentMeaning = Phrase{"an organisation's alignment check has no inspection", "组织的对齐检查不设验收"}
	OutcomeNoneMeaning      = Phrase{"the court has no evidence about the result", "朝廷没有关于此结果的证据"}
)

// The sections and entries of an edict's outcome.
var (
	OutcomeReason           = Phrase{"Reason", "原因"}
	OutcomeStepFailed       = Phrase{"Step %s failed", "步骤 %s 失败"}
	OutcomeStepReport       = Phrase{"What step %s reported", "步骤 %s 的自述"}
	OutcomeStepRejected     = Phrase{"Why step %s was not accepted", "步骤 %s 未通过验收的原因"}
	OutcomeStepBlocked      = Phrase{"Step %s cannot continue without you", "步骤 %s 无法继续，请你定夺"}
	OutcomeOpenFindings     = Phrase{"Open findings", "未解决的问题"}
	OutcomeWaivedFindings   = Phrase{"Findings that the inspector waived", "验收方豁免的问题"}
	OutcomeInspectorSummary = Phrase{"Summary, in the inspector's words", "摘要（验收方所写）"}
	OutcomeStepSummary      = Phrase{"Summary, in an agent's words", "摘要（官员所写）"}

	OutcomeChecks       = Phrase{"Checks, run by the court", "检查（由朝廷运行）"}
	OutcomeColCheck     = Phrase{"Check", "检查"}
	OutcomeColSource    = Phrase{"From", "来源"}
	OutcomeColBefore    = Phrase{"Before the change", "改动前"}
	OutcomeColAfter     = Phrase{"After", "改动后"}
	OutcomeSourceUser   = Phrase{"you", "用户"}
	OutcomeCheckPassed  = Phrase{"✓ passed", "✓ 通过"}
	OutcomeCheckFailed  = Phrase{"✗ failed", "✗ 失败"}
	OutcomeCheckNotRun  = Phrase{"not run", "未运行"}
	OutcomeExitStatus   = Phrase{"exit %d", "退出码 %d"}
	OutcomeTestsFailed  = Phrase{"%d failed", "%d 项失败"}
	OutcomeTestsPassed  = Phrase{"%d passed", "%d 项通过"}
	OutcomeTestsSkipped = Phrase{"%d skipped", "%d 项跳过"}
	OutcomeWithDetail   = Phrase{"%s (%s)", "%s（%s）"}
	OutcomeCheckOutput  = Phrase{"Output of %s", "%s 的输出"}
)

// OutcomeFindingLabels holds the label of each kind of finding.
var OutcomeFindingLabels = map[string]Phrase{
	"check_failed":           {"Failing check", "检查未通过"},
	"output_unchanged":       {"Unchanged output", "产出未改动"},
	"output_invalid":         {"Invalid output", "产出无效"},
	"protected_file_changed": {"Protected file changed", "受保护的文件被改动"},
	"preexisting_failure":    {"Pre-existing failure", "原有的失败"},
	"flaky_test":             {"Flaky test", "测试不稳定"},
	"test_modified":          {"Modified test", "测试被修改"},
	"test_removed":           {"Removed test", "测试被移除"},
	"unverified_figure":      {"Unverified figure", "数字未经核实"},
	"unverified_quote":       {"Unverified quotation", "引文未经核实"},
	"unfetched_source":       {"Unfetched source", "来源未曾读取"},
}

// The effects of the rulings on a blocked step.
var (
	RuleUnblockHelp = Phrase{"run the step again with your answer", "依答复重做此步"}
	RuleReplanHelp  = Phrase{"have 中书省 change the plan or its checks", "命中书省修改方案或检查"}
)

var dashboardOutcome = map[string]Phrase{
	"blocked.step":    OutcomeStepBlocked,
	"blocked.answer":  {"Answer, and run the step again", "答复并重做此步"},
	"blocked.redraft": {"Change the plan or its checks", "修改方案或检查"},
	"blocked.abandon": {"Abandon the edict", "整道旨意作罢"},
	"blocked.hint":    {"Your answer, or what the plan should change", "你的答复，或方案应如何修改"},
	"outcome.output":  OutcomeCheckOutput,
}
