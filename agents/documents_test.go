package agents

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestOnlyStepsWithDocumentOutputsGetTheSkill(t *testing.T) {
	roster := &Roster{DocumentSkill: &Skill{Name: "documents", Files: "built-in"}, Agents: []Agent{
		{ID: "libu", Ministry: true, Tools: []string{"write_file"}},
		{ID: "hubu", Ministry: true, Tools: []string{"run"}},
		{ID: "libu_hr", Ministry: true, Tools: []string{"write_file"}},
		{ID: "bingbu", Ministry: true, Tools: []string{"run"}, Skills: []Skill{{Name: "documents", Files: "the user's"}}},
	}}
	listSkills := func(ministry edict.AgentID, output string) []Skill {
		return roster.GetStepAgent(&edict.Step{Ministry: ministry, Outputs: []string{"notes.txt", output}}).Skills
	}
	builtin := []Skill{*roster.DocumentSkill}

	require.Equal(t, builtin, listSkills("libu", "报告.DOCX"))
	require.Equal(t, builtin, listSkills("hubu", "data/summary.xlsx"))
	require.Empty(t, listSkills("hubu", "report.md"))
	require.Empty(t, listSkills("libu_hr", "report.docx"))
	require.Equal(t, roster.Get("bingbu").Skills, listSkills("bingbu", "report.docx"))
	require.Empty(t, roster.Get("libu").Skills)
}
