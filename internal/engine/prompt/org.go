package prompt

import (
	"slices"
	"strings"

	"sansheng/agents"
	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

const (
	maxSkillDescriptionBytes = 1100
	maxFailureBytes          = 600
	maxReviewTypeBytes       = 200
)

// addOrganisation adds an organisation's charter or, for the agents that design it, its design and the available skills.
func (b *builder) addOrganisation(stage edict.Stage) {
	orgContext := b.LoadRoster().Org
	if orgContext == nil {
		return
	}
	if orgContext.Purpose == edict.PurposeRun || stage == edict.StageInspect {
		b.addSection(charterHeading, EncodeJSON(orgContext.Charter))
		return
	}
	b.addSection(organisationHeading, Fence(org.DefinitionFile, orgContext.Design))
	b.addSection(availableSkillsHeading, formatBullets(describeSkills(orgContext.Skills)))
}

func describeSkills(skills []agents.Skill) (lines []string) {
	for _, skill := range skills {
		lines = append(lines, skill.Name+": "+textutil.TruncateLine(skill.Description, maxSkillDescriptionBytes))
	}
	return lines
}

// addReferenceFiles adds the organisation's reference files, truncated to fit the size limit.
func (b *builder) addReferenceFiles() {
	if b.Request.Org.ID == "" {
		return
	}
	tree := b.files.Tree()
	paths := slices.DeleteFunc(tree.Paths(), func(path string) bool { return !edict.IsWithin(path, org.InputReferenceDir) })
	slices.SortStableFunc(paths, func(a, b string) int { return int(tree[a].Size - tree[b].Size) })
	var previews []string
	for i, remainingBytes := 0, b.maxContextBytes/2; i < len(paths) && remainingBytes > 0; i++ { // the budget that a small file does not use goes to the larger ones
		if preview := b.formatPreview(paths[i], paths[i], remainingBytes/(len(paths)-i)); preview != "" {
			previews = append(previews, preview)
			remainingBytes -= len(preview)
		}
	}
	b.addSection(referenceFilesHeading, strings.Join(previews, "\n"))
	if b.files.Has(org.InputPreviousDir) {
		b.addSection(previousRunHeading, b.Localize(previousRunFormat, org.InputPreviousDir))
	}
}

// addReflectionContext adds a role's own reports and the feedback on them.
func (b *builder) addReflectionContext(role edict.AgentID) {
	roleSteps := slices.DeleteFunc(slices.Clone(b.Steps), func(step edict.Step) bool { return step.Ministry != role })
	b.addReports(roleSteps)
	events, err := b.Store.ListEvents(b.ctx, b.ID, 0)
	b.RecordError(err)
	var failures []string
	for _, event := range events {
		wasSentBack := event.Kind == edict.EventStepChange && event.From != string(edict.StepPending) && event.To != string(edict.StepDone)
		if roleSteps.Get(event.Step) != nil && (wasSentBack || event.IsFailedToolCall()) {
			failures = append(failures, string(event.Step)+": "+textutil.TruncateLine(event.Text, maxFailureBytes))
		}
	}
	if len(failures) > 0 {
		b.addSection(failuresHeading, Fence("log", textutil.Truncate(formatBullets(failures), b.maxContextBytes/4)))
	}
	if n := len(b.Inspections); n > 0 {
		b.addSection(inspectionHeading, EncodeJSON(b.Inspections[n-1]))
	}
}

// BuildExecutiveReview returns the prompt that asks an executive to review a proposal.
func BuildExecutiveReview(roster *agents.Roster, request org.ReviewRecord) string {
	return "# " + organisationHeading.Format(roster.Lang) + "\n" + Fence(org.DefinitionFile, roster.Org.Design) +
		"\n\n# " + proposalHeadingFormat.Format(roster.Lang, request.From, textutil.TruncateLine(request.ReviewType, maxReviewTypeBytes)) + "\n" + Fence("proposal", request.Proposal)
}

var (
	charterHeading         = i18n.NewPhrase("The charter of your organisation, by which every run is judged", "本组织的章程（每次运行都以此为准）")
	organisationHeading    = i18n.NewPhrase("The organisation as it stands (master's grant is the most that anyone can have)", "组织现状（master 的权限是所有人的上限）")
	availableSkillsHeading = i18n.NewPhrase("Skills that a role can be granted", "可授予角色的技能")
	referenceFilesHeading  = i18n.NewPhrase("The organisation's reference files, which override what earlier runs say", "本组织的参考文件（与以往成果冲突时以此为准）")
	previousRunHeading     = i18n.NewPhrase("The run before", "上一次运行")
	previousRunFormat      = i18n.NewPhrase("Its files are in %s/. Go on from them.", "其文件在 %s/，请承接。")
	failuresHeading        = i18n.NewPhrase("What failed or was sent back", "失败或被退回之处")
	inspectionHeading      = i18n.NewPhrase("The inspection", "验收意见")
	proposalHeadingFormat  = i18n.NewPhrase("The proposal of %s, to be judged on: %s", "%s 的提案；评审重点：%s")
	parallelSkillsText     = i18n.NewPhrase("Those that are tools (skill_NAME) cost no model call and run side by side: split your task, and make all such calls in one reply.",
		"其中作为工具的（skill_名称）不耗模型调用，且并行执行：请拆分任务，把这类调用放在同一次回复里。")
)
