// Package agents defines the court as data: its agents, and their permissions, prompts and reply formats.
//
//	roster, err := agents.Load(settings, i18n.Chinese)
//	system := roster.Get(edict.Menxia).RenderPrompt(edict.StageReview, roster)
//
// The built-in court is roster.yaml, personas/ and prompts/. The user's home overrides it.
package agents

import (
	"embed"
	"slices"
	"strings"
	"sync"
	"text/template"

	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/tools/mcp"
	"sansheng/internal/tools/skillagent"
	"sansheng/internal/tools/skills"
)

//go:embed roster.yaml personas prompts
var builtInFS embed.FS

// Roster is the whole court in one language. A snapshot is stored with each approved plan.
type Roster struct {
	Lang   i18n.Lang `json:"lang"`
	Agents []Agent   `json:"agents"`
	// CanRunCommands is set if the court can run commands, and therefore checks.
	CanRunCommands bool `json:"commands,omitempty"`
	// CanInstallPackages is set if the court can run commands, and the settings allow installation.
	CanInstallPackages bool `json:"installs_packages,omitempty"`
	// DocumentSkill is nil if the court cannot install that skill's packages.
	DocumentSkill *Skill `json:"document_skill,omitempty"`
	// Programs lists the well-known programs that are available to commands.
	Programs string `json:"programs,omitempty"`
	// Org is set if these are an organisation's agents, and not the court's.
	Org *Organisation `json:"org,omitempty"`
}

// Agent is an office or a ministry. It omits the model, which the settings may change at any time.
type Agent struct {
	ID                edict.AgentID   `json:"id"`
	Name              string          `json:"name"`
	Duty              string          `json:"duty"`
	Ministry          bool            `json:"ministry,omitempty"`
	Persona           string          `json:"persona"`
	Tools             []string        `json:"tools"`
	AllowedRecipients []edict.AgentID `json:"may_address"`
	MaxTurns          int             `json:"max_turns"`
	Skills            []Skill         `json:"skills,omitempty"`
	MCP               []mcp.Tool      `json:"mcp,omitempty"`
	// Methods and Budget are for an organisation's agent.
	Methods []org.Method `json:"methods,omitempty"`
	Budget  edict.Budget `json:"budget,omitzero"`
	// CanWriteSkills grants an organisation's agent the tool propose_skill.
	CanWriteSkills bool `json:"writes_skills,omitempty"`
}

// Skill is a skill as of the roster's creation.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Files is a tree in the store.
	Files edict.Hash `json:"files"`
	// Spec is set if the agent can call the skill as a tool, and Digest is then the version that it calls.
	Spec   *skillagent.Spec `json:"spec,omitempty"`
	Digest edict.Hash       `json:"digest,omitempty"`
	// Author is set if an organisation wrote the skill, and limits the permissions of its calls.
	Author *skills.Author `json:"author,omitempty"`
	// Packages are installed for a built-in skill.
	Packages edict.Packages `json:"packages,omitempty"`
}

// Get returns the agent with that id, or nil.
func (r *Roster) Get(id edict.AgentID) *Agent {
	if i := slices.IndexFunc(r.Agents, func(a Agent) bool { return a.ID == id }); i >= 0 {
		return &r.Agents[i]
	}
	return nil
}

// DisplayName returns the display name of an agent or of the user.
func (r *Roster) DisplayName(id edict.AgentID) string {
	if agent := r.Get(id); agent != nil {
		return agent.Name
	}
	if id == edict.Emperor {
		return i18n.Emperor.Format(r.Lang)
	}
	return string(id)
}

// Ministries returns the agents to which a plan can assign a step.
func (r *Roster) Ministries() (ids []edict.AgentID) {
	for _, agent := range r.Agents {
		if agent.Ministry {
			ids = append(ids, agent.ID)
		}
	}
	return ids
}

// PermissionMatrix returns each agent's allowed recipients.
func (r *Roster) PermissionMatrix() edict.PermissionMatrix {
	matrix := edict.PermissionMatrix{}
	for _, agent := range r.Agents {
		matrix[agent.ID] = agent.AllowedRecipients
	}
	return matrix
}

var loadPromptTemplates = sync.OnceValue(func() *template.Template { return template.Must(template.ParseFS(builtInFS, "prompts/*.md")) })

// DelegationStage selects the prompt of a ministry whose executor is a coding agent. Its calls have the stage "execute".
const DelegationStage edict.Stage = "delegate"

// RenderPrompt returns the agent's system message for a stage. It is the same for every edict, so that
// providers can cache it.
func (a *Agent) RenderPrompt(stage edict.Stage, roster *Roster) string {
	var prompt strings.Builder
	prompt.WriteString(a.Persona + "\n\n")
	name := string(stage) + "." + string(roster.Lang) + ".md"
	if roster.Org != nil && loadPromptTemplates().Lookup(string(roster.Org.Purpose)+"-"+name) != nil {
		name = string(roster.Org.Purpose) + "-" + name
	}
	if err := loadPromptTemplates().ExecuteTemplate(&prompt, name, roster); err != nil {
		panic(err) // the templates are built in, and a test runs them all
	}
	return strings.TrimSpace(prompt.String())
}
