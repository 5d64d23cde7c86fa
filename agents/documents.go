package agents

import (
	"path"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/tools"
)

// ritesMinistry writes documents, and so has the document skill although it cannot run commands.
const ritesMinistry edict.AgentID = "libu"

// documentExtensions are those of the outputs that the document skill builds.
var documentExtensions = []string{".docx", ".xlsx", ".pptx", ".pdf", ".png"}

// CanBuildDocuments reports whether agent gets the document skill for a step that needs it. A skill of the same name replaces it.
func (r *Roster) CanBuildDocuments(agent *Agent) bool {
	if r.DocumentSkill == nil || agent == nil || !agent.Ministry {
		return false
	}
	isReplaced := slices.ContainsFunc(agent.Skills, func(skill Skill) bool { return skill.Name == r.DocumentSkill.Name })
	return !isReplaced && (slices.Contains(agent.Tools, tools.Run) || agent.ID == ritesMinistry && slices.Contains(agent.Tools, "write_file"))
}

// GetStepAgent returns the ministry of step, or nil. It has the document skill only if the step has such an output, so that other
// steps do not pay for the skill's text and packages.
func (r *Roster) GetStepAgent(step *edict.Step) *Agent {
	agent := r.Get(step.Ministry)
	isDocument := func(output string) bool {
		return slices.Contains(documentExtensions, strings.ToLower(path.Ext(output)))
	}
	if !r.CanBuildDocuments(agent) || !slices.ContainsFunc(step.Outputs, isDocument) {
		return agent
	}
	extended := *agent
	extended.Skills = append(slices.Clip(agent.Skills), *r.DocumentSkill)
	return &extended
}
