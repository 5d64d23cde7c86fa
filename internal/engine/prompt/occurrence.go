package prompt

import (
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

var (
	occurrenceHeading = i18n.NewPhrase("This run of the schedule", "本次定时执行")
	periodFormat      = i18n.NewPhrase(
		"This run is dated %[2]s. Resolve \"today\", \"last week\" and the like from that time, even if the run started later. Unless the edict specifies another, its period is from %[1]s until %[2]s.",
		"本次执行的日期为 %[2]s。即使实际开始得更晚，“今天”“上周”等也以该时间为准。除非旨意另有规定，本期为 %[1]s 至 %[2]s。")
	noPreviousRunText     = i18n.NewPhrase("No earlier run is done, so there is no previous result to compare with.", "此前没有已完成的执行，因此没有上期结果可供比较。")
	previousRunTimeFormat = i18n.NewPhrase("The last run that was done is dated %s.", "上一次完成的执行日期为 %s。")
	uncoveredPeriodText   = i18n.NewPhrase("The runs since then were skipped, rescheduled or not done, so it is older than the previous period; say so in any comparison.", "此后的执行被跳过、改期或未完成，因此它早于上一期；比较时须说明。")
	previousFilesFormat   = i18n.NewPhrase("Its files are in %s/, for comparison. They are not this period's data.", "其文件在 %s/，供比较之用，不是本期数据。")
	variablesFormat       = i18n.NewPhrase("Commands and checks have these environment variables: %s", "命令与检查可使用以下环境变量：%s")

	recurringPlanHeading = i18n.NewPhrase("The plan recurs", "方案将重复使用")
	recurringPlanFormat  = i18n.NewPhrase(
		"Later runs reuse the plan word for word, with other dates and other input files. No part of it, including its title, outputs and checks, may contain this run's dates or figures, or a file name that varies between runs, unless the edict itself does. Write \"the period\" and \"the file for the period in inputs/\", keep output names fixed, and use the environment variables in checks. %s/ has the outputs of the last run that was done and is absent until there is one: the tasks, criteria and checks must work both with and without it.",
		"以后每次执行都会原样沿用此方案，而日期与输入文件会变。除非旨意本身写明，方案的任何部分（包括标题、产出与检查）都不得含有本次的日期、数字或逐期变化的文件名。请写“本期”“inputs/ 中本期的文件”，产出用固定的文件名，检查中使用环境变量。%s/ 存放上一次完成的执行的产出，在此之前并不存在：任务、验收标准与检查在有无该目录时都必须适用。")
	recurringReviewText = i18n.NewPhrase("Veto a plan that does not meet these requirements.", "不符合上述要求的方案应予封驳。")
)

// addOccurrence adds a scheduled run's date, period and previous run, and the requirements on a plan that recurs.
func (b *builder) addOccurrence(turn edict.Turn) {
	const timeLayout = "Monday 2006-01-02 15:04 UTC-07:00"
	occurrence := b.Request.Occurrence
	if occurrence.IsZero() {
		return
	}
	lines := []string{b.Localize(periodFormat, occurrence.PeriodStart.Format(timeLayout), occurrence.ScheduledAt.Format(timeLayout))}
	if occurrence.PreviousRun == "" {
		lines = append(lines, b.Localize(noPreviousRunText))
	} else {
		lines = append(lines, b.Localize(previousRunTimeFormat, occurrence.PreviousRunAt.Format(timeLayout)))
		if occurrence.PreviousRunAt.Before(occurrence.PeriodStart) {
			lines = append(lines, b.Localize(uncoveredPeriodText))
		}
		if b.files.Has(edict.PreviousDir) {
			lines = append(lines, b.Localize(previousFilesFormat, edict.PreviousDir))
		}
	}
	lines = append(lines, b.Localize(variablesFormat, strings.Join(occurrence.ListVariables(), " ")))
	b.addSection(occurrenceHeading, strings.Join(lines, "\n"))

	switch requirements := b.Localize(recurringPlanFormat, edict.PreviousDir); {
	case turn.Stage == edict.StageDraft:
		b.addSection(recurringPlanHeading, requirements)
	case turn.Stage == edict.StageReview && turn.Step == "":
		b.addSection(recurringPlanHeading, requirements+"\n"+b.Localize(recurringReviewText))
	}
}
