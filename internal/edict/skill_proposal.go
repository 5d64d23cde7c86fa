package edict

// SkillProposal is a skill agent that has passed its tests and the CTO's review, and that the user's approval installs.
type SkillProposal struct {
	Name   string  `json:"name"`
	Author AgentID `json:"author"`
	// AuthorReads lists the reference files and directories that the author's stage can read. It is empty if the stage can read all.
	AuthorReads []string `json:"author_reads,omitempty"`
	// Grantees are the roles that receive the skill, by their IDs within the organisation.
	Grantees []string `json:"grantees,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	// Files is the tree of the skill's files, and Digest is their version in the skill library.
	Files  Hash `json:"files,omitempty"`
	Digest Hash `json:"digest,omitempty"`
	// BaseDigest is the installed version that the proposal replaces. It is empty for a new skill.
	BaseDigest Hash `json:"base_digest,omitempty"`
	// Document is the text that the user approves: the grants, the test results and the diff.
	Document Hash `json:"document,omitempty"`
	// IsWithdrawn marks a transcript entry that cancels the earlier proposal with the same Name.
	IsWithdrawn bool `json:"withdrawn,omitempty"`
}

// ListProposingSkills returns the finished steps whose reports have skill proposals.
func (s Steps) ListProposingSkills() (steps Steps) {
	for _, step := range s {
		if step.State == StepDone && step.ProposesSkills {
			steps = append(steps, step)
		}
	}
	return steps
}
