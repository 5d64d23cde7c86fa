// Package signal implements a Signal bot on the HTTP interface of the user's signal-cli daemon.
//
//	bot := signal.New(channel)
package signal

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"sansheng/internal/config"
	"sansheng/internal/frontend/chat"
)

// groupPrefix distinguishes a group's ID from a person's.
const groupPrefix = "group."

// signal-cli's error codes.
const (
	codeIOError       = -3
	codeRateLimited   = -5
	codeInvalidParams = -32602
	codeInternalError = -32603
)

// Bot implements [chat.Bot].
type Bot struct {
	baseURL string
	channel config.Channel
}

// New returns a bot. It does no network I/O.
func New(channel config.Channel) *Bot {
	return &Bot{strings.TrimRight(cmp.Or(channel.BaseURL, "http://127.0.0.1:8080"), "/") + "/api/v1", channel}
}

type rpcParams struct {
	Account     string   `json:"account"`
	Recipient   string   `json:"recipient,omitempty"`
	Group       string   `json:"groupId,omitempty"`
	Message     string   `json:"message,omitempty"`
	Attachments []string `json:"attachment,omitempty"`
	ID          string   `json:"id,omitempty"`
}

func (b *Bot) newParams(chatID string) rpcParams {
	if group, ok := strings.CutPrefix(chatID, groupPrefix); ok {
		return rpcParams{Account: b.channel.Account, Group: group}
	}
	return rpcParams{Account: b.channel.Account, Recipient: chatID}
}

// rpcError is a JSON-RPC error. For the "send" method, Data has the result for each recipient.
type rpcError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data"`
}

func (e *rpcError) toAPIError() error {
	var data struct {
		Response struct {
			Results []struct {
				Type              string  `json:"type"`
				RetryAfterSeconds float64 `json:"retryAfterSeconds"`
			} `json:"results"`
		} `json:"response"`
	}
	_ = json.Unmarshal(e.Data, &data) // only an error of the "send" method has Data in this format
	apiErr := &chat.APIError{Status: http.StatusBadRequest, Body: []byte(e.Message)}
	switch e.Code {
	case codeRateLimited:
		apiErr.Status = http.StatusTooManyRequests
	case codeIOError, codeInternalError, codeInvalidParams: // codeInvalidParams is returned while the account is not loaded
		apiErr.Status = http.StatusBadGateway
	}
	for _, result := range data.Response.Results {
		apiErr.RetryAfter = max(apiErr.RetryAfter, chat.SecondsToDuration(result.RetryAfterSeconds))
		if result.Type == "NETWORK_FAILURE" {
			apiErr.Status = http.StatusBadGateway
		}
	}
	return apiErr
}

func (b *Bot) callRPC(ctx context.Context, method string, p rpcParams, result any) error {
	response := struct {
		Result any       `json:"result"`
		Error  *rpcError `json:"error"`
	}{Result: result}
	request := map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": p}
	err := chat.Request{Method: http.MethodPost, URL: b.baseURL + "/rpc", Body: request}.DecodeJSON(ctx, &response)
	if response.Error != nil {
		return response.Error.toAPIError()
	}
	return err
}

// Probe implements [chat.Bot].
func (b *Bot) Probe(ctx context.Context) error {
	return b.callRPC(ctx, "listGroups", rpcParams{Account: b.channel.Account}, nil)
}

// Limits implements [chat.Sender]. SupportsEdits is false: Signal's ten edits per message are too few to show progress.
func (b *Bot) Limits(string) chat.Limits {
	return chat.Limits{MaxTextLength: 2000, EncodedRuneLength: utf8.RuneLen, MaxFileBytes: 10 << 20, MinInterval: 500 * time.Millisecond}
}

// Send implements [chat.Sender]. Styles and mentions are separate fields, so the text needs no escaping.
func (b *Bot) Send(ctx context.Context, post chat.OutgoingMessage) (string, error) {
	p := b.newParams(post.Chat)
	p.Message = post.Text
	if post.File != nil {
		name := strings.NewReplacer(";", "_", ",", "_", "%", "_", "+", "_").Replace(post.File.Name)
		p.Attachments = []string{"data:application/octet-stream;filename=" + name + ";base64," + base64.StdEncoding.EncodeToString(post.File.Content)}
	}
	var sent struct {
		Timestamp int64 `json:"timestamp"`
	}
	if err := b.callRPC(ctx, "send", p, &sent); err != nil {
		return "", err
	}
	return strconv.FormatInt(sent.Timestamp, 10), nil
}

// Download implements [chat.Bot].
func (b *Bot) Download(ctx context.Context, file chat.Attachment) ([]byte, error) {
	chatID, id, _ := strings.Cut(file.Handle, " ")
	p := b.newParams(chatID)
	p.ID = id
	var attachment struct {
		Data []byte `json:"data"`
	}
	err := b.callRPC(ctx, "getAttachment", p, &attachment)
	return attachment.Data, err
}
