package court

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.temporal.io/sdk/client"

	"sansheng/internal/edict"
	"sansheng/internal/engine"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/tools/mcp"
)

const healthCheckTimeout = 10 * time.Second

// Finding is the result of one probe. A failure's Detail includes its fix.
type Finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail,omitempty"`
}

// newFindingReporter returns a function that passes the result of a probe to report, in lang.
func newFindingReporter(lang i18n.Lang, report func(Finding)) func(name, detail string, err error) {
	return func(name, detail string, err error) {
		if err != nil {
			detail = i18n.LocalizeError(err, lang)
		}
		report(Finding{Name: name, OK: err == nil, Detail: detail})
	}
}

// RunDiagnostics sends a real request to each configured model, then probes the other components. It calls report with each
// finding as it arrives.
func (s *AdminService) RunDiagnostics(ctx context.Context, lang i18n.Lang, report func(Finding)) {
	reportProbe := newFindingReporter(lang, report)
	settings, roster, err := s.agents.LoadRoster(lang)
	reportProbe("settings", string(s.settings.Home), err)
	if err != nil {
		return
	}
	var ids []edict.AgentID
	var patterns []string
	for _, agent := range roster.Agents {
		ids = append(ids, agent.ID)
		patterns = append(patterns, settings.Agents[agent.ID].MCP...)
	}
	s.caller.Probe(ctx, settings, ids, reportProbe)
	if len(patterns) > 0 {
		servers := mcp.NewPool(settings.Home, settings.Env)
		tools, err := servers.ListGrantedTools(ctx, patterns)
		reportProbe("mcp", fmt.Sprint(len(tools), " ", i18n.ColTools.Format(lang)), err)
		_ = servers.Close()
	}
	s.probeChannels(ctx, settings, reportProbe)
	box := engine.NewSandbox(settings)
	err = box.CheckReady(ctx)
	reportProbe("sandbox", "", err)
	if err == nil {
		probeCodingAgents(ctx, settings, box, lang, reportProbe)
	}
	reportProbe("temporal", settings.Temporal, s.probeTemporal(ctx))
	reportProbe("store", "", s.probeStore(ctx))
}

func (s *AdminService) probeTemporal(ctx context.Context) error {
	temporal, err := s.engine.Connect(ctx, ModeControl)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, healthCheckTimeout)
	defer cancel()
	if _, err := temporal.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
		return i18n.CourtUnreachable.Err(err)
	}
	return nil
}

// probeStore reads and writes the store.
func (s *AdminService) probeStore(ctx context.Context) error {
	_, err := s.store.List(ctx, store.Filter{Limit: 1})
	if err := cmp.Or(err, s.store.PutBlobs(ctx, []byte(time.Now().Format(time.DateOnly)))); err != nil {
		return i18n.StoreUnusable.Err(err)
	}
	return nil
}
