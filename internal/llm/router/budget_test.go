package router

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/store"
)

func TestBudgetErrorSuggestsResumeOnlyForEdicts(t *testing.T) {
	oneCall, spent := edict.Budget{Calls: 1}, store.Ledger{EdictSpend: edict.Spend{Calls: 1}, DaySpend: edict.Spend{Calls: 1}}
	for setting, budgets := range map[string]config.Budgets{"budget.edict.calls": {Edict: oneCall}, "budget.day.calls": {Day: oneCall}} {
		_, err := fitBudgets(budgets, spent, &store.Call{Edict: edict.NewUsageScopeID(edict.StageDebate)}, nil, defaultOutputCap, 0)
		require.ErrorContains(t, err, "raise "+setting)
		require.NotContains(t, err.Error(), "resume")
		_, err = fitBudgets(budgets, spent, &store.Call{Edict: "e1"}, nil, defaultOutputCap, 0)
		require.ErrorContains(t, err, "resume")
	}
}

func TestCheckFleetLimitsReturnsRemainingInterval(t *testing.T) {
	now := time.Now()
	checkAfter := func(elapsed time.Duration) error {
		ledger := store.Ledger{GetProviderLoad: func(time.Time) (int, time.Time) { return 100, now.Add(-elapsed) }}
		return checkFleetLimits(config.Provider{RequestsPerMinute: 6}, ledger, now)
	}
	require.Equal(t, rateLimitError(7*time.Second), checkAfter(3*time.Second))
	require.NoError(t, checkAfter(10*time.Second))
	require.Equal(t, rateLimitError(10*time.Second), checkAfter(-time.Hour), "another worker's clock is ahead")
}
