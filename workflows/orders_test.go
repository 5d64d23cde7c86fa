package workflows_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

func (r *workflowRun) sendSignal(verb string, order any) error {
	r.SignalWorkflow(verb, order)
	return nil
}

// askQuestionOnce has the drafter ask a question until the edict has an answer.
func askQuestionOnce(edictRun *workflowRun, call fake.Call) fake.Reply {
	if call.Stage == edict.StageDraft && !strings.Contains(call.Text(), "Which colour?") {
		return fake.AskQuestion("Which colour?")
	}
	return singleStepScript(call)
}

func TestRejectedConcurrentRulingReportsError(t *testing.T) {
	env := newTestEnv(t)
	edictRun := env.issue(t, edict.Budget{}, askQuestionOnce)
	answers := []string{"red", "blue"}
	var admitted sync.WaitGroup
	admitted.Add(len(answers))
	service := env.newCourt(&testEngine{signal: func(verb string, order any) error {
		admitted.Done()
		admitted.Wait()
		return edictRun.sendSignal(verb, order)
	}})
	results := make([]error, len(answers))
	record := edictRun.runConcurrently(t, edict.AwaitingRuling, func() {
		var senders sync.WaitGroup
		for i, answer := range answers {
			senders.Go(func() {
				_, results[i] = service.Edicts.SendOrder(t.Context(), edictRun.id, edict.Order{Verb: edict.SubmitRuling, Ruling: edict.RulingAnswer, Text: answer}, false)
			})
		}
		senders.Wait()
	})
	require.Len(t, record.UserInputs, 1)
	for i, answer := range answers {
		wasApplied := record.UserInputs[0].Text == edict.HashOf([]byte(answer))
		require.Equal(t, wasApplied, results[i] == nil, "%s: %v", answer, results[i])
	}
}

func TestTextUpToLimitIsAccepted(t *testing.T) {
	html := strings.Repeat("<p>a&b</p>", 80_000)
	worstCase := " " + strings.Repeat("<", edict.MaxTextBytes-1) // JSON escapes each "<" as six bytes
	vetoFirstDrafts := func(_ *workflowRun, call fake.Call) fake.Reply {
		if call.Stage == edict.StageReview && !strings.Contains(call.Text(), "<<<") {
			return fake.Veto("no")
		}
		return singleStepScript(call)
	}
	for name, test := range map[string]struct {
		budget edict.Budget
		script func(*workflowRun, fake.Call) fake.Reply
		state  edict.State
		order  edict.Order
	}{
		"amendment": {edict.Budget{Calls: 1}, replyWith(singleStepScript), edict.Blocked, edict.Order{Verb: edict.Resume, Amendment: html, Budget: edict.Budget{Calls: 9}}},
		"answer":    {edict.Budget{}, askQuestionOnce, edict.AwaitingRuling, edict.Order{Verb: edict.SubmitRuling, Ruling: edict.RulingAnswer, Text: worstCase}},
		"guidance":  {edict.Budget{}, vetoFirstDrafts, edict.AwaitingRuling, edict.Order{Verb: edict.SubmitRuling, Ruling: edict.RulingApprove, Text: worstCase, Reason: worstCase}},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t)
			edictRun := env.issue(t, test.budget, test.script)
			record := edictRun.runConcurrently(t, test.state, func() {
				_, err := env.newCourt(&testEngine{signal: edictRun.sendSignal}).Edicts.SendOrder(t.Context(), edictRun.id, test.order, false)
				if !assert.NoError(t, err) {
					edictRun.CancelWorkflow()
				}
			})
			require.Equal(t, edict.Done, record.State)
			stored, err := env.db.GetText(t.Context(), record.UserInputs[0].Text)
			require.NoError(t, err)
			require.Equal(t, edict.HashOf([]byte(test.order.Text+test.order.Amendment)), edict.HashOf([]byte(stored)))
		})
	}
}

func TestUnconfirmedOrderNamesEdict(t *testing.T) {
	env := newTestEnv(t)
	edictRun := env.issue(t, edict.Budget{}, replyWith(singleStepScript))
	service := env.newCourt(&testEngine{signal: func(string, any) error { return errors.New("deadline exceeded") }})
	_, err := service.Edicts.SendOrder(t.Context(), edictRun.id, edict.Order{Verb: edict.Cancel}, false)
	require.Contains(t, i18n.LocalizeError(err, i18n.English), "may still take effect; check with: starter show e1")
}
