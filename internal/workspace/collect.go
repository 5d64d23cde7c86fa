package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
)

// MaxCollectedBytes limits the total size of the files that one command creates or changes.
const MaxCollectedBytes = 500 << 20

const (
	maxNotes      = 20
	maxNoteLength = 500
)

// collect records what a command changed, and returns a note for each rejected change. [workDir.sync] reverts those.
func (d *workDir) collect(ctx context.Context) (notes []string, err error) {
	scan, err := d.scan(ctx, true)
	if err != nil {
		return nil, err
	}
	addRejectionNote := func(name string, reason error) {
		notes = append(notes, textutil.Truncate(fmt.Sprintf("The change to %q was undone: %v.", textutil.Truncate(name, 200), reason), maxNoteLength))
	}
	var names []string
	fileCount, totalSize := len(d.workspace.ownChanges), int64(0)
	for _, name := range slices.Concat(scan.missing, slices.Sorted(maps.Keys(scan.differing))) {
		info := scan.differing[name]
		if err := d.validateChange(name, info); err != nil {
			addRejectionNote(name, err)
			continue
		}
		names = append(names, name)
		if _, counted := d.workspace.ownChanges[name]; !counted {
			fileCount++
		}
		if info != nil {
			totalSize += info.Size()
		}
	}
	// Revert everything: the first few thousand files of a build are useless, and would exhaust the step's file limit.
	if fileCount > MaxChangedFiles || totalSize > MaxCollectedBytes {
		return []string{fmt.Sprintf("All changes were undone: the command changed %d files (%d bytes), such as %q. A step may change "+
			"%d files, and a command %d bytes. List build products in .gitignore.",
			len(names), totalSize, names[len(names)/2], MaxChangedFiles, MaxCollectedBytes)}, nil
	}

	importer := Importer{Store: d.store}
	for _, name := range names {
		var file File
		if err := d.workspace.validateWrite(name, 0); err != nil {
			addRejectionNote(name, err)
			continue
		}
		if info := scan.differing[name]; info != nil {
			if file, err = d.importFile(ctx, &importer, name, info); err != nil {
				return nil, errors.Join(err, importer.Flush(ctx)) // the changes recorded so far need their blobs
			}
		} else {
			delete(d.statCache.files, name)
		}
		d.workspace.recordChange(name, file)
	}
	if len(notes) > maxNotes {
		notes = append(notes[:maxNotes], fmt.Sprintf("%d more changes were undone.", len(notes)-maxNotes))
	}
	return notes, importer.Flush(ctx)
}

func (d *workDir) importFile(ctx context.Context, importer *Importer, name string, info fs.FileInfo) (File, error) {
	if info.Mode().IsRegular() && info.Mode()&0o400 == 0 {
		if err := d.root.Chmod(name, info.Mode().Perm()|0o400); err != nil {
			return File{}, err
		}
	}
	file, err := importer.Add(ctx, d.root, name, info)
	if err == nil {
		d.statCache.files[name] = statCacheEntry{getFileStat(info), file}
	}
	return file, err
}

// validateChange returns an error if the change to name cannot be recorded. info is nil for a deletion.
func (d *workDir) validateChange(name string, info fs.FileInfo) error {
	if clean, err := edict.CleanPath(name); err != nil {
		return err
	} else if clean != name {
		return fmt.Errorf("a path cannot have a backslash, or a space at either end; name it %q", clean)
	}
	if d.options.ValidatePath != nil {
		if err := d.options.ValidatePath(name); err != nil {
			return err
		}
	}
	switch {
	case info == nil:
		return nil
	case getFileStat(info).isHardLinked:
		return fmt.Errorf("%q is a hard link; make a copy instead", info.Name())
	case !isSafeToOpen(info):
		return fmt.Errorf("%q is a pipe, socket or device, and only files are kept", info.Name())
	case info.Size() > MaxFileSize:
		return fmt.Errorf("it has %d bytes, and a file may have %d", info.Size(), MaxFileSize)
	case getMode(info) == Symlink:
		target := string(readPrefix(d.root, name, info, edict.MaxPathBytes+1))
		if !isSafeLinkTarget(name, target) {
			return fmt.Errorf("a symbolic link must point inside the workspace by a plain relative path, not to %q", target)
		}
		if resolved := path.Join(path.Dir(name), target); !edict.IsDeliverablePath(resolved) {
			directory, _, _ := strings.Cut(resolved, "/")
			return fmt.Errorf("a symbolic link cannot point to %q, because %s/ is not delivered; make a copy instead", target, directory)
		}
	}
	return nil
}

// isSafeLinkTarget reports whether a symlink is safe to deliver. target may have ".." only at the start, because after
// another symlink ".." does not resolve lexically.
func isSafeLinkTarget(name, target string) bool {
	remainder := target
	for strings.HasPrefix(remainder, "../") {
		remainder = remainder[len("../"):]
	}
	resolved := path.Join(path.Dir(name), target)
	clean, _ := edict.CleanPath(resolved)
	return clean == resolved && len(target) <= edict.MaxPathBytes && !path.IsAbs(target) && !slices.Contains(strings.Split(remainder, "/"), "..")
}

// reportExcluded passes to [DirOptions.OnExcluded] the uncollected paths that have not been reported yet. Well-known caches
// are omitted, since nobody expects them to be delivered.
func (d *workDir) reportExcluded() {
	if d.options.OnExcluded == nil {
		return
	}
	var paths []string
	for name := range d.statCache.artifacts {
		if !d.statCache.reportedArtifacts[name] && !d.isCache(name) {
			d.statCache.reportedArtifacts[name] = true
			paths = append(paths, name)
		}
	}
	if len(paths) > 0 {
		slices.Sort(paths)
		d.options.OnExcluded(paths)
	}
}

func (d *workDir) isCache(name string) bool {
	if strings.EqualFold(path.Base(name), ".git") || cacheMatcher.MatchPath(name, true) {
		return true
	}
	return slices.ContainsFunc(cacheMarkerFiles, func(marker string) bool {
		_, err := d.root.Lstat(path.Join(name, marker))
		return err == nil
	})
}
