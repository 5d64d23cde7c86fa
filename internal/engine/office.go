package engine

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"sansheng/internal/llm"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
)

// maxRepairsByStage is how often an office may correct an invalid reply before the edict blocks. A plan has more validation
// rules than a verdict.
var maxRepairsByStage = map[edict.Stage]int{edict.StageCharter: 4, edict.StageDraft: 4, edict.StageReview: 2, edict.StageInspect: 2}

// Limits on the text of an office's turn that enters the record or the log.
const (
	maxTitleBytes       = 160
	maxShortReasonBytes = 400
	maxObjectionsBytes  = 1800
)

// officeTurn is a turn that ends in a JSON reply: a plan, a review, an inspection, a charter or a reflection.
type officeTurn struct{ *conversation }

func (e *Engine) loadOfficeTurn(ctx context.Context, attempt *Attempt) (officeTurn, error) {
	c, err := e.loadConversation(ctx, attempt)
	o := officeTurn{c}
	o.tools = o.listGrantedTools()
	if err == nil && attempt.Turn.Stage == edict.StageInspect {
		err = o.loadAllFindings(ctx)
	}
	return o, err
}

func (e *Engine) runOfficeTurn(ctx context.Context, attempt *Attempt) (edict.Outcome, error) {
	o, err := e.loadOfficeTurn(ctx, attempt)
	if err != nil {
		return edict.Outcome{}, err
	}
	return o.run(ctx)
}

// run loads the saved reply or calls the model, and handles the reply unless it has commands.
func (o officeTurn) run(ctx context.Context) (edict.Outcome, error) {
	if outcome, isDone, err := o.ensureReply(ctx, o.getReplySchema()); isDone {
		return outcome, err
	}
	hasCommand := slices.ContainsFunc(o.thread.Reply.Message.Calls, func(call llm.ToolCall) bool { return call.Name == tools.Run })
	if hasCommand && o.Turn.Stage == edict.StageInspect {
		return edict.Outcome{PendingTools: tools.Run}, nil
	}
	return o.saveResponse(ctx, o.handleOfficeReply)
}

// runOfficeTools completes an inspector's turn that runs commands. It starts none while the edict is halted.
func (e *Engine) runOfficeTools(ctx context.Context, attempt *Attempt) (edict.Outcome, error) {
	o, err := e.loadOfficeTurn(ctx, attempt)
	switch {
	case err != nil:
		return edict.Outcome{}, err
	case o.thread.Response != nil:
		return o.thread.Response.Outcome, nil
	case o.Snapshot.State != edict.Inspecting:
		return edict.Outcome{PendingTools: tools.Run}, nil
	}
	return o.saveResponse(ctx, o.handleOfficeReply)
}

func (o officeTurn) listGrantedTools() []tools.Tool {
	switch {
	case o.Turn.Stage == edict.StageReflect:
		return nil
	case len(o.Files.Tree()) == 0:
		return o.buildMethodTools() // with file tools, an office would waste a call on an empty workspace
	}
	granted := tools.FilterByName(o.Agent.Tools...)
	// An inspector whose tools the user has removed gets no commands either.
	if o.Turn.Stage == edict.StageInspect && len(granted) > 0 && o.Snapshot.LoadRoster().CanRunCommands {
		granted = append(granted, tools.ThrowawayRun)
	}
	return append(granted, o.buildMethodTools()...)
}

// handleOfficeReply runs an office's tool calls, accepts its reply, or requests a correction.
func (o officeTurn) handleOfficeReply(ctx context.Context) ([][]byte, error) {
	reply, isLastTurn := o.thread.Reply.Message, o.thread.FinalTurnReason() != ""
	if len(reply.Calls) > 0 && !isLastTurn {
		execCtx := o.newExecutionContext()
		if o.Turn.Stage == edict.StageInspect {
			execCtx = o.newInspectionContext()
		}
		o.callTools(ctx, execCtx, reply.Calls)
		return nil, nil
	}
	for _, call := range reply.Calls { // steering may continue the conversation, and providers reject a call without a result
		o.response.Messages = append(o.response.Messages, llm.Message{Role: llm.ToolResult, CallID: call.ID, Content: toolErrorPrefix + "the last turn cannot call tools"})
	}
	conclusion, document, parseErr := o.parseOfficeReply(ctx, reply.Content)
	if errors.Is(parseErr, errFindingsNotWaived) {
		return nil, nil
	}
	if parseErr == nil {
		o.response.Outcome.Conclusion = conclusion
		o.saveMemoryNote(ctx, agents.ParseNote(reply.Content))
		encoded, err := json.Marshal(document)
		conclusion.Document = edict.HashOf(encoded)
		return [][]byte{encoded}, err
	}
	reason := textutil.Truncate(parseErr.Error(), maxReasonBytes)
	shortReason := textutil.TruncateLine(reason, maxShortReasonBytes)
	o.logEvent(edict.EventFailure, o.Snapshot.Localize(i18n.ReplyRejected, shortReason))
	if repairCount := o.thread.CountRejections(); isLastTurn || repairCount >= maxRepairsByStage[o.Turn.Stage] {
		o.response.Outcome = o.NewBlockedOutcome(edict.CauseReply, i18n.ReplyUnusable, o.Agent.Name, repairCount+1, shortReason)
		return nil, nil
	}
	o.response.Rejected = true
	o.response.Malformed = o.Turn.Stage != edict.StageCharter // a rejected charter may need tool calls, which Malformed forbids
	o.addUserMessage("That reply cannot be used:\n" + reason + "\nSend the whole corrected JSON object, and nothing else.")
	return nil, nil
}

// getReplySchema returns the schema of the reply that parseOfficeReply accepts.
func (o officeTurn) getReplySchema() json.RawMessage {
	switch {
	case o.Turn.Stage == edict.StageCharter:
		return agents.CharterSchema()
	case o.Turn.Stage == edict.StageReflect:
		return agents.NoteSchema()
	case o.Turn.Stage == edict.StageDraft && o.Snapshot.Request.Org.Purpose == edict.PurposeFounding:
		return agents.StrategySchema()
	case o.Turn.Stage == edict.StageDraft:
		return agents.BuildDraftSchema(o.Snapshot.LoadRoster(), o.Snapshot.Steps)
	case o.Turn.Stage == edict.StageReview:
		return agents.ReviewSchema()
	}
	return agents.BuildInspectionSchema(o.Snapshot.Steps)
}

// parseOfficeReply returns an office's conclusion and the document to store.
func (o officeTurn) parseOfficeReply(ctx context.Context, text string) (*edict.Conclusion, any, error) {
	switch o.Turn.Stage {
	case edict.StageCharter:
		return o.commitCharter(ctx, text)
	case edict.StageReflect: // handleOfficeReply saves its memory note, as for any office
		return &edict.Conclusion{}, nil, nil
	case edict.StageDraft:
		if o.Snapshot.Request.Org.Purpose == edict.PurposeFounding {
			plan, err := agents.ParseStrategy(text, o.Snapshot.ResolveOffice(edict.Shangshu))
			return &edict.Conclusion{Steps: plan.BuildSteps()}, plan, err
		}
		plan, question, err := agents.ParseDraft(text, o.Snapshot.LoadRoster().Ministries())
		if err == nil && plan.Packages != nil && !o.canInstallPackages() {
			err = errors.New(`this court installs no packages; remove "packages", and use only what is installed`)
		}
		return &edict.Conclusion{Question: question, Summary: textutil.TruncateLine(plan.Title, maxTitleBytes), Steps: plan.BuildSteps()}, plan, err
	case edict.StageReview:
		review, err := agents.ParseReview(text)
		summary := textutil.Truncate(i18n.JoinClauses(o.Snapshot.Lang, review.ListObjections(o.Snapshot.Lang)), maxObjectionsBytes)
		return &edict.Conclusion{Approved: review.Approved, Summary: summary}, review, err
	default:
		return o.concludeInspection(ctx, text)
	}
}
