// Package feeds reads RSS, Atom and JSON feeds.
//
//	for _, feed := range feeds.FetchAll(ctx, urls) { … feed.Items, feed.Err … }
//
// The URLs come from the user's settings, so private addresses are allowed. Their content is not trusted.
package feeds

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mmcdole/gofeed"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/sync/errgroup"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Limits on one feed. Podcasts with their whole archive reach 10 MB and a few thousand items.
const (
	MaxSize      = 16 << 20
	MaxItems     = 5000
	FetchTimeout = 20 * time.Second

	maxConcurrentFetches = 16
	MaxTitleBytes        = 300
	MaxSourceBytes       = 80
	maxErrorBytes        = 120
	maxTextBytes         = 4 << 10
	maxLinkBytes         = 2 << 10
)

// Feed is the result of fetching one URL.
type Feed struct {
	// Name is the URL without the password or query, in which private feeds carry their secret.
	Name  string
	Items []Item
	Err   error
}

// Item is one entry of a feed, as plain text.
type Item struct {
	Source, Title, Text string
	// Link is an http or https URL, or empty.
	Link string
	// Time is zero if the feed gives none.
	Time time.Time
	// Keys identify the item. Two items that share any key are duplicates.
	Keys []edict.Hash
}

// FetchAll fetches feeds concurrently, and returns them in the order of urls.
func FetchAll(ctx context.Context, urls []string) []Feed {
	feeds := make([]Feed, len(urls))
	var group errgroup.Group
	group.SetLimit(maxConcurrentFetches)
	for i, feedURL := range urls {
		group.Go(func() error { feeds[i] = fetchFeed(ctx, feedURL); return nil })
	}
	_ = group.Wait() // always nil: errors are stored in Feed.Err
	return feeds
}

func fetchFeed(ctx context.Context, feedURL string) Feed {
	ctx, cancel := context.WithTimeoutCause(ctx, FetchTimeout, i18n.FeedTimeout.Err(FetchTimeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSpace(feedURL), nil)
	if err != nil {
		return Feed{Err: errors.Unwrap(err)}
	}
	feed := Feed{Name: request.URL.Host + request.URL.Path}
	data, base, err := downloadFeed(request)
	if err == nil {
		feed.Items, err = parseItems(data, request.URL.String(), base)
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	feed.Err = err
	return feed
}

// downloadFeed returns the response body and the final URL, after any redirects.
func downloadFeed(request *http.Request) ([]byte, *url.URL, error) {
	request.Header.Set("User-Agent", "Sansheng (feed reader)")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, nil, fmt.Errorf("HTTP %d", response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, MaxSize+1))
	if len(data) > MaxSize {
		err = i18n.FeedTooLarge.Err(MaxSize >> 20)
	}
	return data, response.Request.URL, err
}

func parseItems(data []byte, feedURL string, base *url.URL) ([]Item, error) {
	feed, err := gofeed.NewParser().Parse(bytes.NewReader(data))
	if err != nil {
		return nil, i18n.NotAFeed.Err(textutil.TruncateLine(err.Error(), maxErrorBytes))
	}
	entries, linkCounts := feed.Items[:min(len(feed.Items), MaxItems)], map[string]int{}
	for _, entry := range entries {
		linkCounts[entry.Link]++
	}
	var items []Item
	for _, entry := range entries {
		item := Item{
			Source: textutil.TruncateLine(cmp.Or(feed.Title, base.Host), MaxSourceBytes), Link: resolveLink(base, entry.Link),
			Text: extractText(cmp.Or(entry.Description, entry.Content)),
		}
		item.Title = textutil.TruncateLine(cmp.Or(html.UnescapeString(entry.Title), item.Text, item.Link), MaxTitleBytes)
		if item.Title == "" {
			continue
		}
		if published := cmp.Or(entry.PublishedParsed, entry.UpdatedParsed); published != nil {
			item.Time = *published
		}
		// Some feeds give no ids, and some give every item the same link.
		id := entry.GUID
		if id == "" && linkCounts[entry.Link] == 1 {
			id = entry.Link
		}
		item.Keys = []edict.Hash{hashKey(feedURL, cmp.Or(id, item.Title+item.Text))}
		if item.Link != "" && linkCounts[entry.Link] == 1 {
			item.Keys = append(item.Keys, hashKey(item.Link, item.Title)) // matches the same item in another feed
		}
		items = append(items, item)
	}
	return items, nil
}

func hashKey(namespace, id string) edict.Hash { return edict.HashOf([]byte(namespace + "\n" + id)) }

func resolveLink(base *url.URL, reference string) string {
	reference = strings.TrimSpace(reference)
	resolved, err := base.Parse(reference)
	if err != nil || reference == "" || len(reference) > maxLinkBytes || resolved.Scheme != "http" && resolved.Scheme != "https" {
		return ""
	}
	resolved.User = nil
	return resolved.String()
}

// extractText returns the start of an item's HTML as one line of text.
func extractText(markup string) string {
	var text strings.Builder
	tokenizer, isInScriptOrStyle := html.NewTokenizer(strings.NewReader(markup)), false
	for text.Len() < 2*maxTextBytes && tokenizer.Next() != html.ErrorToken {
		token := tokenizer.Token()
		switch {
		case token.Type == html.TextToken && !isInScriptOrStyle:
			text.WriteString(token.Data)
		case token.DataAtom == atom.P, token.DataAtom == atom.Br, token.DataAtom == atom.Div, token.DataAtom == atom.Li, token.DataAtom == atom.Td:
			text.WriteByte(' ')
		}
		isInScriptOrStyle = token.Type == html.StartTagToken && (token.DataAtom == atom.Script || token.DataAtom == atom.Style)
	}
	return textutil.TruncateLine(text.String(), maxTextBytes)
}
