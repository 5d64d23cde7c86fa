package app

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/errgroup"

	"sansheng/internal/app/temporalserver"
	"sansheng/internal/edict"
	"sansheng/internal/store"
)

// maxConcurrentReclaims limits the load on a server that has just started.
const maxConcurrentReclaims = 8

// crashRecovery reclaims the tasks of a crashed host, which would otherwise have to time out. This process holds
// hostLockFile, which proves that the previous host is dead.
type crashRecovery struct {
	store  *store.Store
	homeID string
	client client.Client
	dialer *temporalDialer
	server *temporalserver.Server // nil with an external server
	tasks  *supervisor
}

// recoverEdicts returns the edicts in progress. If the previous host crashed, it first reclaims their tasks.
func (r crashRecovery) recoverEdicts(ctx context.Context, crashed bool) (workingIDs []edict.ID, err error) {
	states := edict.WorkingStates
	if crashed {
		states = slices.Concat(states, edict.WaitingStates)
		if err := r.store.Calls.CloseAbandoned(ctx, r.homeID); err != nil {
			return nil, err
		}
	}
	entries, err := r.store.List(ctx, store.Filter{States: states})
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(maxConcurrentReclaims)
	for _, entry := range entries {
		if entry.State.IsWorking() {
			workingIDs = append(workingIDs, entry.ID)
		}
		if crashed {
			group.Go(func() error { return r.reclaimTasks(ctx, string(entry.ID)) })
		}
	}
	r.tasks.warnOnError("some work will resume only after its timeout", group.Wait())
	return workingIDs, ctx.Err()
}

// reclaimAdjournment resumes an interrupted adjournment.
func (r crashRecovery) reclaimAdjournment(ctx context.Context) {
	session, err := r.store.Sessions.GetLatest(ctx)
	if err == nil && session.State == store.SessionClosing {
		err = r.reclaimTasks(ctx, edict.AdjournmentID(session.Number))
	}
	r.tasks.warnOnError("the adjournment will resume only after its task times out", err)
}

func (r crashRecovery) reclaimTasks(ctx context.Context, workflowID string) error {
	description, err := r.client.DescribeWorkflowExecution(ctx, workflowID, "")
	if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
		return nil
	}
	if err == nil && r.server != nil {
		err = r.server.RetryWorkflowTask(ctx, workflowID)
	}
	for _, pending := range description.GetPendingActivities() {
		// An eagerly dispatched activity may have no worker identity.
		workerIdentity := pending.GetLastWorkerIdentity()
		if pending.GetState() == enums.PENDING_ACTIVITY_STATE_SCHEDULED || r.server == nil && !strings.HasPrefix(workerIdentity, r.dialer.identityPrefix) {
			continue
		}
		workerLostErr := temporal.NewApplicationErrorWithOptions("its worker has stopped", "Retry", temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond})
		err = errors.Join(err, r.client.CompleteActivityByID(ctx, r.dialer.namespace(), workflowID, "", pending.GetActivityId(), nil, workerLostErr))
	}
	return err
}
