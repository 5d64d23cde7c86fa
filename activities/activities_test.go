package activities

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
)

// fixture has one working edict, and runs activities in the SDK's test environment.
type fixture struct {
	*Activities
	t      *testing.T
	record edict.Record
}

func newFixture(t *testing.T) *fixture {
	env := map[string]string{"SANSHENG_HOME": t.TempDir()}
	settings, err := config.Load(func(name string) string { return env[name] })
	require.NoError(t, err)
	db, err := store.OpenSQLiteRelaxedSync(t.Context(), settings.Home.DataPath("store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	f := &fixture{Activities: New(settings, snapshot.NewReader(db), nil, "home"), t: t, record: edict.New("e1", "Do the work", time.Now())}
	_, err = db.Create(t.Context(), f.record, "Do the work")
	require.NoError(t, err)
	return f
}

// newEnvironment returns a new environment. Its first activity always has the same ID, as the attempts of one activity do.
func newEnvironment() *testsuite.TestActivityEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	return suite.NewTestActivityEnvironment()
}

// runAttempt runs one attempt of a turn activity whose engine operation is run.
func (f *fixture) runAttempt(env *testsuite.TestActivityEnvironment, run func(context.Context) error) (outcome edict.Outcome, err error) {
	registerAll(env, map[string]any{
		edict.ActivityDraft: f.wrapTurnActivity(time.Millisecond, (*edict.Record).MayCallModel, func(ctx context.Context, _ *engine.Attempt) (edict.Outcome, error) {
			return edict.Outcome{Changes: "changes"}, run(ctx)
		}),
	})
	result, err := env.ExecuteActivity(edict.ActivityDraft, edict.Turn{Edict: f.record.ID})
	if err == nil {
		require.NoError(f.t, result.Get(&outcome))
	}
	return outcome, err
}

func (f *fixture) runFailingAttempt(failure error) (edict.Outcome, error) {
	return f.runAttempt(newEnvironment(), func(context.Context) error { return failure })
}

func requireApplicationError(t *testing.T, err error, expectedType string) *temporal.ApplicationError {
	t.Helper()
	var failure *temporal.ApplicationError
	require.ErrorAs(t, err, &failure)
	require.Equal(t, expectedType, failure.Type())
	return failure
}

func TestTurnErrorSetsTypeAndRetryDelay(t *testing.T) {
	for name, test := range map[string]struct {
		err           error
		expectedType  string
		expectedDelay time.Duration
	}{
		"provider failure": {&router.RetryableError{After: 7 * time.Second, Cause: errors.New("rate limit")}, "Retry", 7 * time.Second},
		"store outage":     {syscall.ENOSPC, edict.StoreOutageError, outageDelayStep},
		"internal error":   {errors.New("bug"), "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newFixture(t).runFailingAttempt(test.err)

			failure := requireApplicationError(t, err, test.expectedType)
			require.Equal(t, test.err.Error(), failure.Message())
			require.Equal(t, test.expectedDelay, failure.NextRetryDelay())
			require.False(t, failure.NonRetryable())
		})
	}
}

func TestOnlyInternalErrorsCountTowardsBlock(t *testing.T) {
	f := newFixture(t)
	for range maxInternalFailures - 1 {
		for _, failure := range []error{errors.New("bug"), syscall.ENOSPC, &router.RetryableError{Cause: errors.New("rate limit")}} {
			_, err := f.runFailingAttempt(failure)
			require.Error(t, err)
		}
	}

	outcome, err := f.runFailingAttempt(errors.New("bug"))

	require.NoError(t, err)
	require.Equal(t, edict.CauseInternal, outcome.Block.Cause)
	require.Contains(t, outcome.Block.Reason, "bug")
}

func TestHaltCancelsRunningTurnAndPreventsNext(t *testing.T) {
	f := newFixture(t)
	f.record.PendingHalt = edict.Pause
	runCount := 0
	for range 2 {
		_, err := f.runAttempt(newEnvironment(), func(ctx context.Context) error {
			runCount++
			return errors.Join(f.SaveRecord(t.Context(), f.record, nil, edict.HistoryPosition{}), ctx.Err())
		})
		require.Equal(t, errHalted.After, requireApplicationError(t, err, "Retry").NextRetryDelay())
	}
	require.Equal(t, 1, runCount)
	require.Empty(t, f.Progress.ListTurns(f.record.ID))
}

func TestTurnWithoutOutputSendsHeartbeats(t *testing.T) {
	env, heartbeat := newEnvironment(), make(chan struct{})
	notify := sync.OnceFunc(func() { close(heartbeat) })
	env.SetOnActivityHeartbeatListener(func(*activity.Info, converter.EncodedValues) { notify() })

	outcome, err := newFixture(t).runAttempt(env, func(context.Context) error {
		<-heartbeat
		return nil
	})

	require.NoError(t, err)
	require.Equal(t, edict.Outcome{Changes: "changes"}, outcome)
}

func TestInvalidEdictIsNotRetried(t *testing.T) {
	env := newEnvironment()
	newFixture(t).Register(env, time.Hour)

	_, err := env.ExecuteActivity(edict.ActivityOpen, edict.Input{Text: " "})

	require.True(t, requireApplicationError(t, err, "Refused").NonRetryable())
}

func TestAwaitDayBudgetFailsUntilBudgetChanges(t *testing.T) {
	f, env := newFixture(t), newEnvironment()
	f.RegisterBackoff(env)
	exhausted := f.Settings.ResolveBudgets(edict.Budget{}).Day
	exhausted.Calls = 5
	awaitChange := func(settings string) error {
		require.NoError(t, config.WriteText(f.Settings.Home.Path(config.FileName), []byte(settings)))
		_, err := env.ExecuteActivity(edict.ActivityAwaitDayBudget, exhausted)
		return err
	}

	require.False(t, requireApplicationError(t, awaitChange("budget: {day: {calls: 5}}"), "Retry").NonRetryable())
	require.NoError(t, awaitChange("budget: {day: {calls: 6}}"))
}

func TestWaitForEdictsToStopAcknowledgesPausedEdict(t *testing.T) {
	f := newFixture(t)
	f.record.State = edict.Paused
	require.NoError(t, f.Store.Save(t.Context(), f.record, nil, nil))

	acknowledgements, err := f.waitForEdictsToStop(t.Context(), []edict.EdictAssignment{{Edict: f.record.ID}})

	require.NoError(t, err)
	require.Equal(t, []edict.StopAcknowledgement{{Stopped: true}}, acknowledgements)
}
