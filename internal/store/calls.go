package store

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"sansheng/internal/edict"
)

// CallStore is the ledger of model calls.
type CallStore struct{ db *Store }

// CallHeartbeatTimeout is how long a call counts as open after its last heartbeat.
const CallHeartbeatTimeout = 30 * time.Second

// abandonedCallTimeout is how long after its last heartbeat any worker may close a call.
const abandonedCallTimeout = 10 * CallHeartbeatTimeout

// Call is one request to a provider.
type Call struct {
	Seq       int64
	Edict     edict.ID
	Job       string
	Home      string
	Agent     edict.AgentID
	Stage     edict.Stage
	Step      edict.StepID
	Provider  string
	Model     string
	StartedAt time.Time
	// PromptTokens is the court's own estimate of the input size.
	PromptTokens int
	// Reserved is the maximum that the call can consume.
	Reserved edict.Spend

	// FailureKind is empty if the call returned a reply.
	FailureKind string
	Usage       edict.Usage
}

// The values of [Call.FailureKind] for an outage or a rate limit.
const (
	failureTemporary   = "temporary"
	failureUnreachable = "unreachable"
)

// unservedCondition is the SQL equivalent of [Call.isUnserved].
const unservedCondition = `fault IN ('` + failureTemporary + `', '` + failureUnreachable + `') AND output_tokens = 0`

// isUnserved reports whether the call hit an outage before any output. Such a call does not count toward a call cap.
func (c *Call) isUnserved() bool {
	return (c.FailureKind == failureTemporary || c.FailureKind == failureUnreachable) && c.Usage.OutputTokens == 0
}

// Ledger is what has been charged so far. Open calls are charged at their reserved maximum.
type Ledger struct {
	EdictSpend, DaySpend edict.Spend
	// These report whether EdictSpend and DaySpend include open calls, whose reservations may be refunded.
	EdictHasOpenCalls, DayHasOpenCalls bool
	// LastModel is the provider/model that the agent last called for this edict.
	LastModel string
	// GetProviderLoad returns the number of open calls at this call's provider, and the latest start time after since.
	GetProviderLoad func(since time.Time) (openCount int, latestStart time.Time)
}

// AdmitFunc rejects a call, or sets its reservation and returns any events to log.
type AdmitFunc func(Ledger) ([]edict.Event, error)

// Begin records call before it is sent, so that it counts even if the process dies. The admit callback rejects the call or
// sets its reservation; no other call, in any process, begins until Begin returns.
func (s CallStore) Begin(ctx context.Context, call *Call, admit AdmitFunc) error {
	return s.db.write(ctx, func(t *tx) {
		call.Seq, call.StartedAt = t.nextSeq(1), time.Now()
		heartbeatCutoff := call.StartedAt.Add(-CallHeartbeatTimeout).UnixMicro()
		ledger := Ledger{GetProviderLoad: func(since time.Time) (openCount int, _ time.Time) {
			var latestStart int64
			t.scan([]any{&openCount, &latestStart}, `SELECT (SELECT COUNT(*) FROM calls WHERE ended IS NULL AND heard > $2 AND provider = $1),
				(SELECT COALESCE(MAX(started), 0) FROM calls WHERE started > $3 AND provider = $1)`, call.Provider, heartbeatCutoff, since.UnixMicro())
			return openCount, time.UnixMicro(latestStart)
		}}
		t.scan([]any{
			&ledger.EdictSpend.Calls, &ledger.EdictSpend.Tokens, &ledger.EdictSpend.Cost, &ledger.EdictHasOpenCalls, &ledger.DayHasOpenCalls, &ledger.LastModel,
		}, `SELECT COUNT(*) - COUNT(*) FILTER (WHERE `+unservedCondition+`), COALESCE(SUM(charged_tokens), 0), COALESCE(SUM(charged_cost), 0),
				COUNT(*) FILTER (WHERE ended IS NULL AND heard > $3) > 0,
				EXISTS (SELECT 1 FROM calls WHERE ended IS NULL AND heard > $3),
				COALESCE((SELECT provider || '/' || model FROM calls WHERE edict = $1 AND agent = $2 ORDER BY seq DESC LIMIT 1), '')
			FROM calls WHERE edict = $1`, call.Edict, call.Agent, heartbeatCutoff)
		t.scan([]any{&ledger.DaySpend.Calls, &ledger.DaySpend.Tokens, &ledger.DaySpend.Cost},
			`SELECT COALESCE(MAX(calls), 0), COALESCE(MAX(tokens), 0), COALESCE(MAX(cost), 0) FROM days WHERE day = $1`, formatDay(call.StartedAt))
		var events []edict.Event
		if t.err == nil {
			var admitErr error
			events, admitErr = admit(ledger)
			t.err = cmp.Or(t.err, admitErr)
		}
		t.addEvents(call.Edict, events)
		t.chargeDay(call, call.Reserved)
		t.exec(`INSERT INTO calls (seq, edict, job, home, agent, stage, step, provider, model, started, heard, prompt_size, cost, charged_tokens, charged_cost)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10, $11, $12, $13, $14)`,
			call.Seq, call.Edict, call.Job, call.Home, call.Agent, call.Stage, call.Step, call.Provider, call.Model,
			call.StartedAt.UnixMicro(), call.PromptTokens, call.Usage.Cost, call.Reserved.Tokens, call.Reserved.Cost)
	})
}

// Settle records the final usage of a call that returned no reply, or whose reply is not saved.
func (s CallStore) Settle(ctx context.Context, call Call, events ...edict.Event) error {
	return s.db.writeWithRetry(ctx, func(t *tx) { t.settleCall(call, events) })
}

// Heartbeat records that the calls with seqs are still open.
func (s CallStore) Heartbeat(ctx context.Context, seqs []int64) error {
	list, args := buildInList(seqs, 1)
	return s.db.exec(ctx, `UPDATE calls SET heard = $1 WHERE ended IS NULL AND seq IN (`+list+`)`, append([]any{time.Now().UnixMicro()}, args...)...)
}

// CloseAbandoned closes the calls that a dead process of home left open, and any call with no heartbeat for
// abandonedCallTimeout. Their usage is unknown, so they stay charged at their reserved maximum.
func (s CallStore) CloseAbandoned(ctx context.Context, home string) error {
	return s.db.exec(ctx, `UPDATE calls SET ended = started, input_tokens = prompt_size, estimated = 1 WHERE ended IS NULL AND (home = $1 OR heard < $2)`,
		home, time.Now().Add(-abandonedCallTimeout).UnixMicro())
}

// settleCall is idempotent. A call that was marked as abandoned can still be settled.
func (t *tx) settleCall(call Call, events []edict.Event) {
	usage := call.Usage
	spent := edict.Spend{Calls: 1, Tokens: usage.Tokens()}
	if call.isUnserved() {
		spent.Calls = 0
	}
	if usage.Cost != nil {
		spent.Cost = *usage.Cost
	}
	if t.exec(`UPDATE calls SET ended = $2, fault = $3, input_tokens = $4, output_tokens = $5, cached_tokens = $6, cost = $7,
			estimated = $8, charged_tokens = $9, charged_cost = $10, cache_write_tokens = $11 WHERE seq = $1 AND (ended IS NULL OR ended = started)`,
		call.Seq, max(time.Now().UnixMicro(), call.StartedAt.UnixMicro()+1), call.FailureKind, usage.InputTokens, usage.OutputTokens, usage.CachedTokens, usage.Cost,
		boolToInt(usage.Estimated), spent.Tokens, spent.Cost, usage.CacheWriteTokens) {
		t.addEvents(call.Edict, events)
		t.chargeDay(&call, spent.Sub(call.Reserved))
		t.commit.Calls = append(t.commit.Calls, SettledCall{call, call.FailureKind == "" && len(events) > 0 && events[0].Kind == edict.EventFailure})
	}
}

func (t *tx) chargeDay(call *Call, amount edict.Spend) {
	t.exec(`INSERT INTO days (day, calls, tokens, cost) VALUES ($1, $2, $3, $4) ON CONFLICT (day) DO UPDATE
		SET calls = days.calls + $2, tokens = days.tokens + $3, cost = days.cost + $4`, formatDay(call.StartedAt), amount.Calls, amount.Tokens, amount.Cost)
}

// formatDay uses the worker's own clock and time zone.
func formatDay(t time.Time) string { return t.Format(time.DateOnly) }

// ListFailed returns the failed calls of job, oldest first.
func (s CallStore) ListFailed(ctx context.Context, id edict.ID, job string) ([]Call, error) {
	return s.db.queryAll(ctx, func(rows *sql.Rows, c *Call) error {
		return rows.Scan(&c.Provider, &c.Model, &c.FailureKind, &c.PromptTokens)
	}, `SELECT provider, model, fault, prompt_size FROM calls WHERE edict = $1 AND job = $2 AND fault <> '' ORDER BY seq`, id, job)
}

// ListRemoteOpen returns the open calls of the workers of homes other than home.
func (s CallStore) ListRemoteOpen(ctx context.Context, home string) ([]Call, error) {
	scan := func(rows *sql.Rows, c *Call) error {
		var started int64
		err := rows.Scan(&c.Edict, &c.Agent, &c.Stage, &c.Step, &started)
		c.StartedAt = time.UnixMicro(started)
		return err
	}
	return s.db.queryAll(ctx, scan, `SELECT edict, agent, stage, step, started FROM calls WHERE ended IS NULL AND heard > $1 AND home <> $2`,
		time.Now().Add(-CallHeartbeatTimeout).UnixMicro(), home)
}
