package court_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

const steeringText = "Indent with tabs"

var steeringOrder = edict.Order{Verb: edict.Steer, Text: steeringText}

// newSteeredCourt returns a court that sends steeringOrder while its first call for stage is in flight.
func newSteeredCourt(t *testing.T, stage edict.Stage, script fake.Script) (c *courttest.Court) {
	var once sync.Once
	c = courttest.New(t, script.WithStage(stage, func(call fake.Call) fake.Reply {
		once.Do(func() {
			_, err := c.Edicts.SendOrder(t.Context(), call.Edict, steeringOrder, false)
			assert.NoError(t, err)
		})
		return script(call)
	}))
	return c
}

// countSteering returns how often each call for stage contains steeringText.
func countSteering(c *courttest.Court, stage edict.Stage) (counts []int) {
	for _, call := range c.Model.Calls(stage) {
		counts = append(counts, strings.Count(call.Text(), steeringText))
	}
	return counts
}

func requireAppendOnly(t *testing.T, calls []fake.Call) {
	t.Helper()
	for i, call := range calls[1:] {
		require.Equal(t, calls[i].Messages, call.Messages[:len(calls[i].Messages)])
	}
}

func listUserEvents(t *testing.T, c *courttest.Court, id edict.ID, kind edict.EventKind) (texts []string) {
	events, err := c.Records.ListEvents(t.Context(), id, 0)
	require.NoError(t, err)
	for _, event := range events {
		if event.Kind == kind && event.Actor == edict.Emperor {
			texts = append(texts, event.Text)
		}
	}
	return texts
}

func TestSteeringReachesRunningStepLaterStepAndInspector(t *testing.T) {
	script := fake.ApproveAll(fake.NewTask("s1", "bingbu", "a.txt"), fake.NewTask("s2", "bingbu", "b.txt", "s1"))
	c := newSteeredCourt(t, edict.StageExecute, func(call fake.Call) fake.Reply {
		if call.Step == "s1" && call.Turn < 2 {
			return fake.CallTools(fake.WriteFile("a.txt", fmt.Sprint(call.Turn)))
		}
		return script(call)
	})

	view := c.Run(court.Request{Text: "Write two files"})

	require.Equal(t, edict.Done, view.State, view.Reason)
	require.Equal(t, []int{0, 1, 1, 1}, countSteering(c, edict.StageExecute), "three turns of s1, and one of s2")
	requireAppendOnly(t, c.Model.Calls(edict.StageExecute)[:3])
	require.Equal(t, []int{0}, countSteering(c, edict.StageDraft))
	require.Equal(t, []int{1}, countSteering(c, edict.StageInspect))
	require.Equal(t, []string{"steering: " + steeringText}, listUserEvents(t, c, view.ID, edict.EventSteering))
}

func TestSteeringDuringLastCallOfFastTrackAddsTurn(t *testing.T) {
	c := newSteeredCourt(t, edict.StageExecute, writeTodoScript.WithStage(edict.StageExecute, fake.ReplyInSequence(
		fake.CallTools(fake.WriteFile("todo.py", "pass\n"), fake.Finish("first")),
		fake.CallTools(fake.WriteFile("notes.txt", "tabs\n"), fake.Finish("second")),
	)))

	view := c.Run(court.Request{Text: "Write a TODO tool", Fast: true})

	require.Equal(t, edict.Done, view.State, view.Reason)
	require.Equal(t, []int{0, 1}, countSteering(c, edict.StageExecute))
	requireAppendOnly(t, c.Model.Calls(edict.StageExecute))
	require.Subset(t, view.Files, []string{"todo.py", "notes.txt"})
	require.Equal(t, "second", view.Summary)
	require.Empty(t, c.Model.Calls(edict.StageInspect))
}

func TestSteeringDuringInspectionCanCauseRework(t *testing.T) {
	c := newSteeredCourt(t, edict.StageInspect, writeTodoScript.WithStage(edict.StageInspect, fake.ReplyInSequence(
		fake.Accept("fine"), fake.RequestRework("s1", "it has spaces"),
	)))

	view := c.Run(court.Request{Text: "Write a TODO tool"})

	require.Equal(t, edict.Done, view.State, view.Reason)
	require.Equal(t, []int{0, 1, 1}, countSteering(c, edict.StageInspect))
	requireAppendOnly(t, c.Model.Calls(edict.StageInspect)[:2])
	require.Equal(t, []int{0, 1}, countSteering(c, edict.StageExecute))
}

func TestSteeringDuringReviewCausesNoExtraCall(t *testing.T) {
	c := newSteeredCourt(t, edict.StageReview, writeTodoScript)
	require.Equal(t, edict.Done, c.Run(court.Request{Text: "Write a TODO tool"}).State)
	require.Len(t, c.Model.Calls(), 4)
	require.Equal(t, []int{1}, countSteering(c, edict.StageExecute))
}

func TestRepeatedTurnContainsSteeringOnce(t *testing.T) {
	var once sync.Once
	c := newSteeredCourt(t, edict.StageExecute, writeTodoScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if call.Turn == 1 {
			once.Do(func() { <-call.Disconnected })
		}
		return writeTodoScript(call)
	}))
	id := c.Issue(court.Request{Text: "Write a TODO tool"}).ID
	c.WaitForCalls(edict.StageExecute, 2)
	mustSendOrder(t, c, id, edict.Order{Verb: edict.Pause})

	require.Equal(t, edict.Paused, mustSendOrder(t, c, id, edict.Order{Verb: edict.Steer, Text: "Add a manual"}).State)
	mustSendOrder(t, c, id, edict.Order{Verb: edict.Resume, AllowNet: true})

	c.WaitForState(id, edict.Done)
	require.Equal(t, []int{0, 1, 1}, countSteering(c, edict.StageExecute))
	latestText := c.Model.Calls(edict.StageExecute)[2].LatestText()
	require.Contains(t, latestText, "Add a manual")
	require.Contains(t, latestText, "public internet")
	_, err := c.Edicts.SendOrder(t.Context(), id, steeringOrder, false)
	require.ErrorContains(t, err, "--after "+string(id))
}

func TestSteeringIsNoAnswerToQuestion(t *testing.T) {
	c := courttest.New(t, fake.RepeatReply(fake.AskQuestion("Which language?")))
	id := c.Run(court.Request{Text: "Write a TODO tool"}).ID

	view := mustSendOrder(t, c, id, edict.Order{Verb: edict.Steer, Text: "approve", Ruling: edict.RulingApprove, AllowNet: true, Budget: edict.Budget{Calls: 99}})

	require.Equal(t, edict.AwaitingRuling, view.State)
	require.Equal(t, "Which language?", view.Record.Question)
	require.False(t, view.Record.Request.AllowNet)
	require.Zero(t, view.Record.Budget)
	require.Len(t, c.Model.Calls(), 1)
}

func TestAmendmentOfRunningEdictRedrafts(t *testing.T) {
	c, id, allowReplies := startStalledEdict(t)
	_, err := c.Edicts.SendOrder(t.Context(), id, edict.Order{Verb: edict.Resume, AllowNet: true}, false)
	requireErrorCode(t, i18n.NotHalted, err)
	allowReplies()

	mustSendOrder(t, c, id, edict.Order{Verb: edict.Resume, Amendment: steeringText})

	c.WaitForState(id, edict.Done)
	require.Equal(t, []int{0, 1}, countSteering(c, edict.StageDraft))
	require.Equal(t, []int{0, 1}, countSteering(c, edict.StageReview))
	require.Equal(t, []int{0, 1}, countSteering(c, edict.StageExecute))
}

func TestNetworkGrantIsLoggedOnceAndNeverRevoked(t *testing.T) {
	c, id, _ := startStalledEdict(t)
	mustSendOrder(t, c, id, edict.Order{Verb: edict.Cancel})
	view, err := c.Edicts.Retry(t.Context(), id, court.RetryOptions{AllowNet: true}, false)
	require.NoError(t, err)
	require.True(t, view.Record.Request.AllowNet)

	for _, allowNet := range []bool{true, false} {
		mustSendOrder(t, c, id, edict.Order{Verb: edict.Pause})
		require.True(t, mustSendOrder(t, c, id, edict.Order{Verb: edict.Resume, AllowNet: allowNet}).Record.Request.AllowNet)
	}
	require.Equal(t, []string{i18n.NetworkGranted.En}, listUserEvents(t, c, id, edict.EventNote))
}
