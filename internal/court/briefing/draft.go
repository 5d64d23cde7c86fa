package briefing

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"sansheng/agents"
	"sansheng/internal/court/briefing/feeds"
	"sansheng/internal/edict"
	"sansheng/internal/engine/documents"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

// maxEdicts is how many edicts a section lists before it counts the rest.
const maxEdicts = 20

// Limits on each piece of untrusted text in a briefing.
const (
	maxNameBytes         = 200
	maxEdictDetailBytes  = 400
	maxFeedErrorBytes    = 500
	maxSummaryErrorBytes = 600
	maxStoryBytes        = 1000
)

// draft is a briefing under construction.
type draft struct {
	lang      i18n.Lang
	createdAt time.Time
	hasFeeds  bool
	// reportedKeys identifies the items and edicts that the briefing reports, so that later briefings omit them.
	reportedKeys []edict.Hash

	items         []item
	deferredCount int
	failedFeeds   []feeds.Feed
	stories       []agents.Story
	// summaryErr is the reason that there are no stories.
	summaryErr error

	activity          store.ActivitySummary
	stillWaitingCount int

	paragraphs []string
}

func (d *draft) render(author string) store.Briefing {
	result := store.Briefing{CreatedAt: d.createdAt.UTC(), Lang: d.lang, ItemCount: len(d.items), EdictCount: len(d.activity.Edicts), ThroughSeq: d.activity.ThroughSeq}
	d.addParagraph(i18n.BriefingTitle, d.createdAt.Format(time.DateOnly))
	if result.ItemCount+result.EdictCount == 0 {
		d.addParagraph(i18n.BriefingNothingNew)
	}
	d.addEdictSection(i18n.BriefingWaiting, edict.AwaitingRuling, edict.Paused)
	d.addEdictSection(i18n.BriefingBlocked, edict.Blocked)
	d.addEdictSection(i18n.BriefingEnded, edict.EndStates...)
	if d.stillWaitingCount > 0 {
		d.addParagraph(i18n.BriefingStillWaiting, d.stillWaitingCount)
	}
	if d.activity.Usage.Calls > 0 {
		figures := documents.FormatUsage(d.activity.Usage, d.lang)
		d.addParagraph(i18n.BriefingSpent, i18n.UsageLine.Format(d.lang, figures[0], figures[1], figures[3], figures[4]))
	}
	d.addFeedSections()
	var failureLines []string
	for _, feed := range d.failedFeeds {
		result.FailedFeeds = append(result.FailedFeeds, feed.Name)
		failureLines = append(failureLines, documents.EscapeLiteral(i18n.WithReason.Format(d.lang, feed.Name, feed.Err), maxFeedErrorBytes))
	}
	d.addSection(i18n.BriefingFailedFeeds.Format(d.lang), failureLines)
	if !d.hasFeeds {
		d.addParagraph(i18n.BriefingNoFeeds)
	}
	result.Text = strings.Join(append(d.paragraphs, documents.EscapeLiteral(author, maxNameBytes)+" · "+result.CreatedAt.Format(time.RFC3339)), "\n\n") + "\n"
	return result
}

func (d *draft) addParagraph(phrase i18n.Phrase, args ...any) {
	d.paragraphs = append(d.paragraphs, phrase.Format(d.lang, args...))
}

func (d *draft) addSection(heading string, lines []string) {
	if len(lines) > 0 {
		d.paragraphs = append(d.paragraphs, "## "+heading, "- "+strings.Join(lines, "\n- "))
	}
}

func (d *draft) addEdictSection(heading i18n.Phrase, states ...edict.State) {
	var lines []string
	for _, e := range d.activity.Edicts {
		if slices.Contains(states, e.State) {
			detail := cmp.Or(e.Question, e.Reason)
			if e.State == edict.Done {
				detail = cmp.Or(e.Summary, detail)
			}
			lines = append(lines, fmt.Sprintf("`%s` · %s · %s", e.ID, e.State.Name().Format(d.lang),
				i18n.WithReason.Format(d.lang, documents.EscapeLiteral(e.Title, maxNameBytes), documents.EscapeLiteral(detail, maxEdictDetailBytes))))
		}
	}
	if len(lines) > maxEdicts {
		lines = append(lines[:maxEdicts], i18n.AndMore.Format(d.lang, len(lines)-maxEdicts))
	}
	d.addSection(heading.Format(d.lang), lines)
}

// addFeedSections writes every item once: in the first story that cites it, or else as its headline.
func (d *draft) addFeedSections() {
	stories := d.stories
	for i := range d.items {
		stories = append(stories, agents.Story{Items: []int{i + 1}})
	}
	written, lines := map[int]bool{}, map[string][]string{}
	for _, story := range stories {
		var category string
		var links []string
		for _, number := range story.Items {
			if number >= 1 && number <= len(d.items) && !written[number] {
				item := d.items[number-1]
				written[number] = true
				category = cmp.Or(category, item.category)
				links = append(links, formatCitation(item.Item))
			}
		}
		if summary := stripLinks(story.Summary); links != nil {
			lines[category] = append(lines[category], strings.TrimSpace(summary+" "+strings.Join(links, " · ")))
		}
	}
	for _, category := range slices.Sorted(maps.Keys(lines)) {
		d.addSection(documents.EscapeLiteral(category, maxNameBytes), lines[category])
	}
	if d.summaryErr != nil {
		d.addParagraph(i18n.BriefingSummaryFailed, documents.EscapeLiteral(i18n.LocalizeError(d.summaryErr, d.lang), maxSummaryErrorBytes))
	}
	if d.deferredCount > 0 {
		d.addParagraph(i18n.BriefingItemsDeferred, d.deferredCount)
	}
}

// linkEscaper escapes the characters that would end a Markdown link destination early.
var linkEscaper = strings.NewReplacer("(", "%28", ")", "%29", " ", "%20", "<", "%3C", ">", "%3E", `\`, "%5C", "`", "%60")

func formatCitation(item feeds.Item) string {
	title := documents.EscapeLiteral(item.Title, feeds.MaxTitleBytes)
	if item.Link != "" {
		title = "[" + title + "](" + linkEscaper.Replace(textutil.StripControl(item.Link)) + ")"
	}
	return title + " (" + documents.EscapeLiteral(item.Source, feeds.MaxSourceBytes) + ")"
}

var bareLinkPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)([a-z]+://|www\.)[!-~]*`) })

// stripLinks escapes text and removes the bare URLs that chat clients turn into links.
func stripLinks(text string) string {
	return documents.EscapeLiteral(bareLinkPattern().ReplaceAllString(textutil.StripControl(text), ""), maxStoryBytes)
}
