package engine

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

func (f *fixture) addSteering(text string) {
	hash, err := f.StoreText(f.t.Context(), text)
	require.NoError(f.t, err)
	f.record.UserInputs = append(f.record.UserInputs, edict.UserInput{Kind: edict.Steering, Text: hash})
}

func TestRecoveredTurnLeavesNewSteeringToNextTurn(t *testing.T) {
	f := newFixture(t, finishReply)
	turn := f.startPlan(edict.Task{ID: "s1", Ministry: "bingbu", Task: "Think"})
	f.addSteering("Use tabs")
	f.runTurn(turn)
	f.addSteering("Add a manual")

	require.Equal(t, 1, f.runTurn(turn).Conclusion.SteeringCount, "the saved reply had only the first text")
	turn.Thread.Turn++
	require.Equal(t, 2, f.runTurn(turn).Conclusion.SteeringCount)

	calls := f.model.Calls()
	require.Len(t, calls, 2)
	require.Equal(t, 1, strings.Count(calls[1].Text(), "Use tabs"))
	require.Equal(t, 1, strings.Count(calls[1].LatestText(), "Add a manual"))
}

func TestSteeringAfterConclusionRestartsTurnCount(t *testing.T) {
	writeFile := func(path string) fake.Reply { return fake.CallTools(fake.WriteFile(path, "text")) }
	f := newFixture(t, writeFile("a"), finishReply, writeFile("b"), writeFile("c"), writeFile("d"), fake.ReplyText("Stopped."))
	f.applySettings("agents: {bingbu: {max_turns: 4}}")
	turn := f.startPlan(edict.Task{ID: "s1", Ministry: "bingbu", Task: "Write"})
	turn.Changes = f.runConversation(turn).Changes
	turn.Thread.Turn = len(f.model.Calls())
	f.addSteering("Add three files")

	f.runConversation(turn)

	const finalTurnNotice = "You can use no more tools"
	require.Len(t, f.model.Calls(), 2+4, "the steering gets max_turns turns")
	require.NotContains(t, f.model.Calls()[4].Text(), finalTurnNotice)
	require.Contains(t, f.getLatestInput(5), finalTurnNotice)
}

func TestSteeringGrantsNoURLToFetch(t *testing.T) {
	site := startSite(t)
	f := newFixture(t, fake.CallTools(site.newFetchCall("/other")), finishReply)
	f.addSteering("Read " + site.URL + "/other")

	f.runConversation(f.startPlanWithLink(site, ""))

	require.Contains(t, f.getLatestInput(1), "this URL appears in neither")
	require.Zero(t, site.requestCount.Load())
}
