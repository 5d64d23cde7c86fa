package pages

import (
	"context"
	"slices"
	"strconv"
	"time"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

const (
	pageSize = 25
	// readinessTimeout limits the board's readiness check, which may request a provider's model list.
	readinessTimeout = 2 * time.Second
)

// edictList is a page of edicts and the filter that selected them.
type edictList struct {
	court.Query
	court.Page
	InArchive  bool
	States     []edict.State
	Ministries []edict.AgentID
	// NextPageURL links to the next, older page.
	NextPageURL string
}

func (req *pageRequest) newEdictList(states []edict.State) edictList {
	l := edictList{States: states, InArchive: req.getQueryParam("archived") != "", Query: court.Query{
		State: req.getQueryParam("state"), Search: req.getQueryParam("search"), Ministry: edict.AgentID(req.getQueryParam("ministry")), Cursor: req.getQueryParam("cursor"), Limit: pageSize,
	}}
	if _, roster, err := req.court.Agents.LoadRosterForReading(req.Lang); err == nil {
		l.Ministries = roster.Ministries()
	}
	return l
}

// IsFiltered reports whether any filter or cursor is set.
func (l edictList) IsFiltered() bool {
	return l.InArchive || l.State+l.Search+string(l.Ministry)+l.Cursor != ""
}

func (l *edictList) loadPage(req *pageRequest, query court.Query) (err error) {
	if l.InArchive {
		query.Archived = new(true)
	}
	query.OmitVerification = true
	l.Page, err = req.court.Records.List(req.ctx, query)
	if l.NextCursor != "" {
		next := req.request.URL.Query()
		next.Set("cursor", l.NextCursor)
		l.NextPageURL = "?" + next.Encode()
	}
	return err
}

type boardPage struct {
	List     edictList
	Waiting  column
	Columns  []column
	Empty    bool
	Composer issueForm
	// Adjourned is set between an adjournment and the next session.
	Adjourned bool
	// ReadinessErr is why a new edict would be rejected.
	ReadinessErr error
}

// issueForm is the form that issues an edict. After is the edict that it follows up, if any.
type issueForm struct {
	After       edict.ID
	Directories []string
}

type column struct {
	court.Column
}

// FormatTotal formats the column's total, with a "+" if counting stopped at the limit.
func (c column) FormatTotal() string {
	if c.Total >= court.MaxColumnTotal {
		return strconv.Itoa(court.MaxColumnTotal-1) + "+"
	}
	return strconv.Itoa(c.Total)
}

// StateFilter returns the "state" query value that lists the whole column, or "" if all its edicts are shown.
func (c column) StateFilter() string {
	if c.Total == len(c.Edicts) {
		return ""
	}
	return i18n.JoinList(i18n.English, c.States)
}

func loadBoard(req *pageRequest) (boardPage, error) {
	board := boardPage{List: req.newEdictList(edict.States), Composer: issueForm{Directories: req.court.Uploads.ListSharedDirectories()}}
	session, err := req.court.Sessions.GetLatest(req.ctx)
	if err != nil {
		return boardPage{}, err
	}
	board.Adjourned = session.Number > 0 && session.State == store.SessionClosed
	ctx, cancel := context.WithTimeout(req.ctx, readinessTimeout)
	defer cancel()
	if err := req.court.Edicts.CheckReadiness(ctx); ctx.Err() == nil {
		board.ReadinessErr = err
	}
	if board.List.IsFiltered() {
		query := board.List.Query
		if query.Search == "" { // a search includes archived edicts
			query.Archived = new(false)
		}
		err := board.List.loadPage(req, query)
		return board, err
	}
	columns, err := req.court.Records.GetBoard(req.ctx)
	if err != nil {
		return boardPage{}, err
	}
	board.Empty = !slices.ContainsFunc(columns, func(c court.Column) bool { return c.Total > 0 })
	board.Waiting = column{columns[0]}
	for _, c := range columns[1:] {
		board.Columns = append(board.Columns, column{c})
	}
	if board.Waiting.Total > 0 { // so that a background tab shows the count
		req.Title = "(" + board.Waiting.FormatTotal() + ") " + i18n.Dashboard["column.waiting"].Format(req.Lang)
	}
	return board, nil
}

func loadMemorials(req *pageRequest) (edictList, error) {
	list := req.newEdictList(edict.EndStates)
	query := list.Query
	if query.State == "" {
		query.State = i18n.JoinList(i18n.English, edict.EndStates)
	}
	err := list.loadPage(req, query)
	return list, err
}

// stage is one of the four stages of an edict's pipeline. Class is its CSS class: "past", "now", "held" or "ahead".
type stage struct{ Name, Class string }

// The indexes of the stages.
const draftIndex, reviewIndex, executeIndex, inspectIndex = 0, 1, 2, 3

func buildStages(view court.View) []stage {
	stages := []stage{{Name: "draft"}, {Name: "review"}, {Name: "execute"}, {Name: "inspect"}}
	state, record := view.State, view.Record
	if state.IsHalted() || state == edict.Cancelled {
		state = record.ResumeState
	}
	currentIndex := draftIndex
	switch {
	case state == edict.Done:
		currentIndex = len(stages)
	case state == edict.Inspecting, state == edict.Incomplete && len(record.Inspections) > 0:
		currentIndex = inspectIndex
	case slices.Contains([]edict.State{edict.Dispatched, edict.Executing, edict.Incomplete}, state), record.StepAwaitingRuling != "":
		currentIndex = executeIndex
	case state == edict.Reviewing, state == edict.AwaitingRuling && record.Question == "":
		currentIndex = reviewIndex
	}
	for i := range stages {
		switch {
		case i > currentIndex, record.PlanApproval == edict.FastTrack && (i == reviewIndex || i == inspectIndex):
			stages[i].Class = "ahead"
		case i < currentIndex:
			stages[i].Class = "past"
		case view.State.IsWorking():
			stages[i].Class = "now"
		default:
			stages[i].Class = "held"
		}
	}
	return stages
}
