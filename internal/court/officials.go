package court

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"

	"sansheng/internal/edict"
	"sansheng/internal/engine"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

// OfficialService reports the agents' health, usage and work.
type OfficialService struct {
	store  *store.Store
	reader *snapshot.Reader
	engine Engine
	homeID string

	records *RecordService
	agents  *AgentService
}

// Health is an agent's current status.
type Health string

// An agent is stalled when its work has produced no output for stallTimeout, and offline when no worker is polling.
const (
	HealthWorking Health = "working"
	HealthIdle    Health = "idle"
	HealthStalled Health = "stalled"
	HealthOffline Health = "offline"
)

const (
	// UsageDayCount is how many days an official's usage covers.
	UsageDayCount = 14
	// VetoRateWindow is how many of the latest edicts an official's veto rate covers.
	VetoRateWindow = 100

	stallTimeout       = 3 * time.Minute
	pollerQueryTimeout = 5 * time.Second
	// pollerTTL exceeds the duration of a Temporal long poll, so that an idle worker still counts as active.
	pollerTTL       = 2 * time.Minute
	maxModelChanges = 100
)

// Official is an agent with its health and statistics.
type Official struct {
	AgentView
	Health Health                `json:"health"`
	Work   []engine.TurnProgress `json:"work,omitempty"`
	// Usage is the sum of DailyUsage, whose last element is today.
	Usage      edict.Usage   `json:"usage"`
	DailyUsage []edict.Usage `json:"days"`
	// ReviewedCount counts the drafts that an office wrote or reviewed, or a ministry's inspected results. RejectedCount
	// counts those that were vetoed or returned for rework.
	ReviewedCount int `json:"judged"`
	RejectedCount int `json:"returned"`
}

// List returns every agent with its health and statistics.
func (s *OfficialService) List(ctx context.Context, lang i18n.Lang) ([]Official, error) {
	views, err := s.agents.List(lang)
	if err != nil {
		return nil, err
	}
	officials, byID := make([]Official, len(views)), map[edict.AgentID]*Official{}
	for i, view := range views {
		officials[i] = Official{AgentView: view, DailyUsage: make([]edict.Usage, UsageDayCount)}
		byID[view.ID] = &officials[i]
	}
	for _, fill := range []func(context.Context, map[edict.AgentID]*Official) error{s.fillHealth, s.fillUsage, s.fillVerdicts} {
		if err := fill(ctx, byID); err != nil {
			return nil, err
		}
	}
	return officials, nil
}

func (s *OfficialService) fillHealth(ctx context.Context, officials map[edict.AgentID]*Official) error {
	calls, err := s.store.Calls.ListRemoteOpen(ctx, s.homeID)
	activeWork := s.records.ListActiveWork("")
	for _, call := range calls {
		activeWork = append(activeWork, engine.TurnProgress{Edict: call.Edict, Agent: call.Agent, Stage: call.Stage, Step: call.Step, StartTime: call.StartedAt, LastActivityTime: call.StartedAt})
	}
	for _, work := range activeWork {
		if official := officials[work.Agent]; official != nil {
			work.Text = ""
			official.Work = append(official.Work, work)
		}
	}
	hasPollers := s.hasActivePollers(ctx)
	for _, official := range officials {
		official.Health = getHealth(official.Work, hasPollers, time.Now())
	}
	return err
}

func getHealth(work []engine.TurnProgress, hasPollers bool, now time.Time) Health {
	switch {
	case slices.ContainsFunc(work, func(w engine.TurnProgress) bool { return now.Sub(w.LastActivityTime) > stallTimeout }):
		return HealthStalled
	case len(work) > 0:
		return HealthWorking
	case hasPollers:
		return HealthIdle
	}
	return HealthOffline
}

// hasActivePollers reports whether any worker has polled Temporal within pollerTTL.
func (s *OfficialService) hasActivePollers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, pollerQueryTimeout)
	defer cancel()
	temporal, err := s.engine.Connect(ctx, ModeControl)
	if err != nil {
		return false
	}
	queue, _ := temporal.DescribeTaskQueue(ctx, edict.TaskQueue, enums.TASK_QUEUE_TYPE_ACTIVITY) // an error counts as no pollers
	return slices.ContainsFunc(queue.GetPollers(), func(p *taskqueue.PollerInfo) bool {
		return time.Since(p.GetLastAccessTime().AsTime()) < pollerTTL
	})
}

func (s *OfficialService) fillUsage(ctx context.Context, officials map[edict.AgentID]*Official) error {
	year, month, day := time.Now().Date()
	days, err := s.store.Calls.ListDailyUsage(ctx, time.Date(year, month, day-UsageDayCount+1, 0, 0, 0, 0, time.Local))
	for _, dayUsage := range days {
		if official := officials[dayUsage.Agent]; official != nil {
			AddUsage(&official.DailyUsage[min(dayUsage.DayIndex, UsageDayCount-1)], dayUsage.Usage)
			AddUsage(&official.Usage, dayUsage.Usage)
		}
	}
	return err
}

// AddUsage adds part's calls, tokens and cost to sum. The total cost is unknown if any part's cost is.
func AddUsage(sum *edict.Usage, part edict.Usage) {
	switch {
	case part.Calls == 0:
	case sum.Calls == 0 || part.Cost == nil:
		sum.Cost = part.Cost
	case sum.Cost != nil:
		sum.Cost = new(*sum.Cost + *part.Cost)
	}
	sum.Calls += part.Calls
	sum.InputTokens += part.InputTokens
	sum.OutputTokens += part.OutputTokens
	sum.Estimated = sum.Estimated || part.Estimated
}

func (s *OfficialService) fillVerdicts(ctx context.Context, officials map[edict.AgentID]*Official) error {
	entries, err := s.store.List(ctx, store.Filter{Limit: VetoRateWindow})
	countVerdict := func(id edict.AgentID, isRejected bool) {
		if official := officials[id]; official != nil {
			official.ReviewedCount++
			if isRejected {
				official.RejectedCount++
			}
		}
	}
	for _, entry := range entries {
		snap := s.reader.Open(ctx, entry.Record)
		for i := range snap.Drafts {
			if review := snap.LoadReview(&snap.Drafts[i]); review != nil {
				countVerdict(edict.Zhongshu, !review.Approved)
				countVerdict(edict.Menxia, !review.Approved)
			}
		}
		for _, inspection := range snap.Inspections {
			for _, step := range snap.Steps {
				countVerdict(step.Ministry, slices.ContainsFunc(inspection.Rework, func(r edict.Rework) bool { return r.Step == step.ID }))
			}
		}
		if snap.Err() != nil {
			return snap.Err()
		}
	}
	return err
}
