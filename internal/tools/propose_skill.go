package tools

import "context"

// ProposeSkill is the name of the tool with which an organisation's agent submits a skill agent.
const ProposeSkill = "propose_skill"

// SkillProposalRequest is the arguments of [ProposeSkill].
type SkillProposalRequest struct {
	Name     string   `json:"name" jsonschema:"Lower-case ASCII. The name of a skill that your organisation wrote replaces that skill."`
	Reason   string   `json:"reason" jsonschema:"Why, in a sentence, with any figures from skill_stats."`
	Grant    []string `json:"grant,omitempty" jsonschema:"The ids that receive it: your own, or roles that you created. Those who have it keep it."`
	Withdraw bool     `json:"withdraw,omitempty" jsonschema:"Cancel your earlier proposal of this name."`
}

const proposeSkillDescription = `Propose a skill agent: a deterministic script for a job that recurs in every run. The court tests it, the CTO reviews it, and the user approves it; it can be called from the next edict on. It has no network and no packages. First write in skills/NAME/:
- SKILL.md, with "description" in its front matter.
- The script, which reads JSON on stdin and prints one JSON object, and its tests.
- tool.yaml: {command: 'python3 "$SKILL/main.py"', input: JSON Schema of an object, output: JSON Schema of an object}
- tests.yaml: {script: main.py, command: 'python3 "$SKILL/test_main.py"', examples: [{input: {...}, output: {...}, files: {optional path: content}}]}
The tests run in an empty directory, and must fail if the script is broken.`

// NewProposeSkillTool returns the tool [ProposeSkill], which calls propose.
func NewProposeSkillTool(propose func(context.Context, SkillProposalRequest) (string, error)) Tool {
	return withHandler(func(ctx context.Context, _ *ExecutionContext, request SkillProposalRequest) (string, error) {
		return propose(ctx, request)
	}, Tool{Name: ProposeSkill, Slow: true, Description: proposeSkillDescription})
}
