package courttest

import (
	"context"
	"maps"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
)

// TriggerSchedule fires the named schedule as if it were due now, and returns when its job has started. Schedules never fire
// automatically. The job gets one attempt, so a failure is recorded in ScheduleRun.Problem.
func (c *Court) TriggerSchedule(name string) {
	c.t.Helper()
	ctx := c.t.Context()
	require.NoError(c.t, c.Temporal.ScheduleClient().GetHandle(ctx, "sansheng-"+name).Trigger(ctx, client.ScheduleTriggerOptions{}))
}

// ListSchedules returns the options of Temporal's schedules by ID. Paused is the current state.
func (t *Temporal) ListSchedules() map[string]client.ScheduleOptions {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return maps.Clone(t.schedules)
}

// ScheduleClient returns a client that can create, pause, unpause, trigger and delete schedules.
func (t *Temporal) ScheduleClient() client.ScheduleClient { return scheduleClient{temporal: t} }

type scheduleClient struct {
	client.ScheduleClient
	temporal *Temporal
}

func (c scheduleClient) Create(ctx context.Context, options client.ScheduleOptions) (client.ScheduleHandle, error) {
	c.temporal.mutex.Lock()
	defer c.temporal.mutex.Unlock()
	if err := c.temporal.requestError; err != nil {
		return nil, err
	}
	if _, exists := c.temporal.schedules[options.ID]; exists {
		return nil, temporal.ErrScheduleAlreadyRunning
	}
	c.temporal.schedules[options.ID] = options
	return c.GetHandle(ctx, options.ID), nil
}

func (c scheduleClient) GetHandle(_ context.Context, id string) client.ScheduleHandle {
	return scheduleHandle{temporal: c.temporal, id: id}
}

type scheduleHandle struct {
	client.ScheduleHandle
	temporal *Temporal
	id       string
}

// withOptions calls callback with the schedule's options, while it holds the mutex.
func (h scheduleHandle) withOptions(callback func(client.ScheduleOptions)) error {
	h.temporal.mutex.Lock()
	defer h.temporal.mutex.Unlock()
	if err := h.temporal.requestError; err != nil {
		return err
	}
	options, exists := h.temporal.schedules[h.id]
	if !exists {
		return serviceerror.NewNotFoundf("schedule %q not found", h.id)
	}
	callback(options)
	return nil
}

func (h scheduleHandle) Delete(context.Context) error {
	return h.withOptions(func(client.ScheduleOptions) { delete(h.temporal.schedules, h.id) })
}

func (h scheduleHandle) Pause(context.Context, client.SchedulePauseOptions) error {
	return h.setPaused(true)
}

func (h scheduleHandle) Unpause(context.Context, client.ScheduleUnpauseOptions) error {
	return h.setPaused(false)
}

func (h scheduleHandle) setPaused(isPaused bool) error {
	return h.withOptions(func(options client.ScheduleOptions) {
		options.Paused = isPaused
		h.temporal.schedules[h.id] = options
	})
}

// Trigger runs the schedule's workflow. Unlike the real client, it waits for the result.
func (h scheduleHandle) Trigger(ctx context.Context, _ client.ScheduleTriggerOptions) error {
	var action *client.ScheduleWorkflowAction
	if err := h.withOptions(func(options client.ScheduleOptions) { action = options.Action.(*client.ScheduleWorkflowAction) }); err != nil {
		return err
	}
	run, err := h.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: action.ID}, action.Workflow, action.Args...)
	if err != nil {
		return err
	}
	return run.Get(ctx, nil)
}
