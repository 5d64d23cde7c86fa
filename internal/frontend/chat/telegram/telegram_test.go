package telegram

import (
	"encoding/json"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/frontend/chat"
	"sansheng/internal/frontend/chat/bottest"
)

func TestConformance(t *testing.T) {
	bottest.Run(t, config.Telegram, func(channel config.Channel, token string) chat.Bot { return New(channel, token) })
}

func TestUnchangedEditSucceeds(t *testing.T) {
	channel := bottest.ServeFixedResponse(t, http.StatusBadRequest, `{"description": "Bad Request: message is not modified"}`)
	ref, err := New(channel, "token").Send(t.Context(), chat.OutgoingMessage{Chat: "1", Text: "same", EditRef: "7"})
	require.NoError(t, err)
	require.Equal(t, "7", ref)
}

func TestConvertUpdatesMergesAlbum(t *testing.T) {
	var updates []update
	require.NoError(t, json.Unmarshal([]byte(`[
		{"message": {"message_id": 1, "chat": {"id": -5}, "from": {"id": 9}, "media_group_id": "a", "photo": [{"file_id": "small"}, {"file_id": "large"}]}},
		{"message": {"message_id": 2, "chat": {"id": -5}, "media_group_id": "a", "caption": "@bot compare", "document": {"file_id": "d", "file_name": "a.csv"}}}
	]`), &updates))
	expected := chat.Message{ID: "1.0", Chat: "-5", Sender: "9", Text: "compare", Files: []chat.Attachment{{Name: "photo.jpg", Handle: "large"}, {Name: "a.csv", Handle: "d"}}}
	require.Equal(t, []chat.Message{expected}, convertUpdates(updates, user{ID: 42}, regexp.MustCompile("@bot")))
}
