package agents

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

func loadRoster(t *testing.T, lang i18n.Lang, files map[string]string) (*Roster, error) {
	home := config.Home(t.TempDir())
	for name, content := range files {
		require.NoError(t, config.WriteText(home.Path(name), []byte(content)))
	}
	settings, err := config.Load(func(name string) string { return map[string]string{"SANSHENG_HOME": string(home)}[name] })
	require.NoError(t, err)
	return Load(settings, lang)
}

func TestPromptLanguageAndSize(t *testing.T) {
	for _, lang := range []i18n.Lang{i18n.English, i18n.Chinese} {
		roster, err := loadRoster(t, lang, nil)
		require.NoError(t, err)
		require.Len(t, roster.Agents, 11)
		require.NotContains(t, roster.Get(edict.Zhongshu).RenderPrompt(edict.StageDraft, roster), "checks", "a court that cannot run checks offers none")
		roster.CanRunCommands = true
		for _, agent := range roster.Agents {
			for _, stage := range []edict.Stage{edict.StageDraft, edict.StageReview, edict.StageExecute, edict.StageInspect} {
				require.Equal(t, lang, i18n.DetectLanguage(agent.Persona), agent.ID)
				require.Less(t, len(agent.RenderPrompt(stage, roster)), 3000, "%s %s %s", lang, agent.ID, stage)
			}
		}
	}
}

func TestLoadAppliesHomeOverrides(t *testing.T) {
	roster, err := loadRoster(t, i18n.English, map[string]string{
		"agents/hanlin/Soul.md": "\ufeff# Poets\r\nYou write verse.\r\n", "agents/.DS_Store": "x", "agents/hubu/SOUL.md": "Count twice.",
		"config.yaml": "agents:\n  gongbu: {remove: true}\n  hubu: {name: Treasury, tools: []}\n",
	})
	require.NoError(t, err)
	require.Equal(t, "# Poets\nYou write verse.", roster.Get("hanlin").Persona)
	require.True(t, roster.PermissionMatrix().Allows(edict.Shangshu, "hanlin"))
	require.False(t, roster.PermissionMatrix().Allows(edict.Shangshu, "gongbu"))
	require.False(t, roster.PermissionMatrix().Allows("hanlin", "hubu"))
	hubu := roster.Get("hubu")
	require.Equal(t, []any{"Treasury", "Count twice.", 0}, []any{hubu.Name, hubu.Persona, len(hubu.Tools)})
}

func TestInvalidRosterErrorsIncludeLine(t *testing.T) {
	for agent, expected := range map[string]string{
		"hubbu: {model: x}":             `"hubbu" is not an agent`,
		"menxia: {remove: true}":        "cannot be removed",
		"menxia: {tools: [run]}":        "cannot be granted run",
		"hubu: {tools: [shell]}":        `"shell" is not a tool`,
		"hubu: {may_address: [nobody]}": `"nobody" is not an agent`,
	} {
		_, err := loadRoster(t, i18n.English, map[string]string{"config.yaml": "agents:\n  " + agent})
		require.ErrorContains(t, err, "line 2")
		require.ErrorContains(t, err, expected)
	}
}

func TestParseReviewRequiresCompleteApproval(t *testing.T) {
	approval := fake.Approve().Text
	for text, expected := range map[string]bool{
		"<think>{}</think>```json\n" + approval + "\n```":                            true,
		strings.NewReplacer(`"approve"`, `"通过"`, "true", `"True"`).Replace(approval): true,
		strings.Replace(approval, "true", "false", 1):                                false,
		strings.Replace(approval, `"time"`, `"taste":false,"time"`, 1):               false,
		strings.Replace(approval, `"time":true`, `"time":null`, 1):                   false,
		strings.Replace(approval, `"approve"`, `"not approved"`, 1):                  false,
		approval + " On reflection: " + fake.Veto("no").Text:                         false,
	} {
		review, _ := ParseReview(text)
		require.Equal(t, expected, review.Approved, text)
	}
	for length := range len(approval) {
		_, err := ParseReview(approval[:length])
		require.Error(t, err)
	}
}

func TestParseDraftIsLenient(t *testing.T) {
	plan, _, err := ParseDraft(`Here: {"Title": "t", "criteria": "works", "constraints": null, "question": "",
		"steps": [{"id": 1, "ministry": " HUBU", "task": "a", "outputs": "./a.md"}, {"id": 2, "ministry": "hubu", "task": "b", "after": [1]}]}`, []edict.AgentID{"hubu"})
	require.NoError(t, err)
	require.Equal(t, edict.Plan{Title: "t", Criteria: []string{"works"}, Steps: []edict.Task{
		{ID: "1", Ministry: "hubu", Task: "a", Outputs: []string{"a.md"}}, {ID: "2", Ministry: "hubu", Task: "b", After: []edict.StepID{"1"}},
	}}, plan)
}

func TestParseInspectionPrefersRework(t *testing.T) {
	steps := edict.Steps{{ID: "s1"}}
	inspection, _, err := ParseInspection(`{"verdict": "accept", "rework": [{"step": "s1", "reason": "typo"}]}`, steps)
	require.NoError(t, err)
	require.Len(t, inspection.Rework, 1)
	for _, text := range []string{`{"verdict": "rework"}`, `{"summary": "fine"}`, `{"verdict": "incomplete"}`, `{"verdict": "rework", "rework": [{"step": "s9"}]}`} {
		_, _, err := ParseInspection(text, steps)
		require.Error(t, err, text)
	}
}

func FuzzReplies(f *testing.F) {
	for _, seed := range []fake.Reply{fake.Approve(), fake.Veto("no"), fake.DraftSteps(fake.NewMinistryTasks()...), fake.AskQuestion("?")} {
		f.Add(seed.Text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if review, err := ParseReview(text); review.Approved {
			require.NoError(t, err)
			for _, point := range edict.Checklist {
				require.True(t, review.Checklist[point])
			}
		}
		if plan, question, err := ParseDraft(text, []edict.AgentID{"hubu"}); err == nil && question == "" {
			require.Len(t, plan.BuildSteps().SortTopologically(), len(plan.Steps))
		}
	})
}
