package court

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/tools/acp"
	"sansheng/internal/tools/sandbox"
)

// codingAgentProbeTimeout is generous, because an agent needs up to 10 CPU-seconds to start.
const codingAgentProbeTimeout = 90 * time.Second

// SetupMinistry is the ministry that setup offers a coding agent for.
const SetupMinistry edict.AgentID = "bingbu"

// CodingAgentChoices is what setup can say about coding agents.
type CodingAgentChoices struct {
	Installed []string
	// Offered lists those of Installed that [SetupMinistry] may use with its provider. It is empty if that ministry has an executor.
	Offered []string
}

// ListCodingAgents finds the coding agents that are visible in the sandbox, without starting them.
func (s *AdminService) ListCodingAgents(ctx context.Context) (choices CodingAgentChoices, err error) {
	settings, err := s.settings.Reload()
	if err != nil {
		return choices, err
	}
	box := engine.NewSandbox(settings)
	_, api := getProviderAPI(settings, SetupMinistry)
	for _, name := range acp.ListAgentNames(&settings.File) {
		agent, err := acp.FindAgent(&settings.File, name)
		if err != nil || agent.CheckInstalled(ctx, box) != nil {
			continue
		}
		choices.Installed = append(choices.Installed, name)
		if len(settings.Agents[SetupMinistry].Executors) == 0 && agent.SupportsAPI(api) && checkSetupExecutor(settings, name) == nil {
			choices.Offered = append(choices.Offered, name)
		}
	}
	return choices, ctx.Err()
}

// SetCodingAgent saves name as the executor of [SetupMinistry].
func (s *AdminService) SetCodingAgent(name string) error {
	settings, err := s.settings.Reload()
	if err != nil {
		return err
	}
	if err := checkSetupExecutor(settings, name); err != nil {
		return err
	}
	return settings.SetExecutor(SetupMinistry, name)
}

// checkSetupExecutor returns an error if the settings would be invalid with name as the executor of [SetupMinistry].
func checkSetupExecutor(settings *config.Settings, name string) error {
	preview, overrides := *settings, settings.Agents[SetupMinistry]
	overrides.Executors = config.ExecutorNames{name}
	preview.Agents = map[edict.AgentID]config.Agent{}
	maps.Copy(preview.Agents, settings.Agents)
	preview.Agents[SetupMinistry] = overrides
	_, err := agents.Load(&preview, i18n.English)
	return err
}

// getProviderAPI returns the name and the wire format of the provider of id's first model.
func getProviderAPI(settings *config.Settings, id edict.AgentID) (name string, api llm.API) {
	name = settings.GetModelConfigs(id)[0].Provider
	provider, _, _ := settings.ResolveProvider(name) // an error concerns the key or the headers, which the model probes report
	return name, cmp.Or(llm.API(provider.API), llm.GetDefaultAPI(provider.BaseURL))
}

// probeCodingAgents probes all coding agents concurrently. It reports those that are installed or that the settings use.
func probeCodingAgents(ctx context.Context, settings *config.Settings, box *sandbox.Sandbox, lang i18n.Lang, report func(name, detail string, err error)) {
	names := acp.ListAgentNames(&settings.File)
	details, errs := make([]string, len(names)), make([]error, len(names))
	var probes sync.WaitGroup
	for index, name := range names {
		probes.Go(func() { details[index], errs[index] = probeCodingAgent(ctx, settings, box, name, lang) })
	}
	probes.Wait()
	for index, name := range names {
		switch err := errs[index]; {
		case err == nil || len(listExecutorUsers(settings, name)) > 0:
			report("executor "+name, details[index], err)
		case !i18n.CodingAgentNotInstalled.Is(err):
			report("executor "+name, i18n.CodingAgentUnused.Format(lang, i18n.LocalizeError(err, lang)), nil)
		}
	}
}

// probeCodingAgent returns the agent's version, and a warning for each of its users whose provider has another wire format.
func probeCodingAgent(ctx context.Context, settings *config.Settings, box *sandbox.Sandbox, name string, lang i18n.Lang) (string, error) {
	agent, err := acp.FindAgent(&settings.File, name)
	if err != nil {
		return "", err
	}
	description, err := agent.Probe(ctx, box, codingAgentProbeTimeout)
	if err != nil {
		return "", err
	}
	details := []string{description}
	for _, id := range listExecutorUsers(settings, name) {
		if provider, api := getProviderAPI(settings, id); !agent.SupportsAPI(api) {
			details = append(details, i18n.CodingAgentAPIMismatch.Format(lang, agent.APIs[0], provider, id, api))
		}
	}
	return strings.Join(details, "; "), nil
}

// listExecutorUsers returns the sorted ids of the agents whose executors include name.
func listExecutorUsers(settings *config.Settings, name string) []edict.AgentID {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(settings.Agents)), func(id edict.AgentID) bool {
		return !slices.Contains(settings.Agents[id].Executors, name)
	})
}
