package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"sansheng/internal/edict"
	"sansheng/internal/support/textfile"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach"
	"sansheng/internal/workspace/formats"
	"sansheng/internal/workspace/repo"
)

const (
	maxContextLines    = 50
	maxSearchNotes     = 20
	maxSearchFileBytes = 8 << 20
	maxSearchWorkers   = 8
)

type searchArgs struct {
	Pattern   string `json:"pattern" jsonschema:"RE2; (?i) ignores case."`
	Path      string `json:"path,omitempty" jsonschema:"Only this file or directory."`
	Glob      string `json:"glob,omitempty" jsonschema:"Such as *.py."`
	Context   int    `json:"context,omitempty" jsonschema:"Lines around each match, up to 50."`
	FilesOnly bool   `json:"files_only,omitempty"`
}

// fileSearch is one call of the search tool.
type fileSearch struct {
	*ExecutionContext
	pattern searchPattern
	// scope is the clean path argument.
	scope string
}

// searchTarget is a file to search, and the result of the first pass over it.
type searchTarget struct {
	path     string
	hasMatch bool
	// skipNote tells the model why the file was not searched.
	skipNote string
}

func searchFiles(ctx context.Context, execCtx *ExecutionContext, args searchArgs) (string, error) {
	if args.Context < 0 || args.Context > maxContextLines {
		return "", fmt.Errorf("context is %d, and must be from 0 to %d", args.Context, maxContextLines)
	}
	pattern, patternErr := compileSearchPattern(args.Pattern)
	scope, scopeErr := cleanDirectory(args.Path)
	if err := errors.Join(patternErr, scopeErr); err != nil {
		return "", err
	}
	search := fileSearch{ExecutionContext: execCtx, pattern: pattern, scope: scope}
	targets, err := search.listTargets(args.Glob)
	if err != nil {
		return "", err
	}
	if err := search.scanTargets(ctx, targets); err != nil {
		return "", err
	}
	return search.formatResults(ctx, targets, args)
}

func (s *fileSearch) listTargets(glob string) (targets []searchTarget, err error) {
	paths := []string{s.scope}
	if !s.isOverflowPath(s.scope) {
		paths, err = selectPaths(s.Files.Tree(), s.scope)
	}
	if err == nil && glob != "" {
		paths, err = filterByGlob(paths, glob)
	}
	for _, path := range paths {
		// Extracted text is searched under the path of its attachment.
		isExtracted := edict.IsWithin(path, attach.TextDir) && strings.HasSuffix(path, ".txt") && !edict.IsWithin(s.scope, attach.TextDir)
		if !isExtracted && s.Files.Tree()[path].Mode != workspace.Symlink {
			targets = append(targets, searchTarget{path: path})
		}
	}
	return targets, err
}

// scanTargets sets hasMatch and skipNote of each target. It works in parallel, and retains no text outside the cache.
func (s *fileSearch) scanTargets(ctx context.Context, targets []searchTarget) error {
	var claimedCount atomic.Int64
	group, groupCtx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), maxSearchWorkers, len(targets)) {
		group.Go(func() error {
			pattern := s.pattern // a copy, with its own buffer
			for groupCtx.Err() == nil {
				index := int(claimedCount.Add(1)) - 1
				if index >= len(targets) {
					return nil
				}
				target := &targets[index]
				text, skipNote, err := s.loadSearchText(groupCtx, target.path)
				if err != nil {
					return err
				}
				target.skipNote = skipNote
				for range pattern.findLines(text) {
					target.hasMatch = true
					break
				}
			}
			return groupCtx.Err()
		})
	}
	return group.Wait()
}

// loadSearchText returns the text of the file at path, which is empty if the file is binary or skipNote is set.
func (s *fileSearch) loadSearchText(ctx context.Context, path string) (text, skipNote string, err error) {
	if s.isOverflowPath(path) {
		text, err = s.ReadOverflow(ctx, path)
		return text, "", err
	}
	source := cmp.Or(findExtractedTextPath(s.Files.Tree(), path), path)
	file, isDocument := s.Files.Tree()[source], formats.IsDocument(source)
	if file.Size > maxSearchFileBytes && path != s.scope {
		return "", fmt.Sprintf("[%s is large and was left out; give its path to search it]", path), nil
	}
	if text, isCached := searchedTexts.get(file.Hash); isCached && !isDocument {
		return text, "", nil
	}
	content, err := s.Files.ReadContent(ctx, file)
	if err != nil {
		return "", "", err
	}
	if isDocument {
		text, err = formats.ExtractText(ctx, source, content)
		if err != nil {
			return "", fmt.Sprintf("[%s was not searched: %v]", path, err), ctx.Err()
		}
		return text, "", nil
	}
	decoded, _ := textfile.Decode(content) // a binary file has no text
	searchedTexts.add(file.Hash, decoded.Text)
	return decoded.Text, "", nil
}

// formatResults lists the matches. Those in the repository's history repeat the source, so they are only counted, unless
// scope is in the history.
func (s *fileSearch) formatResults(ctx context.Context, targets []searchTarget, args searchArgs) (string, error) {
	results := &searchResults{pattern: &s.pattern, masker: s.Masker, contextLines: args.Context, isFilesOnly: args.FilesOnly}
	history := &searchResults{pattern: &s.pattern, masker: s.Masker, isFull: true}
	var notes []string
	for _, target := range targets {
		if target.skipNote != "" && len(notes) < maxSearchNotes {
			notes = append(notes, target.skipNote)
		}
		destination := results
		if edict.IsWithin(target.path, repo.HistoryDir) && !edict.IsWithin(s.scope, repo.HistoryDir) {
			destination = history
		}
		if !target.hasMatch || destination.isCountCapped {
			continue
		}
		text, _, err := s.loadSearchText(ctx, target.path)
		if err == nil {
			err = destination.addFile(ctx, target.path, text)
		}
		if err != nil {
			return "", err
		}
	}
	if history.matchCount > 0 {
		notes = append(notes, fmt.Sprintf("[Not shown: %s of %s; give that path to see them]", history.formatTotal(), repo.HistoryDir))
	}
	return strings.Join(slices.Concat(results.listLines(), notes), "\n"), nil
}
