package mcpserver

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
)

func TestResultsHaveLevelAndWaivers(t *testing.T) {
	c := courttest.New(t, nil)
	view := c.StoreTestedEdict("e1")
	client := connectOverStdio(t, c)

	status := client.requireResult[edictStatus]("get_edict", object{"id": "e1"})

	require.Equal(t, view.Verification, status.Verification)
	require.Regexp(t, `(?s)^tested: .*│ Leap days now parse.*│ The pager is unrelated`, status.Outcome)
	require.Equal(t, edict.LevelTested, client.requireResult[edictPage]("list_edicts", object{}).Edicts[0].Level)
}

func TestBlockedStepIsLeftToTheUser(t *testing.T) {
	c := courttest.New(t, nil)
	c.StoreTestedEdict("e1", courttest.BlockStep)

	status := connectOverStdio(t, c).requireResult[edictStatus]("get_edict", object{"id": "e1"})

	require.Contains(t, status.Outcome, "│ The check needs PostgreSQL")
	require.Regexp(t, "Step s1 is blocked.*answer, redraft, abandon", status.Next)
}
