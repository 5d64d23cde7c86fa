package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"sansheng/internal/edict"
)

// OutboxMessage is one message to a chat or a webhook.
type OutboxMessage struct {
	// Name is the idempotency key: a message with the same name is queued only once.
	Name          string
	Channel, Chat string
	// Edict is the subject of the message. RulingRequestNumber is the [edict.Record.RulingRequestCount] at which it requests
	// a ruling.
	Edict               edict.ID
	RulingRequestNumber int
	Body                json.RawMessage
	// ShouldReplace queues the message even if Name was queued before, replacing the earlier message.
	ShouldReplace bool

	Seq      int64
	QueuedAt time.Time
	// PlatformID is the platform's ID for the message, once it has been sent.
	PlatformID string
}

// OutboxBatch is a set of changes that are applied atomically, so that a crash neither loses nor duplicates a message.
type OutboxBatch struct {
	Messages      []OutboxMessage
	Subscriptions []ChatSubscription
	// UnsubscribeIfMissing is an edict to which a chat was subscribed in advance. The subscription is deleted if the edict
	// was not created.
	UnsubscribeIfMissing edict.ID
	// ProcessedSeqs identifies the inbox messages that have been processed.
	ProcessedSeqs []int64
	// Cursors are chat state values that record the last sequence number that the messages cover.
	Cursors map[string]int64
}

// ApplyOutboxBatch applies batch in one transaction.
func (s ChatStore) ApplyOutboxBatch(ctx context.Context, batch OutboxBatch) error {
	return s.db.write(ctx, func(t *tx) {
		firstSeq := t.nextSeq(len(batch.Messages) + len(batch.Subscriptions))
		for i, message := range batch.Messages {
			t.exec(`INSERT INTO chat_outbox (name, seq, line, chat, edict, seen, queued, body) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
				ON CONFLICT (name) DO UPDATE SET seq = $2, queued = $7, body = $8 WHERE $9 = 1`,
				message.Name, firstSeq+int64(i), message.Channel, message.Chat, message.Edict, message.RulingRequestNumber, time.Now().UnixMicro(), string(message.Body), boolToInt(message.ShouldReplace))
		}
		for i, subscription := range batch.Subscriptions {
			t.exec(`INSERT INTO chat_ties (edict, line, chat, issuer, seq) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
				subscription.Edict, subscription.Channel, subscription.Chat, subscription.Issuer, firstSeq+int64(len(batch.Messages)+i))
		}
		if batch.UnsubscribeIfMissing != "" {
			t.exec(`DELETE FROM chat_ties WHERE edict = $1 AND NOT EXISTS (SELECT 1 FROM edicts WHERE id = $1)`, batch.UnsubscribeIfMissing)
		}
		for _, seq := range batch.ProcessedSeqs {
			t.exec(`UPDATE chat_inbox SET body = NULL WHERE seq = $1`, seq)
		}
		for name, seq := range batch.Cursors {
			t.setChatState(name, seq)
		}
	})
}

// ListNextOutboxMessages returns the oldest unsent message to each chat of channel.
func (s ChatStore) ListNextOutboxMessages(ctx context.Context, channel string) ([]OutboxMessage, error) {
	return s.queryOutbox(ctx, `line = $1 AND body IS NOT NULL AND seq IN
		(SELECT MIN(seq) FROM chat_outbox WHERE line = $1 AND body IS NOT NULL GROUP BY chat) ORDER BY seq`, channel)
}

// FindOutboxMessage returns a message to chat by its Name or its PlatformID, or the zero value.
func (s ChatStore) FindOutboxMessage(ctx context.Context, channel, chat, nameOrPlatformID string) (OutboxMessage, error) {
	found, err := s.queryOutbox(ctx, `line = $1 AND chat = $2 AND $3 <> '' AND (ref = $3 OR name = $3) ORDER BY seq DESC LIMIT 1`, channel, chat, nameOrPlatformID)
	if len(found) == 0 {
		return OutboxMessage{}, err
	}
	return found[0], err
}

func (s ChatStore) queryOutbox(ctx context.Context, condition string, args ...any) ([]OutboxMessage, error) {
	return s.db.queryAll(ctx, func(rows *sql.Rows, message *OutboxMessage) error {
		return rows.Scan(&message.Name, &message.Seq, &message.Channel, &message.Chat, &message.Edict, &message.RulingRequestNumber, asTime{&message.QueuedAt}, &message.PlatformID, asJSON{&message.Body})
	}, `SELECT name, seq, line, chat, edict, seen, queued, ref, body FROM chat_outbox WHERE `+condition, args...)
}

// MarkSent dequeues message and saves its PlatformID. A message that has been replaced in the meantime stays queued.
func (s ChatStore) MarkSent(ctx context.Context, message OutboxMessage) error {
	return s.db.exec(ctx, `UPDATE chat_outbox SET ref = $2, body = CASE WHEN seq = $3 THEN NULL ELSE body END WHERE name = $1`, message.Name, message.PlatformID, message.Seq)
}

// CountUnsent returns the number of messages that are queued on channel.
func (s ChatStore) CountUnsent(ctx context.Context, channel string) (count int, err error) {
	err = s.db.queryRow(ctx, `SELECT COUNT(*) FROM chat_outbox WHERE line = $1 AND body IS NOT NULL`, channel).scan(&count)
	return count, err
}
