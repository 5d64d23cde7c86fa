package edict

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"sansheng/internal/i18n"
)

// Report is a step's result: the ministry's text, and the checks and sources that the court recorded.
type Report struct {
	Text   string  `json:"text"`
	Checks []Check `json:"checks,omitempty"`
	// Findings are those that remained when the step ended.
	Findings []Finding `json:"findings,omitempty"`
	// Sources and Commands include those of the step's earlier runs. Each of Commands is the hash of a [CommandLog].
	Sources  []Source `json:"sources,omitempty"`
	Commands []Hash   `json:"commands,omitempty"`
	// Packages are those that the step has added, in this run and in earlier ones.
	Packages Packages `json:"packages,omitempty"`
	// SkillProposals are pending until the edict ends. They include those of the step's earlier runs.
	SkillProposals []SkillProposal `json:"skill_proposals,omitempty"`
	// Session is set if a coding agent did the step. Rework continues it.
	Session AgentSession `json:"session,omitzero"`
}

// AgentSession is a coding agent's own conversation.
type AgentSession struct {
	Executor string `json:"executor"`
	ID       string `json:"id,omitempty"`
	// State is the files in which the agent keeps the session, and Plan is the plan that the session has been shown.
	State Hash `json:"state,omitempty"`
	Plan  Hash `json:"plan,omitempty"`
}

// CommandLog is what one run of a step asked of commands and external tools, and what they returned.
type CommandLog struct {
	Entries []CommandEntry `json:"entries"`
	// AuthoredText has the text that the model itself wrote into each file, by path.
	AuthoredText map[string]string `json:"authored,omitempty"`
}

// CommandEntry is one call of run, an MCP tool or a skill agent.
type CommandEntry struct {
	Tool   string `json:"tool"`
	Input  string `json:"input"`
	Output string `json:"output"`
	// FollowsDocument is set if the model had written a prose file earlier in the same conversation.
	FollowsDocument bool `json:"follows_document,omitempty"`
}

// Source is a page as it was when a step fetched it.
type Source struct {
	URL       string    `json:"url"`
	Title     string    `json:"title,omitempty"`
	FetchedAt time.Time `json:"fetched"`
	// Raw is the bytes that were served, and Text the Markdown that the agent read.
	Raw  Hash `json:"raw"`
	Text Hash `json:"text"`
}

// Checklist is the ten points on which every plan is reviewed, in the order of the review form.
var Checklist = []string{
	"technical", "resources", "time", "dependencies",
	"security", "compliance", "dependency_risk",
	"edge_cases", "error_handling", "rollback",
}

// Review is 门下省's verdict on a plan.
type Review struct {
	Checklist  map[string]bool `json:"checklist"`
	Objections []string        `json:"objections"`
	Approved   bool            `json:"approved"`
}

// ListObjections returns the objections, followed by the checklist points that the plan failed.
func (r Review) ListObjections(lang i18n.Lang) []string {
	var failed []string
	for _, point := range slices.Sorted(maps.Keys(r.Checklist)) {
		if !r.Checklist[point] {
			failed = append(failed, cmp.Or(i18n.DocChecklistLabels[point].Format(lang), point))
		}
	}
	if failed == nil {
		return r.Objections
	}
	return append(slices.Clip(r.Objections), i18n.PointsFailed.Format(lang, i18n.JoinList(lang, failed)))
}

// Inspection is 门下省's verdict on the result. It accepts the result unless it has Rework or IsIncomplete.
type Inspection struct {
	Summary string   `json:"summary"`
	Rework  []Rework `json:"rework,omitempty"`
	// IsIncomplete is set if the result falls short and rework cannot help.
	IsIncomplete bool `json:"incomplete,omitempty"`
}

// Rework requests that one step run again.
type Rework struct {
	Step   StepID `json:"step"`
	Reason string `json:"reason"`
}
