package org

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Limits on an organisation.
const (
	MaxCXOs  = 8
	MaxRoles = 1000
	// MaxRolesByAgents limits the roles that agents can create. Only the user can go up to MaxRoles.
	MaxRolesByAgents  = 50
	MaxReferences     = 200
	MaxReferenceBytes = 10 << 20

	MaxNameBytes    = 120
	maxDutyBytes    = 1000
	maxTextBytes    = 16 << 10
	maxGrantEntries = 100
	maxIDBytes      = 32
)

// Limits on untrusted text in an error message.
const (
	maxQuotedNameBytes  = 80
	maxQuotedPathBytes  = 200
	maxExcessBytes      = 400
	maxParamsErrorBytes = 600
	maxPlanErrorBytes   = 2000
)

// TruncateName shortens an untrusted name for an error message.
func TruncateName[S ~string](name S) string {
	return textutil.Truncate(string(name), maxQuotedNameBytes)
}

var idPattern = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)

// ValidateID rejects an organisation or member ID that is unsafe in a header or a path.
func ValidateID[S ~string](id S) error {
	if !idPattern.MatchString(string(id)) || len(id) > maxIDBytes {
		return i18n.OrgBadID.Invalid(TruncateName(id), maxIDBytes)
	}
	return nil
}

// Validate returns an error for the first rule that the chart violates.
func (c *Chart) Validate() error {
	err := cmp.Or(ValidateID(c.ID), c.checkCharter(), checkGrant(masterID, c.Master), c.checkMembers(), c.checkReference())
	if err == nil && len(c.Pipeline) > 0 {
		err = c.checkPipeline()
	}
	if err == nil && c.State == Active {
		err = c.CheckRunnable()
	}
	return err
}

// CheckExecutives returns an error if an executive is missing.
func (c *Chart) CheckExecutives() error {
	for _, id := range Executives {
		if member := c.Get(id); member == nil || member.Layer() != CXO {
			return i18n.OrgNeedsExecutive.Invalid(id)
		}
	}
	return nil
}

// CheckRunnable returns an error if the organisation lacks something that a run requires.
func (c *Chart) CheckRunnable() error {
	if err := c.CheckExecutives(); err != nil {
		return err
	}
	if strings.TrimSpace(c.Charter.Goal) == "" {
		return i18n.OrgFieldEmpty.Invalid("charter.goal")
	}
	if len(c.Pipeline) == 0 {
		return i18n.OrgNeedsPipeline.Invalid()
	}
	paths := c.Reference.Paths()
	for _, stage := range c.Pipeline {
		for _, read := range stage.Reads {
			if !slices.ContainsFunc(paths, func(path string) bool { return edict.IsWithin(path, read) }) {
				return i18n.OrgUnknownStageReference.Invalid(stage.ID, textutil.Truncate(read, maxQuotedPathBytes))
			}
		}
	}
	return nil
}

func (c *Chart) checkCharter() error {
	if c.Lang != i18n.English && c.Lang != i18n.Chinese {
		return i18n.OrgBadLang.Invalid(c.Lang)
	}
	encoded, _ := json.Marshal(c.Charter) // encoding strings cannot fail
	return cmp.Or(checkLength("charter.name", c.Charter.Name, MaxNameBytes), checkLength("charter", string(encoded), maxTextBytes), checkLength("intent", c.Intent, edict.MaxTextBytes))
}

func (c *Chart) checkMembers() error {
	members, counts := make(map[string]*Member, len(c.Members)), map[Layer]int{}
	for i := range c.Members {
		m := &c.Members[i]
		switch {
		case m.ID == masterID || m.ID == string(edict.Emperor):
			return i18n.OrgOneMaster.Invalid(m.ID)
		case members[m.ID] != nil:
			return i18n.OrgAgentExists.Invalid(m.ID)
		}
		members[m.ID] = m
		counts[m.Layer()]++
	}
	if counts[CXO] > MaxCXOs || counts[Role] > MaxRoles {
		return i18n.OrgTooManyAgents.Invalid(MaxCXOs, MaxRoles)
	}
	for i := range c.Members {
		m, limit := &c.Members[i], c.Master
		if creator := members[m.Creator]; creator != nil && creator.Layer() == CXO {
			limit = creator.Grant
		} else if m.Layer() != CXO {
			return i18n.OrgBadCreator.Invalid(m.ID, m.Creator)
		}
		if err := cmp.Or(
			ValidateID(m.ID), checkRequiredText(m.ID+".name", m.Name, MaxNameBytes), checkRequiredText(m.ID+".duty", m.Duty, maxDutyBytes),
			checkLength(m.ID+".persona", m.Persona, maxTextBytes), checkGrant(m.ID, m.Grant),
		); err != nil {
			return err
		}
		if excess := m.listExcess(limit); excess != nil {
			return i18n.OrgGrantsExceedCreator.Invalid(m.ID, m.Creator, textutil.Truncate(strings.Join(excess, "; "), maxExcessBytes))
		}
	}
	return nil
}

func checkGrant(id string, grant Grant) error {
	for _, tool := range grant.Tools {
		if !slices.Contains(GrantableTools, tool) {
			return i18n.UnknownTool.Invalid(TruncateName(tool), i18n.JoinList(i18n.English, GrantableTools))
		}
	}
	if len(grant.Tools) > maxGrantEntries || len(grant.Skills) > maxGrantEntries {
		return i18n.OrgTooManySkills.Invalid(id, maxGrantEntries)
	}
	return grant.Budget.Validate()
}

func (c *Chart) checkPipeline() error {
	var roles []edict.AgentID
	for _, stage := range c.Pipeline[:min(len(c.Pipeline), edict.MaxSteps)] {
		if member := c.Get(stage.Role); member == nil || member.Layer() != Role {
			return i18n.OrgStageNeedsRole.Invalid(stage.ID, TruncateName(stage.Role))
		}
		roles = append(roles, c.ID.AgentID(stage.Role))
	}
	encoded, _ := json.Marshal(c.Pipeline) // encoding strings cannot fail
	if err := checkLength("pipeline", string(encoded), edict.MaxPlanBytes); err != nil {
		return err
	}
	plan := c.BuildPlan()
	if err := plan.Validate(roles); err != nil {
		return i18n.OrgBadPipeline.Invalid(textutil.Truncate(err.Error(), maxPlanErrorBytes))
	}
	return nil
}

func (c *Chart) checkReference() error {
	if len(c.Reference) > MaxReferences {
		return i18n.OrgTooManyFiles.Invalid(MaxReferences)
	}
	paths := c.Reference.Paths()
	for i, path := range paths {
		if clean, err := edict.CleanPath(path); err != nil || clean != path ||
			slices.ContainsFunc(paths[:i], func(other string) bool { return edict.PathsOverlap(other, path) }) {
			return i18n.OrgBadFileName.Invalid(textutil.Truncate(path, maxQuotedPathBytes))
		}
		if size := c.Reference[path].Size; size > MaxReferenceBytes {
			return i18n.OrgFieldTooLong.Invalid(path, size, MaxReferenceBytes)
		}
	}
	return nil
}

func checkRequiredText(field, text string, limit int) error {
	if strings.TrimSpace(text) == "" {
		return i18n.OrgFieldEmpty.Invalid(field)
	}
	return checkLength(field, text, limit)
}

func checkLength(field, text string, limit int) error {
	if len(text) > limit {
		return i18n.OrgFieldTooLong.Invalid(field, len(text), limit)
	}
	return nil
}
