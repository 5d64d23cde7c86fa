package provider

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

// Totals is the usage that a provider would bill, including aborted calls.
type Totals struct {
	CallCount, RequestBytes, InputTokens, UncachedTokens, OutputTokens int
	// StepUncachedTokens is the steps' share of UncachedTokens. MaxStepInputTokens is the size of the longest step prompt.
	StepUncachedTokens, MaxStepInputTokens int
	// Latency is the sum of the replies' latencies.
	Latency time.Duration
}

// Session is one workload on one system.
type Session struct {
	job           Job
	latency       Latency
	cache         *prefixCache
	inFlightCount atomic.Int64

	mu           sync.Mutex
	totals       Totals
	progress     map[string]*jobProgress
	shouldBlock  func(CallInfo) bool
	blockedCount int
}

// jobProgress is the progress of one job.
type jobProgress struct {
	// replyCounts counts the replies of each stage, and turnCounts those of each step.
	replyCounts map[edict.Stage]int
	turnCounts  map[edict.StepID]int
	err         error
}

// Totals returns the usage so far.
func (s *Session) Totals() Totals {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.totals
}

// InFlightCount returns the number of calls that are waiting for a reply.
func (s *Session) InFlightCount() int { return int(s.inFlightCount.Load()) }

// BlockCalls leaves later calls unanswered if match returns true for them. A nil match blocks none.
func (s *Session) BlockCalls(match func(CallInfo) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shouldBlock = match
}

// BlockedCount returns the number of calls that have been left unanswered.
func (s *Session) BlockedCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.blockedCount
}

// ResetJob lets a finished job run again. The totals and the cache are unchanged.
func (s *Session) ResetJob(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.progress, id)
}

func (s *Session) handleRequest(info CallInfo, byteCount int, tokens usage) (reply fake.Reply, blocked bool, err error) {
	s.inFlightCount.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.totals.CallCount++
	s.totals.RequestBytes += byteCount
	s.totals.InputTokens += tokens.input
	s.totals.UncachedTokens += tokens.input - tokens.cached
	if info.Stage == edict.StageExecute {
		s.totals.StepUncachedTokens += tokens.input - tokens.cached
		s.totals.MaxStepInputTokens = max(s.totals.MaxStepInputTokens, tokens.input)
	}
	blocked = s.shouldBlock != nil && s.shouldBlock(info)
	if blocked {
		s.blockedCount++
	}
	if s.progress[info.Job] == nil {
		s.progress[info.Job] = &jobProgress{replyCounts: map[edict.Stage]int{}, turnCounts: map[edict.StepID]int{}}
	}
	progress := s.progress[info.Job]
	reply, err = s.job.buildReply(info, progress)
	progress.err = errors.Join(progress.err, err)
	return reply, blocked, err
}

func (s *Session) recordReply(info CallInfo, tokens usage, latency time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.totals.OutputTokens += tokens.output
	s.totals.Latency += latency
	progress := s.progress[info.Job]
	progress.replyCounts[info.Stage]++
	if info.Stage == edict.StageExecute {
		progress.turnCounts[info.Step] = max(progress.turnCounts[info.Step], info.Turn+1)
	}
}

// buildReply simulates a model that makes no redundant call: a step's last reply also calls "finish", if that tool exists.
func (j Job) buildReply(info CallInfo, progress *jobProgress) (fake.Reply, error) {
	shouldReject := j.WithRework && progress.replyCounts[info.Stage] == 0
	switch info.Stage {
	case edict.StageDraft:
		return fake.DraftPlan(j.Plan()), nil
	case edict.StageReview:
		if shouldReject {
			return fake.Veto("Say what happens with an empty note."), nil
		}
		return fake.Approve(), nil
	case edict.StageInspect:
		if shouldReject {
			return fake.RequestRework(j.Steps[0].ID, "The totals are missing."), nil
		}
		return fake.Accept("All is in order."), nil
	case stagePlanning:
		var plans []jsonObject
		for i, step := range j.Steps {
			plans = append(plans, jsonObject{"task_number": i + 1, "task": step.Task.Task, "plan": " Write the file, then finish."})
		}
		return fake.ReplyText(encodeJSON(jsonObject{"list_of_plans_per_task": plans})), nil
	case edict.StageExecute, stageManaging:
		return j.buildStepReply(info, progress)
	default:
		return fake.ReplyText(encodeJSON(jsonObject{"kind": "chat", "reply": "All is well.", "conclusion": "Go ahead."})), nil
	}
}

func (j Job) findStep(id edict.StepID) (step Step) {
	if i := slices.IndexFunc(j.Steps, func(step Step) bool { return step.ID == id }); i >= 0 {
		step = j.Steps[i]
	}
	return step
}

func (j Job) buildStepReply(info CallInfo, progress *jobProgress) (fake.Reply, error) {
	step := j.findStep(info.Step)
	if step.ID == "" {
		return fake.Reply{}, fmt.Errorf("the plan has no step %q", info.Step)
	}
	for _, id := range step.After {
		if progress.turnCounts[id] < j.findStep(id).TurnCount {
			return fake.Reply{}, fmt.Errorf("step %s began before %s had ended", step.ID, id)
		}
	}
	report := "I wrote " + step.Outputs[0] + "."
	switch {
	case info.Stage == stageManaging && info.Turn == 0:
		task := fmt.Sprintf("@stage:execute @step:%s %s", step.ID, step.Task.Task)
		return fake.CallTools(fake.NewToolCall(delegateToolName, "task", task, "context", FormatJobText(info.Job), "coworker", step.Ministry)), nil
	case info.Stage == stageManaging || info.Turn >= step.TurnCount:
		return fake.ReplyText(report), nil
	}
	call := step.buildToolCall(info.Turn, j.IsFollowUp || progress.replyCounts[edict.StageInspect] > 0)
	if info.Turn == step.TurnCount-1 && info.canFinish {
		return fake.CallTools(call, fake.Finish(report)), nil
	}
	return fake.CallTools(call), nil
}

// Verify returns an error unless job id ran every turn of every step in order, was inspected, and wrote the expected files.
func (s *Session) Verify(id string, files fs.FS) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	progress := s.progress[id]
	switch {
	case progress == nil:
		return fmt.Errorf("%s made no call", id)
	case progress.err != nil:
		return progress.err
	case progress.replyCounts[edict.StageInspect]+progress.replyCounts[stageManaging] == 0:
		return fmt.Errorf("%s was not inspected", id)
	case s.job.WithRework && min(progress.replyCounts[edict.StageDraft], progress.replyCounts[edict.StageReview], progress.replyCounts[edict.StageInspect]) < 2:
		return fmt.Errorf("%s ignored a veto or a rework", id)
	}
	for _, step := range s.job.Steps {
		if progress.turnCounts[step.ID] < step.TurnCount {
			return fmt.Errorf("%s took %d of the %d turns of step %s", id, progress.turnCounts[step.ID], step.TurnCount, step.ID)
		}
	}
	for path, expected := range s.job.ExpectedFiles() {
		if actual, err := fs.ReadFile(files, path); err != nil || string(actual) != expected {
			return errors.Join(fmt.Errorf("%s left %s missing or wrong", id, path), err)
		}
	}
	return nil
}
