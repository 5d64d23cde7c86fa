// Package app assembles a court for both programs: settings, store, Temporal, workers and HTTP.
//
//	h, err := app.Open(ctx, settings, app.Options{Log: log})
//	defer h.Close(ctx, gracePeriod)
//	view, err := h.Court.Edicts.Issue(ctx, request)
//
// Among the processes on one home, the holder of hostLockFile is the host: it runs the embedded server, polls for tasks and
// serves HTTP. The others are clients, and one takes over when the host exits. In a fleet each home has its own host,
// and hosts communicate only through the store.
package app

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"

	"sansheng/activities"
	"sansheng/agents"
	"sansheng/internal/app/temporalserver"
	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/frontend/chat"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/internal/workspace/attach/convert"
)

// Options configures a Host.
type Options struct {
	Log *zap.Logger
	// IsLongRunning is true if the process runs until it is stopped. Other processes may delegate work to it.
	IsLongRunning bool
	// OnHosting is called when this process starts executing work, with the edicts that were already in progress.
	OnHosting func(address Address, resumedIDs []edict.ID)
	// OnNotice is called with non-fatal errors that the user should fix, such as a full disk. They are also logged.
	OnNotice func(error)
}

// Host is one process's connection to a court, as either its host or a client.
type Host struct {
	Court *court.Court

	options    Options
	settings   *config.Settings
	store      *store.Store
	activities *activities.Activities
	metrics    *metricsRecorder
	tasks      *supervisor
	dialer     *temporalDialer
	fleet      *fleetMember // nil outside a fleet

	mu sync.Mutex
	// mode is the highest engine mode that any caller of Connect has requested.
	mode       court.EngineMode
	hostLock   *flock.Flock
	workerLock *flock.Flock
	client     client.Client
	// The remaining fields are set only while this process is the host.
	server     *temporalserver.Server
	httpServer *http.Server
	worker     *edictWorker
}

// Open opens the store. Servers start lazily, on the first operation that needs them.
func Open(ctx context.Context, settings *config.Settings, options Options) (*Host, error) {
	completeSettings(settings)
	identity, err := settings.Home.GetIdentity()
	if err != nil {
		return nil, err
	}
	db, err := openStore(ctx, settings)
	if err != nil {
		return nil, err
	}
	convert.SetCacheDir(settings.Home.DataPath("cache"))
	h := &Host{options: options, settings: settings, store: db, hostLock: flock.New(settings.Home.DataPath(hostLockFile))}
	h.tasks = newSupervisor(ctx, config.GetLanguage(settings.Env), options)
	if settings.IsFleet() {
		if h.fleet, err = newFleetMember(ctx, settings, db, identity, h.tasks); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	h.metrics = newMetricsRecorder(db, options.Log)
	h.dialer = &temporalDialer{settings: settings, identityPrefix: "sansheng-" + identity + "-", log: options.Log, metrics: h.metrics}
	reader, caller := snapshot.NewReader(db), router.New(settings, db, identity)
	h.activities = activities.New(settings, reader, caller, identity)
	h.Court = court.New(court.Dependencies{Reader: reader, Settings: settings, Engine: h, Caller: caller, Progress: h.activities.Progress, HomeID: identity})
	return h, nil
}

// completeSettings sets the validator and the fallback Temporal mode, which the config package cannot determine.
func completeSettings(settings *config.Settings) {
	settings.Validate = agents.ValidateSettings
	if settings.HasFile() {
		return
	}
	// With no valid config.yaml, use the last host's mode: the default could send a cancellation to the wrong server.
	if address, err := readAddress(settings.Home); err == nil && address.TemporalMode != "" {
		settings.Temporal = address.TemporalMode
	}
}

func openStore(ctx context.Context, settings *config.Settings) (*store.Store, error) {
	if settings.DatabaseURL != "" {
		return store.OpenPostgres(ctx, settings.DatabaseURL)
	}
	if settings.IsRelaxedSync() {
		return store.OpenSQLiteRelaxedSync(ctx, settings.Home.DataPath("store.db"))
	}
	return store.OpenSQLite(ctx, settings.Home.DataPath("store.db"))
}

// Connect implements [court.Engine].
func (h *Host) Connect(ctx context.Context, mode court.EngineMode) (client.Client, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := context.Cause(h.tasks.failureCtx); err != nil {
		return nil, err
	}
	isUpgrade := mode > h.mode
	h.mode = max(h.mode, mode)
	if h.client != nil {
		if isUpgrade && h.worker != nil {
			h.worker.stop(ctx, 0)
			return h.client, h.startWorker()
		}
		return h.client, nil
	}
	if err := h.hostOrConnect(ctx); err != nil {
		h.tasks.fail(err)
		return nil, err
	}
	if h.options.IsLongRunning {
		storage := chat.Storage{Chat: h.store.Chat, Blobs: h.store, Leases: h.store.Fleet}
		h.tasks.Go(func() { chat.Run(h.tasks.lifetimeCtx, h.Court, storage, dialChannel, h.options.Log) })
	}
	return h.client, nil
}

// Wait returns nil when ctx is done, or the fatal error that stops this process from serving the court.
func (h *Host) Wait(ctx context.Context) error {
	select {
	case <-h.tasks.failureCtx.Done():
		return context.Cause(h.tasks.failureCtx)
	case <-ctx.Done():
		return nil
	}
}

// IsRemote implements [court.Engine].
func (h *Host) IsRemote() bool {
	return !h.options.IsLongRunning && !h.hostLock.Locked() && h.HasLongRunningWorker()
}

// HasLongRunningWorker implements [court.Engine]. An external server may have workers anywhere.
func (h *Host) HasLongRunningWorker() bool {
	return h.options.IsLongRunning || h.settings.Temporal == config.External || isLocked(h.settings.Home.DataPath(workerLockFile))
}

// Close shuts down this process's part of the court. Running activities have gracePeriod to finish, unless ctx is done
// first. Interrupted work resumes on the next host.
func (h *Host) Close(ctx context.Context, gracePeriod time.Duration) error {
	h.tasks.cancelLifetime()
	if h.workerLock != nil {
		_ = h.workerLock.Close()
	}
	h.tasks.Wait()
	h.mu.Lock()
	wasHost, httpServer := h.worker != nil, h.httpServer
	h.tasks.fail(errors.New("the court is closing"))
	h.mu.Unlock()

	var err error
	if httpServer != nil {
		err = httpServer.Close()
	}
	if wasHost {
		h.worker.stop(ctx, gracePeriod)
	}
	h.tasks.cancelWork()
	if h.fleet != nil {
		err = errors.Join(err, h.fleet.flushHomeChanges(ctx))
	}
	if h.client != nil {
		h.client.Close()
	}
	if h.server != nil {
		err = errors.Join(err, h.server.Stop())
	}
	if wasHost {
		err = errors.Join(err, markClosed(h.settings.Home))
	}
	return errors.Join(err, h.activities.Close(), h.hostLock.Close(), h.store.Close())
}
