package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
	"sansheng/internal/tools/skills"
	"sansheng/internal/workspace"
)

// Limits on a proposed skill, which the CTO and the user must be able to read whole.
const (
	maxSkillFiles       = 20
	maxSkillBytes       = 48 << 10
	maxSkillReasonBytes = 300
	// maxSkillProposals limits the pending proposals of a step, and maxSkillProposalCalls the calls in one conversation.
	maxSkillProposals     = 4
	maxSkillProposalCalls = 20
)

// buildSkillProposalTools returns the propose_skill tool, if the agent may write skill agents.
func (s stepTurn) buildSkillProposalTools() []tools.Tool {
	if !s.Agent.CanWriteSkills || !s.Snapshot.LoadRoster().CanRunCommands {
		return nil
	}
	callCount := s.thread.CountCalls(tools.ProposeSkill)
	return []tools.Tool{tools.NewProposeSkillTool(func(ctx context.Context, request tools.SkillProposalRequest) (string, error) {
		if request.Withdraw {
			s.response.SkillProposals = append(s.response.SkillProposals, edict.SkillProposal{Name: request.Name, IsWithdrawn: true})
			return "Withdrawn.", nil
		}
		callCount++
		if callCount > maxSkillProposalCalls {
			return "", fmt.Errorf("a step may call %s %d times", tools.ProposeSkill, maxSkillProposalCalls)
		}
		return "The tests passed, and the CTO approved. The skill is installed after this edict, if the user approves it.", s.proposeSkill(ctx, request)
	})}
}

// listSkillProposals returns the step's pending proposals, by name. They come from the court's own records, and never from
// the workspace, which the author can write.
func (s stepTurn) listSkillProposals() []edict.SkillProposal {
	entries := slices.Clone(s.Snapshot.LoadReport(s.Step).SkillProposals)
	for _, turn := range s.thread.History {
		entries = append(entries, turn.Response.SkillProposals...)
	}
	latest := map[string]edict.SkillProposal{}
	for _, entry := range append(entries, s.response.SkillProposals...) {
		latest[entry.Name] = entry
	}
	maps.DeleteFunc(latest, func(_ string, entry edict.SkillProposal) bool { return entry.IsWithdrawn })
	return slices.SortedFunc(maps.Values(latest), func(a, b edict.SkillProposal) int { return strings.Compare(a.Name, b.Name) })
}

// proposeSkill checks the author's permissions, tests the skill, and has the CTO review it. It installs nothing.
func (s stepTurn) proposeSkill(ctx context.Context, request tools.SkillProposalRequest) error {
	others := slices.DeleteFunc(s.listSkillProposals(), func(other edict.SkillProposal) bool { return other.Name == request.Name })
	if len(others) >= maxSkillProposals {
		return fmt.Errorf("a step may propose %d skills", maxSkillProposals)
	}
	if err := org.ValidateID(request.Name); err != nil {
		return err
	}
	binding := s.Snapshot.Request.Org
	installed, err := s.skills.FindOwnedSkill(binding.ID, request.Name)
	if err != nil {
		return err
	}
	proposal := edict.SkillProposal{
		Name: request.Name, Author: s.Turn.Agent, Grantees: request.Grant, BaseDigest: installed.Digest,
		Reason: textutil.TruncateLine(request.Reason, maxSkillReasonBytes),
	}
	if proposal.AuthorReads, err = s.listStageReads(ctx); err != nil {
		return err
	}
	if err := s.validateSkillProposal(ctx, proposal); err != nil {
		return err
	}
	draft, err := s.readSkillDraft(ctx, proposal.Name)
	if err != nil {
		return err
	}
	proposal.Digest = draft.Digest()
	if proposal.Digest == installed.Digest {
		return fmt.Errorf("the files are identical to the installed version of skill %q", proposal.Name)
	}
	testResults, err := s.testSkillOnce(ctx, draft)
	if err != nil {
		return err
	}
	var baseFiles []skills.File
	if proposal.BaseDigest != "" {
		if baseFiles, err = installed.ReadFiles(); err != nil {
			return err
		}
	}
	document := s.formatSkillHeader(proposal) + "\n" + testResults + "\n\n" + draft.FormatDiff(baseFiles)
	if err := s.reviewSkill(ctx, proposal, draft, document); err != nil {
		return err
	}
	if proposal.Files, err = s.storeSkillTree(ctx, draft.Files); err != nil {
		return err
	}
	if proposal.Document, err = s.StoreText(ctx, document); err != nil {
		return err
	}
	s.response.SkillProposals = append(s.response.SkillProposals, proposal)
	return nil
}

// listStageReads returns the "reads" of the step's pipeline stage. It returns nil outside a run.
func (s stepTurn) listStageReads(ctx context.Context) ([]string, error) {
	binding := s.Snapshot.Request.Org
	if binding.Purpose != edict.PurposeRun {
		return nil, nil
	}
	chart, err := s.orgs.GetChart(ctx, binding.ID, binding.Version)
	if err != nil {
		return nil, err
	}
	for _, stage := range chart.Pipeline {
		if stage.ID == s.Step.ID {
			return stage.Reads, nil
		}
	}
	return nil, nil
}

// validateSkillProposal checks proposal against the current organisation, and against the proposals of the other steps.
func (s stepTurn) validateSkillProposal(ctx context.Context, proposal edict.SkillProposal) error {
	for _, step := range s.Snapshot.Steps.ListProposingSkills() {
		hasSameName := func(other edict.SkillProposal) bool { return other.Name == proposal.Name }
		if step.ID != s.Step.ID && slices.ContainsFunc(s.Snapshot.LoadReport(&step).SkillProposals, hasSameName) {
			return i18n.OrgSkillProposedTwice.Invalid(step.ID, proposal.Name)
		}
	}
	chart, err := s.orgs.GetChart(ctx, s.Snapshot.Request.Org.ID, 0)
	if err != nil {
		return err
	}
	_, err = chart.WithEdit(func(chart *org.Chart) error { return chart.ApplySkillProposal(proposal) })
	return err
}

// readSkillDraft reads the skill called name from the step's files. It accepts only text that a diff shows completely.
func (s stepTurn) readSkillDraft(ctx context.Context, name string) (skills.Draft, error) {
	draft, tree, totalBytes := skills.Draft{Name: name}, s.Files.Tree(), int64(0)
	for _, workspacePath := range tree.Paths() {
		skillPath, isInSkill := strings.CutPrefix(workspacePath, path.Join(org.SkillSourceDir, name)+"/")
		if !isInSkill || skills.IsGeneratedPath(skillPath) {
			continue
		}
		file := tree[workspacePath]
		totalBytes += file.Size
		if len(draft.Files) == maxSkillFiles || totalBytes > maxSkillBytes {
			return draft, i18n.OrgSkillTooLarge.Invalid(maxSkillFiles, maxSkillBytes)
		}
		data, err := s.Files.ReadContent(ctx, file)
		if err != nil {
			return draft, err
		}
		text := string(data)
		if file.Mode == workspace.Symlink || !utf8.Valid(data) || s.loadMasker().MaskKnown(textutil.StripControl(text)) != text {
			return draft, i18n.OrgSkillBadFile.Invalid(workspacePath)
		}
		draft.Files = append(draft.Files, skills.File{Path: skillPath, Data: data, Executable: file.Mode == workspace.Executable})
	}
	return draft, draft.Validate()
}

func (s stepTurn) formatSkillHeader(proposal edict.SkillProposal) string {
	base, grantees := "-", "-"
	if proposal.BaseDigest != "" {
		base = string(proposal.BaseDigest)
	}
	if len(proposal.Grantees) > 0 {
		grantees = strings.Join(strings.Fields(strings.Join(proposal.Grantees, ", ")), " ")
	}
	return s.Snapshot.Localize(i18n.OrgSkillDocument, proposal.Name, proposal.Digest, proposal.Author, proposal.Reason, base, grantees)
}

// reviewSkill returns an error unless the CTO approves. The verdict is stored under the source and the grants, so that neither
// a retry nor a repeated proposal gets a second verdict.
func (s stepTurn) reviewSkill(ctx context.Context, proposal edict.SkillProposal, draft skills.Draft, document string) error {
	if proposal.BaseDigest != "" {
		document += "\nThe whole source of the new version:\n" + draft.FormatDiff(nil)
	}
	proposal.Reason = ""
	identity, err := json.Marshal(proposal)
	if err != nil {
		return err
	}
	caller := newEdictCaller(&s.Snapshot.Record, s.Turn.Agent, "skill-review/"+string(edict.HashOf(identity)))
	review, err := s.orgs.ReviewSkill(ctx, caller, s.Snapshot.Request.Org.ID, proposal.Name, document)
	if err == nil && !review.Approved {
		return errors.New("the CTO vetoed the skill:\n" + strings.Join(review.Objections, "\n"))
	}
	return err
}

// summarizeSkillProposals writes the document of each pending proposal to the step's files, and returns the proposals with a
// summary for the user.
func (s stepTurn) summarizeSkillProposals(ctx context.Context) (summary stepSummary, err error) {
	if !s.Agent.CanWriteSkills {
		return summary, nil
	}
	for changedPath := range s.Files.OwnChanges() {
		if edict.IsWithin(changedPath, org.SkillProposalDir) {
			_ = s.Files.Remove(changedPath) // discards withdrawn and forged documents; fails only if the file is already deleted
		}
	}
	for _, proposal := range s.listSkillProposals() {
		isInstalled, err := s.revalidateSkillProposal(ctx, proposal)
		if isInstalled {
			continue
		}
		summary.skillProposals = append(summary.skillProposals, proposal)
		if i18n.IsInvalid(err) {
			summary.incompleteErr = err
			continue
		}
		if err != nil {
			return summary, err
		}
		documentPath, phrase := path.Join(org.SkillProposalDir, proposal.Name+".diff"), i18n.OrgSkillProposed
		if proposal.BaseDigest != "" {
			phrase = i18n.OrgSkillReplacement
		}
		summary.text += s.Snapshot.Localize(phrase, proposal.Name, documentPath) + "\n"
		if err := s.Files.Write(documentPath, []byte(s.Snapshot.LoadText(proposal.Document))); err != nil {
			summary.incompleteErr = err
		}
	}
	if len(summary.skillProposals) == 0 && s.Snapshot.Request.Org.Purpose == edict.PurposeSkill {
		summary.incompleteErr = i18n.OrgSkillNotProposed.Invalid(tools.ProposeSkill)
	}
	return summary, nil
}

// revalidateSkillProposal checks that the source, the library and the organisation still permit proposal. isInstalled is set
// for a proposal that an earlier run of the step has already installed.
func (s stepTurn) revalidateSkillProposal(ctx context.Context, proposal edict.SkillProposal) (isInstalled bool, err error) {
	switch installed, err := s.skills.FindOwnedSkill(s.Snapshot.Request.Org.ID, proposal.Name); {
	case err != nil:
		return false, err
	case installed.Digest == proposal.Digest:
		return true, nil
	case installed.Digest != proposal.BaseDigest:
		return false, i18n.OrgSkillBaseChanged.Invalid(proposal.Name)
	}
	draft, err := s.readSkillDraft(ctx, proposal.Name)
	if err != nil {
		return false, err
	}
	if draft.Digest() != proposal.Digest {
		return false, i18n.OrgSkillSourceChanged.Invalid(path.Join(org.SkillSourceDir, proposal.Name))
	}
	return false, s.validateSkillProposal(ctx, proposal)
}

// loadSkillDraft returns the stored files of proposal, which are those that were tested and reviewed.
func (e *Engine) loadSkillDraft(ctx context.Context, proposal edict.SkillProposal) (skills.Draft, error) {
	draft := skills.Draft{Name: proposal.Name, Author: skills.Author{ID: proposal.Author, Reads: proposal.AuthorReads}, BaseDigest: proposal.BaseDigest}
	var tree workspace.Tree
	if err := e.Store.GetJSON(ctx, proposal.Files, &tree); err != nil {
		return draft, fmt.Errorf("load the files of skill %s: %w", proposal.Name, err)
	}
	for _, filePath := range tree.Paths() {
		data, err := e.Store.GetBlob(ctx, tree[filePath].Hash)
		if err != nil {
			return draft, fmt.Errorf("load %s of skill %s: %w", filePath, proposal.Name, err)
		}
		draft.Files = append(draft.Files, skills.File{Path: filePath, Data: data, Executable: tree[filePath].Mode == workspace.Executable})
	}
	return draft, nil
}

// restrictToAuthor removes from sh what the author of a skill may have lacked: the network, packages and reference files.
func (sh *shell) restrictToAuthor(author skills.Author, callerOrg edict.OrgID) {
	sh.AllowNet = false
	sh.Dependencies = Dependencies{}
	if callerOrg == "" {
		return
	}
	authorStage, tree := org.Stage{Reads: author.Reads}, maps.Clone(sh.files.Tree())
	maps.DeleteFunc(tree, func(filePath string, _ workspace.File) bool {
		name, isReference := strings.CutPrefix(filePath, org.InputReferenceDir+"/")
		return isReference && (callerOrg != author.GetOrgID() || !authorStage.CanRead(name))
	})
	sh.files = sh.files.Derive(tree, nil)
}
