package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/sandbox"
)

// The values of [Result.StopReason] that callers test for. An agent may report others, such as max_tokens or refusal.
const (
	StopEndTurn   = "end_turn"
	StopCancelled = "cancelled"
)

// startTimeout limits the time from the launch until the session is open.
const startTimeout = 3 * time.Minute

var (
	errInterrupted  = errors.New("the prompt was interrupted")
	errStartTimeout = fmt.Errorf("it did not open an ACP session within %s", startTimeout)
)

// Image is an attachment of a prompt.
type Image struct {
	MediaType string
	Data      []byte
}

// ToolCall is a tool call of the agent that has ended.
type ToolCall struct {
	// Kind is the protocol's category, such as read, edit or execute.
	ID, Kind, Title string
	// Input is nil if the agent reported none, or more than 64 KiB.
	Input json.RawMessage
	// Command is set for the kind execute. Output is the last 32 KiB.
	Command, Output string
	// HasFailed is also set for a call that was still running when the prompt ended.
	HasFailed bool
}

// Request is one prompt, and the agent that receives it.
type Request struct {
	Agent Agent
	// Command configures the sandbox. Its Service is the model gateway, the home in its CacheDir holds the agent's state, and its
	// Script is a prelude that sets the environment of the agent's commands. Its Stdin and Stdout are ignored.
	Command sandbox.Command
	// Model and Token are what the agent sends to the gateway.
	Model, Token string
	// API is the provider's wire format, which an agent that supports several formats uses.
	API llm.API
	// ContextTokens is the model's context window. Zero selects the agent's default.
	ContextTokens int
	// SessionID is the session to continue. If it is empty, Prompt goes to a new session.
	SessionID string
	Prompt    string
	// FallbackPrompt goes to a new session if SessionID cannot be continued. If it is empty, that failure is an error.
	FallbackPrompt string
	// Images are sent only if the agent accepts images.
	Images []Image
	// Interrupt cancels the prompt when it is closed. [Prompt] then returns no error.
	Interrupt <-chan struct{}

	// The callbacks may be nil. They are serialised, and the agent's output is not read while one runs. OnSession is called just
	// before the prompt is sent.
	OnSession  func(id string)
	OnText     func(delta string)
	OnToolCall func(ToolCall)
}

// Result is the outcome of a prompt.
type Result struct {
	SessionID, StopReason string
	// FinalText is the first 256 KiB of the text after the last tool call.
	FinalText string
	// IsPromptSent is false if the agent failed or was interrupted before its session was open. SessionID is then the request's.
	IsPromptSent bool
}

// Prompt starts the agent, sends one prompt, and returns after all of the agent's processes have exited. When ctx ends, it
// kills them immediately and returns the error of ctx.
func Prompt(ctx context.Context, box *sandbox.Sandbox, request Request) (Result, error) {
	result := Result{SessionID: request.SessionID}
	reporter := newReporter(request)
	err := runSession(ctx, box, request, reporter, func(s *session) (err error) {
		result.SessionID, result.IsPromptSent = string(s.id), true
		reporter.start(s.id)
		result.StopReason, err = s.sendPrompt(ctx)
		reporter.stop()
		return err
	})
	result.FinalText = reporter.getFinalText()
	if errors.Is(err, errInterrupted) {
		result.StopReason, err = StopCancelled, nil
	}
	return result, err
}

// Probe starts the agent in an empty workspace and opens a session, with no model call. It returns the name and version that
// the agent reports.
func (a Agent) Probe(ctx context.Context, box *sandbox.Sandbox, timeout time.Duration) (description string, err error) {
	directory, err := os.MkdirTemp("", "acp-")
	if err != nil {
		return "", fmt.Errorf("create a temporary workspace: %w", err)
	}
	defer os.RemoveAll(directory)
	request := Request{Agent: a, Model: "probe", Token: "probe", Command: sandbox.Command{Dir: directory, Service: http.NotFoundHandler(), Timeout: timeout}}
	err = runSession(ctx, box, request, newReporter(request), func(s *session) error {
		description = a.Name
		if info := s.initialization.AgentInfo; info != nil {
			description = textutil.TruncateLine(info.Name+" "+info.Version, maxTitleBytes)
		}
		s.process.kill(nil) // there is no state to flush
		return nil
	})
	return description, err
}

// runSession starts the agent, calls use with its open session, and waits for the agent to exit.
func runSession(ctx context.Context, box *sandbox.Sandbox, request Request, reporter *reporter, use func(*session) error) error {
	agent, command := request.Agent, request.Command
	if command.CacheDir == "" {
		directory, err := os.MkdirTemp("", "acp-")
		if err != nil {
			return fmt.Errorf("create a temporary home: %w", err)
		}
		defer os.RemoveAll(directory)
		command.CacheDir = directory
	}
	command.Script = agent.buildLaunchScript(command.Script)
	s := &session{request: request, process: startProcess(ctx, box, command)}
	stopWatching := s.watchStart()
	err := s.launch(command.GetHomeDirectory(), reporter)
	if err == nil {
		err = s.open(ctx)
	}
	stopWatching()
	if err == nil && s.isInterrupted() {
		err = errInterrupted
	}
	if err == nil {
		err = use(s)
	}
	hasExited := isClosed(s.process.exited)
	s.process.stop()
	if s.connection != nil {
		<-s.connection.Done()
	}
	agent.removeWorkspaceFiles(command.Dir)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		return nil
	case s.isInterrupted():
		return errInterrupted
	}
	return agent.explainFailure(s.process, err, hasExited)
}

// explainFailure returns the error for a session that ended with cause. hasExited means that p exited first.
func (a Agent) explainFailure(p *process, cause error, hasExited bool) error {
	if err := a.findLookupError(p.result); err != nil {
		return err
	}
	suffix := formatStderr(p.result)
	switch {
	case p.killCause != nil && !errors.Is(p.killCause, errExitTimeout):
		cause = p.killCause
	case p.killCause == nil && p.runErr != nil:
		return p.runErr
	case hasExited:
		return i18n.CodingAgentFailed.Err(a.Name, describeExit(p.result))
	case p.killCause == nil && p.result.ExitCode != 0:
		suffix = "; " + describeExit(p.result)
	}
	return i18n.CodingAgentFailed.Err(a.Name, textutil.TruncateLine(cause.Error(), maxErrorBytes)+suffix)
}
