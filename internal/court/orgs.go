package court

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"sansheng/agents/org"
	"sansheng/internal/court/registry"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

// OrgService founds, edits and runs organisations.
type OrgService struct {
	store  *store.Store
	reader *snapshot.Reader
	caller *router.Caller

	records   *RecordService
	skills    *SkillService
	inputs    *inputService
	edicts    *EdictService
	schedules *ScheduleService
}

const (
	// Limits on the history in an OrgView.
	maxOrgEdicts, maxOrgVersions, maxOrgReviews = 20, 50, 10
	// Limits on an intent in a list, and on the title of a run.
	maxOrgGoalBytes, maxOrgRunTitleBytes = 300, 160
)

func (s *OrgService) orgRegistry() registry.Registry {
	return registry.Registry{Store: s.store, ModelCaller: s.caller, Skills: s.skills.skillLibrary()}
}

// userCaller attributes every OrgService operation to the user, because each requires the court's token or home directory.
var userCaller = registry.Caller{ID: edict.Emperor}

// OrgSummary is an organisation in a list.
type OrgSummary struct {
	ID         edict.OrgID `json:"id"`
	Name       string      `json:"name"`
	Goal       string      `json:"goal"`
	Lang       i18n.Lang   `json:"lang"`
	State      org.State   `json:"state"`
	Version    int         `json:"version"`
	RoleCount  int         `json:"roles"`
	StageCount int         `json:"stages"`
	// LatestEdict is nil if the organisation has no edict.
	LatestEdict *View `json:"latest,omitempty"`
}

// OrgList is every organisation, by id.
type OrgList struct {
	Orgs []OrgSummary `json:"organisations"`
}

// List returns all organisations, including dissolved ones.
func (s *OrgService) List(ctx context.Context) (OrgList, error) {
	charts, err := s.orgRegistry().ListCharts(ctx)
	list := OrgList{Orgs: []OrgSummary{}}
	if err != nil {
		return list, err
	}
	for _, chart := range charts {
		summary := OrgSummary{
			ID: chart.ID, Name: chart.Name(), Goal: cmp.Or(chart.Charter.Goal, textutil.TruncateLine(chart.Intent, maxOrgGoalBytes)), Lang: chart.Lang, State: chart.State,
			Version: chart.Version, RoleCount: chart.CountRoles(), StageCount: len(chart.Pipeline),
		}
		latest, err := s.listOrgEdicts(ctx, chart.ID, 1, allPurposes...)
		if err != nil {
			return list, err
		}
		if len(latest) > 0 {
			summary.LatestEdict = new(newView(latest[0]))
		}
		list.Orgs = append(list.Orgs, summary)
	}
	return list, nil
}

// ListIDs returns the ids of all organisations, without reading their charts.
func (s *OrgService) ListIDs(ctx context.Context) ([]edict.OrgID, error) {
	return s.store.Orgs.List(ctx)
}

// OrgView is an organisation at one version, with its recent activity. Its lists are newest first.
type OrgView struct {
	org.Chart
	Versions  []org.Version      `json:"versions"`
	Edicts    []View             `json:"edicts"`
	Schedules []ScheduleView     `json:"schedules"`
	Reviews   []org.ReviewRecord `json:"reviews"`
	// Memory is each agent's notes, oldest first.
	Memory []store.Note `json:"memory"`
}

// Get returns an organisation at version, or at the latest if version is zero.
func (s *OrgService) Get(ctx context.Context, id edict.OrgID, version int) (OrgView, error) {
	versions, err := s.orgRegistry().ListVersions(ctx, id, version)
	if err != nil {
		return OrgView{}, err
	}
	view := OrgView{Chart: *org.Replay(id, versions), Versions: versions[max(len(versions)-maxOrgVersions, 0):], Edicts: []View{}}
	slices.Reverse(view.Versions)
	entries, entriesErr := s.listOrgEdicts(ctx, id, maxOrgEdicts, allPurposes...)
	for _, entry := range entries {
		view.Edicts = append(view.Edicts, newView(entry))
	}
	reviews, reviewsErr := s.store.Orgs.ListReviews[org.ReviewRecord](ctx, id, maxOrgReviews)
	schedules, schedulesErr := s.listOrgSchedules(ctx, id)
	view.Reviews = append([]org.ReviewRecord{}, reviews...)
	view.Schedules = schedules
	view.Memory, err = s.store.Orgs.ListNotes(ctx, id)
	return view, cmp.Or(entriesErr, reviewsErr, schedulesErr, err)
}

// GetChart returns an organisation's current chart, without its history.
func (s *OrgService) GetChart(ctx context.Context, id edict.OrgID) (*org.Chart, error) {
	return s.orgRegistry().GetChart(ctx, id, 0)
}

// OrgHistory is every version of an organisation, oldest first.
type OrgHistory struct {
	Versions []org.Version `json:"versions"`
}

// GetHistory returns an organisation's versions.
func (s *OrgService) GetHistory(ctx context.Context, id edict.OrgID) (OrgHistory, error) {
	versions, err := s.orgRegistry().ListVersions(ctx, id, 0)
	return OrgHistory{versions}, err
}

// Call executes one of the five JSON-RPC methods as the user. If id is empty, params names the organisation.
func (s *OrgService) Call(ctx context.Context, id edict.OrgID, method org.Method, params json.RawMessage) (registry.Result, error) {
	return s.orgRegistry().Call(ctx, userCaller, id, method, params)
}

// RollBack commits a new version with the same content as the given earlier version. Agents' notes are unchanged.
func (s *OrgService) RollBack(ctx context.Context, id edict.OrgID, version int, reason string) (org.Version, error) {
	if version < 1 {
		return org.Version{}, i18n.NotPositive.Invalid("version")
	}
	earlier, err := s.orgRegistry().GetChart(ctx, id, version)
	if err != nil {
		return org.Version{}, err
	}
	if earlier.State == org.Dissolved {
		return org.Version{}, i18n.OrgVersionDissolved.Invalid(version, id)
	}
	return s.orgRegistry().Commit(ctx, userCaller, registry.Amendment{
		Org: id, Action: "rollback " + strconv.Itoa(version), Reason: cmp.Or(reason, i18n.OrgRolledBack.Format(earlier.Lang, version)),
		Edit: func(chart *org.Chart) error { chart.Restore(earlier); return nil },
	})
}

// Dissolve deletes an organisation's schedules and cancels its live edicts. Its versions, notes and results remain, and a
// rollback reactivates it.
func (s *OrgService) Dissolve(ctx context.Context, id edict.OrgID, reason string) (org.Version, error) {
	chart, err := s.GetChart(ctx, id)
	if err != nil {
		return org.Version{}, err
	}
	reason = cmp.Or(reason, i18n.OrgDissolvedByUser.Format(chart.Lang))
	version, err := s.orgRegistry().Commit(ctx, userCaller, registry.Amendment{
		Org: id, Action: "dissolve", Reason: reason, Edit: func(chart *org.Chart) error { chart.State = org.Dissolved; return nil },
	})
	if err != nil {
		return version, err
	}
	schedules, err := s.listOrgSchedules(ctx, id)
	for _, schedule := range schedules {
		err = cmp.Or(err, s.schedules.Delete(ctx, schedule.Name))
	}
	entries, readErr := s.listOrgEdicts(ctx, id, MaxPageSize, allPurposes...)
	for _, entry := range entries {
		if !entry.State.IsEnded() {
			if _, cancelErr := s.edicts.SendOrder(ctx, entry.ID, edict.Order{Verb: edict.Cancel, Reason: reason}, false); !i18n.AlreadyEnded.Is(cancelErr) {
				err = cmp.Or(err, cancelErr)
			}
		}
	}
	return version, cmp.Or(err, readErr)
}

var allPurposes = []edict.Purpose{edict.PurposeFounding, edict.PurposeRun, edict.PurposeAlignment, edict.PurposeSkill}

func formatOrgSource(id edict.OrgID, purpose edict.Purpose) string {
	return "org:" + string(id) + "/" + string(purpose)
}

// listOrgEdicts returns an organisation's latest edicts that have one of purposes, newest first.
func (s *OrgService) listOrgEdicts(ctx context.Context, id edict.OrgID, limit int, purposes ...edict.Purpose) (entries []store.Entry, err error) {
	for _, purpose := range purposes {
		batch, err := s.store.Schedules.ListEdictsBySource(ctx, formatOrgSource(id, purpose), limit)
		entries = append(entries, batch...)
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b store.Entry) int { return cmp.Compare(b.Seq, a.Seq) })
	return entries[:min(len(entries), limit)], nil
}
