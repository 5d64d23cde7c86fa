package snapshot

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
)

// Limits on a revision diff. maxRevisionSourceBytes applies to one file's diff before it is shortened.
const (
	maxRevisionFiles       = 8
	maxRevisionLines       = 12
	maxRevisionLineBytes   = 240
	maxRevisionSourceBytes = 256 << 10
	revisionContextBytes   = 60
)

// LoadRevisionDiff returns the lines that an ended follow-up changed in the files that it started from, with credentials
// masked. It returns "" for any other edict. Documents are converted to text, so the first call may be slow.
func (s *Snapshot) LoadRevisionDiff() string {
	if s.Request.After == "" || s.Request.Org.ID != "" || !s.State.IsEnded() {
		return ""
	}
	cacheKey := edict.HashOf(fmt.Append(nil, s.ID, s.IssuedAt.UnixNano(), s.GetMergedLayers()))
	if diff, ok := s.revisionDiffs.Get(cacheKey); ok {
		return diff
	}
	diff, err := s.buildRevisionDiff()
	s.RecordError(err)
	if s.err == nil && s.ctx.Err() == nil {
		s.revisionDiffs.Add(cacheKey, diff)
	}
	return diff
}

func (s *Snapshot) buildRevisionDiff() (string, error) {
	original, err := s.Loader.Open(s.ctx, s.GetOriginalLayers(), "")
	if err != nil {
		return "", fmt.Errorf("open the original files: %w", err)
	}
	final, err := s.OpenWorkspace()
	if err != nil {
		return "", fmt.Errorf("open the final files: %w", err)
	}
	changes := workspace.CompareTrees(original.Tree(), final.Tree())
	maps.DeleteFunc(changes, func(path string, change workspace.Change) bool {
		return !change.From.Exists() || !edict.IsDeliverablePath(path)
	})
	var lines []string
	for i, path := range changes.Paths() {
		if i == maxRevisionFiles {
			lines = append(lines, fmt.Sprintf("=== … (+%d)", len(changes)-i))
			break
		}
		diff, err := final.Diff(s.ctx, workspace.Changes{path: changes[path]}, maxRevisionSourceBytes)
		if err != nil {
			return "", fmt.Errorf("compare the versions of %s: %w", path, err)
		}
		lines = append(lines, shortenDiff(s.LoadMasker().Mask(s.ctx, diff))...)
	}
	return strings.Join(lines, "\n"), nil
}

// shortenDiff returns the header of one file's diff, its first changed lines that are not blank, and the count of the rest.
func shortenDiff(diff string) []string {
	header, body, _ := strings.Cut(diff, "\n")
	changed := slices.DeleteFunc(strings.Split(body, "\n"), func(line string) bool {
		return len(strings.TrimSpace(line)) < 2 || line[0] != '-' && line[0] != '+'
	})
	shown := changed[:min(len(changed), maxRevisionLines)]
	lines := []string{header}
	for _, line := range shown {
		lines = append(lines, textutil.Truncate(trimCommonPrefix(line, shown), maxRevisionLineBytes))
	}
	if len(changed) > len(shown) {
		lines = append(lines, fmt.Sprintf("… (+%d)", len(changed)-len(shown)))
	}
	return lines
}

// trimCommonPrefix elides the start that a long line shares with its other version in lines. A document's paragraph is one
// line, so truncation alone would hide a change near its end.
func trimCommonPrefix(line string, lines []string) string {
	start := 0
	for _, other := range lines {
		index := 1
		for other[0] != line[0] && index < min(len(line), len(other)) && line[index] == other[index] {
			index++
		}
		start = max(start, index-revisionContextBytes)
	}
	if len(line) <= maxRevisionLineBytes || start <= 1 {
		return line
	}
	for start < len(line) && !utf8.RuneStart(line[start]) {
		start++
	}
	return line[:1] + "…" + line[start:]
}
