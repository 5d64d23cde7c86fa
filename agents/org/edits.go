package org

import (
	"cmp"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// Edit is a request that creates a version.
type Edit interface {
	Request
	// GetReason returns the caller's reason.
	GetReason() string
	// apply takes the caller's ID within the organisation, or [userID].
	apply(c *Chart, caller string) error
}

const userID = string(edict.Emperor)

// ReasonParam is the parameter that every edit has.
type ReasonParam struct {
	Reason string `json:"reason" jsonschema:"Why, in a sentence. It is kept with the change."`
}

// GetReason implements [Edit].
func (r ReasonParam) GetReason() string { return r.Reason }

func (r ReasonParam) check() error { return checkRequiredText("reason", r.Reason, maxDutyBytes) }

// Apply applies edit with caller's permissions, within [Chart.WithEdit]. The court determines caller; it never comes from
// the request. Once the user has approved an organisation, agents can only propose edits.
func (c *Chart) Apply(edit Edit, caller edict.AgentID) error {
	id, err := c.resolveCaller(caller)
	switch {
	case err != nil:
		return err
	case id != userID && c.State != Founding:
		return i18n.OrgOnlyUser.Invalid(c.ID)
	}
	return edit.apply(c, id)
}

// resolveCaller returns caller's ID within the organisation.
func (c *Chart) resolveCaller(caller edict.AgentID) (string, error) {
	switch orgID, id, _ := caller.SplitMember(); {
	case c.State == Dissolved:
		return "", i18n.OrgIsDissolved.Invalid(c.ID)
	case caller == edict.Emperor || caller == edict.Master:
		return string(caller), nil
	case orgID == c.ID && c.Get(id) != nil:
		return id, nil
	}
	return "", i18n.OrgUnknownAgent.Invalid(caller, c.ID)
}

// normalizeMemberID returns the member ID for a name that a user or a model wrote: "CEO", "ceo" or "studio.ceo".
func (c *Chart) normalizeMemberID(name string) string {
	return strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), string(c.ID)+".")
}

// Profile is the parameters that [Create] and [Update] share.
type Profile struct {
	Persona *string       `json:"persona,omitempty" jsonschema:"How it works and what it cares about. It opens the agent's every prompt."`
	Tools   []string      `json:"tools,omitempty"`
	Skills  []string      `json:"skills,omitempty"`
	Budget  *edict.Budget `json:"budget,omitempty" jsonschema:"Caps on its model calls in one run."`
}

// applyTo copies the profile's set fields to member. An omitted cap defaults to that of creatorBudget.
func (p Profile) applyTo(member *Member, creatorBudget edict.Budget) {
	member.Persona = *cmp.Or(p.Persona, &member.Persona)
	if p.Tools != nil {
		member.Tools = p.Tools
	}
	if p.Skills != nil {
		member.Skills = p.Skills
	}
	if p.Budget != nil {
		member.Budget = p.Budget.WithDefaults(creatorBudget)
	}
}

// Create is the parameters of agent.create.
type Create struct {
	OrgParam
	ID    string `json:"id" jsonschema:"Lower-case ASCII, such as writer."`
	Name  string `json:"name" jsonschema:"What people call it."`
	Duty  string `json:"duty" jsonschema:"One sentence."`
	Layer Layer  `json:"layer,omitempty" jsonschema:"cxo or role. Default: the one below its creator."`
	// Creator lets the user create on behalf of an agent, whose grant is then the limit.
	Creator string `json:"creator,omitempty" jsonschema:"For the user only."`
	Profile
	ReasonParam
}

func (p *Create) apply(c *Chart, caller string) error {
	id, creator := c.normalizeMemberID(p.ID), c.normalizeMemberID(p.Creator)
	switch {
	case caller != userID && cmp.Or(creator, caller) != caller:
		return i18n.OrgNotCreator.Invalid(caller, id)
	case caller != userID:
		creator = caller
	case p.Layer == CXO || slices.Contains(Executives, id):
		creator = cmp.Or(creator, masterID)
	default:
		creator = cmp.Or(creator, edict.COO)
	}
	limit, known := c.getGrant(creator)
	member := Member{ID: id, Creator: creator, Name: p.Name, Duty: p.Duty}
	switch {
	case !known || cmp.Or(p.Layer, member.Layer()) != member.Layer():
		return i18n.OrgBadCreator.Invalid(id, creator)
	case member.Layer() == Role && caller != userID && c.CountRoles() >= MaxRolesByAgents:
		return i18n.OrgRoleLimit.Invalid(MaxRolesByAgents)
	}
	member.Grant = getDefaultGrant(member.Layer(), limit)
	p.applyTo(&member, limit.Budget)
	c.Members = append(c.Members, member)
	return nil
}

// Update is the parameters of agent.update.
type Update struct {
	OrgParam
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	Duty string `json:"duty,omitempty"`
	Profile
	ReasonParam
}

func (p *Update) apply(c *Chart, caller string) error {
	id := c.normalizeMemberID(p.ID)
	if id == masterID && caller == userID {
		if p.Name != "" || p.Duty != "" || p.Persona != nil {
			return i18n.OrgMasterIsShared.Invalid()
		}
		masterMember := Member{Grant: c.Master}
		p.applyTo(&masterMember, edict.Budget{})
		c.Master = masterMember.Grant
		c.restrictDescendants(masterID)
		return nil
	}
	member, err := c.getEditableMember(caller, id)
	if err != nil {
		return err
	}
	limit, _ := c.getGrant(member.Creator)
	member.Name = cmp.Or(p.Name, member.Name)
	member.Duty = cmp.Or(p.Duty, member.Duty)
	p.applyTo(member, limit.Budget)
	c.restrictDescendants(id)
	return nil
}

// getEditableMember returns a member that caller may change: any for the user, and for an agent those that it created.
func (c *Chart) getEditableMember(caller, id string) (*Member, error) {
	switch member := c.Get(id); {
	case id == masterID || member != nil && caller != userID && caller != member.Creator:
		return nil, i18n.OrgNotCreator.Invalid(caller, id)
	case member == nil:
		return nil, i18n.OrgUnknownAgent.Invalid(TruncateName(id), c.ID)
	default:
		return member, nil
	}
}

// Retire is the parameters of agent.retire.
type Retire struct {
	OrgParam
	ID string `json:"id"`
	ReasonParam
}

func (p *Retire) apply(c *Chart, caller string) error {
	id := c.normalizeMemberID(p.ID)
	if _, err := c.getEditableMember(caller, id); err != nil {
		return err
	}
	if slices.Contains(Executives, id) && c.Get(id).Layer() == CXO {
		return i18n.OrgNeedsExecutive.Invalid(id)
	}
	if subordinates := c.ListCreatedBy(id); len(subordinates) > 0 {
		return i18n.OrgAgentHasRoles.Invalid(id, subordinates[0].ID)
	}
	if i := slices.IndexFunc(c.Pipeline, func(s Stage) bool { return s.Role == id }); i >= 0 {
		return i18n.OrgAgentHasStage.Invalid(id, c.Pipeline[i].ID)
	}
	c.Members = slices.DeleteFunc(c.Members, func(m Member) bool { return m.ID == id })
	return nil
}

// SetPipeline is the parameters of pipeline.set.
type SetPipeline struct {
	OrgParam
	Stages []Stage `json:"stages"`
	ReasonParam
}

func (p *SetPipeline) apply(c *Chart, caller string) error {
	switch {
	case caller != userID && caller != edict.COO:
		return i18n.OrgPipelineForbidden.Invalid(caller)
	case len(p.Stages) == 0:
		return i18n.OrgNeedsPipeline.Invalid()
	}
	c.Pipeline = slices.Clone(p.Stages)
	for i := range c.Pipeline {
		c.Pipeline[i].Role = c.normalizeMemberID(c.Pipeline[i].Role)
	}
	return nil
}
