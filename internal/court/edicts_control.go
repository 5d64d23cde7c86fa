package court

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// engineTimeout limits how long an operation waits for the engine. It exceeds a host failover, and the heartbeat timeout of
// a dead worker.
const engineTimeout = 45 * time.Second

// SendOrder sends order to a live edict and returns once it has taken effect: after a pause or a cancel, no model connection
// is open. Steering has taken effect once it is recorded. A resume carries the route of this process.
// detach means that the caller will exit without running the work.
func (s *EdictService) SendOrder(ctx context.Context, id edict.ID, order edict.Order, detach bool) (View, error) {
	recordBefore, err := s.store.GetRecord(ctx, id)
	switch {
	case err != nil:
		return View{}, err
	case order.Verb == edict.Pause && recordBefore.State == edict.Paused, order.Verb == edict.Cancel && recordBefore.State == edict.Cancelled:
		return s.records.Get(ctx, id)
	}
	if err := recordBefore.ValidateOrder(order); err != nil {
		return View{}, err
	}
	mode := ModeControl
	if !order.Halts() && order.Verb != edict.Steer {
		if err := s.settings.Check(); err != nil {
			return View{}, err
		}
		mode = ModeExecute
		if order.Budget.Cost > 0 {
			recordBefore.Budget = order.Budget.WithDefaults(recordBefore.Budget)
			if err := s.validateModelConfig(ctx, &recordBefore, false); i18n.PriceNeeded.Is(err) {
				return View{}, err
			}
		}
		if err := s.validateDetach(detach); err != nil {
			return View{}, err
		}
	}
	signal, err := s.buildSignal(ctx, &recordBefore, order)
	if err != nil {
		return View{}, err
	}
	temporal, err := s.engine.Connect(ctx, mode)
	if err != nil {
		return View{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	err = temporal.SignalWorkflow(ctx, string(id), "", string(order.Verb), signal)
	if isTemporalNotFound(err) {
		if err := s.workflows.Reconcile(ctx, id, mode); err != nil {
			return View{}, i18n.OrderUnconfirmed.Err(id, err)
		}
		if current, _ := s.store.GetRecord(ctx, id); current.State.IsEnded() {
			return s.SendOrder(ctx, id, order, detach) // the second call validates order against the ended edict
		}
		err = temporal.SignalWorkflow(ctx, string(id), "", string(order.Verb), signal)
	}
	if err != nil {
		return View{}, i18n.OrderUnconfirmed.Err(id, err)
	}
	return s.awaitOrderResult(ctx, &recordBefore, signal)
}

// maxInlineTextBytes limits the text in a signal. Temporal rejects a payload above 2 MiB, and JSON escaping can expand each
// byte to six bytes.
const maxInlineTextBytes = 64 << 10

// buildSignal gives order an ID and a route, and moves long text to the store. record is the edict before the order.
func (s *EdictService) buildSignal(ctx context.Context, record *edict.Record, order edict.Order) (edict.Order, error) {
	order.ID = rand.Text()
	text := order.Amendment
	switch order.Verb {
	case edict.Resume:
		order.Route = s.settings.Route()
	case edict.SubmitRuling:
		text = order.Text
		order.RulingRequestNumber = cmp.Or(order.RulingRequestNumber, record.RulingRequestCount) // a concurrent ruling must not shift this order to the next request
	}
	for _, field := range []*string{&order.Reason, &order.Text, &order.Amendment} {
		if len(*field) > maxInlineTextBytes {
			*field = textutil.Truncate(strings.TrimSpace(*field), maxInlineTextBytes)
		}
	}
	if len(text) <= maxInlineTextBytes {
		return order, nil
	}
	order.FullTextHash = edict.HashOf([]byte(text))
	return order, s.store.PutBlobs(ctx, []byte(text))
}

// awaitOrderResult returns the edict once it has handled order, or an error if the edict rejected order.
func (s *EdictService) awaitOrderResult(ctx context.Context, before *edict.Record, order edict.Order) (View, error) {
	var orderResult edict.OrderResult
	var isHandled bool
	view, err := s.waitForRecord(ctx, before.ID, func(current *edict.Record) bool {
		orderResult, isHandled = current.FindOrderResult(order.ID, before.OrderCount)
		return isHandled || current.State.IsEnded()
	})
	switch {
	case err != nil || order.Verb == edict.Pause || order.Verb == edict.Cancel: // a pause or cancel also succeeds if the edict has ended
		return view, err
	case !isHandled && order.Verb == edict.Steer:
		return View{}, i18n.SteeringTooLate.Err(view.ID)
	case !isHandled:
		return View{}, i18n.AlreadyEnded.Err(view.ID, view.State.Name())
	case orderResult.RejectionReason != "":
		return View{}, i18n.OrderIgnored.Err(order.Verb, orderResult.RejectionReason)
	}
	return view, nil
}

// RetryOptions is what a retry changes in an edict. The zero value changes nothing.
type RetryOptions struct {
	// Budget replaces the caps that it sets.
	Budget edict.Budget
	// AllowNet grants network access to commands.
	AllowNet bool
}

// Retry starts a new attempt of an incomplete or cancelled edict, with the route of this process.
func (s *EdictService) Retry(ctx context.Context, id edict.ID, options RetryOptions, detach bool) (View, error) {
	recordBefore, err := s.store.GetRecord(ctx, id)
	switch {
	case err != nil:
	case recordBefore.Request.Imported:
		err = i18n.ImportedNeverRuns.Err(id)
	case !recordBefore.State.IsRetryable():
		err = i18n.NotRetryable.Err(id, recordBefore.State.Name())
	}
	if err := cmp.Or(err, options.Budget.Validate(), s.settings.Check(), s.validateDetach(detach)); err != nil {
		return View{}, err
	}
	if _, err := s.engine.Connect(ctx, ModeExecute); err != nil { // connect first, so that a failure is not reported as unconfirmed
		return View{}, err
	}
	input := edict.Input{Attempt: recordBefore.Attempt + 1, Route: s.settings.Route(), Budget: options.Budget, AllowNet: options.AllowNet}
	if err := s.workflows.startWorkflow(ctx, &recordBefore, input, ModeExecute); err != nil {
		return View{}, i18n.OrderUnconfirmed.Err(id, err)
	}
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	return s.waitForRecord(ctx, id, func(current *edict.Record) bool { return current.Attempt > recordBefore.Attempt })
}

// waitForRecord returns the edict once its record satisfies condition.
func (s *EdictService) waitForRecord(ctx context.Context, id edict.ID, condition func(*edict.Record) bool) (View, error) {
	saveSignal, stop := s.store.Watch(id)
	defer stop()
	for {
		record, err := s.store.GetRecord(ctx, id)
		if err == nil && condition(&record) {
			return s.records.Get(ctx, id)
		}
		if err == nil {
			err = sleepOrWake(ctx, saveSignal, minPollInterval)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			err = i18n.OrderPending.Err(id)
		}
		if err != nil {
			return View{}, err
		}
	}
}

// sleepOrWake returns after timeout, or when wake receives a value. wake may be nil.
func sleepOrWake(ctx context.Context, wake <-chan struct{}, timeout time.Duration) error {
	select {
	case <-wake:
	case <-time.After(timeout):
	case <-ctx.Done():
	}
	return ctx.Err()
}
