package court_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/tools/skills"
)

// writeSkillManifest writes the skill name under parent, and returns its directory.
func writeSkillManifest(t *testing.T, parent, name, body string) string {
	dir := filepath.Join(parent, name)
	require.NoError(t, config.WriteText(filepath.Join(dir, skills.ManifestFile), []byte("---\nname: "+name+"\ndescription: A skill\n---\n"+body)))
	return dir
}

func TestSkillOperationsAcceptAgentName(t *testing.T) {
	c, ctx, sourceDir := courttest.New(t, nil), t.Context(), t.TempDir()
	skill, err := c.Skills.Add(ctx, skills.AddRequest{Source: writeSkillManifest(t, sourceDir, "audit", "Count twice."), Agent: "户部"})
	require.NoError(t, err)
	require.Equal(t, edict.AgentID("hubu"), skill.Agent)

	writeSkillManifest(t, sourceDir, "audit", "Count once.")
	update, err := c.Skills.Update(ctx, "户部", "audit")
	require.NoError(t, err)
	require.Equal(t, []string{skills.ManifestFile}, update.Changed)
	text, err := c.Skills.Get("户部", "audit")
	require.NoError(t, err)
	require.Contains(t, text.Text, "Count once.")

	require.NoError(t, c.Skills.Remove("户部", "audit"))
	_, err = c.Skills.Get("hubu", "audit")
	requireErrorCode(t, i18n.NoSuchSkill, err)
	requireErrorCode(t, i18n.NoSuchAgent, c.Skills.Remove("nobody", "audit"))
}

func TestListSkillsFiltersByAgentAndOrigin(t *testing.T) {
	c, sourceDir := courttest.New(t, nil), t.TempDir()
	writeSkillManifest(t, sourceDir, "audit", "Count twice.")
	writeSkillManifest(t, c.Settings.Home.Path("skills"), "local", "Be brief.")
	imported, err := c.Skills.Import(t.Context(), sourceDir, []edict.AgentID{"Revenue"})
	require.NoError(t, err)
	require.Len(t, imported.Added, 1)

	listNames := func(agent edict.AgentID, remoteOnly bool) (names []string) {
		listedSkills, err := c.Skills.List(agent, remoteOnly)
		require.NoError(t, err)
		for _, skill := range listedSkills {
			names = append(names, skill.Name)
		}
		return names
	}
	require.ElementsMatch(t, []string{"audit", "local"}, listNames("hubu", false))
	require.Equal(t, []string{"local"}, listNames("libu", false))
	require.Equal(t, []string{"audit"}, listNames("", true))
}

func TestListSkillAgentsReportsInvalidDeclaration(t *testing.T) {
	c := courttest.New(t, nil)
	for _, name := range []string{"broken", "callable", "plain"} {
		writeSkillManifest(t, c.Settings.Home.Path("skills"), name, "Instructions")
	}
	c.WriteHomeFile("skills/broken/tool.yaml", "command: [")
	c.WriteHomeFile("skills/callable/tool.yaml", "command: cat\ninput: {type: object}\noutput: {type: object}\n")

	list, err := c.Skills.ListSkillAgents(t.Context())

	require.NoError(t, err)
	require.Len(t, list.Skills, 2)
	require.NotEmpty(t, list.Skills[0].Problem)
	require.Equal(t, "callable", list.Skills[1].Name)
	require.Empty(t, list.Skills[1].Problem)
}
