package agents

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

func buildStudioRoster(t *testing.T, purpose edict.Purpose) *Roster {
	chart := &org.Chart{ID: "studio", Design: org.Design{
		Lang: i18n.English, Charter: org.Charter{Name: "Studio", Goal: "Publish stories"},
		Members: []org.Member{
			{ID: "ceo", Creator: "master"}, {ID: "cto", Creator: "master"}, {ID: "coo", Creator: "master"},
			{ID: "writer", Creator: "coo", Name: "Writer"}, {ID: "unused", Creator: "coo"},
		},
		Pipeline: []org.Stage{{ID: "story", Role: "writer"}},
	}}
	chart.ApplyDefaultGrants()
	roster, err := BuildOrgRoster(chart, purpose)
	require.NoError(t, err)
	return roster
}

func TestRunRosterHasPipelineRolesAndNoMethods(t *testing.T) {
	roster := buildStudioRoster(t, edict.PurposeRun)

	require.Equal(t, []edict.AgentID{"studio.writer"}, roster.Ministries())
	require.Equal(t, "Writer", roster.DisplayName("studio.writer"))
	require.Nil(t, roster.Get("studio.unused"))
	require.True(t, roster.PermissionMatrix().Allows("studio.coo", "studio.writer"))
	require.False(t, roster.PermissionMatrix().Allows("studio.ceo", "studio.writer"))
	require.Equal(t, readOnlyTools, roster.Get("studio.ceo").Tools)
	for _, agent := range roster.Agents {
		require.Empty(t, agent.Methods, agent.ID)
	}
}

func TestOrgRosterGrantsMethodsByPurpose(t *testing.T) {
	for purpose, expected := range map[edict.Purpose]struct {
		ministry edict.AgentID
		methods  []org.Method
	}{
		edict.PurposeFounding:  {"studio.coo", org.Methods},
		edict.PurposeAlignment: {edict.Master, org.EditMethods},
	} {
		roster := buildStudioRoster(t, purpose)
		require.Equal(t, []edict.AgentID{expected.ministry}, roster.Ministries())
		require.Equal(t, expected.methods, roster.Get(expected.ministry).Methods)
		require.Empty(t, roster.Get("studio.cto").Methods)
		require.Contains(t, roster.Org.Design, "Publish stories")
	}
}

func TestParseCharter(t *testing.T) {
	charter, question, err := ParseCharter(`{"name": "Studio", "goal": "Publish", "criteria": "Weekly", "question": "Ignored?"}`)
	require.NoError(t, err)
	require.Equal(t, org.Charter{Name: "Studio", Goal: "Publish", Criteria: []string{"Weekly"}}, charter)
	require.Empty(t, question)

	_, question, err = ParseCharter(`{"question": "Which genre?"}`)
	require.NoError(t, err)
	require.Equal(t, "Which genre?", question)

	_, _, err = ParseCharter(`{"name": "Studio", "goal": "Publish"}`)
	require.ErrorContains(t, err, "criteria")
}

func TestParseStrategyAlwaysHasGate(t *testing.T) {
	for _, text := range []string{`{"organisation": "Two roles", "steps": []}`, `{"organization": "Two roles"}`} {
		plan, err := ParseStrategy(text, "studio.coo")
		require.NoError(t, err)
		require.Equal(t, []edict.Task{{ID: "organisation", Ministry: "studio.coo", Task: "Two roles", Outputs: []string{org.DefinitionFile}, Gate: true}}, plan.Steps)
	}
	_, err := ParseStrategy(`{"title": "Strategy"}`, "studio.coo")
	require.ErrorContains(t, err, "organisation")
}
