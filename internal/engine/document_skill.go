package engine

import (
	"context"
	"fmt"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/tools/skills"
)

// storeDocumentSkill stores the files of the built-in document skill, and returns the skill for a roster.
func (e *Engine) storeDocumentSkill(ctx context.Context) (*agents.Skill, error) {
	builtin, err := skills.LoadDocumentSkill()
	if err != nil {
		return nil, fmt.Errorf("load the document skill: %w", err)
	}
	files, err := e.storeSkillFiles(ctx, builtin.Digest, func() ([]skills.File, error) { return builtin.Files, nil })
	return &agents.Skill{
		Name: builtin.Name, Description: builtin.Description, Files: files, Spec: builtin.Spec, Digest: builtin.Digest, Packages: builtin.Packages,
	}, err
}

// listSkillPackages returns the packages that the skills of steps import.
func listSkillPackages(roster *agents.Roster, steps edict.Steps) (packages edict.Packages) {
	for i := range steps {
		if agent := roster.GetStepAgent(&steps[i]); agent != nil {
			for _, skill := range agent.Skills {
				packages = edict.MergePackages(packages, skill.Packages)
			}
		}
	}
	return packages
}
