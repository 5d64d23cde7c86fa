// Package bottest is the conformance suite for implementations of [chat.Bot].
//
//	bottest.Run(t, config.Telegram, func(channel config.Channel, token string) chat.Bot { return New(channel, token) })
package bottest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/frontend/chat"
	"sansheng/internal/frontend/chat/chattest"
)

const invalidToken = "1:invalid-token"

var approveButton = chat.Button{Label: "准奏", Data: "approve 1"}

// Run tests the bots that newBot returns against the fake server of platform.
func Run(t *testing.T, platform config.Platform, newBot func(channel config.Channel, token string) chat.Bot) {
	run := func(name, token string, test func(*testing.T, *chattest.Server, chat.Bot)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := chattest.Start(t, platform)
			test(t, server, newBot(server.Channel, token))
		})
	}
	run("Listen redelivers an unstored message", chattest.Token, testRedelivery)
	run("Listen reports replies and button presses", chattest.Token, testRepliesAndButtons)
	run("split text fits after escaping", chattest.Token, testSplitText)
	run("Send uploads files and edits messages", chattest.Token, testFilesAndEdits)
	run("Send reports the retry delay", chattest.Token, testRateLimit)
	run("errors have a hint and no token", invalidToken, testErrors)
}

// ServeFixedResponse returns a channel whose server answers every request with status and body.
func ServeFixedResponse(t *testing.T, status int, body string) config.Channel {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return config.Channel{BaseURL: server.URL}
}

// failOnceHandler fails to store the first message that it receives.
type failOnceHandler struct {
	once    sync.Once
	stored  chan chat.Message
	session []byte
}

func (*failOnceHandler) OnConnected(context.Context) {}

func (h *failOnceHandler) HandleMessage(_ context.Context, message chat.Message) (err error) {
	h.once.Do(func() { err = errors.New("the disk is full") })
	if err == nil && !message.Unaddressed {
		h.stored <- message
	}
	return err
}

func (h *failOnceHandler) SaveSession(_ context.Context, session any) (err error) {
	h.session, err = json.Marshal(session)
	return err
}

func (h *failOnceHandler) LoadSession(_ context.Context, session any) error {
	return json.Unmarshal(h.session, session)
}

// startListening reconnects bot until the test ends, and returns the messages that address it.
func startListening(t *testing.T, bot chat.Bot) <-chan chat.Message {
	handler := &failOnceHandler{stored: make(chan chat.Message, 10), session: []byte("{}")}
	var listener sync.WaitGroup
	t.Cleanup(listener.Wait)
	listener.Go(func() {
		for t.Context().Err() == nil {
			_ = bot.Listen(t.Context(), handler)
		}
	})
	return handler.stored
}

func testRedelivery(t *testing.T, server *chattest.Server, bot chat.Bot) {
	messages := startListening(t, bot)
	server.Inject(chattest.Event{Chat: server.GroupChat, Mention: true, Text: "/pause"})
	server.Inject(chattest.Event{Chat: server.GroupChat, Text: "not addressed to the bot"})
	server.Inject(chattest.Event{File: "账.csv", Content: "东,3"})

	message := <-messages
	require.Equal(t, chat.Message{ID: message.ID, Chat: server.GroupChat, Sender: server.Owner, Text: "/pause"}, message)
	message = <-messages
	require.Len(t, message.Files, 1)
	content, err := bot.Download(t.Context(), message.Files[0])
	require.NoError(t, err)
	require.Equal(t, "账.csv", message.Files[0].Name)
	require.Equal(t, "东,3", string(content))
}

func testRepliesAndButtons(t *testing.T, server *chattest.Server, bot chat.Bot) {
	messages := startListening(t, bot)
	ref, err := bot.Send(t.Context(), chat.OutgoingMessage{Chat: server.PrivateChat, Text: "question", Buttons: []chat.Button{approveButton}})
	require.NoError(t, err)
	server.Inject(chattest.Event{ReplyTo: ref, Text: "answer"})
	require.Equal(t, ref, (<-messages).ReplyTo)

	if buttons := server.Posts()[0].Buttons; buttons != nil { // Signal has no buttons
		server.Inject(chattest.Event{ReplyTo: ref, ButtonData: buttons[approveButton.Label]})
		press := <-messages
		require.Equal(t, chat.Message{ID: press.ID, Chat: server.PrivateChat, Sender: server.Owner, ButtonData: approveButton.Data}, press)
	}
}

func testSplitText(t *testing.T, server *chattest.Server, bot chat.Bot) {
	for _, text := range []string{strings.Repeat("奏", 20_000), strings.Repeat("😀", 9000), strings.Repeat(`<at @a*\"&`, 2000)} {
		postCount, receivedText := len(server.Posts()), ""
		for _, part := range bot.Limits(server.GroupChat).Split(text) {
			_, err := bot.Send(t.Context(), chat.OutgoingMessage{Chat: server.GroupChat, Text: part, Buttons: []chat.Button{approveButton}})
			require.NoError(t, err)
		}
		for _, post := range server.Posts()[postCount:] {
			receivedText += strings.ReplaceAll(post.Text, chat.WordJoiner, "")
		}
		require.Equal(t, text, receivedText)
	}
}

func testFilesAndEdits(t *testing.T, server *chattest.Server, bot chat.Bot) {
	require.NoError(t, bot.Probe(t.Context()))
	_, err := bot.Send(t.Context(), chat.OutgoingMessage{Chat: server.PrivateChat, File: &chat.File{Name: "奏折.md", Content: []byte("内容")}})
	require.NoError(t, err)
	require.Equal(t, "内容", server.WaitForFile("奏折.md"))

	if bot.Limits(server.PrivateChat).SupportsEdits {
		ref, err := bot.Send(t.Context(), chat.OutgoingMessage{Chat: server.PrivateChat, Text: "running"})
		require.NoError(t, err)
		_, err = bot.Send(t.Context(), chat.OutgoingMessage{Chat: server.PrivateChat, Text: "done", EditRef: ref})
		require.NoError(t, err)
		require.Equal(t, ref, server.WaitForPost("done").Ref)
	}
}

func testRateLimit(t *testing.T, server *chattest.Server, bot chat.Bot) {
	server.RateLimitNextPost()
	_, err := bot.Send(t.Context(), chat.OutgoingMessage{Chat: server.PrivateChat, Text: "hello"})
	var apiErr *chat.APIError
	require.ErrorAs(t, err, &apiErr)
	require.Equal(t, http.StatusTooManyRequests, apiErr.Status)
	require.Equal(t, chattest.RetryAfter, apiErr.RetryAfter)
}

func testErrors(t *testing.T, server *chattest.Server, bot chat.Bot) {
	if server.Channel.TokenEnv != "" {
		require.ErrorContains(t, bot.Probe(t.Context()), "check the token or secret")
	}
	server.Close()
	_, err := bot.Send(t.Context(), chat.OutgoingMessage{Chat: server.PrivateChat, Text: "hello"})
	require.Error(t, err)
	require.NotContains(t, err.Error(), invalidToken)
}
