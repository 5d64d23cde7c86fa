package provider

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
)

// Job is the plan that the model drafts and executes.
type Job struct {
	// IsFollowUp makes the steps write the revised content, because a follow-up must change its outputs.
	IsFollowUp bool
	// Steps are in topological order.
	Steps []Step
	// WithRework makes the model veto the first plan and request one rework of Steps[0], which must have no dependents.
	WithRework bool
}

// Step is a task and the number of model replies that it takes.
type Step struct {
	edict.Task
	TurnCount int
}

// AddStep appends a step, assigned to the next ministry. after lists its dependencies as 1-based step numbers.
func (j Job) AddStep(turnCount int, after ...int) Job {
	formatStepID := func(n int) edict.StepID { return edict.StepID(fmt.Sprint("s", n)) }
	ministryTasks, id := fake.NewMinistryTasks(), formatStepID(len(j.Steps)+1)
	task := fake.NewTask(id, ministryTasks[len(j.Steps)%len(ministryTasks)].Ministry, string(id)+".md")
	for _, n := range after {
		task.After = append(task.After, formatStepID(n))
	}
	j.Steps = append(j.Steps, Step{task, turnCount})
	return j
}

// NewParallelJob returns a job of independent steps.
func NewParallelJob(stepCount, turnCount int) (job Job) {
	for range stepCount {
		job = job.AddStep(turnCount)
	}
	return job
}

// NewRandomJob returns a job of five to nine steps of one to three turns, with random dependencies.
func NewRandomJob(seed uint64) (job Job) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range 5 + random.IntN(5) {
		var after []int
		for earlier := range i {
			if random.IntN(4) == 0 {
				after = append(after, earlier+1)
			}
		}
		job = job.AddStep(1+random.IntN(3), after...)
	}
	return job
}

// Plan returns the job as it is drafted.
func (j Job) Plan() edict.Plan {
	plan := edict.Plan{Title: "Scripted plan", Goal: "Do as the edict says", Criteria: []string{"Every file is there"}}
	for _, step := range j.Steps {
		plan.Steps = append(plan.Steps, step.Task)
	}
	return plan
}

// CriticalPathLength counts the sequential calls from the draft to the last inspection.
func (j Job) CriticalPathLength() int {
	finishTurns, longest := map[edict.StepID]int{}, 0
	for _, step := range j.Steps {
		for _, id := range step.After {
			finishTurns[step.ID] = max(finishTurns[step.ID], finishTurns[id])
		}
		finishTurns[step.ID] += step.TurnCount
		longest = max(longest, finishTurns[step.ID])
	}
	const officeCallCount = 3 // draft, review and inspection
	if j.WithRework {
		longest += officeCallCount + j.Steps[0].TurnCount
	}
	return longest + officeCallCount
}

// ExpectedFiles returns the content of every file that the finished job has written, by path.
func (j Job) ExpectedFiles() map[string]string {
	files := map[string]string{}
	for i, step := range j.Steps {
		for turn := range step.TurnCount {
			if path, isWrite := step.getFileAccess(turn); isWrite {
				files[path] = generateContent(path, j.WithRework && i == 0)
			}
		}
	}
	return files
}

// getFileAccess returns the file that turn reads or writes. A step alternately writes a part and reads it back, and writes
// its output in the last turn.
func (s Step) getFileAccess(turn int) (path string, isWrite bool) {
	if turn == s.TurnCount-1 {
		return s.Outputs[0], true
	}
	return fmt.Sprintf("%s-part%d.md", s.ID, turn/2), turn%2 == 0
}

func (s Step) buildToolCall(turn int, revised bool) llmtest.Call {
	path, isWrite := s.getFileAccess(turn)
	if isWrite {
		return fake.WriteFile(path, generateContent(path, revised))
	}
	return fake.NewToolCall("read_file", "path", path)
}

// generateContent returns about 1.5 KB of text.
func generateContent(path string, revised bool) string {
	var text strings.Builder
	for line := range 24 {
		fmt.Fprintf(&text, "Line %02d of %s says what was found and why. Revised: %t.\n", line, path, revised)
	}
	return text.String()
}
