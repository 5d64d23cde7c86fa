package edict

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Limits on a plan.
const (
	MaxSteps     = 64
	MaxOutputs   = 100 // per step
	MaxChecks    = 16  // per step
	MaxPlanBytes = 256 << 10
)

// Plan is what 中书省 drafts.
type Plan struct {
	Title       string   `json:"title"`
	Background  string   `json:"background,omitempty"`
	Goal        string   `json:"goal,omitempty"`
	Constraints []string `json:"constraints,omitempty"`
	Criteria    []string `json:"criteria,omitempty"`
	Packages    Packages `json:"packages,omitempty"`
	Steps       []Task   `json:"steps"`
}

// Task is one step as planned.
type Task struct {
	ID       StepID   `json:"id"`
	Ministry AgentID  `json:"ministry"`
	Task     string   `json:"task"`
	After    []StepID `json:"after,omitempty"`
	Outputs  []string `json:"outputs,omitempty"`
	Checks   []string `json:"checks,omitempty"`
	// Gate is set by an organisation's pipeline, and never by a draft.
	Gate bool `json:"gate,omitempty"`
}

var stepIDPattern = regexp.MustCompile(`^[\pL\pN][\pL\pN_.-]*$`)

// Validate returns every reason why the plan cannot run, worded for the model that wrote it. It replaces the output paths
// with their canonical form.
func (p *Plan) Validate(ministries []AgentID) error {
	if len(p.Steps) == 0 || len(p.Steps) > MaxSteps {
		return fmt.Errorf("the plan has %d steps; it needs 1 to %d", len(p.Steps), MaxSteps)
	}
	var errs []error
	if err := p.Packages.Validate(); err != nil {
		errs = append(errs, err)
	}
	for i := range p.Steps {
		for _, violation := range p.validateStep(i, ministries) {
			errs = append(errs, fmt.Errorf("step %q: %s", p.Steps[i].ID, violation))
		}
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	steps := p.BuildSteps()
	for i, step := range steps {
		if steps.FindDependencies(step.ID)[step.ID] {
			errs = append(errs, fmt.Errorf("step %q depends on itself through a cycle", step.ID))
		}
		for _, other := range steps[:i].FilterByID(steps.FindConcurrent(step.ID)) {
			if shared := slices.IndexFunc(step.Outputs, other.OverlapsOutput); shared >= 0 {
				errs = append(errs, fmt.Errorf(
					"steps %q and %q can run together and both claim %q; give it to one, or put one after the other",
					other.ID, step.ID, step.Outputs[shared]))
			}
		}
	}
	return errors.Join(errs...)
}

func (p *Plan) validateStep(i int, ministries []AgentID) (violations []string) {
	step := &p.Steps[i]
	findIndex := func(id StepID) int { return slices.IndexFunc(p.Steps, func(t Task) bool { return t.ID == id }) }
	if !stepIDPattern.MatchString(string(step.ID)) || len(step.ID) > 64 || findIndex(step.ID) != i {
		violations = append(violations, `its id must be short, unique and without spaces, such as "s1"`)
	}
	if !slices.Contains(ministries, step.Ministry) {
		violations = append(violations, fmt.Sprintf("unknown ministry %q; choose from %s", step.Ministry, i18n.JoinList(i18n.English, ministries)))
	}
	if textutil.TruncateLine(step.Task, 100) == "" {
		violations = append(violations, "its task is empty")
	}
	if len(step.Outputs) > MaxOutputs || len(step.Checks) > MaxChecks {
		return append(violations, fmt.Sprintf("it may have %d outputs and %d checks at most", MaxOutputs, MaxChecks))
	}
	for _, id := range step.After {
		if findIndex(id) < 0 {
			violations = append(violations, fmt.Sprintf(`it comes after %q, which is not a step; remove that from its "after"`, id))
		}
	}
	for j, output := range step.Outputs {
		clean, err := CleanOutput(output)
		if err != nil {
			violations = append(violations, err.Error())
		} else if !IsDeliverablePath(clean) {
			violations = append(violations, fmt.Sprintf("output %q is in %s/, which is not delivered; remove it or choose another path", output, BuildDirectory))
		}
		step.Outputs[j] = clean
	}
	return violations
}

// BuildSteps returns the steps as the workflow needs them, without the long text.
func (p *Plan) BuildSteps() Steps {
	steps := make(Steps, len(p.Steps))
	for i, task := range p.Steps {
		after := slices.Compact(slices.Sorted(slices.Values(task.After)))
		steps[i] = Step{
			ID: task.ID, Ministry: task.Ministry, Title: textutil.TruncateLine(task.Task, 160), State: StepPending,
			After: after, Outputs: task.Outputs, CheckCount: len(task.Checks), Gate: task.Gate,
			Digest: HashOf(fmt.Appendf(nil, "%q %q %q %q %q", task.Ministry, task.Task, after, task.Outputs, task.Checks)),
		}
	}
	return steps
}

// FindTask returns the task with that id. It returns an error if there is none, such as when the plan failed to load.
func (p *Plan) FindTask(id StepID) (Task, error) {
	index := slices.IndexFunc(p.Steps, func(task Task) bool { return task.ID == id })
	if index < 0 {
		return Task{}, fmt.Errorf("the plan has no step %q", id)
	}
	return p.Steps[index], nil
}
