package workspace

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"sansheng/internal/support/textfile"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace/formats"
)

const (
	// maxDiffFileSize is the size above which a diff only names a file.
	maxDiffFileSize = 8 << 20
	// maxDiffDocumentSize is higher because images are most of a document's size. Its text is limited to maxDiffFileSize.
	maxDiffDocumentSize = 100 << 20
	// truncatedMarker replaces the lines that did not fit.
	truncatedMarker = "[cut: %d more lines; read the file]\n"
	// omittedFilesMarker ends a diff whose limit is too small to name every file.
	omittedFilesMarker = "[%d more changed files]\n"
	// markerDigits is the width reserved for the number in a marker.
	markerDigits = 8
	// maxReasonLength limits the reason why a document was not converted.
	maxReasonLength = 300
)

// diffSection is one file of a diff. The body is already truncated to the limit of the whole diff.
type diffSection struct {
	header, body string
	lineCount    int
}

// Diff formats changes as a unified diff of at most limit bytes, for a reader and not for patch. File headers have priority
// over content. Short diffs are complete, and long ones share the remaining bytes equally. A DOCX, XLSX, PPTX or PDF file
// is shown as its converted text, and a text file that is not UTF-8 is decoded.
func (w *Workspace) Diff(ctx context.Context, changes Changes, limit int) (string, error) {
	var sections []*diffSection
	var trailer string
	remaining := limit - len(omittedFilesMarker) - markerDigits
	for i, path := range changes.Paths() {
		section, err := w.buildSection(ctx, path, changes[path], limit)
		if err != nil {
			return "", err
		}
		if remaining < len(section.header)+section.minBodySize() {
			trailer = fmt.Sprintf(omittedFilesMarker, len(changes)-i)
			break
		}
		remaining -= len(section.header) + section.minBodySize()
		sections = append(sections, section)
	}
	shortestFirst := slices.SortedStableFunc(slices.Values(sections), func(a, b *diffSection) int { return cmp.Compare(len(a.body), len(b.body)) })
	for i, s := range shortestFirst {
		remaining += s.minBodySize()
		s.truncate(s.minBodySize() + (remaining-s.minBodySize())/(len(sections)-i))
		remaining -= len(s.body)
	}
	var out strings.Builder
	for _, s := range sections {
		out.WriteString(s.header + s.body)
	}
	out.WriteString(trailer)
	return out.String()[:min(out.Len(), max(limit, 0))], nil
}

func (s *diffSection) minBodySize() int { return min(len(s.body), len(truncatedMarker)+markerDigits) }

func (s *diffSection) truncate(limit int) {
	if len(s.body) <= limit {
		return
	}
	prefix := s.body[:limit-s.minBodySize()]
	// A line is split only if dropping it would waste more than half of the limit.
	if end := strings.LastIndexByte(prefix, '\n') + 1; end >= len(prefix)/2 {
		prefix = prefix[:end]
	} else {
		prefix = strings.ToValidUTF8(prefix[:len(prefix)-1], "") + "\n"
		s.lineCount++
	}
	s.body = prefix + fmt.Sprintf(truncatedMarker, s.lineCount-strings.Count(prefix, "\n"))
}

func (w *Workspace) buildSection(ctx context.Context, path string, change Change, limit int) (*diffSection, error) {
	from, to := change.From, change.To
	description := "modified"
	switch {
	case !from.Exists():
		description = "new " + to.Mode.describe()
	case !to.Exists():
		description = "deleted " + from.Mode.describe()
	case from.Mode != to.Mode:
		description = from.Mode.describe() + " became " + to.Mode.describe()
	case to.Mode == Symlink:
		description = "modified " + to.Mode.describe()
	}
	newHeaderOnlySection := func(reason string) *diffSection {
		return &diffSection{header: fmt.Sprintf("=== %s (%s; %s, %d to %d bytes)\n", path, description, reason, from.Size, to.Size)}
	}
	isDocument := formats.IsDocument(path) && from.Mode != Symlink && to.Mode != Symlink
	if size := max(from.Size, to.Size); size > maxDiffDocumentSize || size > maxDiffFileSize && !isDocument {
		return newHeaderOnlySection("too large to show"), nil
	}
	before, after, err := w.ReadVersions(ctx, change)
	if err != nil {
		return nil, err
	}
	hasOriginal := from.Exists()
	if isDocument {
		beforeText, beforeErr := convertVersion(ctx, path, from, before)
		afterText, afterErr := convertVersion(ctx, path, to, after)
		if !to.Exists() {
			afterErr = beforeErr
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case afterErr != nil:
			return newHeaderOnlySection("not converted: " + textutil.TruncateLine(afterErr.Error(), maxReasonLength)), nil
		case max(len(beforeText), len(afterText)) > maxDiffFileSize:
			return newHeaderOnlySection("too large to show"), nil
		case hasOriginal && beforeErr == nil && beforeText == afterText:
			return newHeaderOnlySection("converted to text, which is unchanged"), nil
		}
		description += "; converted to text"
		if beforeErr != nil {
			description += ", in full because the original has no readable text"
			hasOriginal = false
		}
		before, after = []byte(beforeText), []byte(afterText)
	}
	if !isText(before) || !isText(after) {
		// The file tools decode in the same way, and credentials are masked in that form.
		beforeFile, afterFile, err := textfile.DecodeVersions(before, after)
		if err != nil {
			return newHeaderOnlySection("binary"), nil
		}
		description += "; " + describeEncodings(change, beforeFile, afterFile)
		before, after = []byte(beforeFile.Text), []byte(afterFile.Text)
	}
	body := strings.TrimSuffix(string(after), "\n") + "\n" // a new file is shown without + prefixes
	if hasOriginal {
		body = FormatHunks(before, after)
	}
	return &diffSection{
		header: fmt.Sprintf("=== %s (%s)\n", path, description),
		body:   strings.Clone(body[:min(len(body), limit+1)]), lineCount: strings.Count(body, "\n"),
	}, nil
}

// describeEncodings names the encoding of each version that exists, since a diff of decoded text hides a conversion.
func describeEncodings(change Change, before, after textfile.File) string {
	var names []string
	if change.From.Exists() {
		names = append(names, before.GetEncodingName())
	}
	if change.To.Exists() {
		names = append(names, after.GetEncodingName())
	}
	description := strings.Join(slices.Compact(names), " became ")
	if before.HasEscapes || after.HasEscapes {
		description += "; ‹XX› is an undecodable byte"
	}
	return description
}

// convertVersion returns the text of one version of a document, or "" if file does not exist.
func convertVersion(ctx context.Context, path string, file File, content []byte) (string, error) {
	if !file.Exists() {
		return "", nil
	}
	return formats.ExtractText(ctx, path, content)
}

// ReadVersions returns a file's content before and after change. A missing file has nil content.
func (w *Workspace) ReadVersions(ctx context.Context, change Change) (before, after []byte, err error) {
	if change.From.Exists() {
		before, err = w.ReadContent(ctx, change.From)
	}
	if change.To.Exists() && err == nil {
		after, err = w.ReadContent(ctx, change.To)
	}
	return before, after, err
}

// FormatHunks returns a unified diff of two texts, without the two header lines.
func FormatHunks(before, after []byte) string {
	return strings.TrimPrefix(udiff.Unified("a", "b", string(before), string(after)), "--- a\n+++ b\n")
}

func isText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }

func (m Mode) describe() string {
	switch m {
	case Executable:
		return "executable file"
	case Symlink:
		return "symbolic link"
	default:
		return "file"
	}
}
