// Package feishu implements a Feishu or Lark bot on the official SDK's long connection.
//
//	bot := feishu.New(channel, appSecret)
//
// Its six REST calls are made directly, because the SDK's client would link every service of the platform.
package feishu

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"sansheng/internal/config"
	"sansheng/internal/frontend/chat"
)

// Retryable error codes. The platform sends most of them with status 400.
const (
	codeRateLimited      = 99991400
	codeChatRateLimited  = 230020
	codeTokenMissing     = 99991661
	codeTokenInvalid     = 99991663
	codeUserTokenInvalid = 99991671
)

// tokenRefreshMargin is how long before its expiry a tenant token is replaced.
const tokenRefreshMargin = 3 * time.Minute

// Bot implements [chat.Bot].
type Bot struct {
	baseURL, appID, secret string

	mu          sync.Mutex
	token       string
	tokenExpiry time.Time

	listenerState
}

// New returns a bot. It does no network I/O.
func New(channel config.Channel, secret string) *Bot {
	return &Bot{baseURL: strings.TrimRight(cmp.Or(channel.BaseURL, "https://open.feishu.cn"), "/"), appID: channel.AppID, secret: secret}
}

type responseStatus struct {
	Code int    `json:"code"`
	Msg  string `json:"msg"`
}

func (s responseStatus) toAPIError(httpStatus int) *chat.APIError {
	return &chat.APIError{Status: httpStatus, Body: fmt.Appendf(nil, "%s (%d)", s.Msg, s.Code)}
}

func (b *Bot) getTenantToken(ctx context.Context) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Now().Before(b.tokenExpiry) {
		return b.token, nil
	}
	var response struct {
		responseStatus
		Token  string  `json:"tenant_access_token"`
		Expire float64 `json:"expire"`
	}
	credentials := map[string]string{"app_id": b.appID, "app_secret": b.secret}
	err := chat.Request{Method: http.MethodPost, URL: b.baseURL + "/open-apis/auth/v3/tenant_access_token/internal", Body: credentials}.DecodeJSON(ctx, &response)
	if apiErr, ok := errors.AsType[*chat.APIError](err); ok && apiErr.Status == http.StatusBadRequest {
		apiErr.Status = http.StatusUnauthorized
	}
	if err != nil {
		return "", err
	}
	if response.Code != 0 {
		return "", response.toAPIError(http.StatusUnauthorized)
	}
	b.token, b.tokenExpiry = response.Token, time.Now().Add(chat.SecondsToDuration(response.Expire)-tokenRefreshMargin)
	return b.token, nil
}

// fetchBody returns the body of a response with a successful HTTP status.
func (b *Bot) fetchBody(ctx context.Context, method, path string, body any) ([]byte, error) {
	token, err := b.getTenantToken(ctx)
	if err != nil {
		return nil, err
	}
	data, err := chat.Request{Method: method, URL: b.baseURL + "/open-apis" + path, Header: http.Header{"Authorization": {"Bearer " + token}}, Body: body}.ReadAll(ctx)
	if apiErr, ok := errors.AsType[*chat.APIError](err); ok {
		return nil, cmp.Or(b.checkResponse(apiErr.Body, apiErr.Status, apiErr.RetryAfter), err)
	}
	return data, err
}

// checkResponse returns the error that body reports, if any, and invalidates a rejected token.
func (b *Bot) checkResponse(body []byte, httpStatus int, retryAfter time.Duration) error {
	var s responseStatus
	if json.Unmarshal(body, &s) != nil || s.Code == 0 {
		return nil
	}
	switch s.Code {
	case codeRateLimited, codeChatRateLimited:
		httpStatus = http.StatusTooManyRequests
	case codeTokenMissing, codeTokenInvalid, codeUserTokenInvalid:
		b.mu.Lock()
		defer b.mu.Unlock()
		b.tokenExpiry = time.Time{}
		httpStatus = http.StatusUnauthorized
	}
	apiErr := s.toAPIError(httpStatus)
	apiErr.RetryAfter = retryAfter
	return apiErr
}

func (b *Bot) callAPI(ctx context.Context, method, path string, body, result any) error {
	data, err := b.fetchBody(ctx, method, path, body)
	if err := cmp.Or(err, b.checkResponse(data, http.StatusBadRequest, 0)); err != nil {
		return err
	}
	return json.Unmarshal(data, result)
}

func (b *Bot) getOpenID(ctx context.Context) (string, error) {
	var info struct {
		Bot identity `json:"bot"`
	}
	err := b.callAPI(ctx, http.MethodGet, "/bot/v3/info", nil, &info)
	return info.Bot.OpenID, err
}

// Probe implements [chat.Bot].
func (b *Bot) Probe(ctx context.Context) error {
	_, err := b.getOpenID(ctx)
	return err
}

// Download implements [chat.Bot].
func (b *Bot) Download(ctx context.Context, file chat.Attachment) ([]byte, error) {
	return b.fetchBody(ctx, http.MethodGet, "/im/v1/messages/"+file.Handle, nil)
}

// Limits implements [chat.Sender]. A card's 30 KB limit applies to the request, where its text is JSON-encoded twice.
func (b *Bot) Limits(string) chat.Limits {
	return chat.Limits{MaxTextLength: 28_000, MaxFileBytes: 30_000_000, MinInterval: 250 * time.Millisecond, SupportsEdits: true, EncodedRuneLength: func(r rune) int {
		if strings.ContainsRune("<>&\"\\\n\t\u2028\u2029", r) {
			return len(`\\u003c` + chat.WordJoiner)
		}
		return utf8.RuneLen(r)
	}}
}

type cardElement struct {
	Tag     string        `json:"tag"`
	Content string        `json:"content,omitempty"`
	Text    *cardElement  `json:"text,omitempty"`
	Type    string        `json:"type,omitempty"`
	Value   *buttonValue  `json:"value,omitempty"`
	Actions []cardElement `json:"actions,omitempty"`
}

type buttonValue struct {
	Data string `json:"data"`
}

// buildCard renders post as a card, the only message type that has buttons and unlimited edits.
func buildCard(post chat.OutgoingMessage) any {
	newPlainText := func(text string) *cardElement { return &cardElement{Tag: "plain_text", Content: text} }
	elements := []cardElement{{Tag: "div", Text: newPlainText(strings.ReplaceAll(post.Text, "<at", "<"+chat.WordJoiner+"at"))}}
	row := cardElement{Tag: "action"}
	for _, button := range post.Buttons {
		row.Actions = append(row.Actions, cardElement{Tag: "button", Text: newPlainText(button.Label), Type: "default", Value: &buttonValue{button.Data}})
	}
	if row.Actions != nil {
		elements = append(elements, row)
	}
	return map[string]any{"config": map[string]bool{"update_multi": true}, "elements": elements}
}

// Send implements [chat.Sender].
func (b *Bot) Send(ctx context.Context, post chat.OutgoingMessage) (string, error) {
	var response struct {
		Data struct {
			MessageID string `json:"message_id"`
			FileKey   string `json:"file_key"`
		} `json:"data"`
	}
	kind, content := "interactive", buildCard(post)
	if post.File != nil {
		form := chat.Form{Fields: map[string]string{"file_type": "stream", "file_name": post.File.Name}, FileField: "file", File: post.File}
		if err := b.callAPI(ctx, http.MethodPost, "/im/v1/files", form, &response); err != nil {
			return "", err
		}
		kind, content = "file", map[string]string{"file_key": response.Data.FileKey}
	}
	encoded, err := json.Marshal(content)
	if err != nil {
		return "", err
	}
	if post.EditRef != "" {
		return post.EditRef, b.callAPI(ctx, http.MethodPatch, "/im/v1/messages/"+url.PathEscape(post.EditRef), map[string]string{"content": string(encoded)}, &response)
	}
	message := map[string]string{"receive_id": post.Chat, "msg_type": kind, "content": string(encoded), "uuid": post.IdempotencyKey}
	err = b.callAPI(ctx, http.MethodPost, "/im/v1/messages?receive_id_type=chat_id", message, &response)
	return response.Data.MessageID, err
}
