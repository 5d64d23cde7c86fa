package config

import (
	"cmp"
	"maps"
	"slices"

	"sansheng/internal/edict"
)

// Budgets caps each edict, and all edicts of a day together.
type Budgets struct {
	Edict edict.Budget `yaml:"edict"`
	Day   edict.Budget `yaml:"day"`
}

// The default caps are far above normal usage. They only stop runaway loops.
var defaultBudgets = Budgets{
	Edict: edict.Budget{Calls: 300, Tokens: 10_000_000},
	Day:   edict.Budget{Calls: 20_000, Tokens: 200_000_000},
}

// ResolveBudgets returns the caps for an edict whose own budget is edictBudget.
func (f *File) ResolveBudgets(edictBudget edict.Budget) Budgets {
	return Budgets{Edict: edictBudget.WithDefaults(f.Budget.Edict).WithDefaults(defaultBudgets.Edict), Day: f.Budget.Day.WithDefaults(defaultBudgets.Day)}
}

// HasCostCap reports whether either budget caps cost, and so needs prices.
func (b Budgets) HasCostCap() bool { return b.Edict.Cost > 0 || b.Day.Cost > 0 }

// FindPrice returns the price of a model, or nil if it is unknown.
func (f *File) FindPrice(provider, model string) *edict.Price {
	for _, name := range []string{provider + "/" + model, model} {
		if price, ok := f.Prices[name]; ok {
			return &price
		}
	}
	return nil
}

func (f *File) checkBudgets() error {
	errs := []error{f.LocateError(f.Budget.Edict.Validate(), "budget", "edict"), f.LocateError(f.Budget.Day.Validate(), "budget", "day")}
	for _, name := range slices.Sorted(maps.Keys(f.Prices)) {
		price := f.Prices[name]
		errs = append(errs, f.checkNonNegative(min(price.Input, price.Output, *cmp.Or(price.Cached, new(0.0)), *cmp.Or(price.CacheWrite, new(0.0))), "prices", name))
	}
	return cmp.Or(errs...)
}
