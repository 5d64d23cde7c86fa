package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"sansheng/internal/edict"
)

// ChatStore holds the inbox, outbox and subscriptions of the chat channels.
type ChatStore struct{ db *Store }

// InboxMessage is an unprocessed message from a chat.
type InboxMessage struct {
	Seq        int64
	ReceivedAt time.Time
	Body       json.RawMessage
}

// AddInboxMessage saves a message, unless one with the same name has already arrived on channel.
func (s ChatStore) AddInboxMessage(ctx context.Context, channel, name string, body any) error {
	return s.db.write(ctx, func(t *tx) {
		t.exec(`INSERT INTO chat_inbox (seq, line, name, received, body) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (line, name) DO NOTHING`,
			t.nextSeq(1), channel, name, time.Now().UnixMicro(), asJSON{body})
	})
}

// ListInboxMessages returns the unprocessed messages of channel, oldest first.
func (s ChatStore) ListInboxMessages(ctx context.Context, channel string) ([]InboxMessage, error) {
	return s.db.queryAll(ctx, func(rows *sql.Rows, message *InboxMessage) error {
		return rows.Scan(&message.Seq, asTime{&message.ReceivedAt}, asJSON{&message.Body})
	}, `SELECT seq, received, body FROM chat_inbox WHERE line = $1 AND body IS NOT NULL ORDER BY seq`, channel)
}

// GetState decodes the value stored under name into value. If there is none, value is unchanged.
func (s ChatStore) GetState(ctx context.Context, name string, value any) error {
	return s.db.queryRow(ctx, `SELECT body FROM chat_marks WHERE name = $1`, name).scanOptional(asJSON{value})
}

// SetState stores value under name.
func (s ChatStore) SetState(ctx context.Context, name string, value any) error {
	return s.db.write(ctx, func(t *tx) { t.setChatState(name, value) })
}

func (t *tx) setChatState(name string, value any) {
	t.exec(`INSERT INTO chat_marks (name, body) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET body = $2`, name, asJSON{value})
}

// Prune deletes the inbox and outbox messages that are older than before.
func (s ChatStore) Prune(ctx context.Context, before time.Time) error {
	return s.db.write(ctx, func(t *tx) {
		t.lockSequence()
		t.exec(`DELETE FROM chat_inbox WHERE received < $1`, before.UnixMicro())
		t.exec(`DELETE FROM chat_outbox WHERE queued < $1`, before.UnixMicro())
	})
}

// ChatSubscription subscribes a chat to an edict.
type ChatSubscription struct {
	Edict         edict.ID
	Channel, Chat string
	// Issuer is the user who issued the edict in that chat. It is empty if the edict was only announced there.
	Issuer string
}

// ListChatSubscriptions returns the subscriptions of chat to its latest edicts, newest first.
func (s ChatStore) ListChatSubscriptions(ctx context.Context, channel, chat string, limit int) ([]ChatSubscription, error) {
	return s.querySubscriptions(ctx, `line = $1 AND chat = $2 AND EXISTS (SELECT 1 FROM edicts WHERE id = edict) ORDER BY seq DESC LIMIT $3`, channel, chat, limit)
}

// ListEdictSubscriptions returns the subscriptions to an edict.
func (s ChatStore) ListEdictSubscriptions(ctx context.Context, id edict.ID) ([]ChatSubscription, error) {
	return s.querySubscriptions(ctx, `edict = $1 ORDER BY seq`, id)
}

func (s ChatStore) querySubscriptions(ctx context.Context, condition string, args ...any) ([]ChatSubscription, error) {
	return s.db.queryAll(ctx, func(rows *sql.Rows, subscription *ChatSubscription) error {
		return rows.Scan(&subscription.Edict, &subscription.Channel, &subscription.Chat, &subscription.Issuer)
	}, `SELECT edict, line, chat, issuer FROM chat_ties WHERE `+condition, args...)
}

// ListWorkflowEventsAfter returns up to limit workflow events of all edicts after seq, oldest first.
func (s ChatStore) ListWorkflowEventsAfter(ctx context.Context, seq int64, limit int) ([]EdictEvent, error) {
	return s.db.queryAll(ctx, scanEdictEvent, `SELECT edict, body FROM events WHERE seq > $1 AND number > 0 ORDER BY seq LIMIT $2`, seq, limit)
}

// InitCursor sets the chat state under name to the current sequence number, unless it is already set.
func (s ChatStore) InitCursor(ctx context.Context, name string) error {
	return s.db.write(ctx, func(t *tx) {
		t.exec(`INSERT INTO chat_marks (name, body) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, asJSON{t.nextSeq(0) - 1})
	})
}
