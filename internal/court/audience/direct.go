package audience

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
)

const maxStepReportBytes = 600

// Answer returns the agent's answer in a direct audience. Regardless of its grants, the agent gets only read-only tools. The
// tools read the files in inputs until the agent calls open_edict, and then that edict's files.
func (c *Conversation) Answer(ctx context.Context, text string, inputs *snapshot.Snapshot) (string, error) {
	files, err := inputs.OpenWorkspace()
	execCtx := &tools.ExecutionContext{Files: files, Masker: inputs.LoadMasker()}
	if err := cmp.Or(err, inputs.Err()); err != nil {
		return "", err
	}
	return c.newReadLoop(text, execCtx, c.Agent.Tools).run(ctx)
}

// getAccessibleEdict returns the same error for an edict that the conversation may not access as for an unknown one.
func (c *Conversation) getAccessibleEdict(ctx context.Context, id edict.ID) (store.Entry, error) {
	if !c.CanAccess(id) {
		return store.Entry{}, i18n.UnknownEdict.Err(id)
	}
	return c.Reader.Store.GetEdict(ctx, id)
}

// openEdict points execCtx at the files of the edict id, and returns that edict and its fenced description.
func (c *Conversation) openEdict(ctx context.Context, execCtx *tools.ExecutionContext, id edict.ID) (store.Entry, string, error) {
	entry, err := c.getAccessibleEdict(ctx, id)
	if err != nil {
		return entry, "", err
	}
	snap := c.Reader.Open(ctx, entry.Record)
	files, err := snap.OpenWorkspace()
	if err != nil {
		return entry, "", err
	}
	execCtx.Files, execCtx.Masker = files, snap.LoadMasker()
	parts := []string{formatEdictStatus(entry, maxMessageBytes), "The edict: " + textutil.Truncate(snap.LoadText(snap.Request.Text), maxMessageBytes)}
	if draft := snap.LastDraft(); draft != nil {
		plan, _ := json.Marshal(snap.LoadPlan(draft)) // cannot fail: the plan was decoded from JSON
		parts = append(parts, "Latest plan: "+textutil.Truncate(string(plan), maxMessageBytes))
		if review := snap.LoadReview(draft); review != nil && len(review.Objections) > 0 {
			parts = append(parts, "Objections: "+textutil.Truncate(strings.Join(review.Objections, "\n"), maxMessageBytes))
		}
	}
	for _, step := range snap.Steps {
		parts = append(parts, fmt.Sprintf("Step %s, %s, %s: %s", step.ID, step.Ministry, step.State, textutil.TruncateLine(step.Reason+" "+snap.LoadReport(&step).Text, maxStepReportBytes)))
	}
	parts = append(parts, "Files:\n"+tools.FormatListing(files.Tree(), ""))
	return entry, prompt.Fence(string(id), textutil.Truncate(execCtx.Masker.MaskKnown(strings.Join(parts, "\n\n")), tools.PageSize)), snap.Err()
}
