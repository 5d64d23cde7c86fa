package store

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestLeaseIsExclusiveUntilExpiry(t *testing.T) {
	s := newSQLiteStore(t)
	for _, attempt := range []struct {
		holder string
		ttl    time.Duration
		held   bool
	}{{"a", time.Hour, true}, {"b", time.Hour, false}, {"b", 0, false}, {"a", time.Hour, true}, {"a", 0, true}, {"b", time.Hour, true}} {
		held, err := s.Fleet.AcquireLease(t.Context(), "job", attempt.holder, attempt.ttl)
		require.NoError(t, err)
		require.Equal(t, attempt.held, held, attempt)
	}
	leased, err := s.Fleet.IsLeased(t.Context(), "job")
	require.NoError(t, err)
	require.True(t, leased)
}

func TestOutboxDeduplicatesAndRetainsReplacement(t *testing.T) {
	s, ctx := newSQLiteStore(t), t.Context()
	enqueue := func(name, body string, replaces bool) []OutboxMessage {
		require.NoError(t, s.Chat.ApplyOutboxBatch(ctx, OutboxBatch{Messages: []OutboxMessage{{Name: name, Channel: "telegram", Chat: "chat", Body: json.RawMessage(body), ShouldReplace: replaces}}}))
		next, err := s.Chat.ListNextOutboxMessages(ctx, "telegram")
		require.NoError(t, err)
		return next
	}
	require.NoError(t, s.Chat.MarkSent(ctx, enqueue("result", "1", false)[0]))
	require.Empty(t, enqueue("result", "1", false))

	sending := enqueue("progress", "1", true)[0]
	enqueue("progress", "2", true)
	sending.PlatformID = "m7"
	require.NoError(t, s.Chat.MarkSent(ctx, sending))
	next := enqueue("other", "3", false)
	require.Len(t, next, 1)
	require.Equal(t, "m7 2", next[0].PlatformID+" "+string(next[0].Body))

	for chat, expected := range map[string]string{"chat": "progress", "another": ""} {
		found, err := s.Chat.FindOutboxMessage(ctx, "telegram", chat, "m7")
		require.NoError(t, err)
		require.Equal(t, expected, found.Name)
	}
	require.NoError(t, s.Chat.Prune(ctx, time.Now().Add(time.Hour)))
	unsentCount, err := s.Chat.CountUnsent(ctx, "telegram")
	require.NoError(t, err)
	require.Zero(t, unsentCount)
}

func TestInboxDeduplicatesAndSubscriptionRequiresEdict(t *testing.T) {
	s, ctx := newSQLiteStore(t), t.Context()
	var cursor int64
	require.NoError(t, s.Chat.InitCursor(ctx, "cursor"))
	require.NoError(t, s.Chat.AddInboxMessage(ctx, "telegram", "m1", "hello"))
	inbox, err := s.Chat.ListInboxMessages(ctx, "telegram")
	require.NoError(t, err)
	record := edict.New("e1", "task", time.Now())
	_, err = s.CreateAll(ctx, CreateParams{Record: record, Events: []edict.Event{{Number: 1}, {}}})
	require.NoError(t, err)
	for _, id := range []edict.ID{"e1", "never-created"} {
		require.NoError(t, s.Chat.ApplyOutboxBatch(ctx, OutboxBatch{Subscriptions: []ChatSubscription{{id, "telegram", "chat", "me"}}, UnsubscribeIfMissing: id, ProcessedSeqs: []int64{inbox[0].Seq}}))
	}
	require.NoError(t, s.Chat.AddInboxMessage(ctx, "telegram", "m1", "hello"))

	inbox, err = s.Chat.ListInboxMessages(ctx, "telegram")
	require.NoError(t, err)
	require.Empty(t, inbox)
	subscriptions, err := s.Chat.ListChatSubscriptions(ctx, "telegram", "chat", 10)
	require.NoError(t, err)
	require.Equal(t, []ChatSubscription{{"e1", "telegram", "chat", "me"}}, subscriptions)
	require.NoError(t, s.Chat.InitCursor(ctx, "cursor"))
	require.NoError(t, s.Chat.GetState(ctx, "cursor", &cursor))
	events, err := s.Chat.ListWorkflowEventsAfter(ctx, cursor, 10)
	require.NoError(t, err)
	require.Len(t, events, 1)
}
