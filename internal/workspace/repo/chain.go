package repo

import (
	"context"
	"maps"
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace"
)

// maxChainSize is the maximum total size, in bytes, of the file versions that one apply loads.
const maxChainSize = 1 << 30

// Chain is the work of an edict and of the edicts that it follows.
type Chain struct {
	// Files is the last edict's final workspace. Its base is that edict's snapshot.
	Files *workspace.Workspace
	// Increments has the changes that each edict made itself, oldest first.
	Increments []workspace.Changes
}

// fileHistory is what a [Chain] did to one path.
type fileHistory struct {
	path string
	// snapshot is the version in the last edict's snapshot, which may or may not contain the work of earlier edicts.
	snapshot fileVersion
	// stages starts with the version without the chain's work, and ends with the final version. All of them contain the
	// user's own edits, so that no difference between two stages does.
	stages []fileVersion
	// hasMixedEdits is set if the user edited an earlier edict's lines, so that stages[0] may contain that edict's work.
	hasMixedEdits bool
	// increments has the change that each edict made to path, oldest first.
	increments []versionChange
}

type versionChange struct{ before, after fileVersion }

func (h fileHistory) getFinalVersion() fileVersion { return h.stages[len(h.stages)-1] }

// convert returns h with convertVersion applied to each version.
func (h fileHistory) convert(convertVersion func(fileVersion) fileVersion) fileHistory {
	h.snapshot, h.stages = convertVersion(h.snapshot), slices.Clone(h.stages)
	for i, stage := range h.stages {
		h.stages[i] = convertVersion(stage)
	}
	h.increments = slices.Clone(h.increments)
	for i, increment := range h.increments {
		h.increments[i] = versionChange{convertVersion(increment.before), convertVersion(increment.after)}
	}
	return h
}

// loadHistories returns the history of each path that c changes, with deletions first.
func (c Chain) loadHistories(ctx context.Context, m merger) (histories []fileHistory, err error) {
	changes := c.Files.ChangesFromBase()
	for _, increment := range c.Increments {
		for name := range increment {
			if _, isChanged := changes[name]; !isChanged {
				changes[name] = workspace.Change{From: c.Files.Tree()[name], To: c.Files.Tree()[name]}
			}
		}
	}
	maps.DeleteFunc(changes, func(name string, _ workspace.Change) bool { return !edict.IsDeliverablePath(name) })
	loader := versionLoader{files: c.Files, contents: map[edict.Hash]string{}}
	for _, name := range changes.ListPathsDeletionsFirst() {
		if clean, _ := edict.CleanPath(name); clean != name {
			return nil, i18n.ApplyInvalidPath.Err(name)
		}
		history, err := c.loadHistory(ctx, m, &loader, name, changes[name])
		if err != nil {
			return nil, err
		}
		if len(history.stages) > 1 || history.hasMixedEdits {
			histories = append(histories, history)
		}
	}
	return histories, nil
}

// loadHistory derives the stages by reverting each increment from the final version, newest first.
func (c Chain) loadHistory(ctx context.Context, m merger, loader *versionLoader, name string, change workspace.Change) (fileHistory, error) {
	snapshot, stage, err := loader.loadChange(ctx, change)
	if err != nil {
		return fileHistory{}, err
	}
	history := fileHistory{path: name, snapshot: snapshot, stages: []fileVersion{stage}}
	for _, increment := range c.Increments {
		if _, isChanged := increment[name]; !isChanged {
			continue
		}
		before, after, err := loader.loadChange(ctx, increment[name])
		if err != nil {
			return fileHistory{}, err
		}
		history.increments = append(history.increments, versionChange{before, after})
	}
	for _, increment := range slices.Backward(history.increments) {
		reverted, isClean, err := m.mergeVersions(ctx, increment.after, stage, increment.before)
		if err != nil {
			return fileHistory{}, err
		}
		if !isClean {
			history.hasMixedEdits = true
			history.stages = append(history.stages, snapshot)
			break
		}
		stage = reverted
		history.stages = append(history.stages, stage)
	}
	history.stages = slices.Compact(history.stages)
	if len(history.stages) == 1 && snapshot != stage { // no increment accounts for the difference
		history.stages = append(history.stages, snapshot)
	}
	slices.Reverse(history.stages)
	return history, nil
}

// versionLoader reads each blob once, up to maxChainSize in total.
type versionLoader struct {
	files     *workspace.Workspace
	contents  map[edict.Hash]string
	totalSize int64
}

func (l *versionLoader) loadChange(ctx context.Context, change workspace.Change) (before, after fileVersion, err error) {
	before, err = l.loadVersion(ctx, change.From)
	if err == nil {
		after, err = l.loadVersion(ctx, change.To)
	}
	return before, after, err
}

func (l *versionLoader) loadVersion(ctx context.Context, file workspace.File) (fileVersion, error) {
	if !file.Exists() {
		return fileVersion{}, nil
	}
	if _, isLoaded := l.contents[file.Hash]; !isLoaded {
		l.totalSize += file.Size
		if l.totalSize > maxChainSize {
			return fileVersion{}, i18n.ApplyTooLarge.Err(maxChainSize >> 20)
		}
		content, err := l.files.ReadContent(ctx, file)
		if err != nil {
			return fileVersion{}, err
		}
		l.contents[file.Hash] = string(content)
	}
	return fileVersion{exists: true, mode: file.Mode, content: l.contents[file.Hash]}, nil
}
