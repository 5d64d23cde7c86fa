package workflows_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

func filterEvents(events []edict.Event, kind edict.EventKind) []edict.Event {
	return slices.DeleteFunc(slices.Clone(events), func(event edict.Event) bool { return event.Kind != kind })
}

func TestSteerSignalTakesStringOrObject(t *testing.T) {
	var stepPrompt string
	edictRun := newTestEnv(t).issue(t, edict.Budget{Calls: 2}, func(_ *workflowRun, call fake.Call) fake.Reply {
		if call.Stage == edict.StageExecute {
			stepPrompt = call.Text()
		}
		return singleStepScript(call)
	})
	edictRun.sendOrderAtHour(1, edict.Steer, "Use tabs")
	edictRun.sendOrderAtHour(2, edict.Steer, map[string]string{"text": "Add a manual"})
	edictRun.sendOrderAtHour(3, edict.Steer, nil)
	edictRun.sendOrderAtHour(4, edict.Steer, strings.Repeat("x", edict.MaxSteeringBytes+1))
	edictRun.sendOrderAtHour(5, edict.Resume, edict.Order{Budget: edict.Budget{Calls: 4}})

	entry, events := edictRun.execute(t, edict.Input{})

	require.Equal(t, edict.Done, entry.State)
	require.Regexp(t, `(?s)Use tabs.*Add a manual`, stepPrompt)
	require.Len(t, filterEvents(events, edict.EventSteering), 2)
	require.Len(t, filterEvents(events, edict.EventRejection), 2)
	requireConsistentLog(t, entry.Record, events)
}

// In each case, the edict has been paused after the last conclusion that it would need without steering.
func TestSteeringAfterLastConclusionIsSeen(t *testing.T) {
	for name, test := range map[string]struct {
		prepare            func(*edict.Record)
		expectedActivities []string
	}{
		"fast track": {func(r *edict.Record) { r.ResumeState, r.PlanApproval = edict.Executing, edict.FastTrack }, []string{edict.ActivityInspect}},
		"accepted":   {func(r *edict.Record) { r.ResumeState, r.Accepted = edict.Inspecting, true }, []string{edict.ActivityInspect}},
		"alignment": {func(r *edict.Record) {
			r.ResumeState, r.Accepted, r.Request.Org = edict.Inspecting, true, edict.OrgBinding{ID: "studio", Purpose: edict.PurposeAlignment}
		}, []string{edict.ActivityExecute, edict.ActivityEnact}},
	} {
		t.Run(name, func(t *testing.T) {
			edictRun := newTestEnv(t).issue(t, edict.Budget{}, replyWith(singleStepScript))
			record := edictRun.loadRecord(t)
			record.State, record.Steps = edict.Paused, edict.Steps{{ID: "a", Ministry: "hubu", State: edict.StepDone}}
			test.prepare(&record)
			shangshu, menxia := record.ResolveOffice(edict.Shangshu), record.ResolveOffice(edict.Menxia)
			record.PermissionMatrix = edict.PermissionMatrix{shangshu: {menxia, "hubu"}, "hubu": {shangshu}}
			record.PermissionMatrix[menxia] = append(record.PermissionMatrix[menxia], shangshu)
			var activities []string
			for _, activity := range []string{edict.ActivityExecute, edict.ActivityInspect} {
				edictRun.OnActivity(activity, mock.Anything, mock.Anything).Return(func(context.Context, edict.Turn) (edict.Outcome, error) {
					activities = append(activities, activity)
					return edict.Outcome{Conclusion: &edict.Conclusion{SteeringCount: 1, Inspection: &edict.Inspection{}}}, nil
				})
			}
			edictRun.OnActivity(edict.ActivityEnact, mock.Anything, mock.Anything).Return(func(context.Context, edict.ID) (edict.EnactResult, error) {
				activities = append(activities, edict.ActivityEnact)
				return edict.EnactResult{Done: true}, nil
			})
			edictRun.sendOrderAtHour(1, edict.Steer, "Use tabs")
			edictRun.sendOrderAtHour(2, edict.Resume, nil)

			entry, _ := edictRun.execute(t, edict.Input{ContinuedRecord: &record})

			require.Equal(t, edict.Done, entry.State, entry.Reason)
			require.Equal(t, test.expectedActivities, activities)
		})
	}
}

func TestSteeringAfterLastReworkAllowsOneMoreRework(t *testing.T) {
	// The budget blocks the edict before the inspection that follows its last rework.
	const callLimit = 2 + 2*edict.MaxReworks + 1
	var lastStepPrompt string
	edictRun := newTestEnv(t).issue(t, edict.Budget{Calls: callLimit}, func(_ *workflowRun, call fake.Call) fake.Reply {
		switch {
		case call.Stage == edict.StageExecute:
			lastStepPrompt = call.Text()
			return fake.CallTools(fake.WriteFile("a.txt", lastStepPrompt), fake.Finish("Done."))
		case call.Stage != edict.StageInspect:
			return fake.ApproveAll(fake.NewTask("s1", "bingbu", "a.txt"))(call)
		case strings.Contains(lastStepPrompt, "the file lacks tabs"):
			return fake.Accept("Done.")
		case strings.Contains(call.Text(), "Use tabs"):
			return fake.RequestRework("s1", "the file lacks tabs")
		}
		return fake.RequestRework("s1", "the totals are wrong")
	})
	edictRun.sendOrderAtHour(1, edict.Steer, "Use tabs")
	edictRun.sendOrderAtHour(2, edict.Resume, edict.Order{Budget: edict.Budget{Calls: 2 * callLimit}})

	entry, events := edictRun.execute(t, edict.Input{})

	require.Equal(t, edict.Done, entry.State, entry.Reason)
	require.Len(t, entry.Inspections, edict.MaxReworks+2)
	requireConsistentLog(t, entry.Record, events)
}

func TestSteeringDuringReflectionIsRejected(t *testing.T) {
	edictRun := newTestEnv(t).issue(t, edict.Budget{}, replyWith(singleStepScript))
	record := edictRun.loadRecord(t)
	record.State, record.Accepted = edict.Inspecting, true
	record.Request.Org = edict.OrgBinding{ID: "studio", Purpose: edict.PurposeRun}
	record.Steps = edict.Steps{{ID: "s1", Ministry: "studio.writer", State: edict.StepDone, Thread: record.NewThread(edict.StageExecute)}}
	edictRun.OnActivity(edict.ActivityReflect, mock.Anything, mock.Anything).Return(func(context.Context, edict.Turn) (edict.Outcome, error) {
		edictRun.SignalWorkflow(string(edict.Steer), "Use tabs")
		return edict.Outcome{}, nil
	})

	entry, events := edictRun.execute(t, edict.Input{ContinuedRecord: &record})

	require.Equal(t, edict.Done, entry.State)
	require.Empty(t, entry.UserInputs)
	rejections := filterEvents(events, edict.EventRejection)
	require.Len(t, rejections, 1)
	require.Contains(t, rejections[0].Text, "--after")
}

func TestOldHistoryStillRejectsSteeringAndRunningAmendment(t *testing.T) {
	edictRun := newTestEnv(t).issue(t, edict.Budget{}, func(edictRun *workflowRun, call fake.Call) fake.Reply {
		if call.Stage == edict.StageExecute {
			edictRun.SignalWorkflow(string(edict.Steer), "Use tabs")
			edictRun.SignalWorkflow(string(edict.Resume), edict.Order{Amendment: "Use Go"})
		}
		return singleStepScript(call)
	})
	for _, changeID := range []string{"steering", "amend-running"} {
		edictRun.OnGetVersion(changeID, workflow.DefaultVersion, 1).Return(workflow.DefaultVersion)
	}

	entry, events := edictRun.execute(t, edict.Input{})

	require.Equal(t, edict.Done, entry.State)
	require.Empty(t, entry.UserInputs)
	require.Len(t, filterEvents(events, edict.EventRejection), 2)
}
