package court

import (
	"cmp"
	"context"
	"slices"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/tools/skills"
)

// SkillService installs and lists skills.
type SkillService struct {
	orgStore store.OrgStore
	settings *config.Settings

	agents *AgentService
}

func (s *SkillService) skillLibrary() *skills.Library { return skills.Open(s.settings.Home) }

// resolveSkillOwner returns the id of the agent that owns a skill. An empty id means all agents.
func (s *SkillService) resolveSkillOwner(id edict.AgentID) (edict.AgentID, error) {
	if id == "" {
		return "", nil
	}
	return s.agents.resolveAgentID(id, i18n.DetectLanguage(string(id)))
}

// List returns the skills, including invalid ones. If agent is set it returns only those available to that agent, and
// if remoteOnly is set, only those installed from a source.
func (s *SkillService) List(agent edict.AgentID, remoteOnly bool) ([]skills.Skill, error) {
	agent, err := s.resolveSkillOwner(agent)
	if err != nil {
		return nil, err
	}
	all, err := s.skillLibrary().List()
	return slices.DeleteFunc(append([]skills.Skill{}, all...), func(skill skills.Skill) bool {
		return remoteOnly && skill.Origin == nil || agent != "" && skill.Agent != "" && skill.Agent != agent
	}), err
}

// Add installs a skill from a directory, a URL or a git repository.
func (s *SkillService) Add(ctx context.Context, request skills.AddRequest) (skill skills.Skill, err error) {
	if request.Agent, err = s.resolveSkillOwner(request.Agent); err != nil {
		return skill, err
	}
	return s.skillLibrary().Add(ctx, request)
}

// SkillImportResult is the outcome of importing a collection of skills.
type SkillImportResult struct {
	Added   []skills.Skill        `json:"added"`
	Skipped []skills.SkippedSkill `json:"skipped"`
}

// Import installs every skill in a git repository or directory, for owners, or for all agents if owners is empty.
func (s *SkillService) Import(ctx context.Context, source string, owners []edict.AgentID) (imported SkillImportResult, err error) {
	owners = slices.Clone(owners)
	for i := range owners {
		if owners[i], err = s.resolveSkillOwner(owners[i]); err != nil {
			return imported, err
		}
	}
	added, skipped, err := s.skillLibrary().Import(ctx, source, owners)
	return SkillImportResult{append([]skills.Skill{}, added...), append([]skills.SkippedSkill{}, skipped...)}, err
}

// Update fetches a skill again, and returns the changes.
func (s *SkillService) Update(ctx context.Context, agent edict.AgentID, name string) (skills.UpdateResult, error) {
	agent, err := s.resolveSkillOwner(agent)
	if err != nil {
		return skills.UpdateResult{}, err
	}
	return s.skillLibrary().Update(ctx, agent, name)
}

// Remove removes a skill that was installed from a source.
func (s *SkillService) Remove(agent edict.AgentID, name string) error {
	agent, err := s.resolveSkillOwner(agent)
	if err != nil {
		return err
	}
	return s.skillLibrary().Remove(agent, name)
}

// SkillText is a skill with its instructions.
type SkillText struct {
	skills.Skill
	// Text is the body of the skill's SKILL.md. Paths lists all of the skill's files.
	Text  string   `json:"text"`
	Paths []string `json:"paths"`
}

// Get returns agent's own skill called name, or the shared skill if agent is empty.
func (s *SkillService) Get(agent edict.AgentID, name string) (SkillText, error) {
	agent, err := s.resolveSkillOwner(agent)
	all, listErr := s.skillLibrary().List()
	if err := cmp.Or(err, listErr); err != nil {
		return SkillText{}, err
	}
	i := slices.IndexFunc(all, func(skill skills.Skill) bool { return skill.Name == name && skill.Agent == agent })
	if i < 0 {
		return SkillText{}, i18n.NoSuchSkill.Err(name)
	}
	result := SkillText{Skill: all[i], Paths: []string{}}
	if result.Err != nil {
		return result, nil // result.Problem explains why the skill has no text
	}
	files, err := result.ReadFiles()
	for _, file := range files {
		result.Paths = append(result.Paths, file.Path)
		if file.Path == skills.ManifestFile {
			result.Text = skills.ExtractBody(file.Data)
		}
	}
	return result, err
}

// SkillAgent is a skill that declares a command, with its usage statistics.
type SkillAgent struct {
	Name        string     `json:"name"`
	Description string     `json:"description"`
	Version     edict.Hash `json:"version"`
	// Problem says in English why the skill cannot be called. Err is the same error, for translation.
	Problem string `json:"problem,omitempty"`
	Err     error  `json:"-"`
	// Stats also covers the skill's earlier versions, latest first.
	Stats []store.SkillStats `json:"uses"`
}

// SkillAgentList is the court's skill agents, by name.
type SkillAgentList struct {
	Skills []SkillAgent `json:"skill_agents"`
}

// ListSkillAgents returns the shared skills that declare a command.
func (s *SkillService) ListSkillAgents(ctx context.Context) (SkillAgentList, error) {
	sharedSkills, err := s.skillLibrary().ListForAgent("")
	stats, statsErr := s.orgStore.ListSkillStats(ctx)
	list := SkillAgentList{Skills: []SkillAgent{}}
	for _, skill := range sharedSkills {
		spec, specErr := skill.LoadSpec()
		agent := SkillAgent{Name: skill.Name, Description: skill.Description, Version: skill.Digest, Err: specErr}
		agent.Stats = slices.DeleteFunc(append([]store.SkillStats{}, stats...), func(use store.SkillStats) bool { return use.Skill != skill.Name })
		if specErr != nil {
			agent.Problem = specErr.Error()
		} else if spec == nil {
			continue
		}
		list.Skills = append(list.Skills, agent)
	}
	return list, cmp.Or(err, statsErr)
}
