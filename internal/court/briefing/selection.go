package briefing

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/court/briefing/feeds"
	"sansheng/internal/edict"
	"sansheng/internal/store"
)

const (
	// DefaultCategoryItemCount is the default number of items for each category in one briefing.
	DefaultCategoryItemCount = 10
	// MaxItems is the total number of items in one briefing.
	MaxItems = 100
	// MaxItemAge is how much older than its feed's newest item an item may be. It excludes a new subscription's archive.
	MaxItemAge = 14 * 24 * time.Hour
)

// section holds a category's candidate items. The feeds are interleaved round-robin, so that a busy feed cannot displace the
// other feeds.
type section struct {
	name     string
	maxItems int
	items    []feeds.Item
}

// item is a feed item selected for a briefing.
type item struct {
	feeds.Item
	category string
}

func fetchSections(ctx context.Context, categories config.Briefing) (sections []section, failedFeeds []feeds.Feed) {
	var urls []string
	for _, category := range categories {
		urls = append(urls, category.Feeds...)
	}
	urls = slices.Compact(slices.Sorted(slices.Values(urls)))
	fetched := feeds.FetchAll(ctx, urls)
	for _, name := range slices.Sorted(maps.Keys(categories)) {
		category := categories[name]
		keywordPattern := compileKeywords(category.Keywords)
		var rounds [][]feeds.Item
		for _, feedURL := range category.Feeds {
			items := slices.DeleteFunc(filterRecent(fetched[slices.Index(urls, feedURL)].Items), func(item feeds.Item) bool {
				return !keywordPattern.MatchString(item.Title + "\n" + item.Text)
			})
			for i, item := range items {
				if i == len(rounds) {
					rounds = append(rounds, nil)
				}
				rounds[i] = append(rounds[i], item)
			}
		}
		sections = append(sections, section{name, cmp.Or(category.MaxItems, DefaultCategoryItemCount), slices.Concat(rounds...)})
	}
	return sections, slices.DeleteFunc(fetched, func(feed feeds.Feed) bool { return feed.Err == nil })
}

// filterRecent returns the items within MaxItemAge, newest first, and then those with no date.
func filterRecent(items []feeds.Item) []feeds.Item {
	items = slices.SortedStableFunc(slices.Values(items), func(a, b feeds.Item) int { return b.Time.Compare(a.Time) })
	if len(items) == 0 {
		return nil
	}
	newest := items[0].Time
	if now := time.Now(); newest.After(now) {
		newest = now
	}
	return slices.DeleteFunc(items, func(item feeds.Item) bool { return !item.Time.IsZero() && newest.Sub(item.Time) > MaxItemAge })
}

// compileKeywords returns a case-insensitive pattern that matches any of keywords, or everything if there are none. A Latin
// keyword must be a whole word or its plural, or "AI" would match "said".
func compileKeywords(keywords []string) *regexp.Regexp {
	wordStartPattern, wordEndPattern := regexp.MustCompile(`^\w`), regexp.MustCompile(`\w$`)
	var patterns []string
	for _, keyword := range keywords {
		keyword = strings.TrimSpace(keyword)
		pattern := regexp.QuoteMeta(keyword)
		if wordStartPattern.MatchString(keyword) {
			pattern = `\b` + pattern
		}
		if wordEndPattern.MatchString(keyword) {
			pattern += `s?\b`
		}
		if keyword != "" {
			patterns = append(patterns, pattern)
		}
	}
	return regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))
}

// selectItems selects the items that no briefing has reported. Items over the limits are deferred to the next briefing.
func (d *draft) selectItems(ctx context.Context, db *store.Store, sections []section) error {
	var keys []edict.Hash
	for _, section := range sections {
		for _, candidate := range section.items {
			keys = append(keys, candidate.Keys...)
		}
	}
	reported, err := db.Briefings.FindReportedItems(ctx, keys)
	if err != nil {
		return err
	}
	isReported := func(item feeds.Item) bool {
		return slices.ContainsFunc(item.Keys, func(key edict.Hash) bool { return reported[key] })
	}
	markReported := func(item feeds.Item) {
		for _, key := range item.Keys {
			reported[key] = true
		}
	}
	// Select from the categories round-robin, so that reaching MaxItems leaves no category empty.
	for round, hasMore := 0, true; hasMore; round++ {
		hasMore = false
		for _, section := range sections {
			if i := slices.IndexFunc(section.items, func(item feeds.Item) bool { return !isReported(item) }); i >= 0 && round < section.maxItems && len(d.items) < MaxItems {
				chosen := section.items[i]
				d.items = append(d.items, item{chosen, section.name})
				d.reportedKeys = append(d.reportedKeys, chosen.Keys...)
				hasMore = true
				markReported(chosen)
			}
		}
	}
	for _, section := range sections {
		for _, candidate := range section.items {
			if !isReported(candidate) {
				d.deferredCount++
				markReported(candidate)
			}
		}
	}
	return nil
}

// loadCourtActivity loads the edicts that have ended or started waiting since the last briefing. An edict that was already
// reported as waiting only adds to d.stillWaitingCount.
func (d *draft) loadCourtActivity(ctx context.Context, db *store.Store, afterSeq int64) (err error) {
	if d.activity, err = db.Briefings.GetActivitySince(ctx, afterSeq); err != nil {
		return err
	}
	stopped := slices.DeleteFunc(d.activity.Edicts, func(e store.Entry) bool { return e.State.IsWorking() || e.Request.Imported })
	keys := make([]edict.Hash, len(stopped))
	for i, e := range stopped {
		keys[i] = edict.HashOf([]byte(string(e.ID) + " " + string(e.State) + " " + e.StateChangedAt.UTC().Format(time.RFC3339Nano)))
	}
	reported, err := db.Briefings.FindReportedItems(ctx, keys)
	d.activity.Edicts = nil
	for i, e := range stopped {
		if !reported[keys[i]] {
			d.activity.Edicts = append(d.activity.Edicts, e)
			d.reportedKeys = append(d.reportedKeys, keys[i])
		} else if e.State.IsWaiting() {
			d.stillWaitingCount++
		}
	}
	return err
}
