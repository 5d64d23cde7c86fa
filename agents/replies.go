package agents

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/support/textutil"
)

// Limits on what an office may write to the record.
const (
	maxSummaryBytes  = 8 << 10
	maxQuestionBytes = 1500
	maxReasonBytes   = 2 << 10
)

// ParseDraft returns the valid plan or the question in 中书省's reply. An error is worded for the model.
func ParseDraft(text string, ministries []edict.AgentID) (plan edict.Plan, question string, err error) {
	if len(text) > edict.MaxPlanBytes {
		return plan, "", fmt.Errorf("the plan has %d bytes and may have %d; leave the work itself to the steps", len(text), edict.MaxPlanBytes)
	}
	reply, err := llm.Extract(text, func(r *draftReply) error {
		if len(r.Steps) == 0 && r.Question != "" {
			return nil
		}
		if len(r.Steps) == 0 {
			return errors.New(`it has neither "steps" nor "question"`)
		}
		plan := r.toPlan()
		return plan.Validate(ministries)
	})
	if err != nil || len(reply.Steps) == 0 {
		return plan, textutil.Truncate(string(reply.Question), maxQuestionBytes), err
	}
	plan = reply.toPlan()
	return plan, "", plan.Validate(ministries)
}

type draftReply struct {
	Title       lenientString `json:"title"`
	Background  lenientString `json:"background"`
	Goal        lenientString `json:"goal"`
	Constraints lenientList   `json:"constraints"`
	Criteria    lenientList   `json:"criteria"`
	// Packages is a map, so that an unknown package manager is an error.
	Packages map[string]lenientList `json:"packages,omitempty"`
	Steps    []struct {
		ID       lenientString `json:"id"`
		Ministry lenientString `json:"ministry"`
		Task     lenientString `json:"task"`
		After    lenientList   `json:"after"`
		Outputs  lenientList   `json:"outputs"`
		Checks   lenientList   `json:"checks"`
	} `json:"steps"`
	Question lenientString `json:"question,omitempty" jsonschema:"Only with no steps."`
	noteField
}

// noteField lets an office add a note to its reply.
type noteField struct {
	Remember lenientString `json:"remember,omitempty" jsonschema:"Rarely: one sentence that will help you in later edicts."`
}

func (r *draftReply) toPlan() edict.Plan {
	plan := edict.Plan{
		Title: string(r.Title), Background: string(r.Background), Goal: string(r.Goal), Constraints: r.Constraints, Criteria: r.Criteria,
	}
	packages := edict.Packages{}
	for manager, specifiers := range r.Packages {
		ecosystem := edict.Ecosystem(strings.ToLower(manager))
		packages[ecosystem] = append(packages[ecosystem], specifiers...)
	}
	plan.Packages = edict.MergePackages(packages)
	for _, step := range r.Steps {
		task := edict.Task{
			ID: edict.StepID(step.ID), Ministry: edict.AgentID(step.Ministry.toLower()), Task: string(step.Task),
			Outputs: slices.Clone(step.Outputs), Checks: step.Checks,
		}
		for _, id := range step.After {
			task.After = append(task.After, edict.StepID(id))
		}
		plan.Steps = append(plan.Steps, task)
	}
	return plan
}

// The verdict strings that models use, and whether each is an approval.
var (
	reviewVerdicts = map[string]bool{
		"approve": true, "approved": true, "通过": true, "准奏": true,
		"veto": false, "vetoed": false, "reject": false, "rejected": false, "封驳": false, "驳回": false,
	}
	inspectionVerdicts = map[string]bool{
		"accept": true, "accepted": true, "通过": true,
		"rework": false, "reject": false, "rejected": false, "返工": false,
	}
)

type reviewReply struct {
	Checklist  map[string]*lenientBool `json:"checklist"`
	Objections lenientList             `json:"objections"`
	Verdict    lenientString           `json:"verdict"`
}

// ParseReview returns 门下省's verdict on a plan. It is an approval only if the verdict says so and all ten points pass.
func ParseReview(text string) (edict.Review, error) {
	reply, err := llm.Extract(text, func(r *reviewReply) error { _, err := r.toReview(); return err })
	if err != nil {
		return edict.Review{}, err
	}
	return reply.toReview()
}

func (r *reviewReply) toReview() (edict.Review, error) {
	approves, known := reviewVerdicts[r.Verdict.toLower()]
	review := edict.Review{Checklist: map[string]bool{}, Objections: r.Objections}
	failed := false
	for point, passed := range r.Checklist {
		if passed != nil {
			review.Checklist[lenientString(point).toLower()] = bool(*passed)
			failed = failed || !bool(*passed)
		}
	}
	missing := slices.DeleteFunc(slices.Clone(edict.Checklist), func(point string) bool { _, ok := review.Checklist[point]; return ok })
	review.Approved = approves && !failed
	switch {
	case !known:
		return edict.Review{}, errors.New(`"verdict" must be "approve" or "veto"`)
	case review.Approved && len(missing) > 0:
		return edict.Review{}, fmt.Errorf(`"checklist" lacks: %s`, strings.Join(missing, ", "))
	case !approves && !failed && len(r.Objections) == 0:
		return edict.Review{}, errors.New(`a veto must name its "objections"`)
	}
	return review, nil
}

type inspectionReply struct {
	Summary lenientString `json:"summary"`
	Rework  []struct {
		Step   lenientString `json:"step"`
		Reason lenientString `json:"reason"`
	} `json:"rework"`
	Waivers []struct {
		Finding lenientString `json:"finding"`
		Reason  lenientString `json:"reason"`
	} `json:"waivers,omitempty"`
	Verdict lenientString `json:"verdict"`
	noteField
}

func (r *inspectionReply) isIncomplete() bool {
	return slices.Contains([]string{"incomplete", "未完成"}, r.Verdict.toLower())
}

// ParseInspection returns 门下省's verdict on a result, and the reason for each waiver by the finding's ID. An acceptance that
// lists rework counts as a rework request.
func ParseInspection(text string, steps edict.Steps) (_ edict.Inspection, waivers map[string]string, _ error) {
	reply, err := llm.Extract(text, func(r *inspectionReply) error {
		accepts, known := inspectionVerdicts[r.Verdict.toLower()]
		switch {
		case r.isIncomplete() && strings.TrimSpace(string(r.Summary)) == "":
			return errors.New(`"summary" must say why the result is incomplete`)
		case !known && !r.isIncomplete():
			return errors.New(`"verdict" must be "accept", "rework" or "incomplete"`)
		case known && !accepts && len(r.Rework) == 0:
			return errors.New(`"rework" must name the steps to do again`)
		case len(r.Rework) > 2*edict.MaxSteps:
			return errors.New(`"rework" should name each step once`)
		}
		for _, rework := range r.Rework {
			if steps.Get(edict.StepID(rework.Step)) == nil {
				return fmt.Errorf(`"rework" names %q, which is not the id of a step`, org.TruncateName(rework.Step))
			}
		}
		return nil
	})
	inspection := edict.Inspection{Summary: textutil.Truncate(string(reply.Summary), maxSummaryBytes), IsIncomplete: reply.isIncomplete()}
	waivers = map[string]string{}
	for _, waiver := range reply.Waivers {
		waivers[waiver.Finding.toLower()] = textutil.TruncateLine(string(waiver.Reason), maxReasonBytes)
	}
	for _, rework := range reply.Rework {
		inspection.Rework = append(inspection.Rework, edict.Rework{Step: edict.StepID(rework.Step), Reason: textutil.Truncate(string(rework.Reason), maxReasonBytes)})
	}
	return inspection, waivers, err
}

// ParseNote returns the memory note in an office's reply, if there is one.
func ParseNote(text string) string {
	reply, _ := llm.Extract[noteField](text, nil) // a malformed note does not justify a retry
	return string(reply.Remember)
}
