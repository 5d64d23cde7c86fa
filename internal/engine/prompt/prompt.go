// Package prompt builds the first message of each conversation: the user's complete text, followed by the context that the
// agent needs.
//
//	text, images, err := prompt.Build(ctx, snap, turn, files, tokenLimit, getEnvironment)
//
// The most stable sections come first, so that the rounds of an edict share a prefix that providers can cache.
package prompt

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
)

type builder struct {
	*snapshot.Snapshot
	ctx   context.Context
	files *workspace.Workspace
	// maxContextBytes limits the file content in the prompt.
	maxContextBytes int
	text            strings.Builder
	images          []llm.Image
	getEnvironment  EnvironmentFunc
	// userTexts are the edict and the user's later inputs.
	userTexts []string
	// isShownWhole has the paths whose whole content is in the prompt so far.
	isShownWhole map[string]bool
}

// EnvironmentFunc returns the environment of commands, on the repository repoHash if that is set. It may be slow, so Build
// calls it only for an agent that plans, reviews or runs commands.
type EnvironmentFunc func(ctx context.Context, repoHash edict.Hash) Environment

const maxCapabilityListBytes = 600

// contextBytesCap fits most results without truncation. Truncated content can be read with tools.
const contextBytesCap = 96 << 10

// Build returns the first message of a turn's conversation, for a model that accepts tokenLimit input tokens.
func Build(ctx context.Context, snap *snapshot.Snapshot, turn edict.Turn, files *workspace.Workspace, tokenLimit int, getEnvironment EnvironmentFunc) (string, []llm.Image, error) {
	b := &builder{
		Snapshot: snap, ctx: ctx, files: files, maxContextBytes: min(contextBytesCap, tokenLimit*3/2),
		getEnvironment: getEnvironment, isShownWhole: map[string]bool{},
	}
	b.addEdict()
	b.addHistory()
	b.addUserRequirements()
	b.addDate()
	b.addOccurrence(turn)
	b.addOrganisation(turn.Stage)
	b.addMemory(turn.Agent)
	switch turn.Stage {
	case edict.StageCharter:
		b.addWorkspace()
	case edict.StageReflect:
		b.addReflectionContext(turn.Agent)
	case edict.StageDraft:
		b.addDraftContext()
	case edict.StageReview:
		if turn.Step == "" {
			b.addReviewContext()
		} else { // the review of a step's request
			b.addSection(approvedPlanHeading, EncodeJSON(b.LoadApprovedPlan()))
		}
	case edict.StageExecute:
		b.addStepContext(snap.Steps.Get(turn.Step))
	case edict.StageInspect:
		b.addInspectionContext()
	}
	b.addDiff(conflictsHeading, "conflicts", files.Conflicts(), b.maxContextBytes/3)
	b.addMaskNotice()
	// Conflicts and reasons for rework quote files too.
	text := snap.LoadMasker().MaskKnown(strings.TrimSpace(b.text.String()))
	return text, b.images, snap.Err()
}

func (b *builder) addEdict() {
	b.addUserText(edictHeading, b.Request.Text)
	b.addUserInputs()
}

func (b *builder) addUserInputs() {
	for _, input := range b.UserInputs {
		if input.Question != "" {
			b.addSection(questionHeading, input.Question)
		}
		b.addUserText(userInputHeadings[input.Kind], input.Text)
	}
}

func (b *builder) addUserText(heading i18n.Phrase, hash edict.Hash) {
	text := b.LoadText(hash)
	b.userTexts = append(b.userTexts, text)
	b.addSection(heading, text)
}

// addUserRequirements adds the user's checks and protected paths.
func (b *builder) addUserRequirements() {
	b.addSection(userChecksHeading, formatBullets(b.Request.Checks))
	b.addSection(protectedPathsHeading, formatBullets(b.Request.ProtectedGlobs))
}

// addDate adds the time of issue, which is the same in every prompt of the edict, and today's date if it is later.
func (b *builder) addDate() {
	zone, err := time.LoadLocation(b.Request.Zone)
	if err != nil || b.Request.Zone == "" {
		zone = time.Local
	}
	const dateLayout = "Monday 2006-01-02"
	issued, today := b.IssuedAt.In(zone), time.Now().In(zone).Format(dateLayout)
	text := b.Localize(issueTimeFormat, issued.Format(dateLayout+" 15:04"), strings.TrimSpace(b.Request.Zone+issued.Format(" UTC-07:00")))
	if today != issued.Format(dateLayout) {
		text += " " + b.Localize(currentDateFormat, today)
	}
	b.addSection(dateHeading, text)
}

func (b *builder) addMemory(agent edict.AgentID) {
	notes, err := b.Store.Memory.ListPromptNotes(b.ctx, agent)
	b.RecordError(err)
	if len(notes) > 0 {
		b.addSection(memoryHeading, Fence("notes", formatBullets(notes)))
	}
}

func (b *builder) addDraftContext() {
	b.addMinistries()
	b.addWorkspace()
	last := b.LastDraft()
	if last == nil {
		return
	}
	b.addObjections()
	b.addSection(previousDraftHeading, EncodeJSON(b.LoadPlan(last)))
	var finished []edict.StepID
	for _, step := range b.Steps.FilterByState(edict.StepDone) {
		finished = append(finished, step.ID)
	}
	if finished != nil {
		b.addSection(finishedStepsHeading, b.Localize(finishedStepsFormat, i18n.JoinList(b.Lang, finished)))
		if b.Plan != last.Plan {
			b.addSection(approvedPlanHeading, EncodeJSON(b.LoadApprovedPlan()))
		}
	}
}

func (b *builder) addReviewContext() {
	plan := b.LoadPlan(b.LastDraft())
	b.addMinistries()
	b.addWorkspace(listPlanTexts(plan)...)
	b.addObjections()
	if n := len(b.Drafts); n > 1 {
		b.addSection(previousDraftHeading, EncodeJSON(b.LoadPlan(&b.Drafts[n-2])))
	}
	b.addSection(planToReviewHeading, EncodeJSON(plan))
}

func (b *builder) addStepContext(step *edict.Step) {
	plan := b.LoadApprovedPlan()
	task, err := plan.FindTask(step.ID)
	if err != nil {
		b.RecordError(err)
		return
	}
	for i := range plan.Steps {
		plan.Steps[i].Checks = nil // other steps' checks are irrelevant, and this step's are added below
	}
	b.addSection(approvedPlanHeading, EncodeJSON(plan))
	b.addWorkspace(slices.Concat(listTaskTexts(task), listPlanTexts(plan))...)
	b.addCapabilities(step)
	b.addReports(b.Steps.FilterByID(b.Steps.FindDependencies(step.ID)).SortTopologically())
	b.addChanges(currentChangesHeading, b.maxContextBytes/2)
	b.addExistingOutputs(task)
	b.addDraftReads(task, len(plan.Steps) == 1)
	b.addSection(stepHeading, EncodeJSON(task))
	if step.Reason != "" {
		b.addSection(reworkReasonHeading, step.Reason)
	}
}

func (b *builder) addMinistries() {
	var lines []string
	roster := b.LoadRoster()
	for _, id := range roster.Ministries() {
		agent := roster.Get(id)
		if !b.PermissionMatrix.Allows(edict.Shangshu, id) { // for example in an organisation, whose strategy names no ministry
			continue
		}
		capabilities := slices.DeleteFunc(slices.Clone(agent.Tools), func(tool string) bool { return !isDistinguishingTool(tool, roster.CanRunCommands) })
		for _, skill := range agent.Skills {
			capabilities = append(capabilities, "skill:"+skill.Name)
		}
		for _, tool := range agent.MCP {
			capabilities = append(capabilities, tool.Name)
		}
		line := fmt.Sprintf("%s: %s", id, agent.Duty)
		if len(capabilities) > 0 {
			line += " [" + textutil.Truncate(strings.Join(capabilities, ", "), maxCapabilityListBytes) + "]"
		}
		lines = append(lines, line)
	}
	b.addSection(ministriesHeading, formatBullets(lines))
	b.addWebAccess()
	b.addDocumentMinistries()
	b.addCommandEnvironment()
	if b.isFastTrackDraft() {
		b.addSection(fastTrackHeading, b.Localize(fastTrackText))
	}
}

// isFastTrackDraft reports whether the drafter is asked for a plan without commands.
func (b *builder) isFastTrackDraft() bool {
	return b.Request.Fast && len(b.Drafts) == 0 && len(b.Request.Checks) == 0
}

// addObjections adds the objections since the last approved plan.
func (b *builder) addObjections() {
	var lines []string
	for i := range b.Drafts {
		review := b.LoadReview(&b.Drafts[i])
		switch {
		case b.Drafts[i].InstallFailure != "":
			lines = []string{b.Localize(objectionFormat, i+1, Fence("installation", b.Drafts[i].InstallFailure))}
		case review == nil:
		case review.Approved || b.Drafts[i].Overruled:
			lines = nil
		default:
			for _, objection := range review.ListObjections(b.Lang) {
				lines = append(lines, b.Localize(objectionFormat, i+1, objection))
			}
		}
	}
	b.addSection(objectionsHeading, formatBullets(lines))
}

func (b *builder) addReports(steps edict.Steps) {
	var parts []string
	for i := range steps {
		report := b.LoadReport(&steps[i])
		text := textutil.Truncate(report.Text, b.maxContextBytes/4)
		parts = append(parts, Fence(fmt.Sprintf("%s %s", steps[i].ID, steps[i].Ministry), text))
		for _, source := range report.Sources { // outside the fence, where a report cannot imitate it
			parts = append(parts, b.Localize(fetchedSourceFormat, source.URL))
		}
	}
	b.addSection(reportsHeading, strings.Join(parts, "\n"))
}

// addSection adds a heading and body, unless body is empty.
func (b *builder) addSection(heading i18n.Phrase, body string) {
	if body != "" {
		fmt.Fprintf(&b.text, "# %s\n%s\n\n", b.Localize(heading), body)
	}
}

// Fence wraps untrusted text in a tag. The tag is derived from the hash of text, so text cannot contain the closing tag.
func Fence(name, text string) string {
	tag := "material-" + string(edict.HashOf([]byte(text))[:8])
	return fmt.Sprintf("<%s name=%q>\n%s\n</%[1]s>", tag, name, strings.TrimRight(text, "\n"))
}

func formatBullets(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "- " + strings.Join(lines, "\n- ")
}

// EncodeJSON returns value as one line of JSON, with no HTML escapes.
func EncodeJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // encoding strings and lists cannot fail
	return strings.TrimSpace(text.String())
}
