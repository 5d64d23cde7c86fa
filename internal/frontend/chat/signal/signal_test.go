package signal

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/frontend/chat"
	"sansheng/internal/frontend/chat/bottest"
)

func TestConformance(t *testing.T) {
	bottest.Run(t, config.Signal, func(channel config.Channel, _ string) chat.Bot { return New(channel) })
}

func TestRPCErrorsMapToStatuses(t *testing.T) {
	for rpcErr, expected := range map[string]int{
		`{"code": -1}`:     http.StatusBadRequest,
		`{"code": -32602}`: http.StatusBadGateway,
		`{"code": -1, "data": {"response": {"results": [{"type": "NETWORK_FAILURE"}]}}}`: http.StatusBadGateway,
	} {
		bot := New(bottest.ServeFixedResponse(t, http.StatusOK, `{"error": `+rpcErr+`}`))
		var apiErr *chat.APIError
		require.ErrorAs(t, bot.Probe(t.Context()), &apiErr)
		require.Equal(t, expected, apiErr.Status, rpcErr)
	}
}

func TestSenderIsUUIDIfNumberIsHiddenOrUUIDIsAllowed(t *testing.T) {
	bot := New(config.Channel{Account: "+1", AllowedSenders: []string{"allowed-uuid"}})
	for source, expected := range map[string]string{
		`"sourceNumber": "+2", "sourceUuid": "uuid"`:         "+2",
		`"sourceUuid": "uuid"`:                               "uuid",
		`"sourceNumber": "+2", "sourceUuid": "allowed-uuid"`: "allowed-uuid",
	} {
		var received envelope
		require.NoError(t, json.Unmarshal([]byte(`{"dataMessage": {}, `+source+`}`), &received))
		require.Equal(t, expected, bot.toChatMessage(received).Sender, source)
	}
}
