package edict

import "strings"

// OrgID identifies a persistent organisation.
type OrgID string

// Master is the only agent that is in every organisation, above its executives.
const Master AgentID = "master"

// The executives that every organisation has, by their ids within it.
const (
	CEO = "ceo"
	CTO = "cto"
	COO = "coo"
)

// AgentID returns the court-wide ID of the organisation's member. No ministry ID contains a dot.
func (o OrgID) AgentID(member string) AgentID {
	if member == string(Master) {
		return Master
	}
	return AgentID(string(o) + "." + member)
}

// SplitMember is the inverse of [OrgID.AgentID]. It reports false for the Master and for the court's own agents.
func (id AgentID) SplitMember() (OrgID, string, bool) {
	org, member, found := strings.Cut(string(id), ".")
	return OrgID(org), member, found
}

// Purpose is the kind of an organisation's edict.
type Purpose string

// The purposes of an organisation's edicts.
const (
	// PurposeFounding has the Master write a charter, the CEO a strategy, and the COO the roles and the pipeline.
	PurposeFounding Purpose = "founding"
	// PurposeRun executes the pipeline once, as the edict's plan.
	PurposeRun Purpose = "run"
	// PurposeAlignment has the Master compare results with the charter and propose changes.
	PurposeAlignment Purpose = "alignment"
	// PurposeSkill has the COO write a skill agent, or a new version of one.
	PurposeSkill Purpose = "skill"
)

// The stages that only an organisation has.
const (
	StageCharter Stage = "charter"
	StageReflect Stage = "reflect"
	// StageCXOReview is one executive's review of another's proposal.
	StageCXOReview Stage = "counsel"
)

// OrgBinding binds an edict to an organisation, whose agents then hold the offices under the usual rules.
type OrgBinding struct {
	ID      OrgID   `json:"id"`
	Purpose Purpose `json:"purpose"`
	// Version is the organisation's version. It is 0 in a founding edict, which creates the first versions.
	Version int `json:"version,omitempty"`
	// Number is the run number. Inputs holds the user's inputs to this run, so that it can be repeated.
	Number int  `json:"number,omitempty"`
	Inputs Hash `json:"inputs,omitempty"`
}

// ModifiesOrg reports whether the edict's purpose is to change its organisation.
func (b OrgBinding) ModifiesOrg() bool {
	return b.Purpose == PurposeFounding || b.Purpose == PurposeAlignment || b.Purpose == PurposeSkill
}

var memberByOffice = map[AgentID]string{Taizi: string(Master), Zhongshu: CEO, Menxia: CTO, Shangshu: COO}

// ResolveOffice returns the agent that holds office in this edict. Any other agent ID is returned unchanged.
func (r *Record) ResolveOffice(office AgentID) AgentID {
	if member, ok := memberByOffice[office]; ok && r.Request.Org.ID != "" {
		return r.Request.Org.ID.AgentID(member)
	}
	return office
}

// NeedsCharter reports whether the Master has yet to write the charter.
func (r *Record) NeedsCharter() bool {
	return r.Request.Org.Purpose == PurposeFounding && r.Charter == ""
}

// FindGatedStep returns the finished step that awaits the user's approval at its gate, or nil.
func (r *Record) FindGatedStep() *Step {
	if step := r.Steps.Get(r.StepAwaitingRuling); step != nil && step.IsWaitingAtGate() {
		return step
	}
	return nil
}
