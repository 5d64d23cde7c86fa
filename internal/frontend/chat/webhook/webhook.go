// Package webhook sends notifications to Slack, WeCom, DingTalk, or the user's own server.
//
//	hook := webhook.Hook{Kind: config.Slack, URL: address}
package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"sansheng/internal/config"
	"sansheng/internal/frontend/chat"
)

// Hook implements [chat.Sender]. URL contains an access token, so it is as confidential as Secret.
type Hook struct {
	Kind        config.Platform
	URL, Secret string
}

// groupBotSendInterval keeps within WeCom's and DingTalk's limit of 20 messages a minute. DingTalk blocks a bot for ten
// minutes if it exceeds that limit.
const groupBotSendInterval = 3100 * time.Millisecond

// Limits implements [chat.Sender].
func (h Hook) Limits(string) chat.Limits {
	escapedByteLength := func(r rune) int { return len(escapeMentions(string(r))) }
	switch h.Kind {
	case config.Slack:
		return chat.Limits{MaxTextLength: 4000, MinInterval: time.Second, EncodedRuneLength: func(r rune) int { return utf8.RuneCountInString(escapeSlack(string(r))) }}
	case config.WeCom:
		return chat.Limits{MaxTextLength: 2048, MinInterval: groupBotSendInterval, EncodedRuneLength: escapedByteLength}
	case config.DingTalk:
		return chat.Limits{MaxTextLength: 12_000, MinInterval: groupBotSendInterval, EncodedRuneLength: escapedByteLength}
	}
	return chat.Limits{MaxTextLength: 1 << 20, EncodedRuneLength: utf8.RuneLen}
}

var (
	escapeSlack = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	// WeCom parses <@id> and <a href> even in plain text.
	escapeMentions = strings.NewReplacer("@", "@"+chat.WordJoiner, "<", "<"+chat.WordJoiner).Replace
)

// Send implements [chat.Sender].
func (h Hook) Send(ctx context.Context, post chat.OutgoingMessage) (string, error) {
	switch h.Kind {
	case config.Slack:
		body := map[string]any{"text": escapeSlack(post.Text), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false}
		return "", chat.Request{Method: http.MethodPost, URL: h.URL, Body: body}.DecodeJSON(ctx, nil)
	case config.WeCom, config.DingTalk:
		return "", h.sendToGroupBot(ctx, post)
	}
	return "", h.sendStandardWebhook(ctx, post)
}

// The retryable error codes of WeCom and DingTalk.
const (
	codeBusy                 = -1
	codeWeComRateLimited     = 45009
	codeDingTalkRateLimited  = 410100
	codeDingTalkRateLimited2 = 130101
)

// sendToGroupBot posts to WeCom or DingTalk, which take the same text message and report errors with status 200.
func (h Hook) sendToGroupBot(ctx context.Context, post chat.OutgoingMessage) error {
	endpoint := h.URL
	if h.Kind == config.DingTalk && h.Secret != "" {
		now := strconv.FormatInt(time.Now().UnixMilli(), 10)
		endpoint += "&" + url.Values{"timestamp": {now}, "sign": {computeSignature([]byte(h.Secret), now+"\n"+h.Secret)}}.Encode()
	}
	var response struct {
		Errcode int    `json:"errcode"`
		Errmsg  string `json:"errmsg"`
	}
	body := map[string]any{"msgtype": "text", "text": map[string]string{"content": escapeMentions(post.Text)}}
	if err := (chat.Request{Method: http.MethodPost, URL: endpoint, Body: body}).DecodeJSON(ctx, &response); err != nil || response.Errcode == 0 {
		return err
	}
	apiErr := &chat.APIError{Status: http.StatusBadRequest, Body: fmt.Appendf(nil, "%s (%d)", response.Errmsg, response.Errcode)}
	switch response.Errcode {
	case codeBusy:
		apiErr.Status = http.StatusServiceUnavailable
	case codeWeComRateLimited:
		apiErr.Status, apiErr.RetryAfter = http.StatusTooManyRequests, time.Minute
	case codeDingTalkRateLimited, codeDingTalkRateLimited2:
		apiErr.Status, apiErr.RetryAfter = http.StatusTooManyRequests, 10*time.Minute
	}
	return apiErr
}

// sendStandardWebhook signs post as Standard Webhooks specifies, so that its libraries can verify the request.
func (h Hook) sendStandardWebhook(ctx context.Context, post chat.OutgoingMessage) error {
	body, err := json.Marshal(struct {
		*chat.Notification
		Text string `json:"text"`
	}{post.Notification, post.Text})
	if err != nil {
		return err
	}
	key := []byte(h.Secret)
	if encoded, ok := strings.CutPrefix(h.Secret, "whsec_"); ok {
		if key, err = base64.StdEncoding.DecodeString(encoded); err != nil {
			return fmt.Errorf("the secret after whsec_: %w", err)
		}
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	header := http.Header{
		"Webhook-Id": {post.IdempotencyKey}, "Webhook-Timestamp": {now}, "Webhook-Signature": {"v1," + computeSignature(key, post.IdempotencyKey+"."+now+"."+string(body))},
	}
	return chat.Request{Method: http.MethodPost, URL: h.URL, Header: header, Body: json.RawMessage(body)}.DecodeJSON(ctx, nil)
}

func computeSignature(key []byte, text string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
