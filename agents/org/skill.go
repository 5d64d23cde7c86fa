package org

import (
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/tools"
)

// The directories of a step's workspace that hold a proposed skill's source, and the documents that the user approves.
const (
	SkillSourceDir   = "skills"
	SkillProposalDir = "skill-proposals"
)

// CanWriteSkills reports whether the member may propose a skill agent. The court runs a proposal's tests before any review,
// so the author must already be allowed to run commands.
func (m *Member) CanWriteSkills() bool {
	return (m.ID == edict.COO || m.Layer() == Role) && slices.Contains(m.Tools, tools.Run)
}

// ApplySkillProposal checks the author's permissions and grants the skill, within [Chart.WithEdit].
//
// A replacement requires that the author has the skill. A new skill must be covered by the COO's grant or, for a role, by its
// creator's. The author can grant the skill only to itself and to the roles that it created.
func (c *Chart) ApplySkillProposal(proposal edict.SkillProposal) error {
	authorID, err := c.resolveCaller(proposal.Author)
	if err != nil {
		return err
	}
	author := c.Get(authorID)
	if author == nil || !author.CanWriteSkills() {
		return i18n.OrgSkillAuthorForbidden.Invalid(proposal.Author)
	}
	if err := ValidateID(proposal.Name); err != nil {
		return err
	}
	holder := author
	if proposal.BaseDigest == "" && author.Layer() == Role {
		holder = c.Get(author.Creator)
	}
	if !holder.HasSkill(proposal.Name) {
		return i18n.OrgSkillNotGranted.Invalid(authorID, proposal.Name, holder.ID)
	}
	for _, name := range proposal.Grantees {
		grantee := author
		if id := c.normalizeMemberID(name); id != authorID {
			if grantee, err = c.getEditableMember(authorID, id); err != nil {
				return err
			}
		}
		if !grantee.HasSkill(proposal.Name) {
			grantee.Skills = append(slices.Clip(grantee.Skills), proposal.Name)
		}
	}
	return nil
}

// ApplySkillProposals applies each of proposals in order, within [Chart.WithEdit].
func (c *Chart) ApplySkillProposals(proposals []edict.SkillProposal) error {
	for _, proposal := range proposals {
		if err := c.ApplySkillProposal(proposal); err != nil {
			return err
		}
	}
	return nil
}
