package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/engine/transcript"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
)

// conversation is the state of one turn with a model: its reply, and the court's response to it.
type conversation struct {
	*Engine
	*Attempt
	thread *transcript.Thread
	// tools is the same in every turn of a conversation.
	tools []tools.Tool

	// installedVersions are the packages that the initial prompt lists as installed.
	installedVersions edict.Packages
	// refusals has an entry for each reviewed request for packages in the reply. It is nil for an approval.
	refusals map[string]error

	// response and events are what this attempt has to save.
	response transcript.Response
	events   []edict.Event
}

func (e *Engine) loadConversation(ctx context.Context, attempt *Attempt) (*conversation, error) {
	thread, err := transcript.Load(ctx, e.Store, attempt.Turn.Edict, attempt.Turn.Thread)
	return &conversation{Engine: e, Attempt: attempt, thread: thread}, err
}

// ensureReply calls the model unless its reply is saved. isDone is set if outcome and err are the turn's result: the response
// is saved too, or the call is over budget or has failed.
func (c *conversation) ensureReply(ctx context.Context, replySchema json.RawMessage) (outcome edict.Outcome, isDone bool, err error) {
	if c.thread.Response != nil {
		return c.thread.Response.Outcome, true, nil
	}
	if c.thread.Reply != nil {
		return outcome, false, nil
	}
	if block, err := c.checkAgentBudget(ctx); block != nil || err != nil {
		return edict.Outcome{Block: block}, true, err
	}
	err = c.callModel(ctx, replySchema)
	if permanentErr, ok := errors.AsType[*router.PermanentError](err); ok {
		return c.newFailedOutcome(permanentErr), true, nil
	}
	return outcome, err != nil, err
}

func (c *conversation) callModel(ctx context.Context, replySchema json.RawMessage) error {
	request := router.CallRequest{
		Record: &c.Snapshot.Record, Turn: c.Turn, JobID: c.JobID, LoadSettings: c.loadSettings, ReplySchema: replySchema,
		// Most servers apply a schema only if no tool can be called, so the retry of a malformed reply forbids tool calls.
		ForbidToolCalls: c.thread.FinalTurnReason() != "" || c.thread.WasMalformed(),
		Tools:           transcript.DescribeTools(c.tools),
		OnText:          func(text string) { c.Progress.appendText(c.Turn, text) },
	}
	update := c.buildUserUpdate()
	if err := c.Snapshot.Err(); err != nil {
		return err
	}
	var reply transcript.Reply
	request.Compose = func(tokenLimit int) (messages []llm.Message, err error) {
		if c.Turn.Thread.Turn == 0 {
			c.thread.InitialPrompt.System = c.Agent.RenderPrompt(c.Turn.Stage, c.Snapshot.LoadRoster())
			c.thread.InitialPrompt.User, c.thread.InitialPrompt.Images, err = prompt.Build(ctx, c.Snapshot, c.Turn, c.Files, tokenLimit, c.describeEnvironment)
			c.thread.InitialPrompt.User += c.promptSuffix
			if c.Turn.Stage == edict.StageDraft {
				c.thread.InitialPrompt.Layers = c.Snapshot.GetMergedLayers()
			}
		}
		messages, reply = c.thread.Compose(request.Tools, update, tokenLimit)
		return messages, err
	}
	result, err := c.modelCaller.CallModel(ctx, request)
	if err != nil {
		return err
	}
	reply.Message, reply.Model = result.Message, result.Call.Model
	if reply.CompactedCount > c.thread.CompactedCount() {
		result.Events = append(result.Events, c.Turn.NewEvent(edict.EventNote, c.Snapshot.Localize(i18n.Compacted, reply.CompactedCount)))
	}
	saved, err := c.Store.Turns.SaveReply(ctx, result.Call, c.Turn.Thread, reply, result.Events)
	if err == nil && !saved {
		err = errTurnAlreadySaved
	}
	c.thread.Reply = &reply
	return err
}

// errTurnAlreadySaved causes a retry, which reads what another attempt has saved.
var errTurnAlreadySaved = &router.RetryableError{After: 1, Cause: errors.New("another attempt has recorded this turn")}

// saveResponse calls handleReply to build the response, and saves it with the blobs that it refers to.
func (c *conversation) saveResponse(ctx context.Context, handleReply func(context.Context) ([][]byte, error)) (edict.Outcome, error) {
	blobs, err := handleReply(ctx)
	if err := errors.Join(err, ctx.Err(), c.Snapshot.Err()); err != nil {
		return edict.Outcome{}, err // a cancelled tool call must not be recorded as failed
	}
	switch outcome := c.response.Outcome; {
	case outcome.Conclusion != nil:
		outcome.Conclusion.SteeringCount = c.thread.Reply.UserUpdate.SteeringCount
	case outcome.Block == nil && c.thread.Reply.AgentRun == nil: // a coding agent's limit is on its model calls
		c.endIfStuck()
	}
	saved, err := c.Store.Turns.SaveResponse(ctx, c.Turn.Edict, c.Turn.Thread, c.response, blobs, c.events)
	if err == nil && !saved {
		err = errTurnAlreadySaved
	}
	return c.response.Outcome, err
}

// endIfStuck makes the next turn the last, with no tools, once the agent loops or reaches MaxTurns.
func (c *conversation) endIfStuck() {
	switch {
	case c.thread.IsLooping(&c.response):
		c.response.FinalTurnReason = c.Snapshot.Localize(i18n.StepLooped)
	case c.isOutOfTurns():
		c.response.FinalTurnReason = c.Snapshot.Localize(i18n.StepOutOfTurns, c.Agent.MaxTurns)
	default:
		return
	}
	if c.Step == nil {
		c.addUserMessage("You can use no more tools. Reply now with the JSON object.")
	} else {
		c.addUserMessage("You can use no more tools. Say briefly what is done and what is not.")
	}
}

// isOutOfTurns reports whether the next turn is the last that MaxTurns allows. Steering that continues a concluded
// conversation starts the count again.
func (c *conversation) isOutOfTurns() bool {
	firstTurn := 0
	for i, turn := range c.thread.History {
		if turn.Response.Outcome.Conclusion != nil {
			firstTurn = i + 1
		}
	}
	return c.Turn.Thread.Turn-firstTurn+2 >= c.Agent.MaxTurns
}

// saveMemoryNote stores a note that came with a conclusion, and so needed no separate model call. The workflow saves that of
// a winning candidate.
func (c *conversation) saveMemoryNote(ctx context.Context, note string) {
	note = textutil.TruncateLine(note, store.MaxNoteBytes)
	if note != "" && !c.isCompeting {
		c.Snapshot.RecordError(c.Store.Memory.AddNote(ctx, c.Turn.Agent, note, c.Turn.Edict))
		c.logEvent(edict.EventNote, c.Snapshot.Localize(i18n.MemorySaved, note))
	}
}

// addUserMessage appends text to the response as a message with the user role.
func (c *conversation) addUserMessage(text string) {
	c.response.Messages = append(c.response.Messages, llm.Message{Role: llm.User, Content: text})
}

func (c *conversation) logEvent(kind edict.EventKind, text string) {
	c.events = append(c.events, c.Turn.NewEvent(kind, text))
}

func (c *conversation) newFailedOutcome(permanentErr *router.PermanentError) edict.Outcome {
	reason := i18n.LocalizeError(permanentErr.Reason, c.Snapshot.Lang)
	switch {
	case permanentErr.Cause != "":
		return edict.Outcome{Block: &edict.Block{Cause: permanentErr.Cause, Reason: reason, Temporary: permanentErr.Temporary}}
	case c.Step == nil:
		return edict.Outcome{Block: &edict.Block{Cause: edict.CauseReply, Reason: reason}}
	}
	c.closeSession()
	return edict.Outcome{Changes: c.Turn.Changes, Conclusion: &edict.Conclusion{Failure: reason}}
}

// checkAgentBudget returns a block if the agent has exhausted its own budget for the edict. It honours a limit that the user
// has raised since the roster was stored.
func (c *conversation) checkAgentBudget(ctx context.Context) (*edict.Block, error) {
	if c.Agent.Budget == (edict.Budget{}) || c.Agent.Budget == c.Snapshot.LoadRoster().Org.Budget {
		return nil, nil // the edict's budget replaces the Master's, and the user can raise it on resuming
	}
	spending, err := c.Store.Calls.ListEdictUsage(ctx, c.Turn.Edict)
	if err != nil {
		return nil, fmt.Errorf("list the usage of edict %s: %w", c.Turn.Edict, err)
	}
	projected := edict.Spend{Calls: 1}
	for _, row := range spending {
		if row.Agent != c.Turn.Agent {
			continue
		}
		if row.Cost == nil && c.Agent.Budget.Cost > 0 {
			return c.NewBlockedOutcome(edict.CauseSettings, i18n.PriceNeeded.Phrase, row.Model).Block, nil
		}
		projected = projected.Add(edict.Spend{Calls: row.Calls - row.UnservedCalls, Tokens: row.Tokens(), Cost: *cmp.Or(row.Cost, new(0.0))})
	}
	if capName, _ := c.Agent.Budget.FindExceededCap(projected); capName == "" {
		return nil, nil
	}
	id, member, _ := c.Turn.Agent.SplitMember()
	chart, err := c.orgs.GetChart(ctx, id, 0)
	if err != nil {
		return nil, fmt.Errorf("load organisation %s: %w", id, err)
	}
	budget := c.Agent.Budget
	if currentMember := chart.Get(member); currentMember != nil {
		budget = currentMember.Budget
	}
	if capName, capValue := budget.FindExceededCap(projected); capName != "" {
		return c.NewBlockedOutcome(edict.CauseBudget, i18n.OrgAgentBudgetExceeded, c.Agent.Name, capName, fmt.Sprint(capValue), id, member).Block, nil
	}
	return nil, nil
}
