package config

import (
	"maps"
	"slices"
	"strings"

	"sansheng/internal/i18n"
)

// MaxFeeds bounds the feeds of all categories together.
const MaxFeeds = 200

// Briefing configures the morning briefing: its feeds, by category name.
type Briefing map[string]Category

// Category is one section of the briefing.
type Category struct {
	Feeds []string `yaml:"feeds"`
	// Keywords, if any, select only the items that contain one of them.
	Keywords []string `yaml:"keywords"`
	// MaxItems limits the category's items in one briefing.
	MaxItems int `yaml:"max_items"`
}

func (f *File) checkBriefing() error {
	feedCount := 0
	for _, name := range slices.Sorted(maps.Keys(f.Briefing)) {
		category := f.Briefing[name]
		if err := f.checkNonNegative(float64(category.MaxItems), "brief", name, "max_items"); err != nil {
			return err
		}
		if len(category.Feeds) == 0 {
			return f.LocateError(i18n.ValueNeeded.Invalid("feeds"), "brief", name)
		}
		feedCount += len(category.Feeds)
		if feedCount > MaxFeeds {
			return f.LocateError(i18n.TooManyFeeds.Invalid(MaxFeeds), "brief", name, "feeds")
		}
		for i, feed := range category.Feeds {
			if ParseHTTPURL(strings.TrimSpace(feed)) == nil {
				return f.LocateError(i18n.BadFeed.Invalid(i+1, name), "brief", name, "feeds")
			}
		}
	}
	return nil
}
