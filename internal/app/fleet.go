package app

import (
	"context"
	"net/http"
	"reflect"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"

	"sansheng/activities"
	"sansheng/internal/app/homesync"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine"
	"sansheng/internal/store"
)

const (
	// fleetPollInterval is how often a worker polls for edicts halted on other workers, and exchanges streamed text.
	fleetPollInterval = 200 * time.Millisecond
	// A worker writes its status at least every workerHeartbeatInterval, and is considered dead after workerTTL.
	workerHeartbeatInterval, workerTTL = 2 * time.Second, 15 * time.Second
	// homeSyncInterval is how often manually edited files are synchronised with the fleet.
	homeSyncInterval = 2 * time.Second

	fleetTokenFile = "fleet-token"
)

// fleetMember connects this home to a fleet: it shares the home's files and this worker's status with the other workers.
type fleetMember struct {
	home     config.Home
	homeID   string
	store    store.FleetStore
	homeSync *homesync.Syncer
	tasks    *supervisor
}

// newFleetMember synchronises the home with the fleet, and reloads settings in place.
func newFleetMember(ctx context.Context, settings *config.Settings, db *store.Store, homeID string, tasks *supervisor) (*fleetMember, error) {
	homeSync := homesync.New(settings.Home, db, tasks.notifyUser)
	if err := homeSync.Sync(ctx); err != nil {
		return nil, err
	}
	// Settings that apply only at startup must also come from the synchronised files.
	reloaded, err := settings.ReloadForReading()
	if err != nil {
		return nil, err
	}
	*settings = *reloaded
	return &fleetMember{home: settings.Home, homeID: homeID, store: db.Fleet, homeSync: homeSync, tasks: tasks}, nil
}

// saveToken copies the fleet's HTTP API token to the home.
func (f *fleetMember) saveToken(ctx context.Context) error {
	token, err := f.store.GetToken(ctx)
	if err != nil {
		return err
	}
	return config.WriteText(f.home.DataPath(fleetTokenFile), []byte(token))
}

func (f *fleetMember) listOtherWorkers(ctx context.Context) ([]engine.WorkerStatus, error) {
	return f.store.ListOtherWorkers[engine.WorkerStatus](ctx, f.homeID, time.Now().Add(-workerTTL))
}

// hasOtherWorkers also reports true if the store cannot be read.
func (f *fleetMember) hasOtherWorkers() bool {
	others, err := f.listOtherWorkers(f.tasks.lifetimeCtx)
	return len(others) > 0 || err != nil
}

// start starts the member's background tasks. Only a long-running process registers as a worker.
func (f *fleetMember) start(ctx context.Context, edictActivities *activities.Activities, isLongRunning bool) error {
	if isLongRunning {
		if err := f.store.UpsertWorker(ctx, f.homeID, engine.WorkerStatus{}); err != nil {
			return err
		}
		f.tasks.Go(func() { f.runStatusExchange(edictActivities.Progress) })
	}
	f.tasks.startPeriodic(homeSyncInterval, "could not synchronise the home directory", f.homeSync.Sync)
	// Uses workCtx, because a stopping worker still has calls to cancel.
	go f.tasks.runPeriodically(f.tasks.workCtx, fleetPollInterval, "could not poll for halted edicts", edictActivities.CancelHaltedActivities)
	return nil
}

func (f *fleetMember) runStatusExchange(progress *engine.ProgressTracker) {
	var lastStatus engine.WorkerStatus
	var lastHeartbeatTime time.Time
	f.tasks.runPeriodically(f.tasks.lifetimeCtx, fleetPollInterval, "could not exchange worker status", func(ctx context.Context) error {
		others, err := f.listOtherWorkers(ctx)
		status := progress.ExchangeStatus(others)
		if err != nil || time.Since(lastHeartbeatTime) < workerHeartbeatInterval && reflect.DeepEqual(status, lastStatus) {
			return err
		}
		lastStatus, lastHeartbeatTime = status, time.Now()
		return f.store.UpsertWorker(ctx, f.homeID, status)
	})
	_ = f.store.DeleteWorker(f.tasks.workCtx, f.homeID) // on failure the row expires after workerTTL
}

// flushHomeChanges uploads this process's changes to the home's files.
func (f *fleetMember) flushHomeChanges(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), workerTTL)
	defer cancel()
	return f.homeSync.Sync(ctx)
}

// withHomeSync synchronises the home around requests, so a client sees the same state on every worker behind a load
// balancer.
func (f *fleetMember) withHomeSync(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Errors are ignored: the periodic sync logs them and retries.
		if r.URL.Path != "/healthz" {
			_ = f.homeSync.Pull(r.Context())
		}
		next.ServeHTTP(w, r)
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			_ = f.homeSync.Sync(r.Context())
		}
	})
}

// homeSyncInterceptor pulls the home before each activity, so the activity sees every change uploaded before it started.
type homeSyncInterceptor struct {
	interceptor.WorkerInterceptorBase
	homeSync *homesync.Syncer
}

func (i *homeSyncInterceptor) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &homeSyncActivityInterceptor{interceptor.ActivityInboundInterceptorBase{Next: next}, i.homeSync}
}

type homeSyncActivityInterceptor struct {
	interceptor.ActivityInboundInterceptorBase
	homeSync *homesync.Syncer
}

func (i *homeSyncActivityInterceptor) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	if activity.GetInfo(ctx).ActivityType.Name != edict.ActivitySave {
		// Stale settings are acceptable if the home is not writable, and the activity handles a database outage itself.
		_ = i.homeSync.Pull(ctx)
	}
	return i.Next.ExecuteActivity(ctx, in)
}
