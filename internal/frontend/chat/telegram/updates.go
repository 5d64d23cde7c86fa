package telegram

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

	"sansheng/internal/frontend/chat"
)

const (
	pollTimeoutSeconds = 25
	// albumDelay is how long to wait for the rest of an album.
	albumDelay = time.Second
)

type user struct {
	ID       int64  `json:"id"`
	Username string `json:"username"`
}

type file struct {
	ID   string `json:"file_id"`
	Name string `json:"file_name"`
}

type message struct {
	ID   int64 `json:"message_id"`
	Date int64 `json:"date"`
	From user  `json:"from"`
	Chat struct {
		ID int64 `json:"id"`
	} `json:"chat"`
	Text    string   `json:"text"`
	Caption string   `json:"caption"`
	ReplyTo *message `json:"reply_to_message"`
	Album   string   `json:"media_group_id"`

	Document file `json:"document"`
	Audio    file `json:"audio"`
	Video    file `json:"video"`
	// PhotoSizes holds one image in several sizes, smallest first.
	PhotoSizes []file `json:"photo"`
}

type update struct {
	ID            int64    `json:"update_id"`
	Message       *message `json:"message"`
	CallbackQuery *struct {
		ID      string  `json:"id"`
		Data    string  `json:"data"`
		From    user    `json:"from"`
		Message message `json:"message"`
	} `json:"callback_query"`
}

type pollRequest struct {
	Offset  int64    `json:"offset"`
	Timeout int      `json:"timeout"`
	Kinds   []string `json:"allowed_updates"`
}

// Listen implements [chat.Bot]. Polling with a higher offset acknowledges an update.
func (b *Bot) Listen(ctx context.Context, handler chat.MessageHandler) error {
	var botUser user
	if err := b.callAPI(ctx, "getMe", nil, &botUser); err != nil {
		return err
	}
	mentionPattern := regexp.MustCompile(`(?i)@` + regexp.QuoteMeta(botUser.Username) + `\b`)
	// The first poll has a Timeout of 0, so that OnConnected or an error follows immediately.
	nextPoll := pollRequest{Kinds: []string{"message", "callback_query"}}
	for awaitingAlbum := false; ; nextPoll.Timeout = pollTimeoutSeconds {
		var updates []update
		if err := b.callAPI(ctx, "getUpdates", nextPoll, &updates); err != nil {
			return err
		}
		handler.OnConnected(ctx)
		if len(updates) == 0 {
			continue
		}
		last := updates[len(updates)-1]
		awaitingAlbum = !awaitingAlbum && last.Message != nil && last.Message.Album != ""
		if awaitingAlbum {
			time.Sleep(albumDelay)
			continue
		}
		for _, m := range convertUpdates(updates, botUser, mentionPattern) {
			if err := handler.HandleMessage(ctx, m); err != nil {
				return err
			}
			if m.ButtonData != "" {
				// This only stops the button's spinner, and fails for an expired press.
				_ = b.callAPI(ctx, "answerCallbackQuery", map[string]string{"callback_query_id": m.ID}, nil)
			}
		}
		nextPoll.Offset = last.ID + 1
	}
}

// convertUpdates converts updates to messages. It merges each album, whose files Telegram sends separately.
func convertUpdates(updates []update, botUser user, mentionPattern *regexp.Regexp) (messages []chat.Message) {
	indexByAlbum := map[string]int{}
	for _, u := range updates {
		if query := u.CallbackQuery; query != nil {
			messages = append(messages, chat.Message{ID: query.ID, Chat: formatInt(query.Message.Chat.ID), Sender: formatInt(query.From.ID), ButtonData: query.Data})
		}
		if u.Message == nil {
			continue
		}
		m := u.Message.toChatMessage(botUser, mentionPattern)
		if i, ok := indexByAlbum[u.Message.Album]; ok && u.Message.Album != "" {
			first := &messages[i]
			first.Text = cmp.Or(first.Text, m.Text)
			first.Files = append(first.Files, m.Files...)
			first.Unaddressed = first.Unaddressed && m.Unaddressed
			continue
		}
		indexByAlbum[u.Message.Album] = len(messages)
		messages = append(messages, m)
	}
	return messages
}

func (in *message) toChatMessage(botUser user, mentionPattern *regexp.Regexp) chat.Message {
	text := cmp.Or(in.Text, in.Caption)
	// A new bot restarts the chat's message IDs at 1, so the ID alone is not unique.
	m := chat.Message{ID: formatInt(in.ID) + "." + formatInt(in.Date), Chat: formatInt(in.Chat.ID), Sender: formatInt(in.From.ID)}
	m.Text = strings.TrimSpace(mentionPattern.ReplaceAllString(text, ""))
	if in.ReplyTo != nil && in.ReplyTo.From.ID == botUser.ID {
		m.ReplyTo = formatInt(in.ReplyTo.ID)
	}
	m.Unaddressed = isGroup(m.Chat) && m.ReplyTo == "" && !mentionPattern.MatchString(text)
	files := []file{in.Document, in.Audio, in.Video}
	if len(in.PhotoSizes) > 0 {
		files = append(files, file{in.PhotoSizes[len(in.PhotoSizes)-1].ID, "photo.jpg"})
	}
	for _, f := range files {
		if f.ID != "" {
			m.Files = append(m.Files, chat.Attachment{Name: f.Name, Handle: f.ID})
		}
	}
	return m
}
