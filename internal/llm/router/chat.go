package router

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
)

// ChatRequest is a call outside an edict's workflow, such as a chat or the briefing.
type ChatRequest struct {
	// IsScheduled lets the call use the last valid settings while config.yaml is invalid.
	IsScheduled bool

	// UsageScope is from [edict.NewUsageScopeID]. Calls in one scope share the budget of one edict.
	UsageScope edict.ID
	// BilledEdict, if set, is charged for the call instead.
	BilledEdict *edict.Record
	Agent       edict.AgentID
	Stage       edict.Stage
	Lang        i18n.Lang
	Messages    []llm.Message
	Tools       []llm.Tool
	// ReplySchema is as in [llm.Request].
	ReplySchema json.RawMessage
	OnText      func(delta string)
}

// CompleteChat returns an agent's reply. It has the same models, limits, budgets and retries as an edict's calls, but
// retries in process instead of through Temporal, since the caller is waiting for the reply.
func (c *Caller) CompleteChat(ctx context.Context, chat ChatRequest) (llm.Message, error) {
	settings, err := c.settings.Reload()
	if err == nil && chat.BilledEdict == nil && !chat.IsScheduled {
		err = settings.FileError // only scheduled work and work in progress continue with the last valid version
	}
	if err != nil {
		return llm.Message{}, err
	}
	request := CallRequest{
		Record: &edict.Record{ID: chat.UsageScope, Lang: chat.Lang, Route: edict.Route{BaseURL: settings.DefaultBaseURL()}},
		Turn:   edict.Turn{Edict: chat.UsageScope, Agent: chat.Agent, Stage: chat.Stage},
		JobID:  string(edict.NewUsageScopeID(chat.Stage)), Tools: chat.Tools, ReplySchema: chat.ReplySchema, OnText: chat.OnText,
		Compose: func(int) ([]llm.Message, error) { return chat.Messages, nil },
	}
	if chat.BilledEdict != nil {
		request.Record, request.Turn.Edict = chat.BilledEdict, chat.BilledEdict.ID
	}
	for {
		result, err := c.CallModel(ctx, request)
		if permanentErr, ok := errors.AsType[*PermanentError](err); ok {
			return llm.Message{}, permanentErr.Reason
		}
		retry, isRetryable := errors.AsType[*RetryableError](err)
		switch {
		case err == nil:
			return result.Message, c.store.Calls.Settle(ctx, result.Call)
		case !isRetryable:
			return llm.Message{}, err
		}
		if err := sleep(ctx, retry.After); err != nil {
			return llm.Message{}, err
		}
	}
}

// CompleteAndParse calls [Caller.CompleteChat] and parses the reply. If parse fails, it retries once and gives the model the
// error.
func CompleteAndParse[T any](ctx context.Context, c *Caller, chat ChatRequest, parse func(reply string) (T, error)) (value T, err error) {
	const maxAttempts = 2
	for range maxAttempts {
		var reply llm.Message
		reply, err = c.CompleteChat(ctx, chat)
		if err != nil {
			return value, err
		}
		value, err = parse(reply.Content)
		if err == nil {
			return value, nil
		}
		repairPrompt := fmt.Sprintf("That reply cannot be used: %s. Reply again, with the JSON object alone.", err)
		chat.Messages = slices.Concat(chat.Messages, []llm.Message{{Role: llm.Assistant, Content: reply.Content}, {Role: llm.User, Content: repairPrompt}})
	}
	return value, i18n.AudienceReplyUnreadable.Err(chat.Agent, err)
}
