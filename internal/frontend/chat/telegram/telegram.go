// Package telegram implements a Telegram bot with long polling.
//
//	bot := telegram.New(channel, token)
package telegram

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"sansheng/internal/config"
	"sansheng/internal/frontend/chat"
)

// Bot implements [chat.Bot].
type Bot struct{ baseURL, token string }

// New returns a bot. It does no network I/O.
func New(channel config.Channel, token string) *Bot {
	return &Bot{strings.TrimRight(cmp.Or(channel.BaseURL, "https://api.telegram.org"), "/"), token}
}

func (b *Bot) callAPI(ctx context.Context, method string, body, result any) error {
	response := struct {
		Result any `json:"result"`
	}{result}
	err := chat.Request{Method: http.MethodPost, URL: b.baseURL + "/bot" + b.token + "/" + method, Body: body}.DecodeJSON(ctx, &response)
	if apiErr, ok := errors.AsType[*chat.APIError](err); ok {
		var details struct {
			Description string `json:"description"`
			Parameters  struct {
				RetryAfter float64 `json:"retry_after"`
			} `json:"parameters"`
		}
		if json.Unmarshal(apiErr.Body, &details) == nil {
			apiErr.Body, apiErr.RetryAfter = []byte(details.Description), max(apiErr.RetryAfter, chat.SecondsToDuration(details.Parameters.RetryAfter))
		}
		if apiErr.Status == http.StatusNotFound { // the response to a malformed token
			apiErr.Status = http.StatusUnauthorized
		}
	}
	return err
}

// Probe implements [chat.Bot].
func (b *Bot) Probe(ctx context.Context) error { return b.callAPI(ctx, "getMe", nil, nil) }

func isGroup(id string) bool { return strings.HasPrefix(id, "-") }

// Limits implements [chat.Sender].
func (b *Bot) Limits(id string) chat.Limits {
	limits := chat.Limits{MaxTextLength: 4096, MaxFileBytes: 50_000_000, MinInterval: time.Second, SupportsEdits: true, EncodedRuneLength: func(r rune) int {
		if r == '@' {
			return 2
		}
		return utf16.RuneLen(r)
	}}
	if isGroup(id) {
		limits.MinInterval = 3 * time.Second
	}
	return limits
}

type button struct {
	Text string `json:"text"`
	Data string `json:"callback_data"`
}

// outgoingMessage has no parse_mode, so nothing in its text is markup.
type outgoingMessage struct {
	Chat    string `json:"chat_id"`
	Message int64  `json:"message_id,omitempty"`
	Text    string `json:"text"`
	// A preview would make Telegram fetch a URL that a model wrote.
	Preview struct {
		Disabled bool `json:"is_disabled"`
	} `json:"link_preview_options"`
	Markup struct {
		Rows [][]button `json:"inline_keyboard"`
	} `json:"reply_markup,omitzero"`
}

// Send implements [chat.Sender].
func (b *Bot) Send(ctx context.Context, post chat.OutgoingMessage) (string, error) {
	var sent message
	method, body := buildRequest(post)
	err := b.callAPI(ctx, method, body, &sent)
	if apiErr, ok := errors.AsType[*chat.APIError](err); ok && bytes.Contains(apiErr.Body, []byte("message is not modified")) {
		return post.EditRef, nil
	}
	if err != nil {
		return "", err
	}
	return formatInt(sent.ID), nil
}

func buildRequest(post chat.OutgoingMessage) (method string, body any) {
	if post.File != nil {
		return "sendDocument", chat.Form{Fields: map[string]string{"chat_id": post.Chat}, FileField: "document", File: post.File}
	}
	out := outgoingMessage{Chat: post.Chat, Text: post.Text}
	out.Preview.Disabled = true
	if isGroup(post.Chat) { // in a group, a bare @name is a mention
		out.Text = strings.ReplaceAll(out.Text, "@", "@"+chat.WordJoiner)
	}
	var row []button
	for _, b := range post.Buttons {
		row = append(row, button{b.Label, b.Data})
	}
	if row != nil {
		out.Markup.Rows = [][]button{row}
	}
	out.Message, _ = strconv.ParseInt(post.EditRef, 10, 64)
	if out.Message != 0 {
		return "editMessageText", out
	}
	return "sendMessage", out
}

// Download implements [chat.Bot].
func (b *Bot) Download(ctx context.Context, file chat.Attachment) ([]byte, error) {
	var fileInfo struct {
		Path string `json:"file_path"`
	}
	if err := b.callAPI(ctx, "getFile", map[string]string{"file_id": file.Handle}, &fileInfo); err != nil {
		return nil, err
	}
	return chat.Request{Method: http.MethodGet, URL: b.baseURL + "/file/bot" + b.token + "/" + fileInfo.Path}.ReadAll(ctx)
}

func formatInt(id int64) string { return strconv.FormatInt(id, 10) }
