package i18n

// The details of findings.
var (
	FindingCheckFailed       = Phrase{"`%s` fails with exit status %d", "`%s` 未通过，退出码 %d"}
	FindingTestsFailed       = Phrase{"`%s` has failing tests that are new, or that passed before: %s", "`%s` 有新增的或原本通过的测试失败：%s"}
	FindingUserCheckFailed   = Phrase{"the user's check `%s` fails with exit status %d", "皇上指定的检查 `%s` 未通过，退出码 %d"}
	FindingUserScriptChanged = Phrase{"the user's check `%s` passes only because %s was edited", "皇上指定的检查 `%s` 只因改了 %s 才通过"}
	FindingOldFailures       = Phrase{"`%s` has failures from before the change that remain: %s", "`%s` 有改动前即存在、现仍未解决的失败：%s"}
	FindingFlakyCheck        = Phrase{"`%s` failed, and passed when it was run again on the same files", "`%s` 先失败，在相同文件上重跑后通过"}
	FindingTestsModified     = Phrase{"with the original tests, `%s` fails on the final code; it passes only with the changes to %s", "用原有的测试，`%s` 在最终代码上不通过；改了 %s 才通过"}
	FindingTestsRemoved      = Phrase{"`%s` no longer runs these tests, which are gone or skipped: %s", "`%s` 不再运行以下测试（已删除或被跳过）：%s"}
	FindingNoTestRan         = Phrase{"`%s` ran no test", "`%s` 没有运行任何测试"}
	FindingTestFilesDeleted  = Phrase{"these test files were deleted: %s", "以下测试文件被删除：%s"}
	FindingOutputsUnchanged  = Phrase{"step %s created or changed none of its outputs: %s", "步骤 %s 没有新建或改动任何一项产出：%s"}
	FindingProtectedChanged  = Phrase{"these protected files were created, changed or deleted: %s", "以下受保护的文件被新建、改动或删除：%s"}

	FindingFigure          = Phrase{"%s: the figure %s is not in the sources or the edict, and no command computed it. Context: %s", "%s：数字 %s 不在来源或旨意中，也不是命令算出的。上下文：%s"}
	FindingCitedFigure     = Phrase{"%s: the figure %s is not in its cited source, %s. Context: %s", "%s：数字 %s 不在所引的来源 %s 中。上下文：%s"}
	FindingQuote           = Phrase{"%s: this quotation is not in the sources: %s", "%s：以下引文在来源中未找到：%s"}
	FindingCitedQuote      = Phrase{"%s: this quotation is not in its cited source, %s: %s", "%s：以下引文不在所引的来源 %s 中：%s"}
	FindingUnfetchedSource = Phrase{"%s cites %s, which no step fetched", "%s 引用了 %s，但没有任何步骤读取过它"}
	FindingMoreMisses      = Phrase{"%s has %d more findings of this kind: %s", "%s 还有 %d 处同类问题：%s"}
	FindingNotTraced       = Phrase{"%s could not be read, so its figures were not looked up: %s", "%s 无法读取，其中的数字未经查对：%s"}
)

// Reasons for the state transitions of an honest exit.
var (
	StepSentBack          = Phrase{"sent back: %s", "退回：%s"}
	StepAsksUser          = Phrase{"step %s is blocked: %s", "步骤 %s 受阻：%s"}
	RedraftForBlockedStep = Phrase{"Change the plan so that this no longer blocks it.", "请修改方案，使其不再因此受阻。"}
	InspectedAsIncomplete = Phrase{"the inspection found the result incomplete: %s", "验收认定未能完成：%s"}
	FindingsNotWaived     = Phrase{"the acceptance did not waive %s", "验收未豁免 %s"}
)
