// Package chattest provides local fake servers for the four chat platforms.
//
//	server := chattest.Start(t, config.Telegram)
//	server.Inject(chattest.Event{Text: "write a tool"})
//	post := server.WaitForPost("done")
//
// A request that the real platform would reject, or that would mention someone, fails the test.
package chattest

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
)

// Token is the secret that every server requires.
const Token = "4242:never-show-this-token"

const (
	waitTimeout = 2 * time.Minute
	// RetryAfter is the delay in a rate limit error. It is longer than a sender's initial backoff.
	RetryAfter = 2 * time.Second
)

// Platforms lists the platforms that have a fake server.
var Platforms = []config.Platform{config.Feishu, config.Telegram, config.Discord, config.Signal}

// Event is a person's message or button press. It defaults to the owner in the private chat.
type Event struct {
	ID           int
	Chat, Sender string
	Text         string
	Mention      bool
	// ReplyTo is the post that is replied to, or whose button is pressed.
	ReplyTo, ButtonData string
	File, Content       string
}

// Post is a message sent by the bot, as the platform displays it.
type Post struct {
	Ref, Chat, Text string
	// Buttons maps labels to their data.
	Buttons        map[string]string
	File, Content  string
	EditCount      int
	idempotencyKey string
}

// Server is a fake platform with one bot.
type Server struct {
	*httptest.Server
	Channel                                         config.Channel
	Owner, UnauthorizedUser, PrivateChat, GroupChat string

	t  testing.TB
	mu sync.Mutex
	// stateChanged is closed and replaced by each updateState, to wake waitUntil.
	stateChanged      chan struct{}
	connectionCtx     context.Context
	cancelConnections context.CancelFunc

	events []Event
	// ackedCount counts the events that need no redelivery. It does not increase while dropAcks is set.
	ackedCount      int
	dropAcks        bool
	posts           []Post
	rateLimitNext   bool
	rateLimitExpiry time.Time
}

// Start serves a platform until the test ends.
func Start(t testing.TB, platform config.Platform) *Server {
	s := &Server{t: t, stateChanged: make(chan struct{}), Owner: "1001", UnauthorizedUser: "6666", PrivateChat: "1001", GroupChat: "-2002"}
	s.connectionCtx, s.cancelConnections = context.WithCancel(context.Background())
	s.Channel.TokenEnv = "BOT_TOKEN"
	mux := http.NewServeMux()
	map[config.Platform]func(*http.ServeMux){
		config.Feishu: s.registerFeishu, config.Telegram: s.registerTelegram, config.Discord: s.registerDiscord, config.Signal: s.registerSignal,
	}[platform](mux)
	s.Server = httptest.NewServer(mux)
	s.Channel.BaseURL, s.Channel.AllowedSenders = s.URL, []string{s.Owner}
	t.Cleanup(func() {
		s.DropConnections()
		s.Close()
	})
	return s
}

func (s *Server) updateState(mutate func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	mutate()
	close(s.stateChanged)
	s.stateChanged = make(chan struct{})
}

// waitUntil reports whether condition, which runs under the lock, became true before ctx was done.
func (s *Server) waitUntil(ctx context.Context, condition func() bool) bool {
	for ctx.Err() == nil {
		s.mu.Lock()
		ok, changed := condition(), s.stateChanged
		s.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}

func (s *Server) requireCondition(description string, condition func() bool) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), waitTimeout)
	defer cancel()
	if !s.waitUntil(ctx, condition) {
		require.FailNow(s.t, "timed out waiting for "+description, "%.300v", s.Posts())
	}
}

// Inject delivers event to the bot. Injecting the returned value again simulates a duplicate.
func (s *Server) Inject(event Event) Event {
	s.updateState(func() {
		event.ID = cmp.Or(event.ID, len(s.events)+1)
		event.Sender = cmp.Or(event.Sender, s.Owner)
		event.Chat = cmp.Or(event.Chat, s.PrivateChat)
		s.events = append(s.events, event)
	})
	return event
}

// WaitForAcknowledgements waits until the bot has acknowledged every event. A Discord bot acknowledges only by RESUME.
func (s *Server) WaitForAcknowledgements() {
	s.requireCondition("an acknowledgement", func() bool { return s.ackedCount == len(s.events) })
}

// SetDropAcknowledgements sets whether the server ignores acknowledgements.
func (s *Server) SetDropAcknowledgements(drop bool) { s.updateState(func() { s.dropAcks = drop }) }

// RateLimitNextPost rejects the next post with the platform's rate limit error.
func (s *Server) RateLimitNextPost() { s.updateState(func() { s.rateLimitNext = true }) }

// DropConnections closes every listening connection.
func (s *Server) DropConnections() {
	s.updateState(func() {
		s.cancelConnections()
		s.connectionCtx, s.cancelConnections = context.WithCancel(context.Background())
	})
}

// Posts returns the bot's messages, oldest first.
func (s *Server) Posts() []Post {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts)
}

// WaitForPost waits for a post whose text contains all of parts, and returns the latest such post.
func (s *Server) WaitForPost(parts ...string) (found Post) {
	s.t.Helper()
	s.requireCondition(strings.Join(parts, ", "), func() bool {
		for _, found = range slices.Backward(s.posts) {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(found.Text, part) }) {
				return true
			}
		}
		return false
	})
	return found
}

// WaitForFile waits for a file whose name ends in suffix, and returns the content of the first such file.
func (s *Server) WaitForFile(suffix string) string {
	s.t.Helper()
	hasSuffix := func(post Post) bool { return strings.HasSuffix(post.File, suffix) }
	s.requireCondition(suffix, func() bool { return slices.ContainsFunc(s.posts, hasSuffix) })
	posts := s.Posts()
	return posts[slices.IndexFunc(posts, hasSuffix)].Content
}
