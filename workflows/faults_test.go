package workflows_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"sansheng/internal/edict"
)

func TestProviderRetriesLeaveAttemptsForInternalErrors(t *testing.T) {
	env := newTestEnv(t)
	status := env.rejectRequests(t, edict.StageDraft, http.StatusServiceUnavailable, "overloaded")
	edictRun := env.issue(t, edict.Budget{}, replyWith(singleStepScript))
	edictRun.SetOnActivityStartedListener(func(info *activity.Info, _ context.Context, _ converter.EncodedValues) {
		switch info.Attempt {
		case 6:
			status.Store(0)
			env.executeSQL(t, `ALTER TABLE days RENAME TO missing_days`)
		case 7:
			env.executeSQL(t, `ALTER TABLE missing_days RENAME TO days`)
		}
	})
	edictRun.sendOrderAtHour(1, edict.Cancel, nil)
	entry, _ := edictRun.execute(t, edict.Input{})
	require.Equal(t, edict.Done, entry.State)
}

func TestPersistentInternalErrorBlocks(t *testing.T) {
	env := newTestEnv(t)
	env.executeSQL(t, `DROP TABLE days`)
	edictRun := env.issue(t, edict.Budget{}, replyWith(singleStepScript))
	var attemptCount int32
	edictRun.SetOnActivityStartedListener(func(info *activity.Info, _ context.Context, _ converter.EncodedValues) { attemptCount = info.Attempt })
	edictRun.sendOrderAtHour(1, edict.Cancel, nil)
	entry, _ := edictRun.execute(t, edict.Input{})
	require.Equal(t, edict.CauseInternal, entry.Cause)
	require.EqualValues(t, 5, attemptCount)
}

func TestLongStoreOutageIsTemporary(t *testing.T) {
	edictRun := newTestEnv(t).issue(t, edict.Budget{}, replyWith(singleStepScript))
	outage := temporal.NewApplicationError("the store cannot be used", edict.StoreOutageError)
	edictRun.OnActivity(edict.ActivityDraft, mock.Anything, mock.Anything).Return(edict.Outcome{}, outage)
	var blocked edict.Record
	edictRun.runWhenBlocked(t, time.Minute, func() {
		blocked = edictRun.loadRecord(t)
		edictRun.CancelWorkflow()
	})
	edictRun.execute(t, edict.Input{})
	require.True(t, blocked.WillResume())
	require.Contains(t, blocked.Reason, "the store cannot be used")
}
