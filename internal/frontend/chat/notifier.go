package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/documents"
	"sansheng/internal/store"
)

const (
	// notificationPollInterval is how often the store is polled for changes saved by any process.
	notificationPollInterval = 250 * time.Millisecond
	eventBatchSize           = 500
)

var topicByState = map[edict.State]config.Topic{
	edict.Done: config.TopicDone, edict.Incomplete: config.TopicIncomplete,
	edict.Blocked: config.TopicBlocked, edict.AwaitingRuling: config.TopicWaiting,
}

// notificationSource adds outbox messages to batch for the rows after a cursor, and returns the new cursor.
type notificationSource func(ctx context.Context, batch *outboxBatch, after int64) (int64, error)

func (r *relay) listSources() map[string]notificationSource {
	return map[string]notificationSource{"cursor/events": r.notifyEvents, "cursor/briefs": r.notifyBriefings, "cursor/adjournments": r.notifyAdjournments}
}

// initCursors starts new cursors at the latest row, so that past events cause no notifications.
func (r *relay) initCursors(ctx context.Context) (err error) {
	for cursor := range r.listSources() {
		err = errors.Join(err, r.store.InitCursor(ctx, cursor))
	}
	return err
}

// runNotifier turns new rows in the store, written by any process, into outbox messages.
func (r *relay) runNotifier(ctx context.Context) {
	sources := r.listSources()
	for wait := time.Duration(0); sleep(ctx, wait, nil); {
		wait = notificationPollInterval
		for cursor, read := range sources {
			if err := r.advanceCursor(ctx, cursor, read); err != nil {
				r.logStoreError(ctx, err)
				wait = idlePollInterval
			}
		}
	}
}

func (r *relay) advanceCursor(ctx context.Context, cursor string, read notificationSource) error {
	var after int64
	if err := r.store.GetState(ctx, cursor, &after); err != nil {
		return err
	}
	var batch outboxBatch
	lastSeq, err := read(ctx, &batch, after)
	if err != nil || lastSeq == after {
		return err
	}
	batch.Cursors = map[string]int64{cursor: lastSeq}
	return r.commitBatch(ctx, &batch)
}

// listRecipients returns the notification targets that subscribe to topic.
func (r *relay) listRecipients(topic config.Topic) (recipients []destination) {
	for _, name := range slices.Sorted(maps.Keys(r.settings.Notify)) {
		if target := r.settings.Notify[name]; topic != "" && target.IsSubscribed(topic) {
			recipients = append(recipients, destination{r.channels[r.settings.GetChannelName(name)], target.Chat})
		}
	}
	return recipients
}

func (r *relay) notifyBriefings(ctx context.Context, batch *outboxBatch, after int64) (int64, error) {
	briefings, err := r.court.Briefings.List(ctx, court.BriefingQuery{AfterSeq: &after})
	for _, briefing := range briefings {
		after = briefing.Seq
		r.broadcast(batch, briefing.Seq, Notification{Topic: config.TopicBriefing, Time: briefing.CreatedAt}, briefing.Text)
	}
	return after, err
}

func (r *relay) notifyAdjournments(ctx context.Context, batch *outboxBatch, after int64) (int64, error) {
	reports, err := r.court.Sessions.ListAdjournments(ctx, after)
	for _, report := range reports {
		after = report.Seq
		r.broadcast(batch, report.Seq, Notification{Topic: config.TopicAdjournment, Time: report.Time}, report.Text)
	}
	return after, err
}

func (r *relay) broadcast(batch *outboxBatch, seq int64, notification Notification, text string) {
	if time.Since(notification.Time) < maxMessageAge {
		for _, dest := range r.listRecipients(notification.Topic) {
			batch.add(dest, fmt.Sprint(notification.Topic, "/", seq, "/", notification.Time.UnixMicro()), outboundMessage{text: text, notification: &notification})
		}
	}
}

func (r *relay) notifyEvents(ctx context.Context, batch *outboxBatch, after int64) (int64, error) {
	events, err := r.store.ListWorkflowEventsAfter(ctx, after, eventBatchSize)
	var ids []edict.ID
	byEdict := map[edict.ID][]edict.Event{}
	for _, event := range events {
		after = event.Seq
		if time.Since(event.Time) < maxMessageAge {
			if byEdict[event.Edict] == nil {
				ids = append(ids, event.Edict)
			}
			byEdict[event.Edict] = append(byEdict[event.Edict], event.Event)
		}
	}
	for _, id := range ids {
		err = cmp.Or(err, r.notifyEdictEvents(ctx, batch, id, byEdict[id]))
	}
	return after, err
}

// notifyEdictEvents sends progress to the chat that issued an edict, and notifies subscribers when the edict ends, blocks or
// awaits a ruling.
func (r *relay) notifyEdictEvents(ctx context.Context, batch *outboxBatch, id edict.ID, events []edict.Event) error {
	subscriptions, err := r.store.ListEdictSubscriptions(ctx, id)
	if err != nil {
		return err
	}
	var origin destination
	for _, subscription := range subscriptions {
		if subscription.Issuer != "" {
			origin = destination{r.channels[subscription.Channel], subscription.Chat}
		}
	}
	events = slices.DeleteFunc(events, func(event edict.Event) bool {
		return event.Kind != edict.EventStateChange || event.Repeated || topicByState[edict.State(event.To)] == ""
	})
	if origin.channel == nil && len(events) == 0 {
		return nil
	}
	view, err := r.court.Records.Get(ctx, id)
	if err != nil || view.Record.Request.Imported {
		return err
	}
	if origin.channel != nil {
		msg := r.buildProgressMessage(ctx, view)
		msg.editable = true
		batch.add(origin, fmt.Sprint("progress/", id, "/", view.Record.Attempt), msg)
	}
	for _, event := range events {
		recipients := r.listRecipients(topicByState[edict.State(event.To)])
		if origin.channel != nil {
			recipients = append(slices.DeleteFunc(recipients, func(dest destination) bool { return dest == origin }), origin)
		}
		for _, dest := range recipients {
			if _, isChat := dest.sender.(Bot); isChat {
				batch.Subscriptions = append(batch.Subscriptions, store.ChatSubscription{Edict: id, Channel: dest.name, Chat: dest.chat})
			}
			// After a crash the event may be saved again with another Seq, but its Number is stable.
			batch.add(dest, fmt.Sprint("event/", id, "/", view.IssuedAt.UnixMicro(), "/", event.Number, "/", event.To), dest.buildEventMessage(ctx, view, event, dest == origin))
		}
	}
	return ctx.Err()
}

// buildEventMessage describes one event. If the edict's state has changed since, the summary, evidence and files are omitted.
func (dest destination) buildEventMessage(ctx context.Context, view court.View, event edict.Event, withFiles bool) outboundMessage {
	state := edict.State(event.To)
	isCurrent := view.State == state && view.StateChangedAt.Equal(event.Time)
	if !isCurrent {
		view.State, view.Reason, view.Summary, view.Files = state, event.Text, "", []string{}
		view.Evidence, view.Verification = documents.Evidence{}, nil
		view.Record.Steps, view.Record.Inspections, view.BlockedStep = nil, nil, ""
	}
	if _, isChat := dest.sender.(Bot); isChat && isCurrent {
		msg, err := dest.buildStatusMessage(ctx, view, withFiles && state.IsEnded())
		if err == nil {
			return msg
		}
		// One edict with unreadable files must not block the notifications of other edicts.
		dest.log.Warn("sending a notification without its files", zap.String("edict", string(view.ID)), zap.Error(err))
	}
	return outboundMessage{text: formatOutcome(view), edict: view.ID, notification: &Notification{
		Topic: topicByState[state], Time: event.Time, Edict: &EdictSummary{view.ID, view.Title, state, view.Reason, view.Summary, view.Files, view.Verification, view.BlockedStep},
	}}
}
