package prompt

import (
	"slices"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/tools/skills"
)

var (
	documentsHeading = i18n.NewPhrase("Documents", "文档")
	documentsFormat  = i18n.NewPhrase(
		"A step of %s with a .docx, .xlsx, .pptx, .pdf or .png output gets a skill that builds it, with charts. That needs no \"packages\" and no check.",
		"%s 的步骤若有 .docx、.xlsx、.pptx、.pdf 或 .png 产出，会获得生成这些文件（含图表）的技能，无须为此写 \"packages\" 或检查。")
	documentSkillHeading = i18n.NewPhrase("The skill documents (its SKILL.md)", "技能 documents（SKILL.md 全文）")
)

// addDocumentMinistries tells the drafter and the reviewer which ministries can build documents.
func (b *builder) addDocumentMinistries() {
	roster := b.LoadRoster()
	ids := slices.DeleteFunc(roster.Ministries(), func(id edict.AgentID) bool { return !roster.CanBuildDocuments(roster.Get(id)) })
	if len(ids) > 0 {
		b.addSection(documentsHeading, b.Localize(documentsFormat, i18n.JoinList(b.Lang, ids)))
	}
}

// addDocumentSkill adds the instructions of the document skill if agent has it, which saves the call that would read them.
func (b *builder) addDocumentSkill(agent *agents.Agent) {
	skill := b.LoadRoster().DocumentSkill
	if skill == nil || !slices.ContainsFunc(agent.Skills, func(granted agents.Skill) bool { return granted.Files == skill.Files }) {
		return
	}
	files, err := b.Loader.Open(b.ctx, edict.Layers{Base: skill.Files}, "")
	if err != nil {
		b.RecordError(err)
		return
	}
	b.addSection(documentSkillHeading, skills.ExtractBody([]byte(b.LoadText(files.Tree()[skills.ManifestFile].Hash))))
}
