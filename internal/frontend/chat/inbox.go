package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/workspace/attach"
)

const (
	// pendingFileTTL is how long a file without text waits for its sender's next message.
	pendingFileTTL = time.Hour
	// maxRecentEdicts is how many of its latest edicts a chat can refer to without an ID.
	maxRecentEdicts     = 200
	maxDownloadAttempts = 4
)

// inboundRequest is one inbox message being handled.
type inboundRequest struct {
	destination
	Message
	bot  Bot
	lang i18n.Lang
	// quoted is the outbox message that the inbox message replies to, or whose button was pressed.
	quoted store.OutboxMessage
	// pendingFileSeqs identifies earlier file-only messages, which are marked as processed if this request goes to an agent.
	pendingFileSeqs []int64
	receivedAt      time.Time
	batch           outboxBatch
}

// queueKey identifies messages that are handled in order. A chat has two queues, so that a pause never waits for a model
// call.
type queueKey struct {
	chat      string
	isCommand bool
}

// processInbox handles the channel's inbox messages until ctx is done.
func (ch *channel) processInbox(ctx context.Context, bot Bot) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	isDoneByQueue, promptedSeqs := map[queueKey]*atomic.Bool{}, map[int64]bool{}
	for wait := time.Duration(0); sleep(ctx, wait, ch.inboxWake); wait = idlePollInterval {
		// Remove finished queues before reading the inbox. In the reverse order, a message could be handled twice.
		maps.DeleteFunc(isDoneByQueue, func(_ queueKey, isDone *atomic.Bool) bool { return isDone.Load() })
		for _, req := range ch.readInbox(ctx, bot, promptedSeqs) {
			key := queueKey{req.chat, req.ButtonData != "" || parseCommand(req.Text).verb != "" && len(req.Files) == 0}
			if isDoneByQueue[key] != nil {
				continue
			}
			isDone := new(atomic.Bool)
			isDoneByQueue[key] = isDone
			tasks.Go(func() {
				if err := req.handle(ctx); err != nil {
					ch.logStoreError(ctx, err)
					sleep(ctx, idlePollInterval, nil)
				}
				isDone.Store(true)
				ch.inboxWake.notify()
			})
		}
	}
}

// readInbox returns the requests that are ready. Some platforms cannot send a file with text, so a file-only message stays
// in the inbox until its sender's next text. promptedSeqs holds the file-only messages whose sender was asked for text.
func (ch *channel) readInbox(ctx context.Context, bot Bot, promptedSeqs map[int64]bool) (requests []*inboundRequest) {
	inboxMessages, err := ch.store.ListInboxMessages(ctx, ch.name)
	ch.logStoreError(ctx, err)
	var batch outboxBatch
	var pendingFiles []*inboundRequest
	for _, in := range inboxMessages {
		req := &inboundRequest{bot: bot, receivedAt: in.ReceivedAt}
		req.batch.ProcessedSeqs = []int64{in.Seq}
		if json.Unmarshal(in.Body, &req.Message) != nil || !slices.Contains(ch.channelConfig.AllowedSenders, req.Sender) {
			batch.ProcessedSeqs = append(batch.ProcessedSeqs, in.Seq)
			continue
		}
		req.destination = destination{ch, req.Chat}
		req.lang = req.detectLanguage()
		if strings.TrimSpace(req.Text+req.ButtonData) == "" {
			pendingFiles = append(pendingFiles, req)
			continue
		}
		pendingFiles = slices.DeleteFunc(pendingFiles, func(file *inboundRequest) bool {
			shouldAttach := file.Chat == req.Chat && file.Sender == req.Sender && in.ReceivedAt.Sub(file.receivedAt) < pendingFileTTL
			shouldAttach = shouldAttach && req.ButtonData == "" && !parseCommand(req.Text).isExplicit
			if shouldAttach {
				req.Files = append(req.Files, file.Files...)
				req.pendingFileSeqs = append(req.pendingFileSeqs, file.batch.ProcessedSeqs...)
			}
			return shouldAttach
		})
		requests = append(requests, req)
	}
	for _, file := range pendingFiles {
		if seq := file.batch.ProcessedSeqs[0]; time.Since(file.receivedAt) > pendingFileTTL {
			batch.ProcessedSeqs = append(batch.ProcessedSeqs, seq)
			delete(promptedSeqs, seq)
		} else if !promptedSeqs[seq] {
			promptedSeqs[seq] = true
			batch.add(file.destination, "held/"+file.ID, outboundMessage{text: i18n.ChatFilesReceived.Format(file.lang)})
		}
	}
	if len(batch.ProcessedSeqs)+len(batch.Messages) > 0 {
		ch.logStoreError(ctx, ch.commitBatch(ctx, &batch))
	}
	return requests
}

// detectLanguage returns the message's language. A slash command or a file name is often English whatever the user's
// language, so for those the configured language applies, unless the text is Chinese.
func (req *inboundRequest) detectLanguage() i18n.Lang {
	text := req.Text
	for _, file := range req.Files {
		text += " " + file.Name
	}
	if lang := i18n.DetectLanguage(text); lang == i18n.Chinese || req.Text != "" && !parseCommand(req.Text).isExplicit {
		return lang
	}
	return cmp.Or(config.GetLanguage(req.settings.Env), i18n.English)
}

// handle processes the message, then queues the reply and marks the message as processed in one transaction. After a crash
// before that transaction the message is processed again, which does not duplicate an edict or a ruling.
func (req *inboundRequest) handle(ctx context.Context) error {
	cmd, target, err := req.resolveCommand(ctx)
	if err != nil {
		return err
	}
	handled := false
	if cmd.verb != "" {
		handled, err = req.executeCommand(ctx, cmd, target)
	}
	if !handled && req.ButtonData == "" {
		req.batch.ProcessedSeqs = append(req.batch.ProcessedSeqs, req.pendingFileSeqs...)
		err = req.forwardToAgent(ctx)
	} else if len(req.Files) > 0 && len(req.pendingFileSeqs) == 0 {
		req.queueReply(outboundMessage{text: i18n.ChatFilesUnused.Format(req.lang)})
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		req.batch.Messages = nil
		req.queueReply(outboundMessage{text: i18n.ChatFailed.Format(req.lang, RedactError(err, req.secrets))})
	}
	return req.commitBatch(ctx, &req.batch)
}

func (req *inboundRequest) queueReply(msg outboundMessage) {
	req.batch.add(req.destination, fmt.Sprint("reply/", req.ID, "/", len(req.batch.Messages)), msg)
}

// forwardToAgent sends the message to the Crown Prince, or to the agent that the chat is bound to.
func (req *inboundRequest) forwardToAgent(ctx context.Context) error {
	request := court.Request{ID: edict.ID(req.name[:1] + "-" + hashParts(req.name, req.chat, req.ID)[:12]), Route: req.settings.Route()}
	if _, err := req.court.Records.GetRecord(ctx, request.ID); !i18n.UnknownEdict.Is(err) {
		return err // nil if the edict already exists, because it was issued just before a crash
	}
	if quoted, err := req.court.Records.GetRecord(ctx, req.quoted.Edict); err == nil && quoted.State.IsEnded() {
		request.After = quoted.ID
	}
	var staging attach.StagingDirectory
	defer staging.Remove()
	for _, file := range req.Files {
		if err := req.downloadAttachment(ctx, &staging, file); err != nil {
			return i18n.ChatFileFetchFailed.Err(file.Name, err)
		}
	}
	request.Files = staging.Paths

	subscriptions, err := req.store.ListChatSubscriptions(ctx, req.name, req.chat, maxRecentEdicts)
	visibleEdicts := []edict.ID{}
	for _, subscription := range subscriptions {
		// The Crown Prince can give orders to any edict in visibleEdicts, so exclude the edicts that other users issued.
		if subscription.Issuer == "" || subscription.Issuer == req.Sender {
			visibleEdicts = append(visibleEdicts, subscription.Edict)
		}
	}
	// Subscribe before issuing, so that the chat misses no events of an edict that ends quickly.
	req.batch.UnsubscribeIfMissing = request.ID
	subscription := store.ChatSubscription{Edict: request.ID, Channel: req.name, Chat: req.chat, Issuer: req.Sender}
	if err := cmp.Or(err, req.store.ApplyOutboxBatch(ctx, store.OutboxBatch{Subscriptions: []store.ChatSubscription{subscription}})); err != nil {
		return err
	}
	response, err := req.court.Audiences.HandleMessage(ctx, court.Message{
		Text: req.Text, To: req.channelConfig.AgentByChat[req.chat], Conversation: req.name + ":" + req.chat, VisibleEdicts: visibleEdicts, EdictRequest: request,
	})
	switch {
	case i18n.IssueUnconfirmed.Is(err):
		req.batch.UnsubscribeIfMissing = "" // the edict will run, and this chat must get its result
	case err != nil:
	case response.Edict == nil:
		req.queueReply(outboundMessage{text: response.Reply})
	case response.Edict.ID != request.ID: // a newly issued edict gets a progress message instead of a reply
		req.queueReply(outboundMessage{text: response.Reply, edict: response.Edict.ID})
	}
	return err
}

func (req *inboundRequest) downloadAttachment(ctx context.Context, staging *attach.StagingDirectory, file Attachment) error {
	for attempt := 0; ; attempt++ {
		content, err := req.bot.Download(ctx, file)
		if err == nil {
			return staging.Add(file.Name, content)
		}
		if isPermanentError(err) || attempt+1 == maxDownloadAttempts || !sleep(ctx, min(computeBackoff(attempt, err), maxBackoff), nil) {
			return err
		}
	}
}
