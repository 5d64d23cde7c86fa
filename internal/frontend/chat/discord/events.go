package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"sansheng/internal/frontend/chat"
)

const (
	componentInteractionType = 3
	// deferredUpdateResponseType acknowledges a button press without showing anything.
	deferredUpdateResponseType = 6
	// interactionTimeout is how long Discord waits for a button press to be acknowledged.
	interactionTimeout = 3 * time.Second
)

type user struct {
	ID  string `json:"id"`
	Bot bool   `json:"bot"`
}

type message struct {
	ID          string `json:"id"`
	Content     string `json:"content"`
	Channel     string `json:"channel_id"`
	Guild       string `json:"guild_id"`
	Author      user   `json:"author"`
	Mentions    []user `json:"mentions"`
	Attachments []struct {
		Filename string `json:"filename"`
		URL      string `json:"url"`
	} `json:"attachments"`
	ReplyTo *message `json:"referenced_message"`
}

type interaction struct {
	ID      string `json:"id"`
	Token   string `json:"token"`
	Type    int    `json:"type"`
	Channel string `json:"channel_id"`
	// Member is set in a guild, and User elsewhere.
	Member struct {
		User user `json:"user"`
	} `json:"member"`
	User user `json:"user"`
	Data struct {
		Button string `json:"custom_id"`
	} `json:"data"`
}

func (c *connection) dispatchEvent(ctx context.Context, f frame) (err error) {
	switch f.Type {
	case "READY":
		err = json.Unmarshal(f.Data, &c.session)
		c.handler.OnConnected(ctx)
	case "RESUMED":
		c.handler.OnConnected(ctx)
	case "MESSAGE_CREATE":
		var in message
		if json.Unmarshal(f.Data, &in) != nil || in.Author.Bot {
			return nil
		}
		m := in.toChatMessage(c.session.User.ID)
		if m.Unaddressed {
			return nil
		}
		err = c.handler.HandleMessage(ctx, m)
	case "INTERACTION_CREATE":
		err = c.handleInteraction(ctx, f.Data)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	c.session.Seq = f.Seq
	return c.handler.SaveSession(ctx, c.session)
}

func (in *message) toChatMessage(botID string) chat.Message {
	text := strings.NewReplacer("<@"+botID+">", "", "<@!"+botID+">", "").Replace(in.Content)
	m := chat.Message{ID: in.ID, Chat: in.Channel, Sender: in.Author.ID, Text: strings.TrimSpace(text)}
	if in.ReplyTo != nil && in.ReplyTo.Author.ID == botID {
		m.ReplyTo = in.ReplyTo.ID
	}
	m.Unaddressed = in.Guild != "" && m.ReplyTo == "" && !slices.ContainsFunc(in.Mentions, func(u user) bool { return u.ID == botID })
	for _, file := range in.Attachments {
		m.Files = append(m.Files, chat.Attachment{Name: file.Filename, Handle: file.URL})
	}
	return m
}

func (c *connection) handleInteraction(ctx context.Context, data []byte) error {
	var in interaction
	if json.Unmarshal(data, &in) != nil || in.Type != componentInteractionType {
		return nil
	}
	if err := c.handler.HandleMessage(ctx, chat.Message{ID: in.ID, Chat: in.Channel, Sender: cmp.Or(in.Member.User.ID, in.User.ID), ButtonData: in.Data.Button}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, interactionTimeout)
	defer cancel()
	path := "/interactions/" + url.PathEscape(in.ID) + "/" + url.PathEscape(in.Token) + "/callback"
	_ = c.callAPI(ctx, http.MethodPost, path, map[string]int{"type": deferredUpdateResponseType}, nil) // fails for a replayed press, which has expired
	return nil
}
