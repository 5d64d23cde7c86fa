package edict

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
)

func TestValidateOrder(t *testing.T) {
	gated := Record{State: AwaitingRuling, StepAwaitingRuling: "s1", Steps: Steps{{ID: "s1", State: StepDone, Gate: true}}}
	question := Record{State: AwaitingRuling, Question: "Which?"}
	for name, test := range map[string]struct {
		record   Record
		order    Order
		expected i18n.Code
	}{
		"ended edict":               {Record{State: Done}, Order{Verb: Cancel}, i18n.AlreadyEnded},
		"unknown verb":              {Record{State: Paused}, Order{Verb: "restart"}, i18n.UnknownOrder},
		"resume while working":      {Record{State: Executing}, Order{Verb: Resume}, i18n.NotHalted},
		"resume instead of ruling":  {question, Order{Verb: Resume}, i18n.NeedsRuling},
		"negative budget":           {Record{State: Paused}, Order{Verb: Resume, Budget: Budget{Calls: -1}}, i18n.NotPositive},
		"until a stage that passed": {Record{State: Paused, PlanApproval: ByReview}, Order{Verb: Resume, PauseAfterStage: StageReview}, i18n.StagePassed},
		"approval of a question":    {question, Order{Verb: SubmitRuling, Ruling: RulingApprove}, i18n.WrongRuling},
		"empty answer":              {question, Order{Verb: SubmitRuling, Ruling: RulingAnswer}, i18n.AnswerIsEmpty},
		"redraft without guidance":  {gated, Order{Verb: SubmitRuling, Ruling: RulingRedraft}, i18n.GuidanceRequired},
	} {
		err := test.record.ValidateOrder(test.order)
		require.True(t, test.expected.Is(err), "%s: %v", name, err)
	}
	require.NoError(t, gated.ValidateOrder(Order{Verb: SubmitRuling, Ruling: RulingApprove}))
}

func TestFindOrderResult(t *testing.T) {
	var record Record
	for i := range maxOrderResults + 1 {
		record.AddOrderResult(OrderResult{OrderID: fmt.Sprint(i), RejectionReason: "stale"})
	}

	result, isHandled := record.FindOrderResult("1", 0)
	require.True(t, isHandled)
	require.Equal(t, "stale", result.RejectionReason)
	_, isHandled = record.FindOrderResult("0", 0)
	require.True(t, isHandled, "the result is no longer retained")
	_, isHandled = record.FindOrderResult("pending", record.OrderCount-1)
	require.False(t, isHandled)
}

func TestCleanOutput(t *testing.T) {
	clean, err := CleanOutput(` ./docs\a/../b.md`)
	require.NoError(t, err)
	require.Equal(t, "docs/b.md", clean)
	for _, name := range []string{"", "/a", "../a", "~/a", `C:\a`, "a/.GIT/config", "a\nb", "inputs/a", strings.Repeat("a", maxPathComponentBytes+1)} {
		_, err := CleanOutput(name)
		require.Error(t, err, name)
	}
}

func TestFindExceededCap(t *testing.T) {
	budget := Budget{Calls: 2}.WithDefaults(Budget{Calls: 100, Tokens: 50})
	for spend, expected := range map[Spend]Cap{{Calls: 2, Tokens: 50, Cost: 1000}: "", {Calls: 3}: CapCalls, {Tokens: 51}: CapTokens} {
		exceeded, _ := budget.FindExceededCap(spend)
		require.Equal(t, expected, exceeded, spend)
	}
}

func TestCostPricesCacheReadsAndWrites(t *testing.T) {
	usage := Usage{InputTokens: 3e6, CachedTokens: new(1_000_000), CacheWriteTokens: new(1_000_000), OutputTokens: 1e6}

	require.InDelta(t, 4+1+5+10, Price{Input: 4, Cached: new(1.0), Output: 10}.GetCost(usage), 1e-9)
}

func TestBackoffDelayDoublesUpToLimit(t *testing.T) {
	for attemptCount, expected := range map[int]time.Duration{0: initialBackoff, 2: 4 * initialBackoff, 1000: maxBackoff} {
		require.Equal(t, expected, Backoff{AttemptCount: attemptCount}.GetDelay())
	}
}

func TestParseStatesAcceptsValuesAndDisplayNames(t *testing.T) {
	states, err := ParseStates("Done, " + Paused.Name().Zh + ",")
	require.NoError(t, err)
	require.Equal(t, []State{Done, Paused}, states)
	_, err = ParseStates("absent")
	require.True(t, i18n.UnknownState.Is(err), err)
}
