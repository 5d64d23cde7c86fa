package court

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/court/schedule"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace/attach"
	"sansheng/internal/workspace/repo"
)

// idSuffixLength is the number of random characters after the date in a generated ID.
const idSuffixLength = 8

// EdictService issues, controls and follows edicts.
type EdictService struct {
	store    *store.Store
	reader   *snapshot.Reader
	settings *config.Settings
	engine   Engine
	caller   *router.Caller
	homeID   string

	records   *RecordService
	artifacts *ArtifactService
	agents    *AgentService
	workflows *WorkflowService
	inputs    *inputService
	sessions  *SessionService
	templates *TemplateService
}

// Request is the user's input for a new edict. Paths are local to this machine.
type Request struct {
	Text string `json:"text,omitempty"`
	// Template is rendered with Values, in Lang or else in the language of Values. Text is appended to the result.
	Template string            `json:"template,omitempty"`
	Values   map[string]string `json:"values,omitempty"`
	Lang     i18n.Lang         `json:"lang,omitempty"`

	// ID is generated if empty. Repeating a request with the same ID returns the existing edict and starts nothing.
	ID              edict.ID    `json:"id,omitempty"`
	After           edict.ID    `json:"after,omitempty"`
	Fast            bool        `json:"fast,omitempty"`
	PauseAfterStage edict.Stage `json:"until,omitempty"`

	Files    []string     `json:"files,omitempty"`
	Repo     string       `json:"repo,omitempty"`
	AllowNet bool         `json:"allow_net,omitempty"`
	Budget   edict.Budget `json:"budget,omitzero"`
	Route    edict.Route  `json:"route,omitzero"`

	// Checks and ProtectedGlobs are as in [edict.Request]. A glob may also be an absolute path inside the repository.
	Checks         []string `json:"checks,omitempty"`
	ProtectedGlobs []string `json:"protect,omitempty"`
	// CandidateCount is as in [edict.Request]. If it is nil, the template's applies, or else 1.
	CandidateCount *int `json:"candidates,omitempty"`

	// Zone is the IANA name of the user's time zone. It defaults to this machine's.
	Zone string `json:"-"`

	// OutputDir receives the results. If it is empty and OutputParent is not, see [ArtifactService.ChooseOutputDirectory].
	OutputDir    string `json:"out,omitempty"`
	OutputParent string `json:"out_under,omitempty"`

	// Detach means that the caller will exit without running the work.
	Detach bool `json:"-"`
	// OnSessionOpened is called if issuing the edict opens a session. OutsideSession prevents opening a session.
	OnSessionOpened func(OpenSessionResult) `json:"-"`
	OutsideSession  bool                    `json:"-"`
	// Source and Occurrence are as in [edict.Request]. Only the court sets them, never a user.
	Source     string           `json:"-"`
	Occurrence edict.Occurrence `json:"-"`
	// completeRecord, if not nil, fills in the record of a scheduled or an organisation's edict, after all other validation has passed.
	completeRecord func(*edict.Record) error
}

func (r *Request) validate() error {
	if r.PauseAfterStage != "" && r.PauseAfterStage != edict.StageDraft && r.PauseAfterStage != edict.StageReview {
		return i18n.BadUntil.Invalid(r.PauseAfterStage)
	}
	return cmp.Or(
		edict.ValidateText(r.Text), r.ID.Validate(), r.Budget.Validate(), validateChecks(r.Checks), validateGlobs(r.ProtectedGlobs),
		edict.ValidateCandidateCount(r.CandidateCount),
	)
}

// UnconfirmedError reports that an edict is recorded and will run, though its start was not confirmed.
type UnconfirmedError struct {
	ID    edict.ID
	cause error
}

func (e *UnconfirmedError) Error() string { return e.cause.Error() }
func (e *UnconfirmedError) Unwrap() error { return e.cause }

// Issue records an edict and starts its workflow. A rejected request records nothing.
func (s *EdictService) Issue(ctx context.Context, request Request) (_ View, issueErr error) {
	var staging store.Staging
	defer func() {
		if issueErr != nil {
			s.inputs.releaseStaged(ctx, &staging)
		}
	}()
	now := time.Now()
	request.ID = cmp.Or(request.ID, edict.ID(now.Format("060102-")+strings.ToLower(rand.Text()[:idSuffixLength])))
	if err := s.templates.applyTemplate(&request); err != nil {
		return View{}, err
	}
	if err := request.validate(); err != nil {
		return View{}, err
	}
	record := edict.New(request.ID, request.Text, now.UTC())
	record.PauseAfterStage = request.PauseAfterStage
	record.Route = request.Route
	record.Budget = request.Budget
	record.Request.Fast = request.Fast
	record.Request.AllowNet = request.AllowNet
	record.Request.Checks = removeDuplicates(request.Checks)
	record.Request.CandidateCount = *cmp.Or(request.CandidateCount, new(0))
	record.Request.HomeID = s.homeID
	record.Request.Source, record.Request.Occurrence = request.Source, request.Occurrence
	record.Request.Zone = cmp.Or(request.Zone, schedule.LocalZone())

	var warnings []string
	var isCreated bool
	_, err := s.store.GetRecord(ctx, record.ID)
	if i18n.UnknownEdict.Is(err) {
		isCreated, warnings, err = s.createRecord(ctx, &record, request, &staging)
	} else if err == nil {
		_, err = s.inputs.prepareInputs(staging.Track(ctx), &record, request, false)
	}
	if err == nil && !isCreated { // the edict already existed, or was issued concurrently
		err = s.validateRepeatedRequest(ctx, &record)
	}
	if err != nil {
		return View{}, err
	}
	ctx = context.WithoutCancel(ctx)
	if isCreated {
		if err := s.workflows.startWorkflow(ctx, &record, edict.Input{}, ModeExecute); err != nil {
			// The edict will still run: Temporal may have received the request, and otherwise the next host starts it.
			return View{ID: record.ID}, &UnconfirmedError{ID: record.ID, cause: i18n.IssueUnconfirmed.Err(record.ID, err)}
		}
	}
	view, err := s.records.Get(ctx, record.ID)
	view.Warnings = warnings
	return view, err
}

// createRecord validates, completes and stores a new edict's record. It adds the blobs of the inputs to staging.
func (s *EdictService) createRecord(ctx context.Context, record *edict.Record, request Request, staging *store.Staging) (isCreated bool, warnings []string, err error) {
	if err := s.validateDetach(request.Detach); err != nil {
		return false, nil, err
	}
	if err := s.validateModelConfig(ctx, record, request.OutsideSession); err != nil {
		return false, nil, err
	}
	warnings, err = s.inputs.prepareInputs(staging.Track(ctx), record, request, true)
	if err == nil && request.completeRecord != nil {
		err = request.completeRecord(record)
	}
	if err == nil {
		err = s.inputs.recordCredentials(staging.Track(ctx), record)
	}
	if err != nil {
		return false, nil, err
	}
	warnings = append(warnings, s.listWarnings(ctx, *record)...)
	if err := s.prepareIssue(ctx, record, request); err != nil {
		return false, nil, err
	}
	isCreated, err = s.store.Create(ctx, *record, request.Text, newWarningEvents(warnings)...)
	return isCreated, warnings, err
}

// validateRepeatedRequest returns an error unless the stored edict with record's ID has the same text and inputs.
func (s *EdictService) validateRepeatedRequest(ctx context.Context, record *edict.Record) error {
	existing, err := s.store.GetRecord(ctx, record.ID)
	requested, stored := record.Request, existing.Request
	if err == nil && (requested.Text != stored.Text || requested.InputDigest != stored.InputDigest || requested.After != stored.After) {
		return i18n.IDTaken.Invalid(record.ID)
	}
	return err
}

// prepareIssue sets up the output directory, the engine and the session before a new edict is recorded.
func (s *EdictService) prepareIssue(ctx context.Context, record *edict.Record, request Request) error {
	_, err := s.sessions.getStableSession(ctx, request.Lang)
	if err != nil {
		return err
	}
	record.Request.OutputDir, err = s.artifacts.prepareOutputDirectory(ctx, record, request)
	if err != nil {
		return err
	}
	if _, err := s.engine.Connect(ctx, ModeExecute); err != nil {
		return err
	}
	if !request.OutsideSession {
		openResult, err := s.sessions.Open(ctx, cmp.Or(request.Lang, record.Lang))
		if err != nil {
			return err
		}
		if openResult.Opened && request.OnSessionOpened != nil {
			request.OnSessionOpened(openResult)
		}
	}
	if request.Source == "" {
		return nil
	}
	return s.store.Schedules.AddSource(ctx, request.Source, record.ID)
}

func (s *EdictService) validateDetach(detach bool) error {
	if detach && !s.engine.HasLongRunningWorker() {
		return i18n.NeedsWorker.Invalid()
	}
	return nil
}

// validateModelConfig rejects an edict that would block at its first model call. With a remote engine, whose model and keys
// this process may lack, only the home's files are validated. If isScheduled is set, no user can reissue the edict, so a
// provider outage and an invalid config.yaml are tolerated.
func (s *EdictService) validateModelConfig(ctx context.Context, record *edict.Record, isScheduled bool) error {
	settings, err := s.settings.WithFallback().Reload()
	if err == nil && !isScheduled {
		err = settings.FileError
	}
	if err != nil {
		return err
	}
	roster, err := agents.Load(settings, record.Lang)
	isRemote := s.engine.IsRemote()
	if err != nil || isRemote && !settings.ResolveBudgets(record.Budget).HasCostCap() {
		return err
	}
	err = s.caller.ValidateModels(ctx, listEdictAgents(roster), record.Route, record.Budget)
	if isRemote && !i18n.PriceNeeded.Is(err) || isScheduled && router.IsOutage(err) {
		return nil
	}
	return err
}

// CheckReadiness returns the error that would reject a new edict: the settings are invalid, or specify no model.
func (s *EdictService) CheckReadiness(ctx context.Context) error {
	return s.validateModelConfig(ctx, &edict.Record{Lang: i18n.English}, false)
}

// Limits on the comma-separated paths and names in one message.
const maxPathListBytes, maxNameListBytes = 1000, 500

// listWarnings returns warnings about a new edict's inputs, which are shown before the first model call.
func (s *EdictService) listWarnings(ctx context.Context, record edict.Record) []string {
	snap := s.reader.Open(ctx, record)
	return slices.Concat(
		listWithheldWarnings(snap),
		listConversionWarnings(snap),
		s.listImageWarnings(ctx, record, attach.ListImages(snap.LoadAttachments())),
		listUnmatchedGlobWarnings(snap, record.Request.ProtectedGlobs),
	)
}

// listWithheldWarnings names the input files that were excluded, and those in which credentials are masked.
func listWithheldWarnings(snap *snapshot.Snapshot) (warnings []string) {
	addWarning := func(phrase i18n.Phrase, count int, paths []string) {
		if count > 0 {
			warnings = append(warnings, snap.Localize(phrase, count, textutil.TruncateLine(i18n.JoinList(snap.Lang, paths), maxPathListBytes)))
		}
	}
	notes, source := snap.LoadAttachments(), cmp.Or(snap.LoadRepo(), &repo.Source{})
	credentialFiles := append(attach.ListExcluded(notes, attach.CredentialFile), source.CredentialFiles...)
	addWarning(i18n.CredentialFilesExcluded, len(credentialFiles), credentialFiles)
	ignored := attach.ListExcluded(notes, attach.Ignored)
	addWarning(i18n.IgnoredFilesExcluded, len(ignored), ignored)
	nonRegularPaths := attach.ListExcluded(notes, attach.NotRegular)
	addWarning(i18n.OtherFilesExcluded, len(nonRegularPaths)+source.SkippedCount, append(nonRegularPaths, source.SkippedNames...))
	masked := snap.LoadInventory().Paths
	addWarning(i18n.CredentialsMasked, len(masked), masked)
	return warnings
}

// listConversionWarnings says which attachments, or parts of them, could not be read or may be misread, and why.
func listConversionWarnings(snap *snapshot.Snapshot) (warnings []string) {
	const maxDetailedWarnings = 10
	var otherPaths []string
	for _, note := range snap.LoadAttachments() {
		switch reason := snap.Localize(note.Warning); {
		case reason == "" || note.Exclusion != "":
		case len(warnings) < maxDetailedWarnings:
			warnings = append(warnings, textutil.StripControl(snap.Localize(i18n.WithReason, note.Path, reason)))
		default:
			otherPaths = append(otherPaths, note.Path)
		}
	}
	if otherPaths != nil {
		pathList := textutil.TruncateLine(i18n.JoinList(snap.Lang, otherPaths), maxPathListBytes)
		warnings = append(warnings, snap.Localize(i18n.MoreAttachmentWarnings, len(otherPaths), pathList))
	}
	return warnings
}

// listImageWarnings names the agents whose models cannot see images.
func (s *EdictService) listImageWarnings(ctx context.Context, record edict.Record, images []string) (warnings []string) {
	if len(images) == 0 {
		return nil
	}
	_, roster, err := s.agents.LoadRosterForReading(record.Lang)
	if err != nil {
		return nil // validateModelConfig has already reported this error
	}
	textOnlyAgentsByModel := s.caller.FindTextOnlyAgents(ctx, listEdictAgents(roster), record.Route)
	for _, model := range slices.Sorted(maps.Keys(textOnlyAgentsByModel)) {
		var names []string
		for _, id := range textOnlyAgentsByModel[model] {
			names = append(names, roster.DisplayName(id))
		}
		warnings = append(warnings, i18n.ImagesUnsupportedForAgent.Format(record.Lang, model, i18n.JoinList(record.Lang, names), textutil.Truncate(i18n.JoinList(record.Lang, images), maxNameListBytes)))
	}
	return warnings
}

// listEdictAgents returns the agents whose models an edict may call, beginning with the drafter.
func listEdictAgents(roster *agents.Roster) []edict.AgentID {
	return append([]edict.AgentID{edict.Zhongshu, edict.Menxia}, roster.Ministries()...)
}

func newWarningEvents(warnings []string) (events []edict.Event) {
	for _, warning := range warnings {
		events = append(events, edict.Event{Time: time.Now(), Kind: edict.EventNote, Actor: edict.Shangshu, Text: warning})
	}
	return events
}
