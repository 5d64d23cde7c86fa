package edict

import (
	"cmp"
	"math"

	"sansheng/internal/i18n"
)

// Budget caps what model calls may consume. A zero field means that this budget does not set that cap.
type Budget struct {
	Calls  int     `json:"calls,omitempty"  yaml:"calls"`
	Tokens int     `json:"tokens,omitempty" yaml:"tokens"`
	Cost   float64 `json:"cost,omitempty"   yaml:"cost"`
}

// WithDefaults returns b with its zero caps taken from defaults.
func (b Budget) WithDefaults(defaults Budget) Budget {
	return Budget{Calls: cmp.Or(b.Calls, defaults.Calls), Tokens: cmp.Or(b.Tokens, defaults.Tokens), Cost: cmp.Or(b.Cost, defaults.Cost)}
}

// Validate rejects a cap that is negative, NaN or infinite.
func (b Budget) Validate() error {
	if b.Calls < 0 || b.Tokens < 0 || !(b.Cost >= 0) || math.IsInf(b.Cost, 0) {
		return i18n.NotPositive.Invalid(i18n.BudgetLabel)
	}
	return nil
}

// Cap identifies one of the three limits of a [Budget].
type Cap string

// The caps, named as in the settings and the --max- flags.
const (
	CapCalls  Cap = "calls"
	CapTokens Cap = "tokens"
	CapCost   Cap = "cost"
)

// Spend is an amount of calls, tokens and cost.
type Spend struct {
	Calls  int
	Tokens int
	Cost   float64
}

// Add returns s plus other.
func (s Spend) Add(other Spend) Spend {
	return Spend{s.Calls + other.Calls, s.Tokens + other.Tokens, s.Cost + other.Cost}
}

// Sub returns s minus other.
func (s Spend) Sub(other Spend) Spend {
	return s.Add(Spend{-other.Calls, -other.Tokens, -other.Cost})
}

// FindExceededCap returns the first cap that spend exceeds and its value, or "" if there is none.
func (b Budget) FindExceededCap(spend Spend) (Cap, float64) {
	switch {
	case b.Calls > 0 && spend.Calls > b.Calls:
		return CapCalls, float64(b.Calls)
	case b.Tokens > 0 && spend.Tokens > b.Tokens:
		return CapTokens, float64(b.Tokens)
	case b.Cost > 0 && spend.Cost > b.Cost:
		return CapCost, b.Cost
	}
	return "", 0
}

// Price is the cost of a million tokens, in the user's currency.
type Price struct {
	Input  float64  `yaml:"input"`
	Cached *float64 `yaml:"cached"`
	Output float64  `yaml:"output"`
	// CacheWrite defaults to cacheWriteFactor times Input.
	CacheWrite *float64 `yaml:"cache_write"`
}

// cacheWriteFactor is the surcharge of the providers that report cache writes.
const cacheWriteFactor = 1.25

// GetCost returns the cost of usage, whose cache reads and writes are part of its input.
func (p Price) GetCost(usage Usage) float64 {
	read := min(*cmp.Or(usage.CachedTokens, new(0)), usage.InputTokens)
	written := min(*cmp.Or(usage.CacheWriteTokens, new(0)), usage.InputTokens-read)
	readPrice, writePrice := *cmp.Or(p.Cached, &p.Input), *cmp.Or(p.CacheWrite, new(p.Input*cacheWriteFactor))
	uncached := usage.InputTokens - read - written
	return (float64(uncached)*p.Input + float64(read)*readPrice + float64(written)*writePrice + float64(usage.OutputTokens)*p.Output) / 1e6
}

// Usage is what model calls have consumed. Failed and aborted calls count.
type Usage struct {
	Calls        int `json:"calls"`
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	// UnservedCalls is the part of Calls that hit an outage or a rate limit before any output. Call caps exclude them.
	UnservedCalls int `json:"unserved_calls,omitempty"`
	// CachedTokens is the part of the input that came from the provider's cache, if the provider reported it.
	CachedTokens *int `json:"cached_tokens,omitempty"`
	// CacheWriteTokens is the part of the input that was written to that cache, if the provider reported it.
	CacheWriteTokens *int `json:"cache_write_tokens,omitempty"`
	// Cost is nil if the price of any call is unknown.
	Cost *float64 `json:"cost,omitempty"`
	// Estimated is set if a provider did not report its tokens.
	Estimated bool `json:"estimated,omitempty"`
}

// Tokens returns the sum of input and output tokens.
func (u Usage) Tokens() int { return u.InputTokens + u.OutputTokens }
