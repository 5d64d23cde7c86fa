package api

import (
	"context"
	"net/url"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/tools/skills"
)

type skillQuery struct {
	Agent  edict.AgentID `query:"agent"  doc:"Only those that this agent has"`
	Remote bool          `query:"remote" doc:"Only those that came from elsewhere"`
}

type skillPath struct {
	Name  string        `path:"name"`
	Agent edict.AgentID `query:"agent" doc:"Left out for a shared skill"`
}

type newSkill struct {
	Source      string        `json:"source"                doc:"An http or https address: a SKILL.md, a zip or a git repository"`
	Name        string        `json:"name,omitempty"`
	Description string        `json:"description,omitempty"`
	Agent       edict.AgentID `json:"agent,omitempty"       doc:"Left out, every agent gets it"`
}

type skillCollection struct {
	Source string          `json:"source" doc:"The http or https address of a git repository"`
	Agents []edict.AgentID `json:"agents,omitempty"`
}

type skillList struct {
	Skills []skills.Skill `json:"skills"`
}

type success struct {
	OK bool `json:"ok"`
}

// remoteSkill is a skill in the format that scripts for cft0808/edict use.
type remoteSkill struct {
	Agent       edict.AgentID `json:"agentId"`
	Name        string        `json:"skillName"`
	Source      string        `json:"sourceUrl"`
	Description string        `json:"description,omitempty"`
}

type remoteSkills struct {
	OK     bool          `json:"ok"`
	Skills []remoteSkill `json:"remoteSkills"`
	Count  int           `json:"count"`
}

func (a *api) registerSkills() {
	a.handle("GET /api/v1/skills", "list-skills", "List skills", func(_ context.Context, in *skillQuery) (skillList, error) {
		all, err := a.court.Skills.List(in.Agent, in.Remote)
		return skillList{all}, err
	})
	a.handle("GET /api/v1/skills/{name}", "get-skill", "Read a skill", func(_ context.Context, in *skillPath) (court.SkillText, error) {
		return a.court.Skills.Get(in.Agent, in.Name)
	})
	a.handle("POST /api/v1/skills", "add-skill", "Install a skill", func(ctx context.Context, in *struct{ Body newSkill }) (skills.Skill, error) {
		return a.addSkill(ctx, in.Body)
	})
	a.handle("POST /api/v1/skills/import", "import-skills", "Install every skill of a repository", func(ctx context.Context, in *struct{ Body skillCollection }) (court.SkillImportResult, error) {
		if err := validateWebSource(in.Body.Source); err != nil {
			return court.SkillImportResult{}, err
		}
		return a.court.Skills.Import(ctx, in.Body.Source, in.Body.Agents)
	})
	a.handle("POST /api/v1/skills/{name}/update", "update-skill", "Fetch a skill again", func(ctx context.Context, in *skillPath) (skills.UpdateResult, error) {
		return a.court.Skills.Update(ctx, in.Agent, in.Name)
	})
	a.handle("DELETE /api/v1/skills/{name}", "remove-skill", "Remove a skill that came from elsewhere", func(_ context.Context, in *skillPath) (success, error) {
		return success{true}, a.court.Skills.Remove(in.Agent, in.Name)
	})

	a.handle("POST /api/add-remote-skill", "add-remote-skill", "Install a skill, as cft0808/edict does", func(ctx context.Context, in *struct{ Body remoteSkill }) (success, error) {
		_, err := a.addSkill(ctx, newSkill{Source: in.Body.Source, Name: in.Body.Name, Description: in.Body.Description, Agent: in.Body.Agent})
		return success{true}, err
	})
	a.handle("GET /api/remote-skills-list", "list-remote-skills", "List skills from elsewhere, as cft0808/edict does", func(context.Context, *noInput) (remoteSkills, error) {
		all, err := a.court.Skills.List("", true)
		list := remoteSkills{OK: true, Skills: make([]remoteSkill, len(all)), Count: len(all)}
		for i, skill := range all {
			list.Skills[i] = remoteSkill{skill.Agent, skill.Name, skill.Origin.Source, skill.Description}
		}
		return list, err
	})
}

func (a *api) addSkill(ctx context.Context, skill newSkill) (skills.Skill, error) {
	if err := validateWebSource(skill.Source); err != nil {
		return skills.Skill{}, err
	}
	return a.court.Skills.Add(ctx, skills.AddRequest(skill))
}

// validateWebSource rejects a source that would be read from the local file system, or with the host's SSH keys.
func validateWebSource(source string) error {
	if parsed, err := url.Parse(source); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return i18n.WebSourceNotHTTP.Invalid()
	}
	return nil
}
