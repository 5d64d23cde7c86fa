package court

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/court/briefing"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
)

// BriefingService generates and reads briefings.
type BriefingService struct {
	store    *store.Store
	settings *config.Settings
	caller   *router.Caller
}

// Briefing is one morning briefing (早朝).
type Briefing = store.Briefing

// BriefingQuery selects the first Limit briefings after AfterSeq, or the last Limit briefings if AfterSeq is nil.
type BriefingQuery struct {
	AfterSeq *int64 `json:"after,omitempty"`
	Limit    int    `json:"limit,omitempty"`
}

// List returns stored briefings, oldest first.
func (s *BriefingService) List(ctx context.Context, query BriefingQuery) ([]Briefing, error) {
	limit := min(cmp.Or(max(query.Limit, 0), PageSize), MaxPageSize)
	if query.AfterSeq != nil {
		return s.store.Briefings.ListAfter(ctx, *query.AfterSeq, limit)
	}
	return s.store.Briefings.ListLatest(ctx, limit)
}

// Get returns the briefing numbered seq, or the latest if seq is nil.
func (s *BriefingService) Get(ctx context.Context, seq *int64) (Briefing, error) {
	query := BriefingQuery{Limit: 1}
	if seq != nil {
		query.AfterSeq = new(*seq - 1)
	}
	briefings, err := s.List(ctx, query)
	if len(briefings) == 0 || seq != nil && briefings[0].Seq != *seq {
		return Briefing{}, cmp.Or(err, i18n.UnknownBriefing.Err())
	}
	return briefings[0], err
}

// Create generates and stores a briefing of the items that no earlier one has reported. An empty lang is detected
// from the category names.
func (s *BriefingService) Create(ctx context.Context, lang i18n.Lang) (Briefing, error) {
	return s.generate(ctx, lang, false)
}

// generate falls back to the last valid settings if isScheduled is set, because no user is present to retry the run.
func (s *BriefingService) generate(ctx context.Context, lang i18n.Lang, isScheduled bool) (Briefing, error) {
	source := s.settings
	if isScheduled {
		source = source.WithFallback()
	}
	settings, err := source.Reload()
	if err != nil {
		return Briefing{}, err
	}
	names := strings.Join(slices.Sorted(maps.Keys(settings.Briefing)), " ")
	roster, err := agents.Load(settings, cmp.Or(lang, i18n.DetectLanguage(names)))
	if err != nil {
		return Briefing{}, err
	}
	return briefing.Generator{Store: s.store, Caller: s.caller, Roster: roster, IsScheduled: isScheduled}.Generate(ctx, settings.Briefing)
}
