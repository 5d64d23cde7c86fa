package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

// maxMessageAge is the age at which an undeliverable message is dropped, and an event causes no notification.
const maxMessageAge = 7 * 24 * time.Hour

// messageNameLength is short enough for a name to be Discord's nonce and, with a verb, Telegram's button data.
const messageNameLength = 24

// destination is a chat on a channel. A webhook has a single destination, whose chat field is empty.
type destination struct {
	*channel
	chat string
}

// outboundMessage is a message for a chat, before it is split to fit the platform's limits.
type outboundMessage struct {
	text string
	lang i18n.Lang
	// edict and rulingRequestNumber identify what a reply or a button acts on.
	edict               edict.ID
	rulingRequestNumber int
	buttons             []verb
	files               []File
	notification        *Notification
	// editable marks the progress message, which is edited as the edict runs.
	editable bool
}

type outboxBatch struct{ store.OutboxBatch }

// add splits msg into outbox messages. Their names derive from dedupKey, so a repeated dedupKey queues nothing new.
func (b *outboxBatch) add(dest destination, dedupKey string, msg outboundMessage) {
	limits := dest.sender.Limits(dest.chat)
	var posts []OutgoingMessage
	for _, part := range limits.Split(textutil.StripControl(msg.text)) {
		posts = append(posts, OutgoingMessage{Text: part, Notification: msg.notification})
	}
	if msg.editable {
		posts = posts[:1]
	}
	lastTextIndex := len(posts) - 1
	for _, file := range msg.files {
		posts = append(posts, OutgoingMessage{File: &file})
	}
	for i, post := range posts {
		name := hashParts(dest.name, dest.chat, dedupKey, fmt.Sprint(i))[:messageNameLength]
		if i == lastTextIndex {
			for _, v := range msg.buttons {
				post.Buttons = append(post.Buttons, Button{Label: verbLabels[v].Format(msg.lang), Data: string(v) + " " + name})
			}
		}
		body, _ := json.Marshal(post) // an OutgoingMessage always marshals
		b.Messages = append(b.Messages, store.OutboxMessage{
			Name: name, Channel: dest.name, Chat: dest.chat, Edict: msg.edict, RulingRequestNumber: msg.rulingRequestNumber, Body: body, ShouldReplace: msg.editable && limits.SupportsEdits,
		})
	}
}

func hashParts(parts ...string) string { return string(edict.HashOf(fmt.Appendf(nil, "%q", parts))) }

// sendState is a chat's next permitted send time and its consecutive failures.
type sendState struct {
	nextSendTime time.Time
	failureCount int
}

// deliverOutbox sends the channel's outbox messages, in order and rate limited for each chat. Backoff in one chat does not
// delay the other chats.
func (ch *channel) deliverOutbox(ctx context.Context) {
	states := map[string]sendState{}
	for wait := time.Duration(0); sleep(ctx, wait, ch.outboxWake); {
		messages, err := ch.store.ListNextOutboxMessages(ctx, ch.name)
		ch.logStoreError(ctx, err)
		wait = idlePollInterval
		for _, message := range messages {
			if time.Now().After(states[message.Chat].nextSendTime) {
				states[message.Chat] = ch.sendMessage(ctx, message, states[message.Chat].failureCount)
			}
			wait = min(wait, time.Until(states[message.Chat].nextSendTime))
		}
		maps.DeleteFunc(states, func(_ string, state sendState) bool { return time.Since(state.nextSendTime) > maxRetryAfter })
	}
}

func (ch *channel) sendMessage(ctx context.Context, message store.OutboxMessage, failureCount int) sendState {
	post := OutgoingMessage{Chat: message.Chat, IdempotencyKey: message.Name, EditRef: message.PlatformID}
	err := json.Unmarshal(message.Body, &post)
	if err == nil && post.File != nil {
		post.File.Content, err = ch.blobs.GetBlob(ctx, post.File.Hash)
	}
	var ref string
	if err == nil {
		ref, err = ch.sender.Send(ctx, post)
	}
	switch {
	case err == nil:
		ch.updateHealth(ctx, &ch.health.SendError, nil)
	case ctx.Err() != nil:
		return sendState{}
	case isPermanentError(err) || time.Since(message.QueuedAt) > maxMessageAge:
		ch.dropMessage(ctx, message, post, err)
	default:
		ch.updateHealth(ctx, &ch.health.SendError, err)
		return sendState{time.Now().Add(computeBackoff(failureCount, err)), failureCount + 1}
	}
	message.PlatformID = cmp.Or(message.PlatformID, ref)
	if err := ch.store.MarkSent(ctx, message); err != nil {
		ch.logStoreError(ctx, err)
		return sendState{time.Now().Add(computeBackoff(failureCount, err)), failureCount + 1}
	}
	return sendState{nextSendTime: time.Now().Add(ch.sender.Limits(message.Chat).MinInterval)}
}

// dropMessage reports an undeliverable message, which is dropped so that later messages can be sent. If the message is a
// file, the chat is notified.
func (ch *channel) dropMessage(ctx context.Context, message store.OutboxMessage, post OutgoingMessage, cause error) {
	ch.updateHealth(ctx, &ch.health.Notice, i18n.ChatMessageDropped.Err(cause))
	if post.EditRef == "" {
		ch.updateHealth(ctx, &ch.health.SendError, cause)
	}
	if post.File != nil {
		record, _ := ch.court.Records.GetRecord(ctx, message.Edict) // only record.Lang is needed, so an error is ignored
		var batch outboxBatch
		batch.add(destination{ch, message.Chat}, message.Name, outboundMessage{text: i18n.ChatFileNotSent.Format(record.Lang, post.File.Name, RedactError(cause, ch.secrets))})
		ch.logStoreError(ctx, ch.commitBatch(ctx, &batch))
	}
}
