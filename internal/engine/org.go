package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"sansheng/agents"
	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/support/strictyaml"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
	"sansheng/internal/tools/skills"
	"sansheng/internal/workspace"
)

// OrgRegistry stores organisations.
type OrgRegistry interface {
	// GetChart returns an organisation at version, or at the latest if version is zero.
	GetChart(ctx context.Context, id edict.OrgID, version int) (*org.Chart, error)
	// DryRun returns the change that edit would make, or the error that would reject it.
	DryRun(chart *org.Chart, edit func(*org.Chart) error) (org.Change, error)
	// CallMethod returns the version that an edit created, or a review.
	CallMethod(ctx context.Context, caller OrgCaller, id edict.OrgID, method org.Method, params json.RawMessage) (*org.Version, *org.ReviewRecord, error)
	CommitAmendment(ctx context.Context, caller OrgCaller, amendment OrgAmendment) (org.Version, error)
	// ReviewSkill returns the CTO's verdict on document, which has the source and the test results of the skill called name.
	ReviewSkill(ctx context.Context, caller OrgCaller, id edict.OrgID, name, document string) (org.ReviewRecord, error)
	ValidateGrantedSkills(shared []skills.Skill, granted []string) error
}

// OrgCaller identifies who changes an organisation. A repeated IdempotencyKey returns the first call's result.
type OrgCaller struct {
	ID             edict.AgentID
	Edict          *edict.Record
	IdempotencyKey string
}

// OrgAmendment describes a version to commit.
type OrgAmendment struct {
	Org            edict.OrgID
	Action, Reason string
	Edit           func(*org.Chart) error
	// Skills are installed with the version.
	Skills []skills.Draft
}

// newRegistryCaller identifies the turn's agent to the registry. callName must be unique within the turn.
func (c *conversation) newRegistryCaller(callName string) OrgCaller {
	return newEdictCaller(&c.Snapshot.Record, c.Turn.Agent, fmt.Sprintf("%s/%d/%s", c.Turn.Thread.Name, c.Turn.Thread.Turn, callName))
}

// newEdictCaller puts IssuedAt in IdempotencyKey, since versions outlive a deleted edict, whose ID can be reused.
func newEdictCaller(record *edict.Record, agent edict.AgentID, callName string) OrgCaller {
	return OrgCaller{ID: agent, Edict: record, IdempotencyKey: fmt.Sprintf("%s/%d/%s", record.ID, record.IssuedAt.UnixMicro(), callName)}
}

// buildMethodTools returns the organisation methods that the agent is granted. They run in the model call's activity, so
// that a pause also cancels cxo.review, which calls a model.
func (c *conversation) buildMethodTools() (granted []tools.Tool) {
	for _, method := range c.Agent.Methods {
		callCount := 0
		tool := tools.NewRemoteTool(method.ToolName(), method.Description(), method.ToolSchema(), func(ctx context.Context, params json.RawMessage) (string, error) {
			binding := c.Snapshot.Request.Org
			callCount++
			if binding.Purpose == edict.PurposeAlignment {
				return "Proposed. The user will decide.", c.addProposal(ctx, org.Proposal{Method: method, Params: params})
			}
			version, review, err := c.orgs.CallMethod(ctx, c.newRegistryCaller(fmt.Sprint(method, callCount)), binding.ID, method, params)
			switch {
			case err != nil:
				return "", err
			case review != nil:
				return fmt.Sprintf("approved: %t\n%s", review.Approved, strings.Join(review.Objections, "\n")), nil
			}
			return fmt.Sprintf("Done: version %d.", version.Number), nil
		})
		tool.Slow = false
		granted = append(granted, tool)
	}
	return granted
}

// addProposal appends proposal to the step's proposal file, if it is valid after the earlier proposals.
func (c *conversation) addProposal(ctx context.Context, proposal org.Proposal) error {
	proposals, err := readProposals(ctx, c.Files)
	c.Snapshot.RecordError(err)
	if err != nil {
		return err
	}
	chart, err := c.orgs.GetChart(ctx, c.Snapshot.Request.Org.ID, 0)
	c.Snapshot.RecordError(err)
	if err != nil {
		return err
	}
	proposals = append(proposals, proposal)
	if _, err := c.orgs.DryRun(chart, func(chart *org.Chart) error { return chart.ApplyProposals(proposals) }); err != nil {
		return err
	}
	encoded, err := json.MarshalIndent(proposals, "", "  ")
	if err != nil {
		return err
	}
	return c.Files.Write(org.ProposalFile, append(encoded, '\n'))
}

func readProposals(ctx context.Context, files *workspace.Workspace) (proposals []org.Proposal, err error) {
	if !files.Has(org.ProposalFile) {
		return nil, nil
	}
	encoded, err := files.Read(ctx, org.ProposalFile)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &proposals)
	return proposals, err
}

// commitCharter parses the Master's reply, and commits its charter once the organisation has its executives.
func (o officeTurn) commitCharter(ctx context.Context, text string) (*edict.Conclusion, any, error) {
	charter, question, err := agents.ParseCharter(text)
	if err == nil && question == "" {
		_, err = o.orgs.CommitAmendment(ctx, o.newRegistryCaller("charter"), OrgAmendment{
			Org: o.Snapshot.Request.Org.ID, Action: "charter", Reason: charter.Goal,
			Edit: func(chart *org.Chart) error {
				chart.Charter = charter
				if chart.State != org.Founding {
					return i18n.OrgOnlyUser.Invalid(chart.ID)
				}
				return chart.CheckExecutives()
			},
		})
		if !i18n.IsInvalid(err) {
			o.Snapshot.RecordError(err) // an internal error, not an invalid reply
		}
	}
	return &edict.Conclusion{Question: question, Summary: charter.Name}, charter, err
}

// stepSummary is the summary of a step. The court generates it for a step that founds or aligns an organisation.
type stepSummary struct {
	text     string
	skipGate bool
	// skillProposals are the step's pending proposals.
	skillProposals []edict.SkillProposal
	// incompleteErr is the reason that the step cannot finish yet.
	incompleteErr error
}

// writeGateFiles writes what the user is to approve to the step's files, so that no report can misstate it.
func (s stepTurn) writeGateFiles(ctx context.Context, report string) (stepSummary, error) {
	skillSummary, err := s.summarizeSkillProposals(ctx)
	if err != nil {
		return stepSummary{}, err
	}
	summary, err := s.writeOrgFiles(ctx, report, skillSummary.skillProposals)
	summary.text = skillSummary.text + summary.text
	summary.skillProposals = skillSummary.skillProposals
	summary.incompleteErr = cmp.Or(skillSummary.incompleteErr, summary.incompleteErr)
	return summary, err
}

// writeOrgFiles writes the design of a founding, or the report of an alignment check.
func (s stepTurn) writeOrgFiles(ctx context.Context, report string, skillProposals []edict.SkillProposal) (stepSummary, error) {
	switch snap := s.Snapshot; snap.Request.Org.Purpose {
	case edict.PurposeFounding:
		chart, err := s.orgs.GetChart(ctx, snap.Request.Org.ID, 0)
		if err != nil {
			return stepSummary{}, err
		}
		if chart, err = chart.WithEdit(newActivationEdit(s.Files, skillProposals)); err != nil {
			return stepSummary{incompleteErr: err}, nil
		}
		design, err := strictyaml.Encode(chart.Design)
		if err != nil {
			return stepSummary{}, err
		}
		return stepSummary{text: chart.Summarize(), incompleteErr: s.Files.Write(org.DefinitionFile, design)}, nil
	case edict.PurposeAlignment:
		proposals, err := readProposals(ctx, s.Files)
		summary := snap.Localize(i18n.OrgNoProposals)
		if len(proposals) > 0 {
			summary = snap.Localize(i18n.OrgProposals, len(proposals), org.ProposalFile)
		}
		for _, proposal := range proposals {
			summary += "\n- " + proposal.Summarize()
		}
		return stepSummary{text: summary + "\n" + report, skipGate: len(proposals) == 0, incompleteErr: s.Files.Write(org.AlignmentReportFile, []byte(report+"\n"))}, err
	}
	return stepSummary{text: report}, nil
}

// newActivationEdit returns the edit that ends a founding, and adds the COO's reference files and skill grants.
func newActivationEdit(files *workspace.Workspace, skillProposals []edict.SkillProposal) func(*org.Chart) error {
	return func(chart *org.Chart) error {
		if chart.State != org.Founding {
			return i18n.OrgOnlyUser.Invalid(chart.ID)
		}
		for path, file := range files.Tree() {
			if name, ok := strings.CutPrefix(path, org.ReferenceDir+"/"); ok && file.Mode != workspace.Symlink {
				chart.Reference[name] = file
			}
		}
		chart.State = org.Active
		return chart.ApplySkillProposals(skillProposals)
	}
}

// CommitApprovedChange commits what the user approved at the edict's gates as one new version of the organisation.
func (e *Engine) CommitApprovedChange(ctx context.Context, id edict.ID) (edict.EnactResult, error) {
	record, err := e.Store.GetRecord(ctx, id)
	if err != nil {
		return edict.EnactResult{}, err
	}
	snap := e.Open(ctx, record)
	files, err := snap.OpenWorkspace()
	if err != nil {
		return edict.EnactResult{}, err
	}
	caller := newEdictCaller(&record, edict.Emperor, "enact")
	amendment := OrgAmendment{Org: record.Request.Org.ID, Action: "approve", Reason: snap.Localize(i18n.OrderSignedOff)}
	skillProposals, err := e.addApprovedSkills(ctx, snap, &amendment)
	if err != nil {
		return edict.EnactResult{}, err
	}
	var formatResult func(org.Version) string
	switch record.Request.Org.Purpose {
	case edict.PurposeFounding:
		amendment.Edit = newActivationEdit(files, skillProposals)
		formatResult = func(version org.Version) string {
			return snap.Localize(i18n.OrgApproved, amendment.Org, version.Number)
		}
	case edict.PurposeAlignment:
		proposals, err := readProposals(ctx, files)
		if err != nil || len(proposals) == 0 {
			return edict.EnactResult{Done: true, Reason: snap.Localize(i18n.OrgNoProposals)}, err
		}
		var reasons []string
		for _, proposal := range proposals {
			reasons = append(reasons, proposal.Summarize())
		}
		caller.ID = edict.Master
		amendment.Action = "align"
		amendment.Reason = i18n.JoinClauses(snap.Lang, reasons)
		amendment.Edit = func(chart *org.Chart) error { return chart.ApplyProposals(proposals) }
		formatResult = func(version org.Version) string {
			return snap.Localize(i18n.OrgRealigned, amendment.Org, version.Number)
		}
	default:
		var names, reasons []string
		for _, proposal := range skillProposals {
			names = append(names, proposal.Name)
			reasons = append(reasons, fmt.Sprintf("%s (%s): %s", proposal.Name, proposal.Author, proposal.Reason))
			caller.IdempotencyKey += "/" + string(proposal.Digest) // a run that is steered during its reflection may propose again
		}
		caller.IdempotencyKey = string(edict.HashOf([]byte(caller.IdempotencyKey)))
		amendment.Action = "skill"
		amendment.Reason = i18n.JoinClauses(snap.Lang, reasons)
		amendment.Edit = func(chart *org.Chart) error { return chart.ApplySkillProposals(skillProposals) }
		formatResult = func(version org.Version) string {
			return snap.Localize(i18n.OrgSkillsInstalled, amendment.Org, version.Number, i18n.JoinList(snap.Lang, names))
		}
	}
	version, err := e.orgs.CommitAmendment(ctx, caller, amendment)
	if i18n.IsInvalid(err) {
		return edict.EnactResult{Reason: textutil.Truncate(snap.Localize(i18n.OrgNotEnacted, err), maxSummaryBytes)}, nil
	}
	return edict.EnactResult{Done: true, Reason: formatResult(version)}, err
}

// addApprovedSkills adds to amendment the skills of the steps that the user has approved, and returns their proposals.
func (e *Engine) addApprovedSkills(ctx context.Context, snap *snapshot.Snapshot, amendment *OrgAmendment) (proposals []edict.SkillProposal, err error) {
	for _, step := range snap.Steps.ListProposingSkills() {
		if step.GateApproved {
			proposals = append(proposals, snap.LoadReport(&step).SkillProposals...)
		}
	}
	for _, proposal := range proposals {
		draft, err := e.loadSkillDraft(ctx, proposal)
		if err != nil {
			return nil, err
		}
		amendment.Skills = append(amendment.Skills, draft)
	}
	return proposals, snap.Err()
}
