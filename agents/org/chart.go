// Package org defines the rules of a persistent organisation: its members, their grants, and who may change what. It uses no
// store and calls no model.
//
//	request, err := org.Parse(org.AgentCreate, params)
//	next, err := chart.WithEdit(func(c *org.Chart) error { return c.Apply(request.(org.Edit), caller) })
//	change := org.Diff(chart, next)
//
// Every edit ends in [Chart.Validate], so the rules hold regardless of how the chart was built.
package org

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
)

// State is the lifecycle state of an organisation.
type State string

// Only an organisation that the user has approved is active, and only an active one runs.
const (
	Founding  State = "founding"
	Active    State = "active"
	Dissolved State = "dissolved"
)

var stateNames = map[State]i18n.Phrase{Founding: i18n.OrgFounding, Active: i18n.OrgActive, Dissolved: i18n.OrgDissolved}

// Name returns the state's display name.
func (s State) Name() i18n.Phrase { return stateNames[s] }

// Chart is an organisation at one version.
type Chart struct {
	ID      edict.OrgID `json:"id"`
	Version int         `json:"version"`
	State   State       `json:"state"`
	Design
	// Reference holds the files that all roles share, such as a style guide.
	Reference workspace.Tree `json:"reference"`
}

// Design is the content of org.yaml.
type Design struct {
	Lang i18n.Lang `json:"lang"`
	// Intent is the user's original request.
	Intent  string  `json:"intent,omitempty"`
	Charter Charter `json:"charter"`
	// Master is the upper bound on every grant in the organisation. Its budget caps a whole run.
	Master   Grant    `json:"master"`
	Members  []Member `json:"agents"`
	Pipeline []Stage  `json:"pipeline"`
}

// Charter states the organisation's purpose.
type Charter struct {
	Name     string   `json:"name"`
	Goal     string   `json:"goal"`
	Values   []string `json:"values,omitempty"`
	Criteria []string `json:"criteria,omitempty"`
}

// Layer is an agent's level in the hierarchy below the Master.
type Layer string

// The layers that can be created. A skill agent, the fourth layer, exists for one call and is in no chart.
const (
	CXO  Layer = "cxo"
	Role Layer = "role"
)

const masterID = string(edict.Master)

// Executives are the CXOs that hold the offices of an edict.
var Executives = []string{edict.CEO, edict.CTO, edict.COO}

// Member is a CXO or a role.
type Member struct {
	ID      string `json:"id"`
	Creator string `json:"creator"`
	Name    string `json:"name"`
	Duty    string `json:"duty"`
	Persona string `json:"persona,omitempty"`
	Grant   `json:",inline"`
}

// Layer returns the member's layer, which its creator determines.
func (m *Member) Layer() Layer {
	if m.Creator == masterID {
		return CXO
	}
	return Role
}

// Stage is one step of the pipeline.
type Stage struct {
	ID      edict.StepID   `json:"id"`
	Role    string         `json:"role"`
	Task    string         `json:"task" jsonschema:"What the role does in every run."`
	After   []edict.StepID `json:"after,omitempty" jsonschema:"The stages whose files it needs."`
	Outputs []string       `json:"outputs,omitempty" jsonschema:"The files that it must create or change."`
	Checks  []string       `json:"checks,omitempty" jsonschema:"Shell commands that must exit 0."`
	Reads   []string       `json:"reads,omitempty" jsonschema:"The reference files or directories that it sees. Default: all."`
	Gate    bool           `json:"gate,omitempty" jsonschema:"Whether the user signs its work off before it is used."`
}

// CanRead reports whether the stage receives the reference file at path.
func (s *Stage) CanRead(path string) bool {
	return len(s.Reads) == 0 || slices.ContainsFunc(s.Reads, func(read string) bool { return edict.IsWithin(path, read) })
}

// Get returns the member with that id, or nil.
func (c *Chart) Get(id string) *Member {
	if i := slices.IndexFunc(c.Members, func(m Member) bool { return m.ID == id }); i >= 0 {
		return &c.Members[i]
	}
	return nil
}

// ListCreatedBy returns the members that creator has created.
func (c *Chart) ListCreatedBy(creator string) []Member {
	return slices.DeleteFunc(slices.Clone(c.Members), func(m Member) bool { return m.Creator != creator })
}

// CountRoles returns the number of members that are not CXOs.
func (c *Chart) CountRoles() int { return len(c.Members) - len(c.ListCreatedBy(masterID)) }

// GetAgentName returns the display name of the Master, the user, or the member with the court-wide id.
func (c *Chart) GetAgentName(id edict.AgentID, lang i18n.Lang) string {
	_, member, _ := id.SplitMember()
	switch {
	case id == edict.Master:
		return i18n.OrgMaster.Format(lang)
	case id == edict.Emperor:
		return i18n.Emperor.Format(lang)
	case c.Get(member) != nil:
		return c.Get(member).Name
	}
	return string(id)
}

// Name returns the organisation's display name.
func (c *Chart) Name() string { return cmp.Or(c.Charter.Name, string(c.ID)) }

// BuildPlan returns the pipeline as the plan of an edict.
func (c *Chart) BuildPlan() edict.Plan {
	plan := edict.Plan{Title: c.Name(), Goal: c.Charter.Goal}
	for _, s := range c.Pipeline {
		plan.Steps = append(plan.Steps, edict.Task{
			ID: s.ID, Ministry: c.ID.AgentID(s.Role), Task: s.Task, After: s.After, Outputs: slices.Clone(s.Outputs), Checks: s.Checks, Gate: s.Gate,
		})
	}
	return plan
}

// WithEdit returns a copy of c with edit applied, and validates it. An edit must replace a member's slices and not modify
// them in place.
func (c *Chart) WithEdit(edit func(*Chart) error) (*Chart, error) {
	next := *c
	next.Members = slices.Clone(c.Members)
	next.Reference = workspace.Tree{}
	maps.Copy(next.Reference, c.Reference)
	if err := edit(&next); err != nil {
		return nil, err
	}
	return &next, next.Validate()
}

// Summarize returns a few lines on what approving the organisation would allow. The details are in [DefinitionFile].
func (c *Chart) Summarize() string {
	var roles, stages []string
	for _, member := range c.Members {
		if member.Layer() == Role {
			roles = append(roles, strings.TrimSuffix(fmt.Sprintf("%s [%s]", textutil.TruncateLine(member.Name, MaxNameBytes), strings.Join(member.ListExtraPermissions(), " ")), " []"))
		}
	}
	for _, stage := range c.Pipeline {
		line := fmt.Sprintf("%s (%s)", stage.ID, textutil.TruncateLine(c.Get(stage.Role).Name, MaxNameBytes))
		if stage.Gate {
			line += " ✋"
		}
		stages = append(stages, line)
	}
	return i18n.OrgOutline.Format(c.Lang, c.Name(), DefinitionFile, i18n.JoinList(c.Lang, roles), i18n.JoinList(c.Lang, stages))
}
