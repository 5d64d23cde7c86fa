package chat

import (
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
)

// Sender sends messages to a platform. It is a bot or a webhook.
type Sender interface {
	Limits(chat string) Limits
	// Send sends post as plain text that mentions nobody, and returns the platform's message ID.
	Send(ctx context.Context, post OutgoingMessage) (ref string, err error)
}

// Bot is a [Sender] that also receives messages.
type Bot interface {
	Sender
	// Probe checks the bot's credentials without affecting an open connection.
	Probe(ctx context.Context) error
	// Listen receives messages on one connection until it ends, and returns the cause.
	Listen(ctx context.Context, handler MessageHandler) error
	Download(ctx context.Context, file Attachment) ([]byte, error)
}

// MessageHandler receives a listening bot's events and stores its session.
type MessageHandler interface {
	OnConnected(ctx context.Context)
	// HandleMessage returns nil once message is stored. The bot must not acknowledge message to the platform before that.
	HandleMessage(ctx context.Context, message Message) error
	// SaveSession stores what the bot needs to resume after a restart, and LoadSession reads it back.
	SaveSession(ctx context.Context, session any) error
	LoadSession(ctx context.Context, session any) error
}

// Message is an incoming message or button press.
type Message struct {
	// ID is stable across redeliveries and unique within the chat.
	ID     string `json:"id"`
	Chat   string `json:"chat"`
	Sender string `json:"sender"`
	// Unaddressed is set for a group message that does not address the bot.
	Unaddressed bool         `json:"-"`
	Text        string       `json:"text,omitempty"`
	Files       []Attachment `json:"files,omitempty"`
	// ReplyTo is the platform's ID of the message that this one replies to.
	ReplyTo string `json:"reply_to,omitempty"`
	// ButtonData is the Data of the pressed [Button].
	ButtonData string `json:"pressed,omitempty"`
}

// Attachment is a file that has not been downloaded from the platform.
type Attachment struct {
	Name string `json:"name"`
	// Handle is the platform-specific reference used to download the file.
	Handle string `json:"handle"`
}

// OutgoingMessage is one message for a platform, and fits its [Limits]. It has text or a file.
type OutgoingMessage struct {
	Text         string        `json:"text,omitempty"`
	Buttons      []Button      `json:"buttons,omitempty"`
	File         *File         `json:"file,omitempty"`
	Notification *Notification `json:"news,omitempty"`

	Chat string `json:"-"`
	// IdempotencyKey is 24 hexadecimal digits, stable across retries, by which a platform can drop duplicates.
	IdempotencyKey string `json:"-"`
	// EditRef is the platform's ID of a message to edit. If it is empty, a new message is sent.
	EditRef string `json:"-"`
}

// Button is a message button that runs a command. Data is at most 64 bytes.
type Button struct {
	Label string `json:"label"`
	Data  string `json:"data"`
}

// File is a file to send.
type File struct {
	Name    string     `json:"name"`
	Hash    edict.Hash `json:"hash"`
	Content []byte     `json:"-"`
}

// Notification is the machine-readable part of a notification.
type Notification struct {
	Topic config.Topic  `json:"type"`
	Time  time.Time     `json:"timestamp"`
	Edict *EdictSummary `json:"edict,omitempty"`
}

// EdictSummary describes the edict of a [Notification].
type EdictSummary struct {
	ID      edict.ID    `json:"id"`
	Title   string      `json:"title"`
	State   edict.State `json:"state"`
	Reason  string      `json:"reason"`
	Summary string      `json:"summary"`
	Files   []string    `json:"files"`
	// Verification is nil if the edict's state has changed since the event.
	Verification *court.VerificationView `json:"verification,omitempty"`
	BlockedStep  edict.StepID            `json:"blocked_step,omitempty"`
}

// Limits is a platform's limits for one chat.
type Limits struct {
	// MaxTextLength limits the sum of EncodedRuneLength over one message, which includes the overhead of escaping.
	MaxTextLength     int
	EncodedRuneLength func(rune) int
	// MaxFileBytes limits the size of one file.
	MaxFileBytes int64
	// MinInterval is the minimum time between two messages.
	MinInterval   time.Duration
	SupportsEdits bool
}

// Split splits text into parts within MaxTextLength, preferring a line or word boundary in a part's second half.
func (l Limits) Split(text string) (parts []string) {
	for text != "" {
		end, length := len(text), 0
		for i, r := range text {
			length += l.EncodedRuneLength(r)
			if length > l.MaxTextLength && i > 0 {
				end = findSplitIndex(text[:i])
				break
			}
		}
		if part := text[:end]; strings.TrimSpace(part) != "" { // platforms reject blank messages
			parts = append(parts, part)
		}
		text = text[end:]
	}
	return parts
}

func findSplitIndex(text string) int {
	for _, separators := range []string{"\n", "。！？； "} {
		if i := strings.LastIndexAny(text, separators); i >= len(text)/2 {
			_, size := utf8.DecodeRuneInString(text[i:])
			return i + size
		}
	}
	return len(text)
}

// WordJoiner is an invisible character that stops a platform from parsing text as a mention.
const WordJoiner = "\u2060"
