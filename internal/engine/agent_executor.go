package engine

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"sansheng/agents"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/engine/transcript"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/llm/router"
	"sansheng/internal/tools"
	"sansheng/internal/tools/acp"
)

// agentPromptTokens limits the file content in a coding agent's prompt. The agent reads the rest with its own tools.
const agentPromptTokens = 32_000

// maxAgentLaunches is how often an agent that fails during its work, as on a broken stream, is continued before the edict blocks.
const maxAgentLaunches = 3

// blockedPattern matches the report of an agent that needs the user, with or without Markdown emphasis.
var blockedPattern = regexp.MustCompile(`(?m)^[\s*_#>]*BLOCKED[*_]*\s*[:：][\s*_]*`)

// agentExecutor is the Executor that runs a third-party coding agent. Its unit is one prompt of the agent's session. The
// agent's last message is then verified as the tool loop's final reply is, so its own claim of success decides nothing.
type agentExecutor struct {
	toolLoop
	name string
}

// canUseCodingAgent reports whether the plan of record has had a review, and ministry, which may be nil, may run commands.
func canUseCodingAgent(record *edict.Record, ministry *agents.Agent) bool {
	return record.PlanApproval != edict.FastTrack && ministry != nil && slices.Contains(ministry.Tools, tools.Run)
}

// selectExecutor returns the executor that the settings give the attempt's step, or the built-in one if canUseCodingAgent is false.
func (e *Engine) selectExecutor(attempt *Attempt) Executor {
	settings, _ := attempt.loadSettings() // the next model call reports the error
	name := settings.GetExecutorName(attempt.Turn)
	if name == config.BuiltinExecutor || !canUseCodingAgent(&attempt.Snapshot.Record, attempt.Agent) {
		return e.executor
	}
	return agentExecutor{toolLoop{e}, name}
}

// Advance runs the agent unless its reply is saved.
func (x agentExecutor) Advance(ctx context.Context, attempt *Attempt) (edict.Outcome, error) {
	return x.advance(ctx, attempt, func(s stepTurn) (edict.Outcome, bool, error) {
		if s.thread.Reply != nil {
			return s.ensureReply(ctx, nil)
		}
		outcome, err := x.runAgent(ctx, s)
		if permanentErr, ok := errors.AsType[*router.PermanentError](err); ok {
			return s.newFailedOutcome(permanentErr), true, nil
		}
		return outcome, err != nil || outcome.Block != nil, err
	})
}

// runAgent continues the agent's session from its latest checkpoint, and saves the reply. The outcome is zero or a block.
func (x agentExecutor) runAgent(ctx context.Context, s stepTurn) (edict.Outcome, error) {
	settings, err := s.loadSettings()
	if err != nil {
		return edict.Outcome{}, &router.PermanentError{Cause: edict.CauseSettings, Reason: err, Temporary: &edict.TemporaryBlock{}}
	}
	agent, err := acp.FindAgent(&settings.File, x.name)
	if err == nil {
		err = agent.CheckInstalled(ctx, s.sandbox)
	}
	if err != nil {
		return s.NewBlockedOutcome(edict.CauseExecutor, i18n.ExecutorUnusable, x.name, err), ctx.Err()
	}
	if _, err := s.installForAttempt(ctx, s.Attempt, s.listDependencies()); err != nil {
		return s.blockOnInstallError(ctx, err)
	}
	for launchCount := 1; ; launchCount++ {
		process := &agentProcess{stepTurn: s, agent: agent, maxCallCount: cmp.Or(settings.Agents[s.Turn.Agent].MaxTurns, defaultAgentCallLimit)}
		err := process.runToReply(ctx)
		failure, isAgentError := errors.AsType[agentError](err)
		switch {
		case !isAgentError || ctx.Err() != nil:
			return edict.Outcome{}, err
		case process.requestCount == 0 || launchCount == maxAgentLaunches:
			reason := process.masker.MaskKnown(i18n.LocalizeError(failure.error, s.Snapshot.Lang))
			return s.NewBlockedOutcome(edict.CauseExecutor, i18n.ExecutorUnusable, x.name, reason), nil
		}
	}
}

// runToReply launches the agent once, and saves its reply.
func (p *agentProcess) runToReply(ctx context.Context) error {
	if err := p.loadCheckpoint(ctx); err != nil {
		return err
	}
	reply, request, err := p.buildPrompts(ctx)
	if err != nil {
		return err
	}
	result, err := p.executePrompt(ctx, request)
	if err != nil {
		return err
	}
	text := strings.TrimSpace(result.FinalText)
	if location := blockedPattern.FindStringIndex(text); location != nil && location[1] < len(text) {
		p.run.IsBlocked, text = true, text[location[1]:]
	}
	// Providers reject an empty message, which the tool loop would send if it took over this conversation.
	text = cmp.Or(strings.TrimSpace(strings.Join(append([]string{text}, p.run.Notes...), "\n\n")), "…")
	reply.Message, reply.AgentRun = llm.Message{Role: llm.Assistant, Content: text}, &p.run
	return p.saveReply(ctx, reply)
}

// buildPrompts returns the reply without its message, and the request with the prompts for a continued and a new session.
func (p *agentProcess) buildPrompts(ctx context.Context) (reply transcript.Reply, request acp.Request, err error) {
	initial := transcript.InitialPrompt{System: p.Agent.RenderPrompt(agents.DelegationStage, p.Snapshot.LoadRoster())}
	if initial.User, _, err = prompt.Build(ctx, p.Snapshot, p.Turn, p.Files, agentPromptTokens, p.describeEnvironment); err != nil {
		return reply, request, err
	}
	reply.UserUpdate = p.buildUserUpdate()
	fullPrompt, feedback := initial.System+"\n\n"+initial.User, p.listFeedback()
	request.FallbackPrompt = strings.Join(append([]string{fullPrompt}, feedback...), "\n\n")

	var sections []string
	switch {
	case p.hasCheckpoint:
		sections = append([]string{prompt.InterruptionNotice}, feedback...)
	case len(p.thread.History) > 0:
		sections = feedback
	case p.run.Session.Plan == p.Snapshot.Plan:
		sections = []string{prompt.BuildRework(ctx, p.Snapshot, p.Step, p.Files)}
	default:
		sections = []string{fullPrompt}
	}
	if p.hasCheckpoint || len(p.thread.History) > 0 {
		steering := p.Snapshot.ListSteering()
		for _, hash := range steering[min(p.run.SteeringCount, len(steering)):] {
			sections = append(sections, prompt.FormatSteering(p.Snapshot, hash))
		}
		sections = append(sections, prompt.ContinuationRequest)
	}
	request.SessionID, request.Prompt = p.run.Session.ID, strings.Join(sections, "\n\n")
	if request.SessionID == "" {
		request.Prompt = request.FallbackPrompt
	}
	if len(p.thread.History) == 0 {
		reply.InitialPrompt = &initial
	}
	p.run.Session.Plan, p.run.SteeringCount = p.Snapshot.Plan, reply.UserUpdate.SteeringCount
	return reply, request, p.Snapshot.Err()
}

// listFeedback returns what the court answered to the agent's previous reply.
func (p *agentProcess) listFeedback() (feedback []string) {
	if len(p.thread.History) == 0 {
		return nil
	}
	previous := p.thread.History[len(p.thread.History)-1]
	for _, message := range previous.Response.Messages {
		if message.Role == llm.User {
			feedback = append(feedback, message.Content)
		}
	}
	if previous.Reply.AgentRun != nil {
		feedback = append(feedback, previous.Reply.AgentRun.Notes...)
	}
	return feedback
}

func (p *agentProcess) saveReply(ctx context.Context, reply transcript.Reply) error {
	events, err := p.storeProgress(ctx)
	if err != nil {
		return err
	}
	isSaved, err := p.Store.Turns.SaveReplyWithoutCall(ctx, p.Turn.Edict, p.Turn.Thread, reply, events)
	if err == nil && !isSaved {
		err = errTurnAlreadySaved
	}
	p.thread.Reply = &reply
	return err
}
