package router

import (
	"context"
	"errors"
	"sort"
	"strconv"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

const (
	// minOutputCap is the smallest output cap for which a call is made.
	minOutputCap = 256
	// budgetPollInterval is how often a call checks whether other calls, possibly in other processes, have released their
	// reservations.
	budgetPollInterval = 50 * time.Millisecond
)

var errBudgetReserved = errors.New("open calls have reserved the rest of the budget")

// reservation is the budget that is reserved for one call.
type reservation struct {
	outputCap int
	// budgetErr is set if a budget lowered outputCap below the requested cap.
	budgetErr *PermanentError
}

// reserveBudget records the call with its worst-case usage, so that parallel calls cannot all pass the same check.
func (c *Caller) reserveBudget(ctx context.Context, settings *config.Settings, request CallRequest, t *target, call *store.Call, outputCap int) (reserved reservation, err error) {
	budgets := settings.ResolveBudgets(request.Record.Budget)
	if t.price != nil {
		call.Usage.Cost = new(0.0)
	} else if budgets.HasCostCap() {
		return reservation{}, &PermanentError{Cause: edict.CauseSettings, Reason: i18n.PriceNeeded.Err(call.Model), Temporary: &edict.TemporaryBlock{}}
	}
	for ctx.Err() == nil {
		err = c.beginCall(ctx, t.provider, call, func(ledger store.Ledger) (events []edict.Event, err error) {
			reserved, err = fitBudgets(budgets, ledger, call, t.price, outputCap, len(request.ReplySchema))
			rotatesModels := request.Record.Request.CandidateCount > 1 && request.Turn.Stage == edict.StageExecute
			if ledger.LastModel != "" && ledger.LastModel != t.name() && !rotatesModels {
				events = append(events, request.newEvent(edict.EventNote, i18n.ModelSwitch, t.name(), ledger.LastModel))
			}
			return events, err
		})
		if !errors.Is(err, errBudgetReserved) {
			return reserved, err
		}
		_ = sleep(ctx, budgetPollInterval) // the loop checks ctx
	}
	return reservation{}, ctx.Err()
}

// fitBudgets finds the largest output cap, up to requestedCap, with which the call fits both budgets.
func fitBudgets(budgets config.Budgets, ledger store.Ledger, call *store.Call, price *edict.Price, requestedCap, schemaBytes int) (reservation, error) {
	// Tokenizers differ, and providers count the reply schema as input.
	input := call.PromptTokens*3/2 + schemaBytes/2
	getWorstCase := func(output int) edict.Spend {
		spend := edict.Spend{Calls: 1, Tokens: input + output}
		if price != nil {
			usage := edict.Usage{InputTokens: input, OutputTokens: output}
			uncachedCost := price.GetCost(usage)
			usage.CacheWriteTokens = &input
			spend.Cost = max(uncachedCost, price.GetCost(usage))
		}
		return spend
	}
	edictMessage, dayMessage := i18n.EdictBudgetExceeded, i18n.DailyBudgetExceeded
	if call.Edict.IsUsageScope() { // a usage scope cannot be resumed
		edictMessage, dayMessage = i18n.ConversationBudgetExceeded, i18n.ConversationDailyBudgetExceeded
	}
	checkBudgets := func(output int) (mayBeReleased bool, budgetErr *PermanentError) {
		if limitName, limit := budgets.Edict.FindExceededCap(ledger.EdictSpend.Add(getWorstCase(output))); limitName != "" {
			return ledger.EdictHasOpenCalls && limitName != edict.CapCalls, &PermanentError{Cause: edict.CauseBudget, Reason: edictMessage.Err(limitName, formatNumber(limit), call.Edict)}
		}
		if limitName, limit := budgets.Day.FindExceededCap(ledger.DaySpend.Add(getWorstCase(output))); limitName != "" {
			temporary := &edict.TemporaryBlock{NotBefore: getNextMidnight(call.StartedAt), DayBudget: budgets.Day}
			return ledger.DayHasOpenCalls && limitName != edict.CapCalls, &PermanentError{Cause: edict.CauseBudget, Reason: dayMessage.Err(limitName, formatNumber(limit)), Temporary: temporary}
		}
		return false, nil
	}
	if mayBeReleased, _ := checkBudgets(requestedCap); mayBeReleased {
		return reservation{}, errBudgetReserved
	}
	allowedCap := sort.Search(requestedCap, func(output int) bool {
		_, exceededErr := checkBudgets(output + 1)
		return exceededErr != nil
	})
	// The budget that is exceeded first determines whether the edict resumes automatically.
	_, budgetErr := checkBudgets(min(max(allowedCap+1, minOutputCap), requestedCap))
	if allowedCap < min(requestedCap, minOutputCap) {
		return reservation{}, budgetErr
	}
	call.Reserved = getWorstCase(allowedCap)
	return reservation{outputCap: allowedCap, budgetErr: budgetErr}, nil
}

// getNextMidnight returns the start of the day after now, in now's time zone.
func getNextMidnight(now time.Time) time.Time {
	year, month, day := now.Date()
	return time.Date(year, month, day+1, 0, 0, 0, 0, now.Location())
}

func formatNumber(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
