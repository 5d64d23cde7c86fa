package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/workspace/credentials"
)

const (
	maxMatches = 100
	// maxCountedMatches bounds the work of a total, because every counted line is scanned for credentials.
	maxCountedMatches = 10_000
)

// searchResults counts the matches of a search, and formats the first ones as grep does.
type searchResults struct {
	pattern      *searchPattern
	masker       *credentials.Masker
	contextLines int
	isFilesOnly  bool

	lines                             []string
	size                              int
	matchCount, fileCount, shownCount int
	// isFull is set once no more lines are shown, and isCountCapped once no more are counted.
	isFull, isCountCapped bool
}

// matchGroup is adjacent matches with their context, which are masked together.
type matchGroup struct {
	lineSpan
	matchNumbers []int
}

func (r *searchResults) addFile(ctx context.Context, path, text string) error {
	initialCount := r.matchCount
	for _, group := range r.groupMatches(text) {
		masked, err := maskLines(ctx, r.masker, text, group.start, group.end)
		if err != nil {
			return err
		}
		r.addGroup(path, group, slices.Collect(strings.Lines(masked)))
	}
	if r.matchCount == initialCount {
		return nil
	}
	r.fileCount++
	r.isCountCapped = r.isCountCapped || r.matchCount > maxCountedMatches
	if r.isFilesOnly && !r.isFull {
		r.show([]string{path}, maxListEntries)
	}
	return nil
}

// groupMatches returns the matches in the unmasked text, up to one more than maxCountedMatches.
func (r *searchResults) groupMatches(text string) (groups []matchGroup) {
	count := 0
	for match := range r.pattern.findLines(text) {
		span := match
		for range r.contextLines {
			if span.start > 0 {
				span.start, span.number = findLineStart(text, span.start-1), span.number-1
			}
			span.end = findLineEnd(text, span.end)
		}
		if len(groups) == 0 || span.start > groups[len(groups)-1].end+2*maskMargin {
			groups = append(groups, matchGroup{lineSpan: span})
		}
		group := &groups[len(groups)-1]
		group.end, group.matchNumbers = span.end, append(group.matchNumbers, match.number)
		count++
		if count > maxCountedMatches {
			r.isCountCapped = true
			break
		}
	}
	return groups
}

// addGroup adds the matches of group, given its masked lines.
func (r *searchResults) addGroup(path string, group matchGroup, lines []string) {
	// The masked line must match too, because a match or a count inside a credential would let a series of searches reveal it.
	matchOffsets := map[int]int{}
	var matchIndexes []int
	for _, number := range group.matchNumbers {
		index := number - group.number
		if index >= len(lines) {
			break
		}
		if location := r.pattern.FindStringIndex(trimLineEnd(lines[index])); location != nil {
			matchOffsets[index], matchIndexes = location[0], append(matchIndexes, index)
		}
	}
	r.matchCount += len(matchIndexes)
	nextIndex := -1
	for position, matchIndex := range matchIndexes {
		if r.isFull || r.isFilesOnly {
			return
		}
		var block []string
		first, end := max(matchIndex-r.contextLines, nextIndex, 0), min(matchIndex+r.contextLines+1, len(lines))
		if position+1 < len(matchIndexes) {
			end = min(end, matchIndexes[position+1])
		}
		if r.contextLines > 0 && first != nextIndex && len(r.lines) > 0 {
			block = append(block, "--")
		}
		for index := first; index < end; index++ {
			separator := '-'
			if index == matchIndex {
				separator = ':'
			}
			block = append(block, fmt.Sprintf("%s%c%d%[2]c %[4]s", path, separator, group.number+index, excerptLine(trimLineEnd(lines[index]), matchOffsets[index])))
		}
		r.show(block, maxMatches)
		nextIndex = end
	}
}

// show adds the lines of one match or file, of which maxCount may be shown.
func (r *searchResults) show(block []string, maxCount int) {
	for _, line := range block {
		r.size += len(line) + 1
	}
	r.lines = append(r.lines, block...)
	r.shownCount++
	r.isFull = r.shownCount == maxCount || r.size >= PageSize
}

func (r *searchResults) formatTotal() string {
	total := formatCount(r.matchCount, "matching line") + " in " + formatCount(r.fileCount, "file")
	if r.isCountCapped {
		return "at least " + total
	}
	return total
}

// listLines returns the shown lines, and the total if there are several matches.
func (r *searchResults) listLines() []string {
	completeCount := r.matchCount
	if r.isFilesOnly {
		completeCount = r.fileCount
	}
	switch {
	case r.matchCount == 0:
		return []string{"(no matches)"}
	case r.shownCount < completeCount:
		return append(r.lines, fmt.Sprintf("[%s; the first %d are shown, so narrow the search]", r.formatTotal(), r.shownCount))
	case r.matchCount > 1:
		return append(r.lines, "["+r.formatTotal()+"]")
	}
	return r.lines
}

func formatCount(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
