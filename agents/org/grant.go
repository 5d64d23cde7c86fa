package org

import (
	"cmp"
	"fmt"
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/tools"
)

// AllSkills matches all of the court's shared skills, including those installed later.
const AllSkills = "*"

// GrantableTools lists the tools that an agent can be granted.
var GrantableTools = append(slices.Clone(tools.FileToolNames), tools.Run, tools.Fetch, tools.SkillStats)

// Grant is what an agent may use, and therefore the most that it can delegate.
type Grant struct {
	Tools  []string `json:"tools"`
	Skills []string `json:"skills,omitempty"`
	// Budget caps the agent's model calls in one edict.
	Budget edict.Budget `json:"budget,omitzero"`
}

// NewFullGrant returns the Master's grant in a new organisation.
func NewFullGrant(budget edict.Budget) Grant {
	return Grant{Tools: GrantableTools, Skills: []string{AllSkills}, Budget: budget}
}

// HasSkill reports whether the grant covers a skill.
func (g Grant) HasSkill(name string) bool {
	return slices.Contains(g.Skills, name) || slices.Contains(g.Skills, AllSkills)
}

// listExcess describes what g has and other lacks.
func (g Grant) listExcess(other Grant) (excess []string) {
	for _, tool := range g.Tools {
		if !slices.Contains(other.Tools, tool) {
			excess = append(excess, "tools: "+tool)
		}
	}
	for _, skill := range g.Skills {
		if !other.HasSkill(skill) {
			excess = append(excess, "skills: "+skill)
		}
	}
	if limit := other.Budget; minBudget(g.Budget, limit) != g.Budget {
		excess = append(excess, fmt.Sprintf("budget: > %+v", limit))
	}
	return excess
}

// intersect returns the part of g that other covers.
func (g Grant) intersect(other Grant) Grant {
	if slices.Contains(g.Skills, AllSkills) {
		g.Skills = other.Skills
	}
	return Grant{
		Tools:  slices.DeleteFunc(append([]string{}, g.Tools...), func(tool string) bool { return !slices.Contains(other.Tools, tool) }),
		Skills: slices.DeleteFunc(slices.Clone(g.Skills), func(skill string) bool { return !other.HasSkill(skill) }),
		Budget: minBudget(g.Budget, other.Budget),
	}
}

func minBudget(a, b edict.Budget) edict.Budget {
	return edict.Budget{Calls: minCap(a.Calls, b.Calls), Tokens: minCap(a.Tokens, b.Tokens), Cost: minCap(a.Cost, b.Cost)}
}

// minCap treats zero as unlimited.
func minCap[N int | float64](a, b N) N { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// getGrant returns the grant of the Master or a member.
func (c *Chart) getGrant(id string) (Grant, bool) {
	if id == masterID {
		return c.Master, true
	}
	if member := c.Get(id); member != nil {
		return member.Grant, true
	}
	return Grant{}, false
}

// restrictDescendants removes from each descendant of the agent what the agent no longer has.
func (c *Chart) restrictDescendants(id string) {
	limit, _ := c.getGrant(id)
	for i := range c.Members {
		if member := &c.Members[i]; member.Creator == id && member.listExcess(limit) != nil {
			member.Grant = member.intersect(limit)
			c.restrictDescendants(member.ID)
		}
	}
}

// getDefaultGrant returns a new member's default grant. A CXO gets everything that it might delegate, and a role only the file
// tools.
func getDefaultGrant(layer Layer, limit Grant) Grant {
	if layer == Role {
		return Grant{Tools: tools.FileToolNames}.intersect(limit)
	}
	return limit
}

// ApplyDefaultGrants sets the grants that a file omits to the defaults of agent.create.
func (c *Chart) ApplyDefaultGrants() {
	applyDefaults := func(grant *Grant, defaults Grant) {
		if grant.Tools == nil {
			grant.Tools = defaults.Tools
			if grant.Skills == nil {
				grant.Skills = defaults.Skills
			}
		}
		grant.Budget = grant.Budget.WithDefaults(defaults.Budget)
	}
	applyDefaults(&c.Master, NewFullGrant(edict.Budget{}))
	for _, layer := range []Layer{CXO, Role} {
		for i := range c.Members {
			if member := &c.Members[i]; member.Layer() == layer {
				limit, _ := c.getGrant(member.Creator)
				applyDefaults(&member.Grant, getDefaultGrant(layer, limit))
			}
		}
	}
}

// ListExtraPermissions returns the grant's skills, and its tools other than the file tools.
func (g Grant) ListExtraPermissions() []string {
	permissions := slices.DeleteFunc(slices.Clone(g.Tools), func(tool string) bool { return slices.Contains(tools.FileToolNames, tool) })
	for _, skill := range g.Skills {
		permissions = append(permissions, "skill:"+skill)
	}
	return permissions
}
