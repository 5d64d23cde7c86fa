// Package transcript loads a stored conversation and composes the next model request from it.
//
//	thread, err := transcript.Load(ctx, db, id, position)
//	messages, reply := thread.Compose(tools, update, tokenLimit)
//
// A conversation is append-only, so each request has the previous one as a prefix and providers' caches hit. The JSON of
// these types is persisted: add keys, never rename them.
package transcript

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/store"
	"sansheng/internal/workspace"
)

// InitialPrompt is the input that an agent receives before its first reply.
type InitialPrompt struct {
	System string      `json:"system"`
	User   string      `json:"brief"`
	Images []llm.Image `json:"images,omitempty"`
	// Layers are the files that the drafter saw. They are empty in other stages, and in a draft that v0.1.0 stored.
	Layers edict.Layers `json:"layers,omitzero"`
}

// UserUpdate is what the user added between two requests of a conversation.
type UserUpdate struct {
	// Text, unless it is empty, is the last message of the request. Compaction never shortens it.
	Text string `json:"text,omitempty"`
	// SteeringCount and AllowNet are what the agent has been told so far, in the initial prompt and in every update.
	SteeringCount int  `json:"steering_count,omitempty"`
	AllowNet      bool `json:"allow_net,omitempty"`
}

// Reply is a model's message and the parameters of its request.
type Reply struct {
	// InitialPrompt is stored with the first reply only.
	InitialPrompt *InitialPrompt `json:"opening,omitempty"`
	UserUpdate    UserUpdate     `json:"user_update,omitzero"`
	Message       llm.Message    `json:"message"`
	// AgentRun is set if a coding agent wrote Message.
	AgentRun *AgentRun `json:"agent_run,omitempty"`
	// Model wrote Message. It is empty in a reply that v0.1.0 stored.
	Model string `json:"model,omitempty"`
	// CompactedCount is the number of oldest turns that were sent as a summary, to stay within TokenLimit.
	CompactedCount int `json:"folded,omitempty"`
	TokenLimit     int `json:"limit,omitempty"`
}

// Response is the result of processing a reply.
type Response struct {
	Messages []llm.Message `json:"messages,omitempty"`
	Outcome  edict.Outcome `json:"outcome"`
	// Rejected is set if the reply was a final answer and was not accepted.
	Rejected bool `json:"sent_back,omitempty"`
	// Malformed is set if the rejected reply was an office's. It is requested again with its schema enforced.
	Malformed bool `json:"malformed,omitempty"`
	// FinalTurnReason is set if the next turn is the last.
	FinalTurnReason string `json:"ending,omitempty"`

	// ShownFindings are the findings that the agent was sent back for. Checks is the hash of the [edict.Check]s beside them.
	ShownFindings []edict.Finding `json:"findings,omitempty"`
	Checks        edict.Hash      `json:"checks,omitempty"`

	// FetchCount is the number of page requests, Sources the fetched pages, and Links the URLs in search results.
	FetchCount int            `json:"fetches,omitempty"`
	Sources    []edict.Source `json:"sources,omitempty"`
	Links      []string       `json:"links,omitempty"`

	// Packages is set if the agent added packages in this turn. It includes those of the earlier turns.
	Packages edict.Packages `json:"packages,omitempty"`

	// SkillProposals are the proposals that passed their review in this turn, and the withdrawals, in order.
	SkillProposals []edict.SkillProposal `json:"skill_proposals,omitempty"`

	// SessionID identifies the sandbox session whose processes were running after the turn's last command. It is empty if
	// there were none, and nil if the turn ran no command.
	SessionID *string `json:"session,omitempty"`

	// SavedOutputs has the full text of each command output that was cut, by its path in [tools.OverflowDir].
	SavedOutputs workspace.Tree `json:"outputs,omitempty"`
}

// Turn is a reply and its response.
type Turn struct {
	Reply    *Reply    `json:"reply"`
	Response *Response `json:"response,omitempty"`
}

// Thread is a conversation at one turn. The embedded Turn's Reply and Response are nil until they have been saved.
type Thread struct {
	InitialPrompt InitialPrompt
	History       []Turn
	Turn
}

// Load reads a conversation up to position.
func Load(ctx context.Context, db *store.Store, id edict.ID, position edict.Thread) (*Thread, error) {
	stored, err := db.Turns.ListTurns(ctx, id, position)
	if err != nil {
		return nil, err
	}
	t := &Thread{History: make([]Turn, len(stored))}
	for i, turn := range stored {
		err := json.Unmarshal(turn.Reply, &t.History[i].Reply)
		if err == nil && turn.Response != nil {
			err = json.Unmarshal(turn.Response, &t.History[i].Response)
		}
		if err != nil {
			return nil, fmt.Errorf("decode turn %d of %s: %w", i, position.Name, err)
		}
	}
	if len(stored) < position.Turn {
		return nil, fmt.Errorf("the store has %d of the first %d turns of %s", len(stored), position.Turn, position.Name)
	}
	if len(stored) > 0 {
		t.InitialPrompt = *t.History[0].Reply.InitialPrompt
	}
	if len(stored) > position.Turn {
		t.History, t.Turn = t.History[:position.Turn], t.History[position.Turn]
	}
	return t, nil
}

func (t *Thread) previousTurn() Turn {
	if len(t.History) == 0 {
		return Turn{&Reply{}, &Response{}}
	}
	return t.History[len(t.History)-1]
}

// FinalTurnReason returns the reason that this turn is the last, or "".
func (t *Thread) FinalTurnReason() string {
	if t.Reply != nil && t.Reply.AgentRun != nil {
		return t.Reply.AgentRun.Failure
	}
	return t.previousTurn().Response.FinalTurnReason
}

// WasMalformed reports whether the previous reply was an office's and was rejected.
func (t *Thread) WasMalformed() bool { return t.previousTurn().Response.Malformed }

// CompactedCount returns the number of compacted turns in the previous request.
func (t *Thread) CompactedCount() int { return t.previousTurn().Reply.CompactedCount }

// CountRejections returns the number of rejected replies.
func (t *Thread) CountRejections() (count int) {
	for _, turn := range t.History {
		if turn.Response.Rejected {
			count++
		}
	}
	return count
}

// ListShownFindings returns the findings that the agent has been sent back for.
func (t *Thread) ListShownFindings() (findings []edict.Finding) {
	for _, turn := range t.History {
		findings = append(findings, turn.Response.ShownFindings...)
	}
	return findings
}

// ListCallArguments returns the arguments of every tool call so far, as JSON.
func (t *Thread) ListCallArguments() (arguments []string) {
	for _, turn := range slices.Concat(t.History, []Turn{t.Turn}) {
		if turn.Reply == nil {
			continue
		}
		for _, call := range turn.Reply.Message.Calls {
			arguments = append(arguments, string(call.Arguments))
		}
	}
	return arguments
}

// CountFetches returns the number of page requests.
func (t *Thread) CountFetches() (count int) {
	for _, turn := range t.History {
		count += turn.Response.FetchCount
	}
	return count
}

// ListSources returns the fetched pages.
func (t *Thread) ListSources() (sources []edict.Source) {
	for _, turn := range t.History {
		sources = append(sources, turn.Response.Sources...)
	}
	return sources
}

// ListLinks returns the URLs in search results.
func (t *Thread) ListLinks() (links []string) {
	for _, turn := range t.History {
		links = append(links, turn.Response.Links...)
	}
	return links
}

// GetAddedPackages returns the packages that the agent has added.
func (t *Thread) GetAddedPackages() edict.Packages {
	for _, turn := range slices.Backward(t.History) {
		if turn.Response.Packages != nil {
			return turn.Response.Packages
		}
	}
	return nil
}

// CountCalls returns the number of calls of the tool name in earlier turns.
func (t *Thread) CountCalls(name string) (count int) {
	for _, turn := range t.History {
		for _, call := range turn.Reply.Message.Calls {
			if call.Name == name {
				count++
			}
		}
	}
	return count
}

// HasUserMessage reports whether an earlier response has a message with the user role that begins with prefix.
func (t *Thread) HasUserMessage(prefix string) bool {
	return slices.ContainsFunc(t.History, func(turn Turn) bool {
		return slices.ContainsFunc(turn.Response.Messages, func(m llm.Message) bool { return m.Role == llm.User && strings.HasPrefix(m.Content, prefix) })
	})
}
