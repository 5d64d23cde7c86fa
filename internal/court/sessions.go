package court

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

// SessionService opens and adjourns sessions.
type SessionService struct {
	store  *store.Store
	engine Engine

	agents    *AgentService
	workflows *WorkflowService
}

// staleClosingTimeout is how long a session may be closing before its adjournment is assumed to have crashed.
const staleClosingTimeout = time.Minute

// OpenSessionResult is the outcome of opening a session. It is empty if the session was already open.
type OpenSessionResult struct {
	Opened bool `json:"opened"`
	// Text summarises the previous session's unfinished edicts, if any.
	Text    string     `json:"text,omitempty"`
	Resumed []edict.ID `json:"resumed,omitempty"`
}

// GetLatest returns the latest session, which is open, closing or adjourned.
func (s *SessionService) GetLatest(ctx context.Context) (store.Session, error) {
	return s.store.Sessions.GetLatest(ctx)
}

// Open opens a session, unless one is open, and resumes the edicts that the adjournment paused. It returns an error
// during an adjournment. An empty lang defaults to the last report's language.
func (s *SessionService) Open(ctx context.Context, lang i18n.Lang) (openResult OpenSessionResult, err error) {
	last, err := s.getStableSession(ctx, lang)
	if err != nil || last.State == store.SessionOpen {
		return openResult, err
	}
	report, err := s.store.Sessions.GetAdjournment(ctx, last.Number)
	if err == nil && report != nil {
		openResult, err = s.resumePausedEdicts(ctx, last, cmp.Or(lang, report.Lang))
	}
	if err == nil {
		openResult.Opened, err = s.store.Sessions.Open(ctx, last.Number+1)
	}
	switch {
	case err != nil:
		return OpenSessionResult{}, err
	case !openResult.Opened: // the session was opened concurrently, or has started to close
		_, err = s.getStableSession(ctx, lang)
		return OpenSessionResult{}, err
	}
	return openResult, nil
}

// getStableSession returns the latest session, open or closed. It completes an abandoned adjournment.
func (s *SessionService) getStableSession(ctx context.Context, lang i18n.Lang) (store.Session, error) {
	session, err := s.store.Sessions.GetLatest(ctx)
	switch {
	case err != nil || session.State != store.SessionClosing:
		return session, err
	case time.Since(session.StateChangedAt) < staleClosingTimeout:
		return session, i18n.CourtAdjourning.Err()
	}
	if _, err := s.adjourn(ctx, lang, func(context.Context) (int64, error) { return session.Number, nil }); err != nil {
		return session, err
	}
	return s.getStableSession(ctx, lang)
}

// resumePausedEdicts resumes the edicts that the adjournment paused, and summarises the other waiting ones.
func (s *SessionService) resumePausedEdicts(ctx context.Context, last store.Session, lang i18n.Lang) (openResult OpenSessionResult, err error) {
	adjournmentPauses, err := s.store.Sessions.ListAdjournmentPauses(ctx)
	if err != nil {
		return openResult, err
	}
	live, err := s.store.List(ctx, store.Filter{States: slices.Concat(edict.WorkingStates, edict.WaitingStates)})
	if err != nil {
		return openResult, err
	}
	var assignments []edict.EdictAssignment
	waiting := map[edict.State][]edict.ID{}
	for _, entry := range slices.Backward(live) {
		if entry.IsPausedByAdjournment(adjournmentPauses[entry.ID]) {
			assignments = append(assignments, edict.EdictAssignment{Edict: entry.ID, Lang: entry.Lang})
			openResult.Resumed = append(openResult.Resumed, entry.ID)
		} else {
			waiting[entry.State] = append(waiting[entry.State], entry.ID)
		}
	}
	var lines []string
	addLine := func(label i18n.Phrase, ids []edict.ID) {
		if len(ids) > 0 {
			lines = append(lines, "  "+i18n.WithReason.Format(lang, label, textutil.Truncate(i18n.JoinList(lang, ids), maxNameListBytes)))
		}
	}
	addLine(i18n.PreviousSessionResumed, openResult.Resumed)
	for _, state := range edict.WaitingStates {
		addLine(state.Name(), waiting[state])
	}
	if lines != nil {
		openResult.Text = i18n.PreviousSessionPending.Format(lang) + "\n" + strings.Join(lines, "\n")
	}
	if assignments == nil {
		return openResult, nil
	}
	return openResult, s.resumeAll(ctx, last, assignments)
}

// resumeAll returns once each edict in assignments has been sent a resume order.
func (s *SessionService) resumeAll(ctx context.Context, last store.Session, assignments []edict.EdictAssignment) error {
	temporal, err := s.engine.Connect(ctx, ModeExecute)
	if err != nil {
		return err
	}
	for _, assignment := range assignments { // after a restore, an edict has no workflow to receive the order
		if err := s.workflows.Reconcile(ctx, assignment.Edict, ModeExecute); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	run, err := temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		// The timestamp keeps the workflow ID unique if a restore causes a session number to be reused.
		ID: fmt.Sprintf("_convening-%d-%d", last.Number+1, last.StateChangedAt.Unix()), TaskQueue: edict.TaskQueue,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		WorkflowIDReusePolicy:    enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,

		WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, edict.ConveneWorkflow, assignments)
	if err == nil {
		err = run.Get(ctx, nil)
	}
	if _, isAlreadyStarted := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); err != nil && !isAlreadyStarted {
		return i18n.CourtUnreachable.Err(err)
	}
	return nil
}

// Adjournment is the report that closed a session.
type Adjournment = store.Adjournment

// adjournTimeout exceeds the sum of the timeouts of four offices, which the adjournment may wait for in sequence.
const adjournTimeout = 3 * time.Minute

const reportPollInterval = 25 * time.Millisecond

// Adjourn closes the session and returns its report, with no model call. It completes an adjournment that is in progress or
// was interrupted. An empty lang defaults to the latest edict's language.
func (s *SessionService) Adjourn(ctx context.Context, lang i18n.Lang) (Adjournment, error) {
	return s.adjourn(ctx, lang, s.store.Sessions.BeginClosing)
}

// adjourn calls beginClosing, which returns the session number, only after the input is built and the engine is connected.
func (s *SessionService) adjourn(ctx context.Context, lang i18n.Lang, beginClosing func(context.Context) (int64, error)) (Adjournment, error) {
	input, err := s.buildAdjournInput(ctx, lang)
	if err != nil {
		return Adjournment{}, err
	}
	temporal, err := s.engine.Connect(ctx, ModeControl)
	if err != nil {
		return Adjournment{}, err
	}
	input.Session, err = beginClosing(ctx)
	if err != nil {
		return Adjournment{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, adjournTimeout)
	defer cancel()
	if _, err := temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: edict.AdjournmentID(input.Session), TaskQueue: edict.TaskQueue, StaticSummary: "退朝",
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}, edict.AdjournWorkflow, input); err != nil {
		return Adjournment{}, i18n.CourtUnreachable.Err(err)
	}
	for {
		report, err := s.store.Sessions.GetAdjournment(ctx, input.Session)
		if report != nil {
			return *report, nil
		}
		err = cmp.Or(err, sleepOrWake(ctx, nil, reportPollInterval))
		if errors.Is(err, context.DeadlineExceeded) {
			err = i18n.AdjournmentStalled.Err()
		}
		if err != nil {
			return Adjournment{}, err
		}
	}
}

func (s *SessionService) buildAdjournInput(ctx context.Context, lang i18n.Lang) (edict.AdjournmentInput, error) {
	latest, err := s.store.List(ctx, store.Filter{Limit: 1})
	if err != nil {
		return edict.AdjournmentInput{}, err
	}
	if len(latest) > 0 {
		lang = cmp.Or(lang, latest[0].Lang)
	}
	lang = cmp.Or(lang, i18n.English)
	_, roster, err := s.agents.LoadRosterForReading(lang)
	if err != nil { // an invalid persona must not prevent the adjournment
		roster, err = agents.LoadBuiltIn(lang)
	}
	if err != nil {
		return edict.AdjournmentInput{}, err
	}
	names := map[edict.AgentID]string{}
	for _, agent := range roster.Agents {
		names[agent.ID] = agent.Name
	}
	return edict.AdjournmentInput{Lang: roster.Lang, PermissionMatrix: roster.PermissionMatrix(), Ministries: roster.Ministries(), Names: names}, nil
}

// ListAdjournments returns the reports with a sequence number above seq, oldest first.
func (s *SessionService) ListAdjournments(ctx context.Context, seq int64) ([]Adjournment, error) {
	reports, err := s.store.Sessions.ListAdjournments(ctx, seq)
	return append([]Adjournment{}, reports...), err
}
