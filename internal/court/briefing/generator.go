// Package briefing generates the morning briefing (早朝): what is new in the user's feeds, and in the court.
//
//	result, err := briefing.Generator{Store: db, Caller: caller, Roster: roster}.Generate(ctx, settings.Briefing)
//
// Code selects the items, reports the court's activity and sets every link. The model only summarises.
package briefing

import (
	"context"
	"fmt"
	"strings"
	"time"

	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/llm"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

// Limits on the item text sent to the model: in total, and for each item.
const (
	maxTotalExcerptBytes = 16 << 10
	maxExcerptBytes      = 900
)

// Generator generates briefings in its roster's language.
type Generator struct {
	Store  *store.Store
	Caller *router.Caller
	Roster *agents.Roster
	// IsScheduled is as in [router.ChatRequest].
	IsScheduled bool
}

// Generate builds and stores a briefing. It calls a model once, and only if a feed has new items.
func (g Generator) Generate(ctx context.Context, categories config.Briefing) (store.Briefing, error) {
	sections, failedFeeds := fetchSections(ctx, categories)
	for {
		var last store.Briefing
		latest, err := g.Store.Briefings.ListLatest(ctx, 1)
		if err != nil {
			return last, err
		}
		if len(latest) > 0 {
			last = latest[0]
		}
		d := draft{lang: g.Roster.Lang, createdAt: time.Now(), failedFeeds: failedFeeds, hasFeeds: len(categories) > 0}
		if err := d.selectItems(ctx, g.Store, sections); err != nil {
			return store.Briefing{}, err
		}
		if len(d.items) > 0 {
			d.stories, d.summaryErr = g.summariseItems(ctx, d.items)
		}
		if err := d.loadCourtActivity(ctx, g.Store, last.ThroughSeq); err != nil {
			return store.Briefing{}, err
		}
		result := d.render(g.Roster.DisplayName(edict.Zaochao))
		// A briefing saved concurrently may have reported the same items, so retry on a conflict.
		if saved, err := g.Store.Briefings.Save(ctx, &result, last.Seq, d.reportedKeys); saved || err != nil {
			return result, err
		}
	}
}

func (g Generator) summariseItems(ctx context.Context, items []item) ([]agents.Story, error) {
	var list strings.Builder
	for i, item := range items {
		excerpt := textutil.Truncate(item.Text, min(maxTotalExcerptBytes/len(items), maxExcerptBytes))
		fmt.Fprintf(&list, "%d. [%s] %s (%s)\n%s\n\n", i+1, item.category, item.Title, item.Source, excerpt)
	}
	reply, err := g.Caller.CompleteChat(ctx, router.ChatRequest{
		UsageScope: edict.NewUsageScopeID(edict.StageBriefing), Agent: edict.Zaochao, Stage: edict.StageBriefing, Lang: g.Roster.Lang,
		ReplySchema: agents.StoriesSchema(), IsScheduled: g.IsScheduled,
		Messages: []llm.Message{
			{Role: llm.System, Content: g.Roster.Get(edict.Zaochao).RenderPrompt(edict.StageBriefing, g.Roster)},
			{Role: llm.User, Content: prompt.Fence("items", list.String())},
		},
	})
	if err != nil {
		return nil, err
	}
	return agents.ParseStories(reply.Content)
}
