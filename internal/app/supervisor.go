package app

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"sansheng/internal/i18n"
)

// supervisor runs a process's background tasks, and reports their errors.
type supervisor struct {
	sync.WaitGroup

	log      *zap.Logger
	lang     i18n.Lang
	onNotice func(error)
	// lifetimeCtx is cancelled when the process starts to close. workCtx is cancelled later, when the last activity has returned.
	lifetimeCtx, workCtx       context.Context
	cancelLifetime, cancelWork context.CancelFunc
	// failureCtx is cancelled by the first call of fail, whose error stops this process from serving the court.
	failureCtx context.Context
	fail       context.CancelCauseFunc
}

func newSupervisor(ctx context.Context, lang i18n.Lang, options Options) *supervisor {
	s := &supervisor{log: options.Log, lang: lang, onNotice: options.OnNotice}
	s.workCtx, s.cancelWork = context.WithCancel(context.WithoutCancel(ctx))
	s.lifetimeCtx, s.cancelLifetime = context.WithCancel(s.workCtx)
	s.failureCtx, s.fail = context.WithCancelCause(context.Background())
	return s
}

// notifyUser logs err, and passes it to [Options.OnNotice].
func (s *supervisor) notifyUser(err error) {
	s.log.Warn(i18n.LocalizeError(err, s.lang))
	if s.onNotice != nil {
		s.onNotice(err)
	}
}

// warnOnError logs a non-nil err, unless the process is closing.
func (s *supervisor) warnOnError(message string, err error) {
	if err != nil && s.lifetimeCtx.Err() == nil {
		s.log.Warn(message, zap.Error(err))
	}
}

// startPeriodic runs job in the background at interval, until the process closes.
func (s *supervisor) startPeriodic(interval time.Duration, failureMessage string, job func(context.Context) error) {
	s.Go(func() { s.runPeriodically(s.lifetimeCtx, interval, failureMessage, job) })
}

// runPeriodically runs job at interval until ctx is done. It logs only the first of consecutive failures.
func (s *supervisor) runPeriodically(ctx context.Context, interval time.Duration, failureMessage string, job func(context.Context) error) {
	for failing := false; ; {
		err := job(ctx)
		if !failing {
			s.warnOnError(failureMessage, err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}
