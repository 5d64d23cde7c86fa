package signal

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"sansheng/internal/frontend/chat"
	"sansheng/internal/i18n"
)

const (
	// idleTimeout is four times the signal-cli daemon's keep-alive interval.
	idleTimeout   = time.Minute
	maxEventBytes = 4 << 20
	// mentionPlaceholder replaces each mention in a message's text.
	mentionPlaceholder = "\ufffc"
)

type mention struct {
	Number string `json:"number"`
	Name   string `json:"name"`
}

type envelope struct {
	SourceNumber string `json:"sourceNumber"`
	SourceUUID   string `json:"sourceUuid"`
	Timestamp    int64  `json:"timestamp"`
	DataMessage  *struct {
		Message     string    `json:"message"`
		Mentions    []mention `json:"mentions"`
		Attachments []struct {
			ID       string `json:"id"`
			Filename string `json:"filename"`
		} `json:"attachments"`
		GroupInfo struct {
			GroupID string `json:"groupId"`
		} `json:"groupInfo"`
		Quote struct {
			ID           int64  `json:"id"`
			AuthorNumber string `json:"authorNumber"`
		} `json:"quote"`
	} `json:"dataMessage"`
}

// Listen implements [chat.Bot]. The daemon has no acknowledgements or redelivery, so storing a message is retried until it
// succeeds.
func (b *Bot) Listen(ctx context.Context, handler chat.MessageHandler) error {
	streamCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(idleTimeout, cancel)
	defer watchdog.Stop()
	body, err := chat.Request{Method: http.MethodGet, URL: b.baseURL + "/events?account=" + url.QueryEscape(b.channel.Account)}.Open(streamCtx)
	if err != nil {
		return err
	}
	defer body.Close()
	handler.OnConnected(ctx)

	scanner := bufio.NewScanner(body)
	for scanner.Buffer(nil, maxEventBytes); scanner.Scan(); watchdog.Reset(idleTimeout) {
		var event struct {
			Envelope envelope `json:"envelope"`
		}
		data, ok := bytes.CutPrefix(scanner.Bytes(), []byte("data:"))
		if !ok || json.Unmarshal(data, &event) != nil || event.Envelope.DataMessage == nil {
			continue
		}
		for handler.HandleMessage(ctx, b.toChatMessage(event.Envelope)) != nil {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(time.Second):
			}
		}
	}
	return cmp.Or(scanner.Err(), i18n.ChatConnectionClosed.Err())
}

func (b *Bot) toChatMessage(e envelope) chat.Message {
	in, sender := e.DataMessage, e.SourceNumber
	if sender == "" || slices.Contains(b.channel.AllowedSenders, e.SourceUUID) { // a person may hide their number
		sender = e.SourceUUID
	}
	m := chat.Message{ID: fmt.Sprint(e.SourceUUID, "/", e.Timestamp), Chat: sender, Sender: sender, Text: in.Message}
	if in.Quote.AuthorNumber == b.channel.Account {
		m.ReplyTo = fmt.Sprint(in.Quote.ID)
	}
	addressed := m.ReplyTo != ""
	for _, mentioned := range in.Mentions {
		if mentioned.Number == b.channel.Account {
			addressed, mentioned.Name = true, ""
		}
		m.Text = strings.TrimSpace(strings.Replace(m.Text, mentionPlaceholder, mentioned.Name, 1))
	}
	if in.GroupInfo.GroupID != "" {
		m.Chat, m.Unaddressed = groupPrefix+in.GroupInfo.GroupID, !addressed
	}
	for _, file := range in.Attachments {
		m.Files = append(m.Files, chat.Attachment{Name: cmp.Or(file.Filename, file.ID), Handle: m.Chat + " " + file.ID})
	}
	return m
}
