package court

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sansheng/internal/court/audience"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
)

// AudienceService responds to the user's messages.
type AudienceService struct {
	store  *store.Store
	reader *snapshot.Reader
	caller *router.Caller

	records   *RecordService
	agents    *AgentService
	officials *OfficialService
	inputs    *inputService
	sessions  *SessionService
	edicts    *EdictService
}

// HandleMessage responds to m. A fixed phrase runs its command, with no model call. Any other text goes to the agent
// addressed, or to 太子, who answers chat and turns a task into an edict.
func (s *AudienceService) HandleMessage(ctx context.Context, m Message) (response MessageResponse, err error) {
	if strings.TrimSpace(m.Text) == "" {
		return response, i18n.EmptyMessage.Invalid()
	}
	if err := cmp.Or(edict.ValidateText(m.Text), s.edicts.validateDetach(m.EdictRequest.Detach)); err != nil {
		return response, err
	}
	m.Lang = cmp.Or(m.Lang, i18n.DetectLanguage(m.Text))
	if m.EdictRequest.ID != "" {
		if err := m.EdictRequest.ID.Validate(); err != nil {
			return response, err
		}
		if view, err := s.records.Get(ctx, m.EdictRequest.ID); !i18n.UnknownEdict.Is(err) {
			return m.newEdictResponse(view, i18n.SayIssued), err
		}
	}
	_, agent, err := s.agents.findAgent(cmp.Or(m.To, edict.Taizi), m.Lang)
	if err != nil {
		return response, err
	}
	var phrase audience.Phrase
	if m.To == "" {
		phrase = audience.ParsePhrase(m.Text)
	}
	if m.VisibleEdicts != nil && (phrase.Action == audience.Convene || phrase.Action == audience.Adjourn) {
		return response, i18n.CourtActionForbidden.Invalid(strings.TrimSpace(m.Text))
	}
	if phrase.Action == audience.Adjourn {
		adjournment, err := s.sessions.Adjourn(ctx, m.Lang)
		return MessageResponse{Kind: ResponseAdjournment, Agent: agent.ID, Reply: adjournment.Text}, err
	}
	openResult, err := s.sessions.Open(ctx, m.Lang)
	if err != nil {
		return response, err
	}
	switch phrase.Action {
	case audience.Convene:
		return MessageResponse{Kind: ResponseOpening, Agent: agent.ID, Reply: cmp.Or(openResult.Text, i18n.SayConvened.Format(m.Lang)), Resumed: openResult.Resumed}, nil
	case audience.Report:
		var report Report
		report, err = s.officials.BuildReport(ctx, ReportQuery{Lang: m.Lang, VisibleEdicts: m.VisibleEdicts})
		response = MessageResponse{Kind: ResponseReport, Agent: edict.Shangshu, Reply: report.Text}
	case audience.Advance:
		response, err = s.advanceEdict(ctx, m, phrase)
	default:
		response, err = s.sendToAgent(ctx, m, agent)
	}
	if m.VisibleEdicts == nil {
		response.Opening, response.Resumed = openResult.Text, openResult.Resumed
	}
	if err != nil {
		return response, err
	}
	exchange := store.Exchange{Message: m.Text, Reply: response.Reply}
	if response.Edict != nil {
		exchange.Edict = response.Edict.ID
	}
	return response, s.store.Memory.AddExchange(ctx, m.conversationKey(), agent.ID, exchange)
}

// advanceEdict issues phrase.Text as a new edict. If phrase.Text is an edict's id, it resumes that edict instead. If
// phrase.Text is empty, it resumes the conversation's latest paused edict.
func (s *AudienceService) advanceEdict(ctx context.Context, m Message, phrase audience.Phrase) (MessageResponse, error) {
	id := edict.ID(strings.TrimSpace(phrase.Text))
	if id == "" {
		var err error
		if id, err = s.findLatestPaused(ctx, m); err != nil {
			return MessageResponse{}, err
		}
	} else if mentioned := s.findMentionedEdicts(ctx, m, []string{string(id)}); len(mentioned) == 0 {
		m.EdictRequest.Text, m.EdictRequest.PauseAfterStage = phrase.Text, phrase.PauseAfterStage
		view, err := s.edicts.Issue(ctx, m.EdictRequest)
		return m.newEdictResponse(view, i18n.SayIssued), err
	}
	events, err := s.records.ListEvents(ctx, id, 0)
	if err != nil {
		return MessageResponse{}, err
	}
	// Ctrl-C must not abort the resume order in flight: the pause order that Ctrl-C triggers has to arrive after it.
	view, err := s.edicts.SendOrder(context.WithoutCancel(ctx), id, edict.Order{Verb: edict.Resume, PauseAfterStage: phrase.PauseAfterStage}, m.EdictRequest.Detach)
	response := m.newEdictResponse(view, i18n.SayAdvanced)
	if len(events) > 0 {
		response.LastEventSeq = events[len(events)-1].Seq
	}
	return response, err
}

func (s *AudienceService) findLatestPaused(ctx context.Context, m Message) (edict.ID, error) {
	exchanges, err := s.store.Memory.ListExchanges(ctx, m.conversationKey(), edict.Taizi)
	if err != nil {
		return "", err
	}
	for _, exchange := range slices.Backward(exchanges) {
		if exchange.Edict != "" && m.canAccess(exchange.Edict) {
			if record, err := s.store.GetRecord(ctx, exchange.Edict); err != nil || record.State == edict.Paused {
				return record.ID, err
			}
		}
	}
	return "", i18n.NothingToAdvance.Invalid()
}

// ConversationRef identifies a stored conversation. An empty To means 太子.
type ConversationRef struct {
	Key  string        `json:"conversation,omitempty"`
	To   edict.AgentID `json:"to,omitempty"`
	Lang i18n.Lang     `json:"lang,omitempty"`
}

// ListExchanges returns the stored exchanges of a conversation, oldest first.
func (s *AudienceService) ListExchanges(ctx context.Context, ref ConversationRef) ([]store.Exchange, error) {
	_, agent, err := s.agents.findAgent(cmp.Or(ref.To, edict.Taizi), ref.Lang)
	if err != nil {
		return nil, err
	}
	return s.store.Memory.ListExchanges(ctx, cmp.Or(ref.Key, DefaultConversation), agent.ID)
}

// DeleteExchanges deletes a conversation, but not its edicts.
func (s *AudienceService) DeleteExchanges(ctx context.Context, ref ConversationRef) error {
	_, agent, err := s.agents.findAgent(cmp.Or(ref.To, edict.Taizi), ref.Lang)
	if err != nil {
		return err
	}
	return s.store.Memory.DeleteExchanges(ctx, cmp.Or(ref.Key, DefaultConversation), agent.ID)
}

// DefaultConversation is the conversation key of a message that specifies none.
const DefaultConversation = "default"

// Message is a chat message from the user.
type Message struct {
	Text string `json:"text"`
	// To is the agent of a direct audience, by id or name. If it is empty, 太子 triages the message.
	To edict.AgentID `json:"to,omitempty"`
	// Conversation is the key under which the exchange is stored.
	Conversation string `json:"conversation,omitempty"`
	// Lang is the language of the court's fixed replies. It defaults to the language of Text.
	Lang i18n.Lang `json:"lang,omitempty"`

	// VisibleEdicts, if not nil, restricts the conversation to these edicts. A restricted conversation cannot open or
	// adjourn the court by a phrase, and agents neither read nor write notes in it.
	VisibleEdicts []edict.ID `json:"-"`
	// EdictRequest, without its Text, is issued if the message is a task. If EdictRequest.ID names an existing edict, that
	// edict is returned, so a redelivered message creates no duplicate.
	EdictRequest Request `json:"-"`
}

func (m *Message) conversationKey() string { return cmp.Or(m.Conversation, DefaultConversation) }

func (m *Message) canAccess(id edict.ID) bool {
	return m.VisibleEdicts == nil || slices.Contains(m.VisibleEdicts, id)
}

func (m *Message) newEdictResponse(view View, reply i18n.Phrase) MessageResponse {
	return MessageResponse{Kind: ResponseEdict, Agent: edict.Taizi, Reply: reply.Format(m.Lang, view.ID, view.Title), Edict: &view}
}

// ResponseKind says how a message was handled.
type ResponseKind string

// The kinds of response.
const (
	ResponseChat        ResponseKind = "chat"     // answered by 太子
	ResponseAudience    ResponseKind = "audience" // answered by the agent addressed
	ResponseEdict       ResponseKind = "edict"    // issued or resumed an edict
	ResponseReport      ResponseKind = "report"
	ResponseOpening     ResponseKind = "opening"
	ResponseAdjournment ResponseKind = "adjournment"
)

// MessageResponse is the court's response to a message.
type MessageResponse struct {
	Kind ResponseKind `json:"kind"`
	// Agent is the responder, and Reply is Markdown.
	Agent edict.AgentID `json:"agent"`
	Reply string        `json:"reply"`
	// Opening summarises the previous session's unfinished edicts, if this message opened a new session.
	Opening string `json:"opening,omitempty"`
	// Resumed lists the edicts that opening the session resumed.
	Resumed []edict.ID `json:"resumed,omitempty"`
	// Edict is set for [ResponseEdict]. The caller may pass its ID to [EdictService.Follow].
	Edict *View `json:"edict,omitempty"`
	// LastEventSeq is the sequence number of Edict's last event before the message.
	LastEventSeq int64 `json:"-"`
}
