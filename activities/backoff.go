package activities

import (
	"context"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"sansheng/internal/edict"
)

// RegisterBackoff adds the activities that end a temporary block. Only a long-running process may register them.
func (a *Activities) RegisterBackoff(w worker.ActivityRegistry) {
	registerAll(w, map[string]any{edict.ActivityAwaitWorker: awaitWorker, edict.ActivityAwaitDayBudget: a.awaitDayBudget})
}

// awaitWorker has no effect: its completion proves that a worker is running.
func awaitWorker(context.Context) error { return nil }

// awaitDayBudget fails, and so is retried, until the daily budget in the settings differs from exhausted.
func (a *Activities) awaitDayBudget(_ context.Context, exhausted edict.Budget) error {
	settings, err := a.Settings.Reload()
	if err == nil && settings.ResolveBudgets(edict.Budget{}).Day != exhausted {
		return nil
	}
	return temporal.NewApplicationErrorWithOptions("budget.day is unchanged", retryErrorType, temporal.ApplicationErrorOptions{
		Category: temporal.ApplicationErrorCategoryBenign,
	})
}
