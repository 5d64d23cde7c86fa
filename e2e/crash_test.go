package e2e

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/store"
)

// TestRandomKillsRepeatNoRecordedCall kills each process within a few milliseconds of a model call, until the edict is done.
// SANSHENG_TEST_SEED varies the timing.
func TestRandomKillsRepeatNoRecordedCall(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(harness.GetSeed(t), 0))

	planScript := fake.ApproveAll(
		fake.NewTask("a", "hubu", "a.md"),
		fake.NewTask("b", "libu", "b.md"),
		fake.NewTask("c", "gongbu", "c.md", "a", "b"),
	)
	script := planScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		name := string(call.Step) + ".md"
		return fake.ReplyInSequence(
			fake.CallTools(fake.WriteFile(name, "one")),
			fake.CallTools(fake.NewToolCall("edit_file", "path", name, "old", "one", "new",
				"one two")), // not idempotent, so a repeat is detected
			fake.CallTools(fake.Finish("done")),
		)(call)
	})
	var db *store.Store
	var mu sync.Mutex
	var repeatedCalls []string
	c := harness.New(t, func(call fake.Call) fake.Reply {
		if isReplyRecorded(t, db, call) {
			mu.Lock()
			repeatedCalls = append(repeatedCalls, fmt.Sprint(call.Stage, call.Step, call.Turn))
			mu.Unlock()
		}
		return script(call)
	})
	db = c.OpenStore()

	const maxKillCount = 12
	process := c.Start("issue", "Write three files", "--id", "e1")
	killCount := 0
	for {
		targetCount := c.Model.RequestCount() + 1 + random.IntN(2)
		c.WaitUntil("the next call", func() bool { return c.Model.RequestCount() >= targetCount || process.HasExited() })
		time.Sleep(time.Duration(random.IntN(12_000)) * time.Microsecond)
		if process.HasExited() || killCount == maxKillCount {
			break
		}
		process.Kill()
		killCount++
		c.WaitUntil("its connections are closed", func() bool { return c.Model.InFlightCount() == 0 })
		process = c.Start("watch", "e1")
	}
	process.RequireExitCode(exitOK)
	require.Greater(t, killCount, 1)
	require.Empty(t, repeatedCalls)
	for _, name := range []string{"a", "b", "c"} {
		require.Equal(t, "one two", c.ReadFile("edicts/e1/"+name+".md"))
	}

	events, err := db.ListEvents(t.Context(), "e1", 0)
	require.NoError(t, err)
	var states []string
	for _, event := range events {
		if event.Kind == edict.EventStateChange {
			states = append(states, event.To)
		}
	}
	require.Equal(t, []string{"triage", "drafting", "reviewing", "dispatched", "executing", "inspecting", "done"}, states)
}

// isReplyRecorded reports whether the store already has the reply to call. In this test each office and step has one
// conversation, so it can count the replies in the event log.
func isReplyRecorded(t *testing.T, db *store.Store, call fake.Call) bool {
	events, err := db.ListEvents(t.Context(), call.Edict, 0)
	if err != nil {
		return false // the test has ended
	}
	replyCount := 0
	for _, event := range events {
		if event.Kind == edict.EventCall && event.Actor == call.Agent {
			replyCount++
		}
	}
	if call.Stage == edict.StageInspect {
		replyCount-- // menxia also made the review call
	}
	return replyCount > call.Turn
}
