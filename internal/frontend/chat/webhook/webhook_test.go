package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/frontend/chat"
)

// captureRequest sends post to a server that replies with response, and returns the request that the server received.
func captureRequest(t *testing.T, hook Hook, post chat.OutgoingMessage, response string) (request *http.Request, body string, err error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		request, body = r, string(data)
		_, _ = io.WriteString(w, response)
	}))
	hook.URL = server.URL + "/send?access_token=t"
	_, err = hook.Send(t.Context(), post)
	server.Close()
	return request, body, err
}

func computeHMAC(key, text string) string {
	hash := hmac.New(sha256.New, []byte(key))
	hash.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(hash.Sum(nil))
}

func TestSendEscapesMentions(t *testing.T) {
	_, body, err := captureRequest(t, Hook{Kind: config.Slack}, chat.OutgoingMessage{Text: "<!channel> & *all*"}, "ok")
	require.NoError(t, err)
	require.JSONEq(t, `{"text": "&lt;!channel&gt; &amp; *all*", "mrkdwn": false, "unfurl_links": false, "unfurl_media": false}`, body)

	_, body, err = captureRequest(t, Hook{Kind: config.WeCom}, chat.OutgoingMessage{Text: "<@all>"}, `{"errcode": 0}`)
	require.NoError(t, err)
	require.JSONEq(t, `{"msgtype": "text", "text": {"content": "<\u2060@\u2060all>"}}`, body)
}

func TestDingTalkSignatureAndRetryAfter(t *testing.T) {
	request, _, err := captureRequest(t, Hook{Kind: config.DingTalk, Secret: "SEC1"}, chat.OutgoingMessage{Text: "done"}, `{"errcode": 410100, "errmsg": "send too fast"}`)
	query := request.URL.Query()
	require.Equal(t, "t", query.Get("access_token"))
	require.Equal(t, computeHMAC("SEC1", query.Get("timestamp")+"\nSEC1"), query.Get("sign"))
	var apiErr *chat.APIError
	require.ErrorAs(t, err, &apiErr)
	require.Equal(t, 10*time.Minute, apiErr.RetryAfter)
}

func TestGenericWebhookSignature(t *testing.T) {
	post := chat.OutgoingMessage{IdempotencyKey: "k1", Text: "<完> & done", Notification: &chat.Notification{Topic: config.TopicBriefing, Time: time.Unix(0, 0).UTC()}}
	for _, secret := range []string{"shared", "whsec_" + base64.StdEncoding.EncodeToString([]byte("shared"))} {
		request, body, err := captureRequest(t, Hook{Kind: config.Webhook, Secret: secret}, post, "")
		require.NoError(t, err)
		require.JSONEq(t, `{"type": "brief", "timestamp": "1970-01-01T00:00:00Z", "text": "<完> & done"}`, body)
		require.Equal(t, "v1,"+computeHMAC("shared", "k1."+request.Header.Get("Webhook-Timestamp")+"."+body), request.Header.Get("Webhook-Signature"))
	}
}
