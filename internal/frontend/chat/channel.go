package chat

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/i18n"
	"sansheng/internal/support/redact"
	"sansheng/internal/support/textutil"
)

const (
	initialBackoff = 500 * time.Millisecond
	// maxBackoff also keeps a flapping connection under the 1,000 logins a day at which Discord resets a token.
	maxBackoff = 2 * time.Minute
	// maxRetryAfter caps the retry delay that a platform may request.
	maxRetryAfter = time.Hour
	// idlePollInterval is how often an idle loop polls, and how soon it retries after a store error.
	idlePollInterval = 5 * time.Second
)

// channel is one bot or webhook. Channels share only the store, so an outage of one channel does not delay the others.
type channel struct {
	*relay
	name          string
	channelConfig config.Channel
	sender        Sender
	secrets       []string
	// initErr is why the channel cannot start. Its messages stay in the outbox.
	initErr               error
	inboxWake, outboxWake wakeSignal

	mu                 sync.Mutex
	health             court.ChannelHealth
	lastUnauthorizedAt time.Time
}

func (r *relay) newChannel(name string, newSender SenderFactory) *channel {
	ch := &channel{relay: r, name: name, channelConfig: r.settings.Channels[config.Platform(name)], inboxWake: make(wakeSignal, 1), outboxWake: make(wakeSignal, 1)}
	ch.sender, ch.secrets, ch.initErr = newSender(r.settings, name)
	return ch
}

func (ch *channel) run(ctx context.Context) {
	ch.updateHealth(ctx, &ch.health.SendError, ch.initErr)
	if ch.initErr != nil {
		return
	}
	var tasks sync.WaitGroup
	defer tasks.Wait()
	if bot, ok := ch.sender.(Bot); ok {
		if len(ch.channelConfig.AllowedSenders) == 0 {
			ch.log.Warn(i18n.ChatAllowlistEmpty.Format(config.GetLanguage(ch.settings.Env), ch.name))
		}
		tasks.Go(func() { ch.listenWithRetry(ctx, bot) })
		tasks.Go(func() { ch.processInbox(ctx, bot) })
	}
	ch.deliverOutbox(ctx)
}

func (ch *channel) listenWithRetry(ctx context.Context, bot Bot) {
	for failureCount := 0; ; failureCount++ {
		startTime := time.Now()
		err := bot.Listen(ctx, ch)
		if ctx.Err() != nil {
			return
		}
		if time.Since(startTime) > maxBackoff {
			failureCount = 0
		}
		ch.updateHealth(ctx, &ch.health.ReceiveError, err)
		sleep(ctx, computeBackoff(failureCount, err), nil)
	}
}

// computeBackoff returns the retry delay for err, given the number of earlier consecutive failures.
func computeBackoff(priorFailureCount int, err error) time.Duration {
	wait := min(initialBackoff<<min(priorFailureCount, 10), maxBackoff)
	if apiErr, ok := errors.AsType[*APIError](err); ok {
		wait = max(wait, min(apiErr.RetryAfter, maxRetryAfter))
	}
	return wait
}

// OnConnected implements [MessageHandler].
func (ch *channel) OnConnected(ctx context.Context) {
	ch.updateHealth(ctx, &ch.health.ReceiveError, nil)
}

// HandleMessage implements [MessageHandler].
func (ch *channel) HandleMessage(ctx context.Context, m Message) error {
	switch {
	case m.Unaddressed:
	case !slices.Contains(ch.channelConfig.AllowedSenders, m.Sender):
		// Anyone can message a bot, so reports of unauthorized senders are rate limited to protect the log and the store.
		ch.mu.Lock()
		shouldReport := time.Since(ch.lastUnauthorizedAt) > time.Second
		if shouldReport {
			ch.lastUnauthorizedAt = time.Now()
		}
		ch.mu.Unlock()
		if shouldReport {
			ch.updateHealth(ctx, &ch.health.Notice, i18n.ChatSenderNotAllowed.Err(ch.name, textutil.TruncateLine(m.Sender, 100), textutil.TruncateLine(m.Chat, 100)))
		}
	case strings.TrimSpace(m.Text+m.ButtonData) != "" || len(m.Files) > 0:
		defer ch.inboxWake.notify()
		return ch.store.AddInboxMessage(ctx, ch.name, m.Chat+"/"+m.ID, m)
	}
	return nil
}

// SaveSession implements [MessageHandler].
func (ch *channel) SaveSession(ctx context.Context, session any) error {
	return ch.store.SetState(ctx, "session/"+ch.name, session)
}

// LoadSession implements [MessageHandler].
func (ch *channel) LoadSession(ctx context.Context, session any) error {
	return ch.store.GetState(ctx, "session/"+ch.name, session)
}

// updateHealth sets one field of the channel's health. A change is logged and saved.
func (ch *channel) updateHealth(ctx context.Context, field *i18n.Phrase, err error) {
	text := RedactError(err, ch.secrets)
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if *field == text && !ch.health.ChangedAt.IsZero() {
		return
	}
	if err != nil {
		ch.log.Warn(text.Format(config.GetLanguage(ch.settings.Env)), zap.String("channel", ch.name))
	}
	*field, ch.health.ChangedAt = text, time.Now().UTC()
	ch.logStoreError(ctx, ch.store.SetState(ctx, court.ChannelHealthKey(ch.name), ch.health))
}

// logStoreError logs a store error. The caller retries.
func (r *relay) logStoreError(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		r.log.Warn("chat cannot use the store", zap.Error(err))
	}
}

// RedactError returns err's text in both languages without the secrets, which a platform or a proxy may echo.
func RedactError(err error, secrets []string) (text i18n.Phrase) {
	if err == nil {
		return text
	}
	text.En = redact.Exact(i18n.LocalizeError(err, i18n.English), "***", secrets)
	text.Zh = redact.Exact(i18n.LocalizeError(err, i18n.Chinese), "***", secrets)
	return text
}
