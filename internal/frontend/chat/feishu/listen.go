package feishu

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	larkevent "github.com/larksuite/oapi-sdk-go/v3/event"
	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher"
	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher/callback"
	"github.com/larksuite/oapi-sdk-go/v3/ws"

	"sansheng/internal/frontend/chat"
	"sansheng/internal/i18n"
)

// listenerState is owned by Listen, of which only one call runs at a time.
type listenerState struct {
	handler   chat.MessageHandler
	botOpenID string
	// eventDispatcher is reused across Listen calls, because the SDK's constructor prints a line each time.
	eventDispatcher *dispatcher.EventDispatcher
}

// Listen implements [chat.Bot]. The SDK acknowledges an event when its handler returns no error.
func (b *Bot) Listen(ctx context.Context, handler chat.MessageHandler) (err error) {
	b.handler = handler
	if b.botOpenID, err = b.getOpenID(ctx); err != nil {
		return err
	}
	if b.eventDispatcher == nil {
		b.eventDispatcher = dispatcher.NewEventDispatcher("", "").OnCustomizedEvent("im.message.receive_v1", b.handleMessageEvent).OnP2CardActionTrigger(b.handleCardAction)
	}
	// Automatic reconnection is off, because the SDK would wait minutes to reconnect, and report no error meanwhile.
	client := ws.NewClient(b.appID, b.secret, ws.WithDomain(b.baseURL), ws.WithEventHandler(b.eventDispatcher), ws.WithLogger(nopLogger{}),
		ws.WithAutoReconnect(false), ws.WithOnReady(func() { handler.OnConnected(ctx) }))
	return cmp.Or(client.Start(ctx), i18n.ChatConnectionClosed.Err())
}

// nopLogger discards the SDK's log, which contains whole messages. Failures are returned as errors.
type nopLogger struct{}

func (nopLogger) Debug(context.Context, ...any) {}
func (nopLogger) Info(context.Context, ...any)  {}
func (nopLogger) Warn(context.Context, ...any)  {}
func (nopLogger) Error(context.Context, ...any) {}

func (l *listenerState) handleCardAction(ctx context.Context, press *callback.CardActionTriggerEvent) (*callback.CardActionTriggerResponse, error) {
	e, response := press.Event, &callback.CardActionTriggerResponse{}
	if e == nil || e.Operator == nil || e.Action == nil || e.Context == nil {
		return response, nil
	}
	data, _ := e.Action.Value["data"].(string)
	return response, l.handler.HandleMessage(ctx, chat.Message{ID: press.EventV2Base.Header.EventID, Chat: e.Context.OpenChatID, Sender: e.Operator.OpenID, ButtonData: data})
}

type identity struct {
	OpenID string `json:"open_id"`
}

type mention struct {
	Key  string   `json:"key"`
	Name string   `json:"name"`
	ID   identity `json:"id"`
}

type message struct {
	ID       string    `json:"message_id"`
	Parent   string    `json:"parent_id"`
	Chat     string    `json:"chat_id"`
	ChatType string    `json:"chat_type"`
	Content  string    `json:"content"`
	Mentions []mention `json:"mentions"`
}

// contentNode is the content of a message, or one rich text element in it.
type contentNode struct {
	Title string `json:"title"`
	Text  string `json:"text"`
	Href  string `json:"href"`
	// MentionKey is the Key of an entry in message.Mentions.
	MentionKey string          `json:"user_id"`
	FileKey    string          `json:"file_key"`
	FileName   string          `json:"file_name"`
	ImageKey   string          `json:"image_key"`
	Content    [][]contentNode `json:"content"`
}

func (l *listenerState) handleMessageEvent(ctx context.Context, request *larkevent.EventReq) error {
	var body struct {
		Event struct {
			Message message `json:"message"`
			Sender  struct {
				ID identity `json:"sender_id"`
			} `json:"sender"`
		} `json:"event"`
	}
	var content contentNode
	if json.Unmarshal(request.Body, &body) != nil || json.Unmarshal([]byte(body.Event.Message.Content), &content) != nil {
		return nil // a redelivery would be equally malformed
	}
	incoming := body.Event.Message
	m := chat.Message{ID: incoming.ID, Chat: incoming.Chat, Sender: body.Event.Sender.ID.OpenID, ReplyTo: incoming.Parent, Unaddressed: incoming.ChatType != "p2p"}
	content.appendTo(&m)
	for _, mentioned := range slices.Backward(incoming.Mentions) { // so that @_user_10 is replaced before @_user_1
		name := "@" + mentioned.Name
		if mentioned.ID.OpenID == l.botOpenID {
			name, m.Unaddressed = "", false
		}
		m.Text = strings.ReplaceAll(m.Text, mentioned.Key, name)
	}
	m.Text = strings.TrimSpace(m.Text)
	return l.handler.HandleMessage(ctx, m)
}

func (n contentNode) appendTo(m *chat.Message) {
	m.Text += n.Title + n.Text + n.MentionKey
	if n.Href != "" && n.Href != n.Text {
		m.Text += " (" + n.Href + ")"
	}
	buildHandle := func(key, kind string) string {
		return url.PathEscape(m.ID) + "/resources/" + url.PathEscape(key) + "?type=" + kind
	}
	if n.FileKey != "" && n.FileName != "" { // a sticker or a voice note has no name
		m.Files = append(m.Files, chat.Attachment{Name: n.FileName, Handle: buildHandle(n.FileKey, "file")})
	} else if n.ImageKey != "" {
		m.Files = append(m.Files, chat.Attachment{Name: "image.jpg", Handle: buildHandle(n.ImageKey, "image")})
	}
	for _, paragraph := range n.Content {
		m.Text += "\n"
		for _, node := range paragraph {
			node.appendTo(m)
		}
	}
}
