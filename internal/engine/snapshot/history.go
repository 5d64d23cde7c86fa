package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
)

const (
	// maxHistoryEdicts is how many edicts of a chain a History keeps: the first, and the latest ones.
	maxHistoryEdicts = 4
	// maxHistoryTextBytes limits each text of an EarlierEdict.
	maxHistoryTextBytes = 8 << 10
)

// History describes the chain of edicts that a follow-up continues. It holds text and no hashes, so it outlives those edicts.
// Its JSON is persisted: add keys, never rename them.
type History struct {
	// Edicts is in the order of issue.
	Edicts []EarlierEdict `json:"edicts"`
	// OmittedCount is the number of edicts that were dropped after the first.
	OmittedCount int `json:"omitted,omitempty"`
	// Packages are those of the whole chain, which the follow-up inherits.
	Packages edict.Packages `json:"packages,omitempty"`
}

// EarlierEdict is the request and the result of an edict that has ended. A field that holds a list has one item on each line.
type EarlierEdict struct {
	ID           edict.ID `json:"id"`
	Request      string   `json:"request"`
	UserInputs   string   `json:"user_inputs,omitempty"`
	Criteria     string   `json:"criteria,omitempty"`
	Outputs      string   `json:"outputs,omitempty"`
	Outcome      string   `json:"outcome"`
	Summary      string   `json:"summary,omitempty"`
	OpenFindings string   `json:"open_findings,omitempty"`
}

// Append adds earlier to the end of the chain.
func (h *History) Append(earlier EarlierEdict) {
	h.Edicts = append(h.Edicts, earlier)
	if len(h.Edicts) > maxHistoryEdicts {
		h.Edicts = slices.Delete(h.Edicts, 1, 2)
		h.OmittedCount++
	}
}

// LoadHistory returns the chain that the edict follows. It is empty for a follow-up that v0.1.0 stored, and for an
// organisation's run.
func (s *Snapshot) LoadHistory() History { return loadJSON[History](s, s.Request.History) }

// DescribeForFollowUp returns what a follow-up is told about the edict.
func (s *Snapshot) DescribeForFollowUp() EarlierEdict {
	plan := s.LoadApprovedPlan()
	var inputs, outputs, findings []string
	for _, input := range s.UserInputs {
		text := s.LoadText(input.Text)
		if input.Question != "" {
			text = fmt.Sprintf("(%s) %s", input.Question, text)
		}
		inputs = append(inputs, text)
	}
	for _, step := range s.Steps {
		outputs = append(outputs, step.Outputs...)
	}
	verification := s.LoadVerification()
	for _, finding := range verification.Findings {
		if finding.Waiver == "" {
			findings = append(findings, finding.Detail)
		}
	}

	outcome := []string{string(s.State)}
	if verification.Level != edict.LevelNone {
		outcome[0] += ", " + string(verification.Level)
	}
	if s.State != edict.Done && s.Reason != "" {
		outcome = append(outcome, s.Reason)
	}
	for _, step := range s.Steps.FilterByState(edict.StepFailed) {
		outcome = append(outcome, fmt.Sprintf("%s: %s", step.ID, step.Reason))
	}
	if count := len(s.Inspections); count > 0 && s.State != edict.Done {
		for _, order := range s.Inspections[count-1].Rework {
			outcome = append(outcome, fmt.Sprintf("%s: %s", order.Step, order.Reason))
		}
	}

	joinLines := func(lines ...string) string {
		for i, line := range lines {
			lines[i] = s.LoadMasker().MaskKnown(line) // a truncated secret would no longer match
		}
		return strings.Join(textutil.TruncateEach(slices.Compact(lines), maxHistoryTextBytes), "\n")
	}
	return EarlierEdict{
		ID: s.ID, Request: joinLines(s.LoadText(s.Request.Text)), UserInputs: joinLines(inputs...), Criteria: joinLines(plan.Criteria...),
		Outputs: joinLines(outputs...), Outcome: joinLines(outcome...), Summary: joinLines(s.Summary), OpenFindings: joinLines(findings...),
	}
}
