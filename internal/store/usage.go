package store

import (
	"context"
	"database/sql"
	"time"

	"sansheng/internal/edict"
)

// UsageRow is the usage of one agent on one model, in one stage or step if those are set.
type UsageRow struct {
	Stage edict.Stage   `json:"stage,omitempty"`
	Step  edict.StepID  `json:"step,omitempty"`
	Agent edict.AgentID `json:"agent"`
	Model string        `json:"model"`
	edict.Usage
}

// ListEdictUsage returns an edict's usage, ordered by first call.
func (s CallStore) ListEdictUsage(ctx context.Context, id edict.ID) ([]UsageRow, error) {
	return s.db.queryAll(ctx, scanUsageRow, `SELECT stage, step, agent, model, `+usageSumsSQL+`
		FROM calls c WHERE edict = $1 GROUP BY stage, step, agent, model ORDER BY MIN(seq)`, id)
}

// ListAgentUsage returns an agent's usage over all edicts, by model.
func (s CallStore) ListAgentUsage(ctx context.Context, id edict.AgentID) ([]UsageRow, error) {
	return s.db.queryAll(ctx, scanUsageRow, `SELECT '', '', agent, model, `+usageSumsSQL+`
		FROM calls c WHERE agent = $1 GROUP BY agent, model ORDER BY MIN(seq)`, id)
}

func scanUsageRow(rows *sql.Rows, row *UsageRow) error {
	return rows.Scan(append([]any{&row.Stage, &row.Step, &row.Agent, &row.Model}, listUsageFields(&row.Usage)...)...)
}

// usageSumsSQL aggregates the calls aliased as c into the fields that usageFields lists.
const usageSumsSQL = `COUNT(c.seq), COALESCE(SUM(c.input_tokens), 0), COALESCE(SUM(c.output_tokens), 0), SUM(c.cached_tokens), SUM(c.cache_write_tokens),
	CASE WHEN COUNT(c.cost) = COUNT(c.seq) THEN SUM(c.cost) END, COALESCE(MAX(c.estimated), 0), COUNT(c.seq) FILTER (WHERE ` + unservedCondition + `)`

func listUsageFields(u *edict.Usage) []any {
	return []any{&u.Calls, &u.InputTokens, &u.OutputTokens, &u.CachedTokens, &u.CacheWriteTokens, &u.Cost, &u.Estimated, &u.UnservedCalls}
}

// DailyUsage is what one agent consumed on one day. DayIndex is the offset from the first day requested.
type DailyUsage struct {
	Agent    edict.AgentID
	DayIndex int
	edict.Usage
}

// ListDailyUsage returns every agent's usage in each 24-hour period after since.
func (s CallStore) ListDailyUsage(ctx context.Context, since time.Time) ([]DailyUsage, error) {
	scan := func(rows *sql.Rows, d *DailyUsage) error {
		return rows.Scan(append([]any{&d.Agent, &d.DayIndex}, listUsageFields(&d.Usage)...)...)
	}
	return s.db.queryAll(ctx, scan, `SELECT agent, (started - $1) / $2, `+usageSumsSQL+` FROM calls c WHERE started >= $1 GROUP BY 1, 2`,
		since.UnixMicro(), (24 * time.Hour).Microseconds())
}
