package feishu

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/frontend/chat"
	"sansheng/internal/frontend/chat/bottest"
)

func TestConformance(t *testing.T) {
	bottest.Run(t, config.Feishu, func(channel config.Channel, secret string) chat.Bot { return New(channel, secret) })
}

func TestRejectedTenantTokenIsInvalidated(t *testing.T) {
	bot := New(bottest.ServeFixedResponse(t, http.StatusBadRequest, `{"code": 99991663, "msg": "invalid token"}`), "secret")
	bot.tokenExpiry = time.Now().Add(time.Hour)
	var apiErr *chat.APIError
	require.ErrorAs(t, bot.Probe(t.Context()), &apiErr)
	require.Equal(t, http.StatusUnauthorized, apiErr.Status)
	require.Zero(t, bot.tokenExpiry)
}

func TestRichTextKeepsLinksAndImages(t *testing.T) {
	var content contentNode
	require.NoError(t, json.Unmarshal([]byte(`{"title": "Task", "content": [
		[{"text": "read "}, {"text": "this", "href": "https://example.com"}],
		[{"image_key": "img/1"}, {"file_key": "sticker"}]
	]}`), &content))
	actual := chat.Message{ID: "om_1"}
	content.appendTo(&actual)
	require.Equal(t, "Task\nread this (https://example.com)\n", actual.Text)
	require.Equal(t, []chat.Attachment{{Name: "image.jpg", Handle: "om_1/resources/img%2F1?type=image"}}, actual.Files)
}
