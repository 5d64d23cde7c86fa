package court_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

func TestNextSessionResumesOnlyEdictsThatAdjournmentPaused(t *testing.T) {
	c, id, allowReplies := startStalledEdict(t)
	pausedByUser := c.Run(court.Request{Text: "Plan a release", PauseAfterStage: edict.StageDraft}).ID

	report, err := c.Sessions.Adjourn(t.Context(), "")
	require.NoError(t, err)
	c.WaitForState(id, edict.Paused)
	reports, err := c.Sessions.ListAdjournments(t.Context(), 0)
	require.NoError(t, err)
	require.Equal(t, []court.Adjournment{report}, reports)

	allowReplies()
	var opened court.OpenSessionResult
	c.Issue(court.Request{Text: "Write another tool", OnSessionOpened: func(result court.OpenSessionResult) { opened = result }})
	require.Equal(t, []edict.ID{id}, opened.Resumed)
	require.Contains(t, opened.Text, pausedByUser)
	c.WaitForState(id, edict.Done)
	c.WaitForState(pausedByUser, edict.Paused)
}

func TestClosingSessionRejectsEdictsUntilAdjourned(t *testing.T) {
	c := courttest.New(t, nil)
	_, err := c.Sessions.Open(t.Context(), i18n.English)
	require.NoError(t, err)
	c.Temporal.SetRequestError(errTemporalDown)
	_, err = c.Sessions.Adjourn(t.Context(), i18n.English)
	requireErrorCode(t, i18n.CourtUnreachable, err)
	c.Temporal.SetRequestError(nil)

	_, err = c.Edicts.Issue(t.Context(), court.Request{Text: "Write a TODO tool"})
	requireErrorCode(t, i18n.CourtAdjourning, err)

	_, err = c.Sessions.Adjourn(t.Context(), i18n.English)
	require.NoError(t, err)
	opened, err := c.Sessions.Open(t.Context(), i18n.English)
	require.NoError(t, err)
	require.True(t, opened.Opened)
	session, err := c.Sessions.GetLatest(t.Context())
	require.NoError(t, err)
	require.Equal(t, store.SessionOpen, session.State)
	require.EqualValues(t, 2, session.Number)
}
