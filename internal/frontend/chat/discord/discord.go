// Package discord implements a Discord bot on the gateway API.
//
//	bot := discord.New(channel, token)
//
// It requests no privileged intent, so it receives only direct messages and those that mention it.
package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"sansheng/internal/config"
	"sansheng/internal/frontend/chat"
)

// Bot implements [chat.Bot].
type Bot struct{ baseURL, token string }

// New returns a bot. It does no network I/O.
func New(channel config.Channel, token string) *Bot {
	return &Bot{strings.TrimRight(cmp.Or(channel.BaseURL, "https://discord.com"), "/") + "/api/v10", token}
}

func (b *Bot) callAPI(ctx context.Context, method, path string, body, result any) error {
	header := http.Header{"Authorization": {"Bot " + b.token}, "User-Agent": {"DiscordBot (sansheng, 1)"}}
	err := chat.Request{Method: method, URL: b.baseURL + path, Header: header, Body: body}.DecodeJSON(ctx, result)
	if apiErr, ok := errors.AsType[*chat.APIError](err); ok {
		var details struct {
			RetryAfter float64 `json:"retry_after"`
		}
		if json.Unmarshal(apiErr.Body, &details) == nil {
			apiErr.RetryAfter = max(apiErr.RetryAfter, chat.SecondsToDuration(details.RetryAfter))
		}
	}
	return err
}

// Probe implements [chat.Bot].
func (b *Bot) Probe(ctx context.Context) error {
	return b.callAPI(ctx, http.MethodGet, "/gateway/bot", nil, nil)
}

// markupChars is the special characters of Discord's Markdown and mentions.
const markupChars = "\\*_~|`>#[<-"

// getMarkupPattern also matches URLs, which are not escaped because a backslash would break the link.
var getMarkupPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`https?://[\w./%?=&#:+-]+|[` + regexp.QuoteMeta(markupChars) + `]`)
})

func escapeMarkup(text string) string {
	return getMarkupPattern().ReplaceAllStringFunc(text, func(match string) string {
		if len(match) > 1 {
			return match
		}
		return `\` + match
	})
}

// Limits implements [chat.Sender].
func (b *Bot) Limits(string) chat.Limits {
	return chat.Limits{MaxTextLength: 2000, MaxFileBytes: 10 << 20, MinInterval: time.Second, SupportsEdits: true, EncodedRuneLength: func(r rune) int {
		if strings.ContainsRune(markupChars, r) {
			return 2
		}
		return utf16.RuneLen(r)
	}}
}

// Discord's component types, button styles and message flags.
const (
	actionRowType        = 1
	buttonType           = 2
	secondaryButtonStyle = 2
	suppressEmbedsFlag   = 1 << 2
)

type component struct {
	Type     int         `json:"type"`
	Style    int         `json:"style,omitempty"`
	Label    string      `json:"label,omitempty"`
	Data     string      `json:"custom_id,omitempty"`
	Children []component `json:"components,omitempty"`
}

type outgoingMessage struct {
	Content    string      `json:"content,omitempty"`
	Components []component `json:"components"`
	Flags      int         `json:"flags"`
	Mentions   struct {
		Parse [0]string `json:"parse"`
	} `json:"allowed_mentions"`
	Nonce        string `json:"nonce,omitempty"`
	EnforceNonce bool   `json:"enforce_nonce,omitempty"`
}

// Send implements [chat.Sender].
func (b *Bot) Send(ctx context.Context, post chat.OutgoingMessage) (string, error) {
	out := outgoingMessage{Content: escapeMarkup(post.Text), Components: []component{}, Flags: suppressEmbedsFlag}
	row := component{Type: actionRowType}
	for _, button := range post.Buttons {
		row.Children = append(row.Children, component{Type: buttonType, Style: secondaryButtonStyle, Label: button.Label, Data: button.Data})
	}
	if row.Children != nil {
		out.Components = append(out.Components, row)
	}
	path := "/channels/" + url.PathEscape(post.Chat) + "/messages"
	if post.EditRef != "" {
		return post.EditRef, b.callAPI(ctx, http.MethodPatch, path+"/"+url.PathEscape(post.EditRef), out, nil)
	}
	out.Nonce, out.EnforceNonce = post.IdempotencyKey, true
	var body any = out
	if post.File != nil {
		payload, err := json.Marshal(out)
		if err != nil {
			return "", err
		}
		body = chat.Form{Fields: map[string]string{"payload_json": string(payload)}, FileField: "files[0]", File: post.File}
	}
	var sent struct {
		ID string `json:"id"`
	}
	err := b.callAPI(ctx, http.MethodPost, path, body, &sent)
	return sent.ID, err
}

// Download implements [chat.Bot]. The URL is signed, and the request must not include the token.
func (b *Bot) Download(ctx context.Context, file chat.Attachment) ([]byte, error) {
	return chat.Request{Method: http.MethodGet, URL: file.Handle}.ReadAll(ctx)
}
