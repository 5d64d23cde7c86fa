package court

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/engine"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/engine/documents"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

// RecordService reads edicts and their events.
type RecordService struct {
	store    *store.Store
	reader   *snapshot.Reader
	progress *engine.ProgressTracker
}

// View is an edict as every front end shows it.
type View struct {
	ID         edict.ID    `json:"id"`
	Title      string      `json:"title"`
	State      edict.State `json:"state"`
	Reason     string      `json:"reason"`
	RoundCount int         `json:"rounds"`
	Summary    string      `json:"summary"`
	Steps      []StepView  `json:"steps"`
	Files      []string    `json:"files"`
	Usage      edict.Usage `json:"usage"`
	// Verification is set by [RecordService.Get], and by [RecordService.List] if the edict has ended.
	Verification *VerificationView `json:"verification,omitempty"`

	Lang           i18n.Lang          `json:"lang"`
	IssuedAt       time.Time          `json:"issued"`
	StateChangedAt time.Time          `json:"moved"`
	Approval       edict.PlanApproval `json:"approval,omitempty"`
	Cause          edict.Cause        `json:"cause,omitempty"`
	Question       string             `json:"question,omitempty"`
	Archived       bool               `json:"archived,omitempty"`
	// RetryAt is when a worker next tries to resume an edict that is blocked by a temporary cause.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// RulingRequestCount is how many rulings the edict has requested. A ruling may pass it back in its JSON field "seen".
	RulingRequestCount int `json:"waits,omitempty"`
	// Rulings lists the rulings that are currently valid.
	Rulings []edict.Ruling `json:"rulings,omitempty"`
	// BlockedStep is the step that cannot continue without a ruling. Question has its words.
	BlockedStep edict.StepID `json:"blocked_step,omitempty"`
	// GatedStep is the step that waits at a gate for the user's ruling. Org is the organisation that owns the edict.
	GatedStep edict.StepID `json:"gate,omitempty"`
	Org       edict.OrgID  `json:"org,omitempty"`
	// UsageBreakdown splits Usage by step, agent and model. [RecordService.List] omits it.
	UsageBreakdown []store.UsageRow `json:"spending,omitempty"`
	// Warnings describes problems with the inputs. Only [EdictService.Issue] sets it, and also logs each as an event.
	Warnings []string `json:"warnings,omitempty"`
	// ExportResult is set by a command that has just written the results.
	ExportResult *delivery.ExportResult `json:"delivered,omitempty"`
	// LastDelivery says where the results were last written, or why that failed. [RecordService.List] omits it.
	LastDelivery store.DeliveryStatus `json:"last_delivery,omitzero"`

	Record edict.Record `json:"-"`
	// Evidence is set whenever Verification is.
	Evidence documents.Evidence `json:"-"`
}

// StepView is one step of a View.
type StepView struct {
	ID        edict.StepID    `json:"id"`
	Ministry  edict.AgentID   `json:"ministry"`
	State     edict.StepState `json:"state"`
	Title     string          `json:"title"`
	After     []edict.StepID  `json:"after,omitempty"`
	Outputs   []string        `json:"outputs,omitempty"`
	Gate      bool            `json:"gate,omitempty"`
	Reason    string          `json:"reason,omitempty"`
	StartedAt time.Time       `json:"started,omitzero"`
	EndedAt   time.Time       `json:"ended,omitzero"`
	// Candidates is empty unless the step is attempted several times.
	Candidates []CandidateView `json:"candidates,omitempty"`
}

func newView(e store.Entry) View {
	view := View{
		ID: e.ID, Title: e.Title, State: e.State, Reason: e.Reason, RoundCount: e.CountReviews(), Summary: e.Summary,
		Org: e.Request.Org.ID, Files: e.Files, Usage: e.Usage,
		Lang: e.Lang, IssuedAt: e.IssuedAt, StateChangedAt: e.StateChangedAt, Approval: e.PlanApproval, Cause: e.Cause, Question: e.Question,
		Archived: e.Archived, RulingRequestCount: e.RulingRequestCount, Rulings: e.AllowedRulings(), Record: e.Record, RetryAt: e.Backoff.RetryAt,
	}
	steps := e.Steps
	if e.ProposedSteps != nil {
		steps = e.ProposedSteps.ReuseResults(e.Steps)
	}
	view.Steps = NewStepViews(steps)
	if e.State == edict.AwaitingRuling && e.FindGatedStep() != nil {
		view.GatedStep = e.StepAwaitingRuling
	}
	if e.State == edict.AwaitingRuling && e.FindBlockedStep() != nil {
		view.BlockedStep = e.StepAwaitingRuling
	}
	return view
}

// NewStepViews returns a view of each step. The result is never nil.
func NewStepViews(steps edict.Steps) []StepView {
	views := make([]StepView, len(steps))
	for i, s := range steps {
		views[i] = StepView{s.ID, s.Ministry, s.State, s.Title, s.After, s.Outputs, s.Gate, s.Reason, s.StartedAt, s.EndedAt, newCandidateViews(s)}
	}
	return views
}

// Get returns one edict.
func (s *RecordService) Get(ctx context.Context, id edict.ID) (View, error) {
	entry, err := s.store.GetEdict(ctx, id)
	if err != nil {
		return View{}, err
	}
	view := newView(entry)
	if err := s.loadEvidenceWithDiff(ctx, &view); err != nil {
		return View{}, err
	}
	view.UsageBreakdown, err = s.store.Calls.ListEdictUsage(ctx, id)
	if err == nil && !view.State.IsWorking() {
		view.LastDelivery, err = s.store.Deliveries.GetDeliveryStatus(ctx, id)
	}
	return view, err
}

// GetRecord returns an edict's record, which is cheaper to read than its view.
func (s *RecordService) GetRecord(ctx context.Context, id edict.ID) (edict.Record, error) {
	return s.store.GetRecord(ctx, id)
}

// Sizes of a page of edicts.
const (
	PageSize    = 50
	MaxPageSize = 1000
)

// Query filters edicts. State is a comma-separated list.
type Query struct {
	State, Search, Cursor string
	Limit                 int
	// Ministry selects the edicts that assign it a step.
	Ministry edict.AgentID
	// Archived, if not nil, selects only archived or only unarchived edicts.
	Archived *bool
	// OmitVerification saves the blob reads for each ended edict.
	OmitVerification bool
}

// Page is one page of edicts, newest first. NextCursor is empty on the last page.
type Page struct {
	Edicts     []View `json:"edicts"`
	NextCursor string `json:"next"`
}

// List returns one page of edicts.
func (s *RecordService) List(ctx context.Context, query Query) (page Page, err error) {
	size := PageSize
	if query.Limit > 0 {
		size = min(query.Limit, MaxPageSize)
	}
	filter := store.Filter{Search: strings.TrimSpace(query.Search), Ministry: query.Ministry, Archived: query.Archived, Limit: size + 1}
	filter.States, err = edict.ParseStates(query.State)
	if err != nil {
		return page, err
	}
	if query.Cursor != "" {
		filter.BeforeSeq, err = strconv.ParseInt(query.Cursor, 10, 64)
		if err != nil || filter.BeforeSeq <= 0 {
			return page, i18n.BadCursor.Invalid(query.Cursor)
		}
	}
	entries, err := s.store.List(ctx, filter)
	if len(entries) > size {
		entries, page.NextCursor = entries[:size], strconv.FormatInt(entries[size-1].Seq, 10)
	}
	page.Edicts = make([]View, len(entries))
	for i, entry := range entries {
		page.Edicts[i] = newView(entry)
		if err == nil && entry.State.IsEnded() && !query.OmitVerification {
			err = s.loadEvidence(ctx, &page.Edicts[i])
		}
	}
	return page, err
}

// ListEvents returns an edict's events after seq.
func (s *RecordService) ListEvents(ctx context.Context, id edict.ID, seq int64) ([]edict.Event, error) {
	if _, err := s.store.GetRecord(ctx, id); err != nil {
		return nil, err
	}
	events, err := s.store.ListEvents(ctx, id, seq)
	return append([]edict.Event{}, events...), err
}

// findUnusedID returns name, or else the first of NAME-2, NAME-3 and so on that no edict has.
func (s *RecordService) findUnusedID(ctx context.Context, name string) (edict.ID, error) {
	id := edict.ID(name)
	for suffix := 2; ; suffix++ {
		_, err := s.store.GetRecord(ctx, id)
		if i18n.UnknownEdict.Is(err) {
			return id, nil
		}
		if err != nil {
			return "", err
		}
		id = edict.ID(fmt.Sprintf("%s-%d", name, suffix))
	}
}

// listVisibleEdicts returns the latest open edicts, then the latest ended ones. If visibleIDs is not nil, it considers only
// those edicts.
func (s *RecordService) listVisibleEdicts(ctx context.Context, visibleIDs []edict.ID, openLimit, endedLimit int) ([]store.Entry, error) {
	if visibleIDs == nil {
		openEntries, err := s.store.List(ctx, store.Filter{States: slices.Concat(edict.WorkingStates, edict.WaitingStates), Limit: openLimit})
		if err != nil {
			return nil, err
		}
		endedEntries, err := s.store.List(ctx, store.Filter{States: edict.EndStates, Limit: endedLimit})
		return append(openEntries, endedEntries...), err
	}
	var openEntries, endedEntries []store.Entry
	for _, id := range visibleIDs {
		switch entry, err := s.store.GetEdict(ctx, id); {
		case i18n.UnknownEdict.Is(err):
		case err != nil:
			return nil, err
		case entry.State.IsEnded():
			endedEntries = append(endedEntries, entry)
		default:
			openEntries = append(openEntries, entry)
		}
	}
	takeLatest := func(entries []store.Entry, limit int) []store.Entry {
		slices.SortFunc(entries, func(a, b store.Entry) int { return cmp.Compare(b.Seq, a.Seq) })
		return entries[:min(len(entries), limit)]
	}
	return append(takeLatest(openEntries, openLimit), takeLatest(endedEntries, endedLimit)...), nil
}

const (
	// ColumnSize is how many edicts a column of the board shows.
	ColumnSize = 6
	// MaxColumnTotal caps a column's count, so that query time does not grow with the number of edicts.
	MaxColumnTotal = 1000
)

// Column holds the newest unarchived edicts that are in one of States.
type Column struct {
	Name   string        `json:"name"`
	States []edict.State `json:"states"`
	Edicts []View        `json:"edicts"`
	// Total is at most MaxColumnTotal.
	Total int `json:"total"`
}

// GetBoard returns the columns of the board. The first holds the edicts that are waiting for the user.
func (s *RecordService) GetBoard(ctx context.Context) ([]Column, error) {
	columns := []Column{
		{Name: "waiting", States: edict.WaitingStates},
		{Name: "draft", States: []edict.State{edict.Triage, edict.Drafting}},
		{Name: "review", States: []edict.State{edict.Reviewing}},
		{Name: "execute", States: []edict.State{edict.Dispatched, edict.Executing}},
		{Name: "inspect", States: []edict.State{edict.Inspecting}},
		{Name: "ended", States: edict.EndStates},
	}
	for i := range columns {
		column := &columns[i]
		page, err := s.List(ctx, Query{State: i18n.JoinList(i18n.English, column.States), Archived: new(false), Limit: ColumnSize, OmitVerification: true})
		column.Edicts, column.Total = page.Edicts, len(page.Edicts)
		if err == nil && page.NextCursor != "" {
			column.Total, err = s.store.Count(ctx, store.Filter{States: column.States, Archived: new(false), Limit: MaxColumnTotal})
		}
		if err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// SetArchived archives or unarchives an edict. Only an ended edict can be archived.
func (s *RecordService) SetArchived(ctx context.Context, id edict.ID, archived bool) (View, error) {
	record, err := s.store.GetRecord(ctx, id)
	if err != nil {
		return View{}, err
	}
	message := i18n.WebUnarchived
	if archived {
		message = i18n.WebArchived
		if !record.State.IsEnded() {
			return View{}, i18n.WebArchiveNotTerminal.Err(id, record.State.Name())
		}
	}
	event := edict.Event{Time: time.Now().UTC(), Kind: edict.EventNote, Actor: edict.Emperor, Text: message.Format(record.Lang)}
	if err := s.store.SetArchived(ctx, id, archived, event); err != nil {
		return View{}, err
	}
	return s.Get(ctx, id)
}
