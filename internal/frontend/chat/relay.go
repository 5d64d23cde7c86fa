// Package chat lets the user control the court from a chat, and sends notifications. Its subpackages implement only each
// platform's protocol.
//
//	chat.Run(ctx, court, storage, newSender, log)
//
// Everything passes through the store. An incoming message is saved in the inbox before it is acknowledged. An outgoing
// message is added to the outbox in the transaction that marks the triggering message or event as processed.
package chat

import (
	"context"
	"errors"
	"io"
	"reflect"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/zap"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/store"
)

const (
	// settingsPollInterval is how soon an edit of config.yaml takes effect.
	settingsPollInterval = time.Second
	// lockPollInterval is how soon another worker of the same home takes over.
	lockPollInterval = 100 * time.Millisecond
	// leaseTTL is how soon a worker of another home takes over.
	leaseTTL = 20 * time.Second
	// leaseRenewalInterval leaves time for a slow renewal. The channels stop if no renewal succeeds for leaseStopTimeout.
	leaseRenewalInterval = leaseTTL / 4
	leaseStopTimeout     = leaseTTL * 3 / 4
	// messageRetention is how long redeliveries are detected and replies resolve to their edict.
	messageRetention = 90 * 24 * time.Hour
)

// SenderFactory creates the sender for a configured channel and lists its secrets, without network I/O. If a secret is
// missing, it returns both the sender and an error.
type SenderFactory func(settings *config.Settings, channelName string) (sender Sender, secrets []string, err error)

// Storage holds the channels' own state. Edicts are read and changed only through the court.
type Storage struct {
	// Chat has the inbox, the outbox, the subscriptions and the cursors.
	Chat   store.ChatStore
	Blobs  BlobStore
	Leases LeaseStore
}

// BlobStore holds the content of the files in the outbox.
type BlobStore interface {
	PutBlobs(ctx context.Context, blobs ...[]byte) error
	PutStream(ctx context.Context, content io.Reader) (edict.Hash, int64, error)
	GetBlob(ctx context.Context, hash edict.Hash) ([]byte, error)
}

// LeaseStore elects the home that runs the channels.
type LeaseStore interface {
	AcquireLease(ctx context.Context, name, holder string, ttl time.Duration) (held bool, err error)
}

// Run runs the configured channels until ctx is done, whenever no other worker on the same storage runs them.
func Run(ctx context.Context, c *court.Court, storage Storage, newSender SenderFactory, log *zap.Logger) {
	// The lease belongs to the home, and this file lock selects one of the home's workers. The OS releases a killed
	// process's lock at once, so the home's other workers need not wait for the lease to expire.
	lock := flock.New(c.Settings.Home.DataPath("channels.lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockPollInterval); err != nil {
		if ctx.Err() == nil {
			log.Error("chat and notifications cannot start", zap.Error(err))
		}
		return
	}
	for settings := c.Settings; ctx.Err() == nil; sleep(ctx, settingsPollInterval, nil) {
		if reloaded, err := c.Settings.WithFallback().Reload(); err == nil {
			settings = reloaded
		}
		if len(settings.ListChannelNames()) == 0 {
			continue
		}
		r := &relay{court: c, store: storage.Chat, blobs: storage.Blobs, leases: storage.Leases, settings: settings, log: log, channels: map[string]*channel{}}
		if err := r.runAsLeader(ctx, newSender); err != nil && ctx.Err() == nil {
			log.Warn("chat and notifications have stopped, and will start again", zap.Error(err))
		}
	}
}

// relay runs the channels of one version of the settings.
type relay struct {
	court    *court.Court
	store    store.ChatStore
	blobs    BlobStore
	leases   LeaseStore
	settings *config.Settings
	log      *zap.Logger
	channels map[string]*channel
}

// runAsLeader acquires the lease, and runs the channels until the lease is lost or the settings change.
func (r *relay) runAsLeader(ctx context.Context, newSender SenderFactory) error {
	if held, err := r.leases.AcquireLease(ctx, court.ChannelLease, r.court.HomeID, leaseTTL); !held {
		return err
	}
	var tasks sync.WaitGroup
	leaderCtx, stop := context.WithCancel(ctx)
	defer func() {
		stop()
		tasks.Wait()
		_, _ = r.leases.AcquireLease(ctx, court.ChannelLease, r.court.HomeID, 0) // a TTL of 0 releases the lease; on error it just expires
	}()
	// A renewal may hang, so a timer stops the channels before another worker can acquire the lease.
	expiryTimer := time.AfterFunc(leaseStopTimeout, stop)
	defer expiryTimer.Stop()

	if err := errors.Join(r.initCursors(ctx), r.store.Prune(ctx, time.Now().Add(-messageRetention))); err != nil {
		return err
	}
	for _, name := range r.settings.ListChannelNames() {
		r.channels[name] = r.newChannel(name, newSender)
	}
	for _, ch := range r.channels {
		tasks.Go(func() { ch.run(leaderCtx) })
	}
	tasks.Go(func() { r.runNotifier(leaderCtx) })

	for lastRenewal := time.Now(); sleep(leaderCtx, settingsPollInterval, nil); {
		if reloaded, err := r.court.Settings.WithFallback().Reload(); err == nil && !reflect.DeepEqual(reloaded.Messaging, r.settings.Messaging) {
			return nil
		}
		if requestTime := time.Now(); requestTime.Sub(lastRenewal) > leaseRenewalInterval {
			if held, err := r.leases.AcquireLease(leaderCtx, court.ChannelLease, r.court.HomeID, leaseTTL); !held {
				return err
			}
			lastRenewal = requestTime
			expiryTimer.Reset(leaseStopTimeout - time.Since(requestTime))
		}
	}
	return leaderCtx.Err()
}

// commitBatch saves batch and wakes its channels, so that the messages are sent immediately.
func (r *relay) commitBatch(ctx context.Context, batch *outboxBatch) error {
	err := r.store.ApplyOutboxBatch(ctx, batch.OutboxBatch)
	for _, message := range batch.Messages {
		r.channels[message.Channel].outboxWake.notify()
	}
	return err
}

// wakeSignal wakes a sleeping loop. Pending notifications coalesce.
type wakeSignal chan struct{}

func (w wakeSignal) notify() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// sleep waits for timeout or wake, and returns false if ctx is done.
func sleep(ctx context.Context, timeout time.Duration, wake wakeSignal) bool {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(timeout):
	}
	return ctx.Err() == nil
}
