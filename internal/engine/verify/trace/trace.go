// Package trace looks up the figures, quotations and citations of English and Chinese prose in an edict's evidence.
// Each source is streamed at most once, so time is linear in the size of the sources and memory is independent of it.
package trace

import (
	"context"
	"errors"
	"fmt"
	"io"

	"sansheng/internal/edict"
)

// MaxDocumentBytes is the largest Text or OriginalText that [FindMisses] accepts.
const MaxDocumentBytes = 4 << 20

// ErrDocumentTooLarge is wrapped by the error for a document that exceeds [MaxDocumentBytes].
var ErrDocumentTooLarge = errors.New("document is too large to trace")

// Document is a prose deliverable: Markdown, plain text, or another format converted to Markdown.
type Document struct {
	Path, Text string
	// OriginalText is the version before the edict, if any. Its figures, quotations and citations are not looked up.
	OriginalText string
}

// Source is a fetched page or an attachment.
type Source struct {
	// URL is a page's canonical URL. It is empty for an attachment.
	URL string
	// Name is an attachment's path or a page's title.
	Name string
	// Open returns the text. It is called at most once in each call to this package.
	Open func() (io.ReadCloser, error)
}

// Command is a command, an external tool call, or a data file that a command generated.
type Command struct{ Input, Output string }

// Evidence is everything that can support a figure or a quotation.
type Evidence struct {
	// EarlyCommandCount is how many of the first Commands ran before the model wrote any document. A line that a document
	// shares with their output was copied from it.
	EarlyCommandCount int
	// Edict is the user's own words.
	Edict    string
	Sources  []Source
	Commands []Command
	// AuthoredText is what the model itself typed into each file, by path.
	AuthoredText map[string]string
}

// Miss is a figure, a quotation or a citation that the evidence does not support.
type Miss struct {
	Kind edict.FindingKind
	Path string
	// Text is the figure as written with its unit, the quotation, or the URL.
	Text string
	// Context is the sentence or table row, shortened.
	Context string
	// CitedSource lists the URLs or attachment paths to which the lookup was restricted, separated by ", ".
	CitedSource string
}

// FindMisses returns the misses of documents in document order, each once.
// It fails if ctx is done, a source cannot be read, or a document exceeds [MaxDocumentBytes].
func FindMisses(ctx context.Context, documents []Document, evidence Evidence) ([]Miss, error) {
	for _, document := range documents {
		if size := max(len(document.Text), len(document.OriginalText)); size > MaxDocumentBytes {
			return nil, fmt.Errorf("%w: %q has %d bytes, and the limit is %d", ErrDocumentTooLarge, document.Path, size, MaxDocumentBytes)
		}
	}
	claims := extractNewClaims(documents, evidence.Sources)
	exemptPlaceholderURLs(claims, evidence, true)
	if err := searchEdict(ctx, claims, evidence.Edict); err != nil {
		return nil, fmt.Errorf("search the edict: %w", err)
	}
	if err := searchCommands(ctx, claims, documents, evidence); err != nil {
		return nil, fmt.Errorf("search command output: %w", err)
	}
	for index, source := range evidence.Sources {
		if err := searchSource(ctx, claims, index, source); err != nil {
			return nil, fmt.Errorf("search source %q: %w", source.getLabel(), err)
		}
	}
	return collectMisses(claims), nil
}

// FindUnfetchedSources returns only the misses of kind [edict.FindingUnfetchedSource].
func FindUnfetchedSources(documents []Document, evidence Evidence) []Miss {
	claims := filterClaims(extractNewClaims(documents, evidence.Sources), func(c *claim) bool { return c.Kind == edict.FindingUnfetchedSource })
	exemptPlaceholderURLs(claims, evidence, false)
	for index, source := range evidence.Sources {
		// An unreadable attachment exempts no URL, so its error can only leave a miss in the result.
		_ = searchSource(context.Background(), claims, index, source)
	}
	return collectMisses(claims)
}

func (s Source) getLabel() string {
	if s.URL != "" {
		return s.URL
	}
	return s.Name
}

func collectMisses(claims []*claim) (misses []Miss) {
	isListed := map[Miss]bool{}
	for _, c := range claims {
		key := c.Miss
		key.Context = ""
		if c.Kind == edict.FindingUnfetchedSource {
			key.Text = c.urlKeys[0]
		}
		if !c.isFound && !isListed[key] {
			isListed[key] = true
			misses = append(misses, c.Miss)
		}
	}
	return misses
}
