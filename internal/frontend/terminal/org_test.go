package terminal

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/agents/org"
	"sansheng/internal/court"
	"sansheng/internal/court/registry"
	"sansheng/internal/edict"
	"sansheng/internal/store"
)

func TestPrintOrg(t *testing.T) {
	view := court.OrgView{
		Chart: org.Chart{ID: "gazette", Version: 2, State: org.Active, Design: org.Design{
			Charter: org.Charter{Name: "Gazette", Goal: "A weekly note", Values: []string{"Accuracy"}, Criteria: []string{"It is short"}},
			Members: []org.Member{
				{ID: "coo", Creator: "master", Name: "COO"}, {ID: "cto", Creator: "master", Name: "CTO"}, {ID: "writer", Creator: "coo", Name: "Writer"},
			},
			Pipeline: []org.Stage{{ID: "outline", Role: "writer"}, {ID: "note", Role: "writer", After: []edict.StepID{"outline"}, Outputs: []string{"note.md"}, Gate: true}},
		}},
		Edicts: []court.View{{ID: "gazette-1", State: edict.Paused}},
		Memory: []store.Note{{Agent: "gazette.writer", Text: "Use short words"}},
	}
	output := captureOutput(func(p Printer) { p.PrintOrg(view) })
	requireContainsAll(t, output, "gazette · Gazette · active · v2\nA weekly note\n", "✓  It is short", "← outline  note.md ✋ sign-off", "Use short words", "starter resume gazette-1")
	require.Regexp(t, `├─ COO.*\n  │  └─ Writer.*\n  └─ CTO`, output)
	require.NotContains(t, output, "Schedules", "an empty section is omitted")
}

func TestPrintOrgs(t *testing.T) {
	require.Contains(t, captureOutput(func(p Printer) { p.PrintOrgs(court.OrgList{}) }), "starter org found")

	summary := court.OrgSummary{ID: "gazette", Name: "Gazette", State: org.Active, Version: 3, RoleCount: 1, LatestEdict: &court.View{ID: "gazette-1", State: edict.Done}}
	require.Regexp(t, `gazette +Gazette +active +3 +1 +gazette-1 done`, captureOutput(func(p Printer) { p.PrintOrgs(court.OrgList{Orgs: []court.OrgSummary{summary}}) }))
}

func TestPrintOrgResult(t *testing.T) {
	for expected, result := range map[string]registry.Result{
		"gazette is now at version 2: -writer\n":         {Org: "gazette", Version: &org.Version{Number: 2, Change: org.Change{Retired: []string{"writer"}}}},
		"Nothing differs; gazette stays at version 1.\n": {Org: "gazette", Version: &org.Version{Number: 1}},
		"cto: Approved\n":             {Review: &org.ReviewRecord{To: "cto", Approved: true}},
		"cto: Vetoed\n- Too costly\n": {Review: &org.ReviewRecord{To: "cto", Objections: []string{"Too costly"}}},
	} {
		require.Equal(t, expected, captureOutput(func(p Printer) { p.PrintOrgResult(result) }))
	}
}

func TestPrintSkillAgents(t *testing.T) {
	const version = "0123456789abcdef"
	list := court.SkillAgentList{Skills: []court.SkillAgent{
		{Name: "subtitles", Version: version, Stats: []store.SkillStats{{Version: version, Agent: "bingbu", CallCount: 4, FailureCount: 1, Seconds: 2, LastError: "exit 1"}}},
		{Name: "invalid", Version: version, Err: errors.New("no command")},
	}}
	output := captureOutput(func(p Printer) { p.PrintSkillAgents(list) })
	require.Regexp(t, `01234567 +bingbu +4 +1 +0.50s +exit 1`, output)
	require.Regexp(t, `invalid .*✗ no command`, output)
}
