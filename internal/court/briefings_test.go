package court_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

func TestGetBriefingBySequenceNumber(t *testing.T) {
	c, ctx := courttest.New(t, nil), t.Context()
	first, err := c.Briefings.Create(ctx, i18n.English)
	require.NoError(t, err)
	second, err := c.Briefings.Create(ctx, i18n.Chinese)
	require.NoError(t, err)

	for seq, expected := range map[*int64]string{nil: second.Text, &first.Seq: first.Text} {
		actual, err := c.Briefings.Get(ctx, seq)
		require.NoError(t, err)
		require.Equal(t, expected, actual.Text)
	}
	for _, seq := range []int64{0, second.Seq + 1} {
		_, err := c.Briefings.Get(ctx, &seq)
		requireErrorCode(t, i18n.UnknownBriefing, err)
	}
}

func TestScheduledBriefingUsesLastValidSettings(t *testing.T) {
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<rss version="2.0"><channel><item><title>Chips</title></item></channel></rss>`)
	}))
	t.Cleanup(feed.Close)
	script := fake.RepeatReply(fake.ReplyText(`{"stories": [{"items": [1], "summary": "Prices fell."}]}`))
	c, ctx := courttest.New(t, script, courttest.WithConfig("brief: {Tech: {feeds: ['"+feed.URL+"']}}")), t.Context()
	addDailySchedule(t, c, court.Job{Kind: court.BriefingJob})
	c.WriteHomeFile(config.FileName, unparsableConfig)

	_, err := c.Briefings.Create(ctx, i18n.English)
	require.ErrorContains(t, err, config.FileName)
	_, err = c.Schedules.Run(ctx, dailyScheduleName, false)
	require.ErrorContains(t, err, config.FileName)
	require.NoError(t, c.Schedules.Fire(ctx, dailyScheduleName, time.Now().Add(time.Hour), false))

	briefing, err := c.Briefings.Get(ctx, nil)
	require.NoError(t, err)
	require.Contains(t, briefing.Text, "Prices fell.")
}
