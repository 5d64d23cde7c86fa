package prompt

import (
	"strings"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

var (
	historyHeading      = i18n.NewPhrase("The earlier edicts that this one follows, oldest first", "本旨意所承接的先前旨意（由早到晚）")
	historyRuleText     = i18n.NewPhrase("A revision of their files must still meet their requests and criteria, except where a later edict changes those.", "修改其文件时，仍须满足其要求与验收标准，后来的旨意已作变更的除外。")
	omittedEdictsFormat = i18n.NewPhrase("(edicts omitted here: %d)", "（此处略去 %d 道旨意）")

	requestLabel      = i18n.NewPhrase("Request:", "要求：")
	userInputsLabel   = i18n.NewPhrase("The user's amendments and answers:", "皇上的修订与答复：")
	outcomeLabel      = i18n.NewPhrase("Outcome:", "结果：")
	criteriaLabel     = i18n.NewPhrase("Criteria:", "验收标准：")
	outputsLabel      = i18n.NewPhrase("Outputs:", "产出：")
	summaryLabel      = i18n.NewPhrase("Summary:", "总结：")
	openFindingsLabel = i18n.NewPhrase("Open findings:", "未解决的问题：")
)

// addHistory describes the edicts that a follow-up continues. Only the latest has more than its request, outcome and criteria.
func (b *builder) addHistory() {
	history, limit := b.LoadHistory(), b.maxContextBytes/6
	if len(history.Edicts) == 0 {
		if b.Request.Memorial != "" {
			b.addSection(previousMemorialHeading, Fence(string(b.Request.After), textutil.Truncate(b.LoadText(b.Request.Memorial), limit)))
		}
		return
	}
	labels := []i18n.Phrase{requestLabel, userInputsLabel, outcomeLabel, criteriaLabel, outputsLabel, summaryLabel, openFindingsLabel}
	parts := []string{b.Localize(historyRuleText)}
	for i, earlier := range history.Edicts {
		texts := []string{earlier.Request, earlier.UserInputs, earlier.Outcome, earlier.Criteria}
		share := limit / (len(history.Edicts) + 1)
		if i == len(history.Edicts)-1 {
			texts = append(texts, earlier.Outputs, earlier.Summary, earlier.OpenFindings)
			share *= 2
		}
		var lines []string
		for field, text := range textutil.TruncateEach(texts, share) {
			if text != "" {
				lines = append(lines, b.Localize(labels[field]), text)
			}
		}
		parts = append(parts, Fence(string(earlier.ID), strings.Join(lines, "\n")))
		if i == 0 && history.OmittedCount > 0 {
			parts = append(parts, b.Localize(omittedEdictsFormat, history.OmittedCount))
		}
	}
	b.addSection(historyHeading, strings.Join(parts, "\n"))
}
