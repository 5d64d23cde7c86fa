package transcript

import (
	"context"
	"fmt"

	"sansheng/internal/edict"
	"sansheng/internal/store"
)

// AgentRun is a coding agent's work on one prompt. It is saved as a checkpoint while the agent works, and then with the reply.
type AgentRun struct {
	Session edict.AgentSession `json:"session"`
	// Changes is the step's work on its files so far.
	Changes   edict.Hash `json:"changes,omitempty"`
	CallCount int        `json:"calls,omitempty"`
	// ToolLogs are the hashes of consecutive lists of [AgentToolCall].
	ToolLogs []edict.Hash `json:"tool_logs,omitempty"`
	// SteeringCount is the number of steering texts that the session has received.
	SteeringCount int `json:"steering_count,omitempty"`
	// LastCheckpoint is the head of a linked list of the turn's checkpoints, through which [store.Store.Delete] finds the blobs of
	// those that were replaced.
	LastCheckpoint edict.Hash `json:"last_checkpoint,omitempty"`

	// IsInterrupted is set if the court ended the prompt for steering or because its candidate cannot win, so the reply is no report.
	IsInterrupted bool `json:"interrupted,omitempty"`
	IsBlocked     bool `json:"blocked,omitempty"`
	// Failure is the reason why the court has stopped the agent permanently.
	Failure string `json:"failure,omitempty"`
	// Notes describes the agent's changes that were not kept.
	Notes []string `json:"notes,omitempty"`
}

// AgentToolCall is one call of a coding agent's own tool, as the agent reported it.
type AgentToolCall struct {
	// Kind is a tool kind of the Agent Client Protocol, such as "edit" or "execute".
	Kind  string `json:"kind"`
	Title string `json:"title"`
	// Input is the command of the kind "execute", and otherwise JSON.
	Input  string `json:"input"`
	Output string `json:"output"`
}

// LoadToolCalls returns the tool calls of r, which may be nil.
func (r *AgentRun) LoadToolCalls(ctx context.Context, db *store.Store) (calls []AgentToolCall, err error) {
	if r == nil {
		return nil, nil
	}
	for _, hash := range r.ToolLogs {
		var log []AgentToolCall
		if err := db.GetJSON(ctx, hash, &log); err != nil {
			return nil, fmt.Errorf("load the tool calls of executor %s: %w", r.Session.Executor, err)
		}
		calls = append(calls, log...)
	}
	return calls, nil
}

// IsInterrupted reports whether r is the unfinished work of a coding agent.
func (r *Reply) IsInterrupted() bool { return r.AgentRun != nil && r.AgentRun.IsInterrupted }

// ListAgentRuns returns the runs of coding agents in the conversation, including that of the current reply.
func (t *Thread) ListAgentRuns() (runs []*AgentRun) {
	for _, turn := range append(t.History[:len(t.History):len(t.History)], t.Turn) {
		if turn.Reply != nil && turn.Reply.AgentRun != nil {
			runs = append(runs, turn.Reply.AgentRun)
		}
	}
	return runs
}
