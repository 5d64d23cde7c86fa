package pages

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/edict"
)

func TestSteeringFormIsShownUntilEdictEnds(t *testing.T) {
	const form = `data-api="POST /api/v1/edicts/e1/steer"`
	s := newTestSite(t, approveAll)
	s.Run(court.Request{ID: "e1", Text: "Write a tool", PauseAfterStage: edict.StageDraft})
	s.requirePage("/edicts/e1", form)

	for _, order := range []edict.Order{{Verb: edict.Steer, Text: "Use <b>tabs"}, {Verb: edict.Cancel}} {
		_, err := s.Edicts.SendOrder(t.Context(), "e1", order, false)
		require.NoError(t, err)
	}

	require.NotContains(t, s.requirePage("/edicts/e1", "Use &lt;b&gt;tabs"), form)
	s.requirePage("/edicts/e1/activity", "steering: Use &lt;b&gt;tabs")
}
