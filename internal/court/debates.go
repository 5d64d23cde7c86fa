package court

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"sansheng/agents"
	"sansheng/internal/court/debate"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
)

// DebateService runs debates.
type DebateService struct {
	store  *store.Store
	caller *router.Caller

	agents *AgentService
	edicts *EdictService
}

const (
	// defaultMinistryCount is how many ministries join 中书省 and 门下省 in a debate that specifies no officials.
	defaultMinistryCount = 3
	debateIDLength       = 8
)

// DebateRequest opens a debate (朝堂议政).
type DebateRequest struct {
	Topic string `json:"topic"`
	// Officials are named by id or name.
	Officials []edict.AgentID `json:"officials,omitempty"`
	// Lang defaults to the topic's language.
	Lang i18n.Lang `json:"lang,omitempty"`
}

// DebateView is a debate as every front end shows it.
type DebateView struct {
	store.Debate
	RoundCount int `json:"rounds"`
	// Conclusion is nil if there is none, or if remarks were added after it.
	Conclusion     *store.Remark    `json:"conclusion,omitempty"`
	UsageBreakdown []store.UsageRow `json:"spending,omitempty"`
}

// Open records a debate, and calls no model. [DebateService.RunRound] runs its rounds.
func (s *DebateService) Open(ctx context.Context, request DebateRequest) (DebateView, error) {
	if err := validateDebateText(request.Topic); err != nil {
		return DebateView{}, err
	}
	record := store.Debate{
		ID: "d-" + strings.ToLower(rand.Text()[:debateIDLength]), Topic: request.Topic, Lang: cmp.Or(request.Lang, i18n.DetectLanguage(request.Topic)), OpenedAt: time.Now().UTC(),
	}
	_, roster, err := s.agents.LoadRoster(record.Lang)
	if err != nil {
		return DebateView{}, err
	}
	if len(request.Officials) == 0 {
		record.Officials = ListDefaultOfficials(roster)
	}
	for _, name := range request.Officials {
		id, err := s.agents.resolveAgentID(name, i18n.DetectLanguage(string(name)))
		if err != nil {
			return DebateView{}, err
		}
		if !slices.Contains(record.Officials, id) {
			record.Officials = append(record.Officials, id)
		}
	}
	if len(record.Officials) < debate.MinOfficials || len(record.Officials) > debate.MaxOfficials {
		return DebateView{}, i18n.DebateBadParticipantCount.Invalid(debate.MaxOfficials)
	}
	return DebateView{Debate: record}, s.store.Debates.Create(ctx, record)
}

// ListDefaultOfficials returns the participants of a debate that specifies no officials.
func ListDefaultOfficials(roster *agents.Roster) []edict.AgentID {
	ministries := roster.Ministries()
	return append([]edict.AgentID{edict.Zhongshu, edict.Menxia}, ministries[:min(len(ministries), defaultMinistryCount)]...)
}

func validateDebateText(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return i18n.EmptyMessage.Invalid()
	case len(text) > debate.MaxTextBytes:
		return i18n.TextTooLong.Invalid(len(text), debate.MaxTextBytes)
	}
	return edict.ValidateText(text)
}

// List returns the latest debates, newest first, without their remarks.
func (s *DebateService) List(ctx context.Context) ([]store.Debate, error) {
	return s.store.Debates.List(ctx, PageSize)
}

// Get returns one debate.
func (s *DebateService) Get(ctx context.Context, id string) (DebateView, error) {
	return s.withSession(ctx, id, func(*debate.Session) error { return nil })
}

// RunRound runs one round, with one model call for each official. onRemark, if not nil, is called with each remark as
// it arrives.
func (s *DebateService) RunRound(ctx context.Context, id string, onRemark func(store.Remark)) (DebateView, error) {
	return s.withSession(ctx, id, func(session *debate.Session) error { return session.RunRound(ctx, onRemark) })
}

// Interject adds the user's text to a debate, at any time. The next round or conclusion includes it.
func (s *DebateService) Interject(ctx context.Context, id, text string) (DebateView, error) {
	if err := validateDebateText(text); err != nil {
		return DebateView{}, err
	}
	return s.withSession(ctx, id, func(session *debate.Session) error { return session.Interject(ctx, text) })
}

// Conclude summarises a debate in one model call, unless it is already concluded. More rounds may follow.
func (s *DebateService) Conclude(ctx context.Context, id string) (DebateView, error) {
	return s.withSession(ctx, id, func(session *debate.Session) error { return session.Conclude(ctx) })
}

// IssueEdict issues an edict whose text is a debate's conclusion. It is drafted and reviewed like any edict. Unless
// request.ID is set, repeated calls for the same conclusion return the same edict.
func (s *DebateService) IssueEdict(ctx context.Context, id string, request Request) (View, error) {
	view, err := s.withSession(ctx, id, func(session *debate.Session) (err error) {
		request.Text, err = session.BuildEdictText()
		return err
	})
	if err != nil {
		return View{}, err
	}
	request.ID = cmp.Or(request.ID, edict.ID(fmt.Sprintf("%s-%d", id, len(view.Remarks))))
	return s.edicts.Issue(ctx, request)
}

func (s *DebateService) withSession(ctx context.Context, id string, callback func(*debate.Session) error) (view DebateView, err error) {
	session := &debate.Session{Store: s.store, Caller: s.caller}
	if session.Debate, err = s.store.Debates.Get(ctx, id); err != nil {
		return view, err
	}
	// Tolerating an invalid config.yaml is safe here, because the router then rejects every model call.
	if _, session.Roster, err = s.agents.LoadRosterForReading(session.Lang); err != nil {
		return view, err
	}
	if err := callback(session); err != nil {
		return view, err
	}
	view = DebateView{Debate: session.Debate, RoundCount: session.RoundCount(), Conclusion: session.Conclusion()}
	view.UsageBreakdown, err = s.store.Calls.ListEdictUsage(ctx, debate.UsageScopeID(id))
	return view, err
}
