package store

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
)

// Limits on a stored conversation: the number of exchanges, and the bytes of one message or reply.
const (
	MaxExchanges    = 200
	MaxMessageBytes = 64 << 10
)

// Exchange is one message from the user and its reply.
type Exchange struct {
	Seq       int64     `json:"seq"`
	CreatedAt time.Time `json:"said"`
	Message   string    `json:"words"`
	Reply     string    `json:"reply"`
	// Edict is the edict that the message issued or controlled.
	Edict edict.ID `json:"edict,omitempty"`
}

// AddExchange appends to a conversation with an agent, and evicts the oldest exchanges beyond [MaxExchanges].
func (s MemoryStore) AddExchange(ctx context.Context, conversation string, agent edict.AgentID, e Exchange) error {
	sanitize := func(text string) string {
		return strings.ReplaceAll(textutil.Truncate(text, MaxMessageBytes), "\x00", "")
	}
	return s.db.write(ctx, func(t *tx) {
		t.exec(`INSERT INTO messages (seq, conversation, agent, words, reply, edict, said) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			t.nextSeq(1), conversation, agent, sanitize(e.Message), sanitize(e.Reply), e.Edict, time.Now().UnixMicro())
		t.exec(`DELETE FROM messages WHERE conversation = $1 AND agent = $2 AND seq <=
			(SELECT seq FROM messages WHERE conversation = $1 AND agent = $2 ORDER BY seq DESC LIMIT 1 OFFSET $3)`, conversation, agent, MaxExchanges)
	})
}

// ListExchanges returns a conversation with an agent, oldest first.
func (s MemoryStore) ListExchanges(ctx context.Context, conversation string, agent edict.AgentID) ([]Exchange, error) {
	exchanges, err := s.db.queryAll(ctx, func(rows *sql.Rows, e *Exchange) error {
		return rows.Scan(&e.Seq, asTime{&e.CreatedAt}, &e.Message, &e.Reply, &e.Edict)
	}, `SELECT seq, said, words, reply, edict FROM messages WHERE conversation = $1 AND agent = $2 ORDER BY seq`, conversation, agent)
	return append([]Exchange{}, exchanges...), err
}

// DeleteExchanges deletes a conversation with an agent.
func (s MemoryStore) DeleteExchanges(ctx context.Context, conversation string, agent edict.AgentID) error {
	return s.db.write(ctx, func(t *tx) {
		t.lockSequence()
		t.exec(`DELETE FROM messages WHERE conversation = $1 AND agent = $2`, conversation, agent)
	})
}
