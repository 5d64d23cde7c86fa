package court

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

// maxLabelBytes limits a title or a name that is quoted on one line.
const maxLabelBytes = 200

// WorkflowService starts an edict's workflow and reconciles it with the record.
type WorkflowService struct {
	store  *store.Store
	engine Engine
}

// startWorkflow starts the workflow of a stored edict, unless a workflow is already open. A retry terminates any open
// workflow, which belongs to the ended attempt and is about to close.
func (s *WorkflowService) startWorkflow(ctx context.Context, record *edict.Record, input edict.Input, mode EngineMode) error {
	temporal, err := s.engine.Connect(ctx, mode)
	if err != nil {
		return err
	}
	options := client.StartWorkflowOptions{
		ID: string(record.ID), TaskQueue: edict.TaskQueue, StaticSummary: textutil.TruncateLine(record.Title, maxLabelBytes), EnableEagerStart: true,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}
	if input.Attempt > 0 {
		options.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
	}
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	if _, err := temporal.ExecuteWorkflow(ctx, options, edict.Workflow, input); err != nil {
		return fmt.Errorf("start workflow %s: %w", record.ID, err)
	}
	return nil
}

// Reconcile repairs a live edict that has no open workflow. If the workflow never started because of a crash, or its history
// is lost, the workflow is started from the record. If it was terminated externally, the edict is cancelled.
func (s *WorkflowService) Reconcile(ctx context.Context, id edict.ID, mode EngineMode) error {
	before, err := s.store.GetRecord(ctx, id)
	if err != nil || before.State.IsEnded() {
		return err
	}
	temporal, err := s.engine.Connect(ctx, mode)
	if err != nil {
		return err
	}
	description, err := temporal.DescribeWorkflowExecution(ctx, string(id), "")
	if isTemporalNotFound(err) {
		if err := s.startWorkflow(ctx, &before, edict.Input{}, mode); err != nil {
			return i18n.CourtUnreachable.Err(err)
		}
		return nil
	}
	status := description.GetWorkflowExecutionInfo().GetStatus()
	if err != nil || status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING || status == enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW {
		return err
	}
	record, err := s.store.GetRecord(ctx, id)
	if err != nil || record.EventCount != before.EventCount {
		return err // the edict has just ended normally
	}
	record.Steps.SuspendRunning()
	event, err := record.Transition(edict.Cancelled, edict.Shangshu, i18n.Terminated.Format(record.Lang, status), time.Now().UTC())
	if err != nil {
		return err
	}
	return s.store.Save(ctx, record, []edict.Event{event}, nil)
}

func isTemporalNotFound(err error) bool {
	_, isNotFound := errors.AsType[*serviceerror.NotFound](err)
	return isNotFound
}
