package court_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

const unparsableConfig = "agents: ["

func TestSetModelRecordsOnlyChanges(t *testing.T) {
	c := courttest.New(t, nil)
	for range 2 {
		view, err := c.Agents.SetModel(t.Context(), "Revenue", nil, " small ", i18n.English)
		require.NoError(t, err)
		require.Equal(t, "small", view.Model)
	}

	changes, err := c.Agents.ListModelChanges(t.Context())
	require.NoError(t, err)
	require.Len(t, changes, 1)
	require.Equal(t, edict.AgentID("hubu"), changes[0].Agent)
	require.Equal(t, config.DefaultProvider+"/small", changes[0].To)
	_, err = c.Agents.SetModel(t.Context(), "nobody", nil, "small", i18n.English)
	requireErrorCode(t, i18n.NoSuchAgent, err)
}

func TestSetPersonaInChineseKeepsEnglish(t *testing.T) {
	c, ctx := courttest.New(t, nil), t.Context()
	before, err := c.Agents.Get(ctx, "hubu", i18n.English)
	require.NoError(t, err)

	chinese, err := c.Agents.SetPersona(ctx, "hubu", " 细算\x00两遍 ", i18n.Chinese)
	require.NoError(t, err)
	require.Equal(t, "细算两遍", chinese.Persona)

	_, err = c.Agents.SetPersona(ctx, "hubu", " \n", i18n.English)
	requireErrorCode(t, i18n.WebPersonaUnusable, err)
	_, err = c.Agents.SetPersona(ctx, "hubu", strings.Repeat("a", agents.MaxPersonaBytes), i18n.English)
	requireErrorCode(t, i18n.PersonaTooLong, err)
	after, err := c.Agents.Get(ctx, "hubu", i18n.English)
	require.NoError(t, err)
	require.Equal(t, before.Persona, after.Persona)
}

func TestListAgentsUsesLastValidSettings(t *testing.T) {
	c := courttest.New(t, nil, courttest.WithConfig("agents: {taizi: {name: Prince}}"))
	c.WriteHomeFile(config.FileName, unparsableConfig)

	views, err := c.Agents.List(i18n.English)

	require.NoError(t, err)
	require.Equal(t, "Prince", views[0].Name)
	_, _, err = c.Agents.LoadRoster(i18n.English)
	require.Error(t, err)
}
