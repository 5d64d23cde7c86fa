package court_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

func TestPhrasesAdvanceEdictByStage(t *testing.T) {
	c, ctx := courttest.New(t, fake.ApproveAll(fake.NewTask("s1", "hubu", "report.md"))), t.Context()
	_, err := c.Audiences.HandleMessage(ctx, court.Message{Text: "尚书省执行"})
	requireErrorCode(t, i18n.NothingToAdvance, err)

	drafted, err := c.Audiences.HandleMessage(ctx, court.Message{Text: "中书省起草：写一份报告"})
	require.NoError(t, err)
	c.WaitForState(drafted.Edict.ID, edict.Paused)
	require.Empty(t, c.Model.Calls(edict.StageReview))

	resumed, err := c.Audiences.HandleMessage(ctx, court.Message{Text: "尚书省执行"})
	require.NoError(t, err)
	require.Equal(t, drafted.Edict.ID, resumed.Edict.ID)
	c.WaitForState(drafted.Edict.ID, edict.Done)
	require.Empty(t, c.Model.Calls(edict.StageTriage))
}

func TestPhrasesOpenAndAdjournSession(t *testing.T) {
	c := courttest.New(t, nil)
	opening, err := c.Audiences.HandleMessage(t.Context(), court.Message{Text: "启动朝廷"})
	require.NoError(t, err)
	require.Equal(t, court.ResponseOpening, opening.Kind)
	adjournment, err := c.Audiences.HandleMessage(t.Context(), court.Message{Text: "退朝"})
	require.NoError(t, err)
	require.Equal(t, court.ResponseAdjournment, adjournment.Kind)
	require.NotEmpty(t, adjournment.Reply)
}

func TestRedeliveredMessageIssuesOneEdict(t *testing.T) {
	script := fake.Script(courttest.WaitForDisconnect).WithStage(edict.StageTriage, fake.RepeatReply(fake.ReplyText(`{"kind": "edict"}`)))
	c, ctx := courttest.New(t, script), t.Context()
	for range 2 {
		response, err := c.Audiences.HandleMessage(ctx, court.Message{Text: "Write a report", EdictRequest: court.Request{ID: "message-1"}})
		require.NoError(t, err)
		require.Equal(t, edict.ID("message-1"), response.Edict.ID)
	}
	require.Len(t, c.Model.Calls(edict.StageTriage), 1)

	exchanges, err := c.Audiences.ListExchanges(ctx, court.ConversationRef{})
	require.NoError(t, err)
	require.Len(t, exchanges, 1)
	require.NoError(t, c.Audiences.DeleteExchanges(ctx, court.ConversationRef{}))
	exchanges, err = c.Audiences.ListExchanges(ctx, court.ConversationRef{})
	require.NoError(t, err)
	require.Empty(t, exchanges)
}
