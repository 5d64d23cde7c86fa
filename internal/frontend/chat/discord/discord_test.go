package discord

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/frontend/chat"
	"sansheng/internal/frontend/chat/bottest"
)

func TestConformance(t *testing.T) {
	bottest.Run(t, config.Discord, func(channel config.Channel, token string) chat.Bot { return New(channel, token) })
}

func TestEscapeMarkupKeepsURLs(t *testing.T) {
	require.Equal(t, `\*a\* \<@1\> https://example.com/a_b-c#d`, escapeMarkup("*a* <@1> https://example.com/a_b-c#d"))
}

// sessionHandler stores only the session.
type sessionHandler struct {
	chat.MessageHandler
	savedSession session
}

func (h *sessionHandler) SaveSession(_ context.Context, value any) error {
	h.savedSession = value.(session)
	return nil
}

func (h *sessionHandler) LoadSession(_ context.Context, value any) error {
	*value.(*session) = h.savedSession
	return nil
}

func TestSessionIsKeptOnlyIfResumable(t *testing.T) {
	for name, test := range map[string]struct {
		messageType int
		payload     []byte
		resumable   bool
	}{
		"reconnect request":         {websocket.TextMessage, []byte(`{"op": 7}`), true},
		"resumable invalid session": {websocket.TextMessage, []byte(`{"op": 9, "d": true}`), true},
		"invalid session":           {websocket.TextMessage, []byte(`{"op": 9, "d": false}`), false},
		"session timeout":           {websocket.CloseMessage, websocket.FormatCloseMessage(closeTimedOut, ""), false},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !websocket.IsWebSocketUpgrade(r) {
					assert.NoError(t, json.NewEncoder(w).Encode(map[string]string{"url": "ws://" + r.Host}))
					return
				}
				socket, err := new(websocket.Upgrader).Upgrade(w, r, nil)
				if !assert.NoError(t, err) {
					return
				}
				defer socket.Close()
				var heartbeat frame
				assert.NoError(t, socket.WriteJSON(frame{Op: opHeartbeat}))
				assert.NoError(t, socket.ReadJSON(&heartbeat))
				assert.Equal(t, frame{Op: opHeartbeat, Data: json.RawMessage("5")}, heartbeat)
				assert.NoError(t, socket.WriteMessage(test.messageType, test.payload))
			}))
			defer server.Close()
			handler := &sessionHandler{savedSession: session{ID: "session", Seq: 5}}
			require.Error(t, New(config.Channel{BaseURL: server.URL}, "token").Listen(t.Context(), handler))
			require.Equal(t, test.resumable, handler.savedSession.ID != "")
		})
	}
}
