package repo

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace"
)

// FileStatus is what a change does to a path.
type FileStatus string

// The statuses of a changed path.
const (
	Added    FileStatus = "added"
	Modified FileStatus = "modified"
	Deleted  FileStatus = "deleted"
)

// ChangedFile is one path of a change.
type ChangedFile struct {
	Path   string     `json:"path"`
	Status FileStatus `json:"status" enum:"added,modified,deleted"`
}

func newChangedFile(name string, existsBefore, existsAfter bool) ChangedFile {
	switch {
	case !existsBefore:
		return ChangedFile{name, Added}
	case !existsAfter:
		return ChangedFile{name, Deleted}
	}
	return ChangedFile{name, Modified}
}

// ListChangedFiles returns the paths of changes in order. It never returns nil.
func ListChangedFiles(changes workspace.Changes) []ChangedFile {
	files := []ChangedFile{}
	for _, name := range changes.Paths() {
		files = append(files, newChangedFile(name, changes[name].From.Exists(), changes[name].To.Exists()))
	}
	return files
}

// fileUpdate replaces the version that a working tree or a commit has at path.
type fileUpdate struct {
	path          string
	before, after fileVersion
}

func listUpdatedFiles(updates []fileUpdate) []ChangedFile {
	files := []ChangedFile{}
	for _, update := range updates {
		files = append(files, newChangedFile(update.path, update.before.exists, update.after.exists))
	}
	slices.SortFunc(files, func(a, b ChangedFile) int { return strings.Compare(a.Path, b.Path) })
	return files
}

// Applier writes a [Chain] to the user's repository. It is not safe for concurrent use.
type Applier struct {
	source      Source
	merger      merger
	histories   []fileHistory
	conversions map[string]conversion
}

// NewApplier loads chain, and changes nothing in the repository. The caller must call [Applier.Close].
func (s Source) NewApplier(ctx context.Context, chain Chain) (*Applier, error) {
	if _, err := findRoot(ctx, s.Dir); i18n.RepoNotWorkTree.Is(err) || i18n.RepoNotRoot.Is(err) {
		return nil, i18n.ApplyRepoMissing.Err(s.Dir)
	} else if err != nil {
		return nil, err
	}
	tempDir, err := os.MkdirTemp("", "sansheng-apply-")
	if err != nil {
		return nil, err
	}
	a := &Applier{source: s, merger: merger{tempDir: tempDir}}
	a.histories, err = chain.loadHistories(ctx, a.merger)
	if err == nil {
		a.conversions, err = readConversions(ctx, gitRunner{dir: s.Dir}, a.histories)
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// containsSnapshotCommit reports whether commit is the snapshot's commit or one of its descendants.
func (a *Applier) containsSnapshotCommit(ctx context.Context, commit string) bool {
	if a.source.Head == "" {
		return true
	}
	_, err := gitRunner{dir: a.source.Dir}.run(ctx, "merge-base", "--is-ancestor", a.source.Head, commit)
	return err == nil
}

// Close removes the temporary files.
func (a *Applier) Close() { _ = os.RemoveAll(a.merger.tempDir) }

// IsEmpty reports whether the chain changes no file.
func (a *Applier) IsEmpty() bool { return len(a.histories) == 0 }

// formatPaths returns the first few paths as a list for an error message.
func formatPaths(paths []string) i18n.Phrase {
	const maxListedPaths = 50
	var quoted []string
	for _, name := range slices.Sorted(slices.Values(paths))[:min(len(paths), maxListedPaths)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	format := func(lang i18n.Lang) string {
		if omittedCount := len(paths) - len(quoted); omittedCount > 0 {
			return i18n.JoinList(lang, quoted) + " " + i18n.AndMore.Format(lang, omittedCount)
		}
		return i18n.JoinList(lang, quoted)
	}
	return i18n.NewPhrase(format(i18n.English), format(i18n.Chinese))
}
