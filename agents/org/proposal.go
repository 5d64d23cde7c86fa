package org

import (
	"encoding/json"
	"fmt"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// The files and directories of an organisation, in an export and in its edicts' workspaces.
const (
	DefinitionFile      = "org.yaml"
	MemoryFile          = "memory.yaml"
	ProposalFile        = "proposal.json"
	AlignmentReportFile = "alignment.md"

	ReferenceDir = "reference"
	// The input directories of an organisation's edict.
	InputReferenceDir = edict.InputsDir + "/" + ReferenceDir
	InputPreviousDir  = edict.PreviousDir
	InputRunsDir      = edict.InputsDir + "/runs"
)

// MaxProposals is as many changes as a user will read before approving them.
const MaxProposals = 12

const maxProposalSummaryBytes = 300

// Proposal is a call that the Master proposes for the user's approval.
type Proposal struct {
	Method Method          `json:"method"`
	Params json.RawMessage `json:"params"`
}

// ApplyProposals applies proposals with the user's permissions, within [Chart.WithEdit]. The Master cannot propose changes
// to its own grant.
func (c *Chart) ApplyProposals(proposals []Proposal) error {
	if len(proposals) > MaxProposals {
		return i18n.OrgProposalLimit.Invalid(MaxProposals)
	}
	for _, proposal := range proposals {
		request, err := Parse(proposal.Method, proposal.Params)
		if err != nil {
			return err
		}
		edit, isEdit := request.(Edit)
		if update, ok := request.(*Update); !isEdit || ok && c.normalizeMemberID(update.ID) == masterID {
			return i18n.OrgNotCreator.Invalid(masterID, masterID)
		}
		if err := c.Apply(edit, edict.Emperor); err != nil {
			return err
		}
		if err := c.Validate(); err != nil {
			return err
		}
	}
	return nil
}

// Summarize returns the proposal in one line.
func (p Proposal) Summarize() string {
	var params struct {
		ID     string `json:"id"`
		Reason string `json:"reason"`
	}
	_ = json.Unmarshal(p.Params, &params) // Params was validated when the call was proposed
	return textutil.TruncateLine(fmt.Sprintf("%s: %s", strings.TrimSpace(string(p.Method)+" "+params.ID), params.Reason), maxProposalSummaryBytes)
}
