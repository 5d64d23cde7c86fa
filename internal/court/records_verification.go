package court

import (
	"context"

	"sansheng/internal/edict"
	"sansheng/internal/engine/documents"
	"sansheng/internal/i18n"
)

// VerificationView is the evidence that code has gathered about a result. Its lists are never nil.
type VerificationView struct {
	Level    edict.Level     `json:"level"`
	Checks   []CheckView     `json:"checks" nullable:"false"`
	Findings []edict.Finding `json:"findings" nullable:"false"`
}

// CheckSource states who gave a check.
type CheckSource string

// The sources of a check.
const (
	CheckFromUser CheckSource = "user"
	CheckFromPlan CheckSource = "plan"
)

// CheckView is one check on the original code and on the final files, without its output.
type CheckView struct {
	Command string            `json:"command"`
	Before  edict.CheckStatus `json:"before"`
	After   edict.CheckStatus `json:"after"`
	Source  CheckSource       `json:"source"`
	Step    edict.StepID      `json:"step,omitempty"`
	// TestsBefore and TestsAfter are zero unless the runner reports single tests.
	TestsBefore edict.TestCounts `json:"tests_before,omitzero"`
	TestsAfter  edict.TestCounts `json:"tests_after,omitzero"`
}

func newVerificationView(verification edict.Verification) *VerificationView {
	view := &VerificationView{Level: verification.Level, Checks: []CheckView{}, Findings: append([]edict.Finding{}, verification.Findings...)}
	for _, check := range verification.Checks {
		source := CheckFromPlan
		if check.Step == "" {
			source = CheckFromUser
		}
		before, after := documents.GetCheckStatuses(check)
		view.Checks = append(view.Checks, CheckView{check.Command, before, after, source, check.Step, check.TestsBefore, check.TestsAfter})
	}
	return view
}

// loadEvidence sets the Evidence and the Verification of view. Both are empty while the edict is working, because its files
// still change and its followers read it at every event.
func (s *RecordService) loadEvidence(ctx context.Context, view *View) error {
	snap := s.reader.Open(ctx, view.Record)
	view.Evidence.Level = edict.LevelNone
	if !view.State.IsWorking() {
		view.Evidence = documents.LoadEvidence(snap)
	}
	view.Verification = newVerificationView(view.Evidence.Verification)
	return snap.Err()
}

// loadEvidenceWithDiff is loadEvidence, with the changes of a follow-up.
func (s *RecordService) loadEvidenceWithDiff(ctx context.Context, view *View) error {
	if err := s.loadEvidence(ctx, view); err != nil {
		return err
	}
	snap := s.reader.Open(ctx, view.Record)
	view.Evidence.RevisionDiff = snap.LoadRevisionDiff()
	return snap.Err()
}

// DescribeOutcome returns the edict's result in lang. The view's State, Reason and Summary override its record's.
func (v View) DescribeOutcome(lang i18n.Lang) documents.Outcome {
	record := v.Record
	record.State, record.Reason, record.Summary = v.State, v.Reason, v.Summary
	return documents.DescribeOutcome(&record, v.Evidence, lang)
}
