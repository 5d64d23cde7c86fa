// Package registry stores organisations, and is the only implementation of their five JSON-RPC methods. Agents' tools and
// the JSON-RPC endpoint both use [Registry.Call].
//
//	result, err := orgs.Call(ctx, caller, "studio", org.AgentCreate, params)
//	chart, err := orgs.GetChart(ctx, "studio", 0)
package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"

	"sansheng/agents"
	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/skills"
)

const maxReasonBytes = 2000

// Registry holds no state of its own, so any number of processes can share a store.
type Registry struct {
	Store       *store.Store
	ModelCaller *router.Caller
	Skills      *skills.Library
}

// Caller identifies who makes a change.
type Caller struct {
	ID edict.AgentID
	// Edict is the edict in which the call is made, if any.
	Edict *edict.Record
	// IdempotencyKey identifies a call that may be repeated after a crash. A repeat returns the first call's result.
	IdempotencyKey string
}

// ListVersions returns an organisation's versions, oldest first: up to maxVersion, or all if it is zero.
func (r Registry) ListVersions(ctx context.Context, id edict.OrgID, maxVersion int) ([]org.Version, error) {
	if org.ValidateID(id) != nil {
		return nil, i18n.UnknownOrg.Err(org.TruncateName(id))
	}
	versions, err := r.Store.Orgs.ListVersions[org.Version](ctx, id, min(max(maxVersion, 0), math.MaxInt32))
	switch {
	case err != nil:
		return nil, err
	case len(versions) == 0:
		return nil, i18n.UnknownOrg.Err(id)
	case maxVersion < 0 || len(versions) < maxVersion:
		return nil, i18n.OrgUnknownVersion.Invalid(id, maxVersion, len(versions))
	}
	return versions, nil
}

// GetChart returns an organisation at version, or at the latest if version is zero.
func (r Registry) GetChart(ctx context.Context, id edict.OrgID, version int) (*org.Chart, error) {
	versions, err := r.ListVersions(ctx, id, version)
	return org.Replay(id, versions), err
}

// ListCharts returns the current chart of every organisation, including dissolved ones.
func (r Registry) ListCharts(ctx context.Context) ([]*org.Chart, error) {
	ids, err := r.Store.Orgs.List(ctx)
	charts := make([]*org.Chart, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		charts[i], err = r.GetChart(ctx, ids[i], 0)
	}
	return charts, err
}

// Amendment describes a version to commit.
type Amendment struct {
	Org            edict.OrgID
	Action, Reason string
	// AllowCreate permits an organisation that does not exist yet, which Edit then receives at version zero.
	AllowCreate bool
	// Edit is called again after a conflict with a concurrent change.
	Edit func(*org.Chart) error
	// Skills are installed once Edit is known to be valid, and before the version is stored.
	Skills []skills.Draft
}

// Commit creates a version. An edit that changes nothing creates none, and the result has the current version number and an
// empty change.
func (r Registry) Commit(ctx context.Context, caller Caller, amendment Amendment) (org.Version, error) {
	version := org.Version{Author: caller.ID, Reason: textutil.TruncateLine(amendment.Reason, maxReasonBytes), Action: amendment.Action}
	if caller.Edict != nil {
		version.Edict = caller.Edict.ID
	}
	for {
		chart, err := r.GetChart(ctx, amendment.Org, 0)
		if err != nil && (!amendment.AllowCreate || !i18n.UnknownOrg.Is(err)) {
			return version, err
		}
		// Look up the idempotency key after reading the chart, so that a repeated edit is never applied twice.
		if existing, err := r.Store.Orgs.FindVersionByIdempotencyKey[org.Version](ctx, amendment.Org, caller.IdempotencyKey); err != nil || len(existing) > 0 {
			return append(existing, version)[0], err
		}
		installedSkills, err := r.installSkills(chart, amendment)
		if err != nil {
			return version, err
		}
		if version.Change, err = r.DryRun(chart, amendment.Edit); err != nil {
			return version, err
		}
		version.Change.InstalledSkills = installedSkills
		version.Number = chart.Version
		version.Time = time.Now().UTC()
		if version.Change.ListChangedParts() == nil {
			return version, nil
		}
		version.Number++
		if added, err := r.Store.Orgs.AddVersion(ctx, amendment.Org, version.Number, caller.IdempotencyKey, version); err != nil || added {
			return version, err
		}
	}
}

// installSkills installs the amendment's skills if its edit is valid for chart, and returns their digests by name.
func (r Registry) installSkills(chart *org.Chart, amendment Amendment) (map[string]edict.Hash, error) {
	if len(amendment.Skills) == 0 {
		return nil, nil
	}
	if _, err := chart.WithEdit(amendment.Edit); err != nil {
		return nil, err
	}
	digests := map[string]edict.Hash{}
	for _, draft := range amendment.Skills {
		digests[draft.Name] = draft.Digest()
	}
	return digests, r.Skills.InstallDrafts(amendment.Skills)
}

// DryRun returns the change that edit would make, or the error that would reject it.
func (r Registry) DryRun(chart *org.Chart, edit func(*org.Chart) error) (org.Change, error) {
	next, err := chart.WithEdit(edit)
	if err != nil {
		return org.Change{}, err
	}
	change := org.Diff(chart, next)
	var granted []string
	for _, member := range change.Members {
		before := cmp.Or(chart.Get(member.ID), &org.Member{}) // validate only new grants: an uninstalled skill must not block other changes
		granted = append(granted, slices.DeleteFunc(slices.Clone(member.Skills), func(skill string) bool { return slices.Contains(before.Skills, skill) })...)
	}
	if len(granted) == 0 {
		return change, nil
	}
	shared, err := r.Skills.ListForAgent("")
	return change, cmp.Or(err, ValidateGrantedSkills(shared, granted))
}

// ValidateGrantedSkills returns an error that names the first skill in granted that is not in shared.
func ValidateGrantedSkills(shared []skills.Skill, granted []string) error {
	for _, name := range granted {
		if name != org.AllSkills && !slices.ContainsFunc(shared, func(s skills.Skill) bool { return s.Name == name }) {
			return i18n.OrgUnknownSkill.Invalid(org.TruncateName(name))
		}
	}
	return nil
}

// Result is what a method returns: the version that an edit created, or a review.
type Result struct {
	Org     edict.OrgID       `json:"org"`
	Version *org.Version      `json:"version,omitempty"`
	Review  *org.ReviewRecord `json:"review,omitempty"`
}

// Call executes one of the five methods. boundOrg is the organisation that the caller is restricted to, if any.
func (r Registry) Call(ctx context.Context, caller Caller, boundOrg edict.OrgID, method org.Method, params json.RawMessage) (Result, error) {
	request, err := org.Parse(method, params)
	if err != nil {
		return Result{}, err
	}
	id, err := r.resolveTarget(ctx, boundOrg, request.GetOrgID())
	if err != nil {
		return Result{}, err
	}
	if review, ok := request.(*org.Review); ok {
		record, err := r.runReview(ctx, caller, id, func(c *org.Chart) (org.ReviewRecord, error) { return c.PrepareReview(review, caller.ID) })
		return Result{Org: id, Review: &record}, err
	}
	edit := request.(org.Edit)
	version, err := r.Commit(ctx, caller, Amendment{
		Org: id, Action: string(method), Reason: edit.GetReason(), Edit: func(c *org.Chart) error { return c.Apply(edit, caller.ID) },
	})
	return Result{Org: id, Version: &version}, err
}

// resolveTarget returns the organisation that a call addresses. A caller may omit it if only one is not dissolved.
func (r Registry) resolveTarget(ctx context.Context, boundOrg, requestedOrg edict.OrgID) (edict.OrgID, error) {
	switch {
	case boundOrg != "" && cmp.Or(requestedOrg, boundOrg) != boundOrg:
		return "", i18n.OrgMismatch.Invalid(boundOrg, org.TruncateName(requestedOrg))
	case boundOrg != "" || requestedOrg != "":
		return cmp.Or(boundOrg, requestedOrg), nil
	}
	charts, err := r.ListCharts(ctx)
	if err != nil {
		return "", err
	}
	charts = slices.DeleteFunc(charts, func(c *org.Chart) bool { return c.State == org.Dissolved })
	if len(charts) != 1 {
		return "", i18n.OrgAmbiguous.Invalid(len(charts))
	}
	return charts[0].ID, nil
}

// ReviewSkill has the CTO review the skill agent called name, which caller has written. document has its source and test results.
func (r Registry) ReviewSkill(ctx context.Context, caller Caller, id edict.OrgID, name, document string) (org.ReviewRecord, error) {
	return r.runReview(ctx, caller, id, func(chart *org.Chart) (org.ReviewRecord, error) {
		_, author, _ := caller.ID.SplitMember()
		return org.ReviewRecord{Caller: caller.ID, From: author, To: edict.CTO, ReviewType: "skill:" + name, Proposal: document}, chart.CheckExecutives()
	})
}

// runReview has an executive review the proposal that prepare returns, with the same checklist as any plan.
func (r Registry) runReview(ctx context.Context, caller Caller, id edict.OrgID, prepare func(*org.Chart) (org.ReviewRecord, error)) (org.ReviewRecord, error) {
	if existing, err := r.Store.Orgs.FindReviewByIdempotencyKey[org.ReviewRecord](ctx, id, caller.IdempotencyKey); err != nil || len(existing) > 0 {
		return append(existing, org.ReviewRecord{})[0], err
	}
	chart, err := r.GetChart(ctx, id, 0)
	if err != nil {
		return org.ReviewRecord{}, err
	}
	record, err := prepare(chart)
	if err != nil {
		return record, err
	}
	roster, err := agents.BuildOrgRoster(chart, edict.PurposeFounding)
	if err != nil {
		return record, err
	}
	reviewer := roster.Get(id.AgentID(record.To))
	verdict, err := router.CompleteAndParse(ctx, r.ModelCaller, router.ChatRequest{
		UsageScope: edict.NewUsageScopeID(edict.StageCXOReview), BilledEdict: caller.Edict, Agent: reviewer.ID, Stage: edict.StageCXOReview, Lang: chart.Lang,
		ReplySchema: agents.ReviewSchema(),
		Messages: []llm.Message{
			{Role: llm.System, Content: reviewer.RenderPrompt(edict.StageCXOReview, roster)},
			{Role: llm.User, Content: prompt.BuildExecutiveReview(roster, record)},
		},
	}, agents.ParseReview)
	if err != nil {
		return record, err
	}
	record.Time = time.Now().UTC()
	record.Approved = verdict.Approved
	record.Objections = append([]string{}, verdict.ListObjections(chart.Lang)...)
	return record, r.Store.Orgs.AddReview(ctx, id, caller.IdempotencyKey, record)
}
