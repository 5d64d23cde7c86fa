package app

import (
	"context"
	"errors"

	"github.com/gofrs/flock"

	"sansheng/internal/app/temporalserver"
	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// hostOrConnect makes this process the host, or else a client that takes over when the lock is released.
func (h *Host) hostOrConnect(ctx context.Context) (err error) {
	if h.options.IsLongRunning {
		h.workerLock = flock.New(h.settings.Home.DataPath(workerLockFile))
		if _, err := h.workerLock.TryRLockContext(ctx, lockPollInterval); err != nil {
			return err
		}
	} else if h.fleet != nil && h.fleet.hasOtherWorkers() {
		// A short-lived command must not poll for a fleet's tasks, because it may lack the API keys and will exit soon.
		h.client, err = h.dialer.dial(ctx)
		return err
	}
	acquired, err := h.hostLock.TryLock()
	if err != nil {
		return err
	}
	if acquired {
		return h.takeOver(ctx)
	}
	if err := checkTemporalMode(h.settings); err != nil {
		return err
	}
	if h.client, err = h.dialer.dial(ctx); err != nil {
		return err
	}
	h.tasks.Go(h.waitAndTakeOver)
	return nil
}

func (h *Host) waitAndTakeOver() {
	ctx := h.tasks.lifetimeCtx
	if acquired, _ := h.hostLock.TryLockContext(ctx, lockPollInterval); !acquired {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.takeOver(ctx); err != nil && ctx.Err() == nil {
		h.tasks.fail(err)
	}
}

// takeOver makes this process the host. The caller has just acquired the lock.
func (h *Host) takeOver(ctx context.Context) error {
	if h.mode == court.ModeExecute {
		h.tasks.Go(h.activities.WarmUp)
	}
	previousAddress, _ := readAddress(h.settings.Home)
	address, err := h.startServers(ctx, previousAddress)
	if err != nil {
		return err
	}
	recovery := crashRecovery{store: h.store, homeID: h.Court.HomeID, client: h.client, dialer: h.dialer, server: h.server, tasks: h.tasks}
	resumedIDs, err := recovery.recoverEdicts(ctx, !previousAddress.Closed)
	if err != nil {
		return err
	}
	if !previousAddress.Closed {
		recovery.reclaimAdjournment(ctx)
	}
	if err := h.startWorker(); err != nil {
		return err
	}
	if err := h.startBackgroundTasks(ctx, resumedIDs); err != nil {
		return err
	}
	if h.mode == court.ModeExecute && h.options.OnHosting != nil {
		h.options.OnHosting(address, resumedIDs)
	}
	return nil
}

// startServers starts the embedded Temporal server, if the home uses it, and the HTTP server. It publishes their address.
func (h *Host) startServers(ctx context.Context, previousAddress Address) (address Address, err error) {
	home := h.settings.Home
	address = Address{TemporalMode: h.settings.Temporal, TemporalHostPort: previousAddress.TemporalHostPort}
	if err := writeAddress(home, address); err != nil { // clears Closed first, so a crash during startup is detected
		return address, err
	}
	if address.TemporalMode == config.Embedded {
		h.server, err = temporalserver.Start(ctx, temporalserver.Options{
			Dir: home.DataPath(temporalDir), Port: previousAddress.port(), RelaxedSync: h.settings.IsRelaxedSync(), Log: h.options.Log,
			OnDatabasesReplaced: func(previousDir string) { h.tasks.notifyUser(i18n.TemporalDatabasesReplaced.Err(previousDir)) },
		})
		if err != nil {
			return address, err
		}
		h.dialer.localServer.Store(h.server)
		address.TemporalHostPort = h.server.Address()
	}
	listener, err := listenHTTP(h.settings.Listen, !h.options.IsLongRunning)
	if err != nil {
		return address, err
	}
	address.URL = formatListenerURL(listener)
	err = writeAddress(home, address)
	if err == nil && h.client == nil {
		h.client, err = h.dialer.dial(ctx)
	}
	if err == nil && h.fleet != nil {
		err = h.fleet.saveToken(ctx)
	}
	if err == nil {
		h.httpServer, err = httpService{court: h.Court, store: h.store, dialer: h.dialer, metrics: h.metrics, fleet: h.fleet, tasks: h.tasks}.start(listener)
	}
	if err != nil {
		return address, errors.Join(err, listener.Close())
	}
	return address, nil
}

func (h *Host) startWorker() error {
	newWorker, err := startEdictWorker(h.client, h.activities, edictWorkerOptions{mode: h.mode, settings: h.settings, fleet: h.fleet, onFatalError: h.tasks.fail})
	if err == nil {
		h.worker = newWorker
	}
	return err
}

func (h *Host) startBackgroundTasks(ctx context.Context, resumedIDs []edict.ID) error {
	if h.fleet != nil {
		if err := h.fleet.start(ctx, h.activities, h.options.IsLongRunning); err != nil {
			return err
		}
	}
	maintenance := maintainer{court: h.Court, activities: h.activities, tasks: h.tasks}
	maintenance.startDiskMaintenance()
	if h.options.IsLongRunning {
		h.tasks.Go(maintenance.openSession)
		h.tasks.Go(func() {
			scheduleWorker{schedules: h.Court.Schedules, activities: h.activities, tasks: h.tasks}.run(h.client)
		})
		maintenance.startSettingsWatcher()
		maintenance.startGarbageCollector()
	}
	if h.mode == court.ModeExecute {
		r := &reconciler{court: h.Court, store: h.store, tasks: h.tasks, isLongRunning: h.options.IsLongRunning, needsLease: h.options.IsLongRunning && h.fleet != nil, initialIDs: resumedIDs}
		h.tasks.Go(r.run)
	}
	return nil
}
