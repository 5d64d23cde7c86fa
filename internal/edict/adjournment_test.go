package edict

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
)

func TestIsPausedByAdjournment(t *testing.T) {
	const orderCount = 2
	for storedRecord, expected := range map[string]bool{
		`{"state":"paused","orders":2,"pause_cause":"adjournment","reason":"any wording"}`:  true,
		`{"state":"paused","orders":3,"pause_cause":"adjournment"}`:                         false,
		`{"state":"paused","orders":2,"pause_cause":"user","reason":"the court adjourned"}`: false,
		// The pause has not been applied yet.
		`{"state":"executing","orders":1}`: true,
		// Records of v0.1.0.
		`{"state":"paused","orders":2,"lang":"en","reason":"paused: the court adjourned"}`: true,
		`{"state":"paused","orders":2,"lang":"zh","reason":"暂停：退朝"}`:                       true,
		`{"state":"paused","orders":2,"lang":"en","reason":"paused: lunch"}`:               false,
	} {
		var record Record
		require.NoError(t, json.Unmarshal([]byte(storedRecord), &record))
		require.Equal(t, expected, record.IsPausedByAdjournment(orderCount), storedRecord)
	}
}

func TestGetPauseCause(t *testing.T) {
	for order, expected := range map[Order]PauseCause{
		NewAdjournmentPause(i18n.English):         PausedByAdjournment,
		{Reason: "the court adjourned"}:           PausedByAdjournment, // a signal of v0.1.0
		{ID: "o1", Reason: "the court adjourned"}: PausedByUser,
		{Reason: "lunch"}:                         PausedByUser,
	} {
		require.Equal(t, expected, order.GetPauseCause(i18n.English), order)
	}
}
