package court_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/court/debate"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

func TestOpenDebateRejectsInvalidRequest(t *testing.T) {
	c := courttest.New(t, nil)
	for _, test := range []struct {
		request     court.DebateRequest
		expectedErr i18n.Code
	}{
		{court.DebateRequest{Topic: " "}, i18n.EmptyMessage},
		{court.DebateRequest{Topic: strings.Repeat("a", debate.MaxTextBytes+1)}, i18n.TextTooLong},
		{court.DebateRequest{Topic: "Tea", Officials: []edict.AgentID{"hubu", "nobody"}}, i18n.NoSuchAgent},
		{court.DebateRequest{Topic: "Tea", Officials: []edict.AgentID{"hubu", "户部"}}, i18n.DebateBadParticipantCount},
	} {
		_, err := c.Debates.Open(t.Context(), test.request)
		requireErrorCode(t, test.expectedErr, err)
	}
	debates, err := c.Debates.List(t.Context())
	require.NoError(t, err)
	require.Empty(t, debates)
}

func TestDebateConclusionIssuesOneEdict(t *testing.T) {
	script := fake.Script(courttest.WaitForDisconnect).WithStage(edict.StageDebate, fake.RepeatReply(fake.ReplyText(`{"conclusion": "Adopt it."}`)))
	c, ctx := courttest.New(t, script), t.Context()
	view, err := c.Debates.Open(ctx, court.DebateRequest{Topic: "Adopt SQLite?"})
	require.NoError(t, err)
	_, err = c.Debates.RunRound(ctx, view.ID, nil)
	require.NoError(t, err)
	_, err = c.Debates.Interject(ctx, view.ID, "Consider the cost.")
	require.NoError(t, err)
	_, err = c.Debates.IssueEdict(ctx, view.ID, court.Request{})
	requireErrorCode(t, i18n.DebateUnconcluded, err)

	view, err = c.Debates.Conclude(ctx, view.ID)
	require.NoError(t, err)
	require.Len(t, view.Conclusion.Dissent, len(view.Officials))

	first, err := c.Debates.IssueEdict(ctx, view.ID, court.Request{})
	require.NoError(t, err)
	second, err := c.Debates.IssueEdict(ctx, view.ID, court.Request{})
	require.NoError(t, err)
	require.Equal(t, first.ID, second.ID)
	require.Contains(t, c.WaitForCalls(edict.StageDraft, 1)[0].Text(), "Consider the cost.")
}

func TestInvalidConfigAllowsReadingDebateButNoRound(t *testing.T) {
	c, ctx := courttest.New(t, nil), t.Context()
	opened, err := c.Debates.Open(ctx, court.DebateRequest{Topic: "Adopt SQLite?"})
	require.NoError(t, err)
	c.WriteHomeFile(config.FileName, unparsableConfig)

	_, err = c.Debates.RunRound(ctx, opened.ID, nil)
	require.ErrorContains(t, err, config.FileName)
	view, err := c.Debates.Get(ctx, opened.ID)
	require.NoError(t, err)
	require.Equal(t, opened.Topic, view.Topic)
	require.Empty(t, view.Remarks)
}
