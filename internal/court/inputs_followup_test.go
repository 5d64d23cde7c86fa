package court_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
)

func TestFollowUpPromptHasEveryRequestOfChain(t *testing.T) {
	for name, isStoredByV010 := range map[string]bool{"with a history": false, "stored by v0.1.0": true} {
		t.Run(name, func(t *testing.T) {
			c := courttest.New(t, writeTodoScript)
			first := c.Run(court.Request{Text: "Write a TODO tool"})
			second := c.Run(court.Request{Text: "Add dates", After: first.ID}).Record
			if isStoredByV010 {
				second.ID, second.Request.History = "old", ""
				_, err := c.Store.Create(t.Context(), second, "Add dates")
				require.NoError(t, err)
			}

			c.Run(court.Request{Text: "Add colour", After: second.ID, PauseAfterStage: edict.StageDraft})

			text := c.Model.Calls(edict.StageDraft)[2].Text()
			require.Regexp(t, `(?s)Request:\nWrite a TODO tool\n.*Request:\nAdd dates\nOutcome:\n`+string(second.State), text)
			require.Contains(t, text, "Outputs:\ntodo.py")
			require.NotContains(t, text, "|--")
		})
	}
}
