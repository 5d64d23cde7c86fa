package prompt

import (
	"context"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/workspace"
)

// The fixed parts of a prompt that continues a coding agent's session.
const (
	InterruptionNotice = "Your work was interrupted, and your background processes have ended. The files are as they were shortly before that. " +
		"Check whether your last action took effect, and do not repeat what is done."
	ContinuationRequest = "Continue your step, and end with a report of the whole step."
)

// BuildRework returns the prompt for a session that has already worked on step under the current plan. It has only what may have
// changed since.
func BuildRework(ctx context.Context, snap *snapshot.Snapshot, step *edict.Step, files *workspace.Workspace) string {
	b := &builder{Snapshot: snap, ctx: ctx, files: files, maxContextBytes: contextBytesCap / 2}
	b.addUserInputs()
	b.addReports(b.Steps.FilterByID(b.Steps.FindDependencies(step.ID)).SortTopologically())
	b.addSection(reworkReasonHeading, step.Reason)
	b.addDiff(conflictsHeading, "conflicts", files.Conflicts(), b.maxContextBytes/3)
	return snap.LoadMasker().MaskKnown(strings.TrimSpace(b.text.String() + ContinuationRequest))
}
