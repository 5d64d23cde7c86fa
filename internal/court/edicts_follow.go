package court

import (
	"context"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/store"
)

const (
	// Follow polls for changes saved by other processes and events logged by activities. The poll interval grows with the
	// time since the last event.
	minPollInterval, maxPollInterval = 10 * time.Millisecond, 250 * time.Millisecond
	// reconcileInterval is how long an edict may produce no events before its workflow is checked.
	reconcileInterval = 5 * time.Second
	// storeOutageTimeout is the total time that Follow waits for an unavailable store.
	storeOutageTimeout = 2 * time.Minute
)

// Follow returns when an edict has ended or needs the user, and keeps the engine running until then. It calls onUpdate, if
// not nil, with the edict and its events after seq.
func (s *EdictService) Follow(ctx context.Context, id edict.ID, seq int64, onUpdate func(View, []edict.Event)) (View, error) {
	for outageDuration := time.Duration(0); ; outageDuration += maxPollInterval {
		view, err := s.pollEdict(ctx, id, &seq, onUpdate)
		// The edict survives a database restart, so retry while the store is unavailable.
		if !store.IsUnavailable(err) || outageDuration > storeOutageTimeout {
			return view, err
		}
		if err := sleepOrWake(ctx, nil, maxPollInterval); err != nil {
			return View{}, err
		}
	}
}

func (s *EdictService) pollEdict(ctx context.Context, id edict.ID, cursor *int64, onUpdate func(View, []edict.Event)) (View, error) {
	saveSignal, stop := s.store.Watch(id)
	defer stop()
	for lastEventTime, lastReconcileTime := time.Now(), time.Now(); ; {
		record, err := s.store.GetRecord(ctx, id)
		if err != nil {
			return View{}, err
		}
		events, err := s.store.ListEvents(ctx, id, *cursor)
		if err != nil {
			return View{}, err
		}
		if isStopped := !record.State.IsWorking(); isStopped || len(events) > 0 && onUpdate != nil {
			view, err := s.records.Get(ctx, id)
			if err == nil && onUpdate != nil {
				onUpdate(view, events)
			}
			if err != nil || isStopped && !view.State.IsWorking() {
				return view, err
			}
		}
		if len(events) > 0 {
			*cursor, lastEventTime = events[len(events)-1].Seq, time.Now()
		}
		if _, err := s.engine.Connect(ctx, ModeExecute); err != nil {
			return View{}, err
		}
		if min(time.Since(lastEventTime), time.Since(lastReconcileTime)) > reconcileInterval {
			// The error is ignored: the engine may recover, and the store is authoritative meanwhile.
			timeoutCtx, cancel := context.WithTimeout(ctx, engineTimeout)
			_ = s.workflows.Reconcile(timeoutCtx, id, ModeExecute)
			cancel()
			lastReconcileTime = time.Now()
		}
		if err := sleepOrWake(ctx, saveSignal, min(minPollInterval+time.Since(lastEventTime)/8, maxPollInterval)); err != nil {
			return View{}, err
		}
	}
}
