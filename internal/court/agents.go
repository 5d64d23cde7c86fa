package court

import (
	"cmp"
	"context"
	"strings"
	"time"

	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/skills"
)

// AgentService loads the roster and configures its agents.
type AgentService struct {
	calls    store.CallStore
	settings *config.Settings
}

// AgentView is an agent's current configuration.
type AgentView struct {
	ID                edict.AgentID   `json:"id"`
	Name              string          `json:"name"`
	Duty              string          `json:"duty"`
	IsMinistry        bool            `json:"ministry"`
	Provider          string          `json:"provider"`
	Model             string          `json:"model"`
	Fallbacks         []string        `json:"fallbacks,omitempty"`
	Tools             []string        `json:"tools"`
	MCP               []string        `json:"mcp,omitempty"`
	AllowedRecipients []edict.AgentID `json:"may_address"`

	// [AgentService.List] omits the following fields.
	Persona        string           `json:"persona,omitempty"`
	Skills         []string         `json:"skills,omitempty"`
	UsageBreakdown []store.UsageRow `json:"spending,omitempty"`
}

// QualifiedModel returns provider/model, or only the provider if Model is empty.
func (a AgentView) QualifiedModel() string { return strings.TrimSuffix(a.Provider+"/"+a.Model, "/") }

// LoadRoster reloads the settings and the roster.
func (s *AgentService) LoadRoster(lang i18n.Lang) (*config.Settings, *agents.Roster, error) {
	return reloadRoster(s.settings.Reload, lang)
}

// LoadRosterForReading is like LoadRoster, but tolerates an invalid config.yaml, so that reads and halts still work.
func (s *AgentService) LoadRosterForReading(lang i18n.Lang) (*config.Settings, *agents.Roster, error) {
	return reloadRoster(s.settings.ReloadForReading, lang)
}

func reloadRoster(reloadSettings func() (*config.Settings, error), lang i18n.Lang) (*config.Settings, *agents.Roster, error) {
	settings, err := reloadSettings()
	if err != nil {
		return nil, nil, err
	}
	roster, err := agents.Load(settings, lang)
	return settings, roster, err
}

// List returns every agent in the roster.
func (s *AgentService) List(lang i18n.Lang) ([]AgentView, error) {
	settings, roster, err := s.LoadRosterForReading(lang)
	if err != nil {
		return nil, err
	}
	views := make([]AgentView, len(roster.Agents))
	for i := range roster.Agents {
		views[i] = newAgentView(settings, &roster.Agents[i])
	}
	return views, nil
}

func newAgentView(settings *config.Settings, agent *agents.Agent) AgentView {
	view := AgentView{
		ID: agent.ID, Name: agent.Name, Duty: agent.Duty, IsMinistry: agent.Ministry, MCP: settings.Agents[agent.ID].MCP,
		Tools: append([]string{}, agent.Tools...), AllowedRecipients: append([]edict.AgentID{}, agent.AllowedRecipients...),
	}
	for i, modelConfig := range settings.GetModelConfigs(agent.ID) {
		if modelConfig.Provider == config.DefaultProvider {
			modelConfig.Model = cmp.Or(modelConfig.Model, settings.Model)
		}
		if i == 0 {
			view.Provider, view.Model = modelConfig.Provider, modelConfig.Model
		} else {
			view.Fallbacks = append(view.Fallbacks, modelConfig.Provider+"/"+modelConfig.Model)
		}
	}
	return view
}

// findAgent looks up an agent by its id, or by its name in lang.
func (s *AgentService) findAgent(id edict.AgentID, lang i18n.Lang) (*config.Settings, *agents.Agent, error) {
	settings, roster, err := s.LoadRosterForReading(lang)
	if err != nil {
		return nil, nil, err
	}
	var ids []edict.AgentID
	for i, agent := range roster.Agents {
		ids = append(ids, agent.ID)
		if strings.EqualFold(string(id), string(agent.ID)) || string(id) == agent.Name {
			return settings, &roster.Agents[i], nil
		}
	}
	return nil, nil, i18n.NoSuchAgent.Invalid(id, i18n.JoinList(i18n.English, ids))
}

// resolveAgentID returns the id of the agent that [AgentService.findAgent] finds.
func (s *AgentService) resolveAgentID(idOrName edict.AgentID, lang i18n.Lang) (edict.AgentID, error) {
	_, agent, err := s.findAgent(idOrName, lang)
	if err != nil {
		return "", err
	}
	return agent.ID, nil
}

// Get returns one agent, with its persona, skills and usage.
func (s *AgentService) Get(ctx context.Context, id edict.AgentID, lang i18n.Lang) (AgentView, error) {
	settings, agent, err := s.findAgent(id, lang)
	if err != nil {
		return AgentView{}, err
	}
	view := newAgentView(settings, agent)
	agentSkills, err := skills.Open(settings.Home).ListForAgent(agent.ID)
	if err != nil {
		return view, err
	}
	for _, skill := range agentSkills {
		view.Skills = append(view.Skills, skill.Name)
	}
	view.Persona = agent.Persona
	view.UsageBreakdown, err = s.calls.ListAgentUsage(ctx, agent.ID)
	return view, err
}

// SetModel sets the model for an agent's subsequent calls. A nil provider leaves the provider unchanged. An empty provider
// or model selects the default.
func (s *AgentService) SetModel(ctx context.Context, id edict.AgentID, provider *string, model string, lang i18n.Lang) (AgentView, error) {
	settings, agent, err := s.findAgent(id, lang)
	if err != nil {
		return AgentView{}, err
	}
	if provider == nil {
		provider = new(settings.Agents[agent.ID].Provider)
	}
	if err := settings.SetModel(agent.ID, strings.TrimSpace(*provider), strings.TrimSpace(model)); err != nil {
		return AgentView{}, err
	}
	updated, err := s.Get(ctx, agent.ID, lang)
	change := store.ModelChange{Time: time.Now().UTC(), Agent: agent.ID, From: newAgentView(settings, agent).QualifiedModel(), To: updated.QualifiedModel()}
	if err == nil && change.From != change.To {
		err = s.calls.AddModelChange(ctx, change)
	}
	return updated, err
}

// ListModelChanges returns the latest model changes, newest first.
func (s *AgentService) ListModelChanges(ctx context.Context) ([]store.ModelChange, error) {
	changes, err := s.calls.ListModelChanges(ctx, maxModelChanges)
	return append([]store.ModelChange{}, changes...), err
}

// SetPersona writes an agent's SOUL.md, which applies to plans approved from now on. A Chinese persona is written to
// SOUL.zh.md, and leaves the English one unchanged.
func (s *AgentService) SetPersona(ctx context.Context, id edict.AgentID, persona string, lang i18n.Lang) (AgentView, error) {
	settings, agent, err := s.findAgent(id, lang)
	if err != nil {
		return AgentView{}, err
	}
	name := i18n.Phrase{En: "SOUL.md", Zh: "SOUL.zh.md"}.Format(lang)
	persona = strings.TrimSpace(textutil.StripControl(persona)) + "\n"
	switch {
	case persona == "\n":
		err = i18n.WebPersonaUnusable.Invalid()
	case len(persona) > agents.MaxPersonaBytes:
		err = i18n.PersonaTooLong.Invalid(name, len(persona), agents.MaxPersonaBytes)
	default:
		err = config.WriteText(settings.Home.Path("agents", string(agent.ID), name), []byte(persona))
	}
	if err != nil {
		return AgentView{}, err
	}
	return s.Get(ctx, agent.ID, lang)
}
