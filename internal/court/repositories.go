package court

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/repo"
)

const applyLockRetryInterval = 50 * time.Millisecond

// RepositoryService shows an edict's changes to its repository, and applies them. No other service writes to a repository.
type RepositoryService struct {
	store    *store.Store
	reader   *snapshot.Reader
	settings *config.Settings
	homeID   string
	records  *RecordService
	uploads  *UploadService
}

// Diff is an edict's changes, against its snapshot of the repository.
type Diff struct {
	ID         edict.ID           `json:"id"`
	Repository string             `json:"repository"`
	Files      []repo.ChangedFile `json:"files"`
	Patch      string             `json:"patch"                  doc:"For git apply"`
	// PatchBase64 exists because JSON replaces invalid UTF-8, which would corrupt the patch of a GBK file.
	PatchBase64 string `json:"patch_base64,omitempty" doc:"The exact patch, present only if it is not valid UTF-8"`
}

// ApplyOptions configures [RepositoryService.Apply].
type ApplyOptions struct {
	// Branch is the name of the branch to create. If it is nil, the changes go to the working tree.
	Branch *string
	// Force confirms an edict that is not done.
	Force bool
	// IsRemote restricts the repository to [UploadService.ListSharedDirectories].
	IsRemote bool
	// Lang is the language of [ApplyResult.Message].
	Lang i18n.Lang
}

// ApplyOutcome says whether an apply changed the repository.
type ApplyOutcome string

// The outcomes of an apply.
const (
	Applied        ApplyOutcome = "applied"
	AlreadyApplied ApplyOutcome = "already_applied"
	NoChanges      ApplyOutcome = "no_changes"
)

// ApplyResult describes a successful apply.
type ApplyResult struct {
	ID            edict.ID           `json:"id"`
	Repository    string             `json:"repository"`
	Outcome       ApplyOutcome       `json:"outcome"                  enum:"applied,already_applied,no_changes"`
	Message       string             `json:"message"`
	Files         []repo.ChangedFile `json:"files"                    doc:"The files that were written, or those of the commit"`
	Branch        string             `json:"branch,omitempty"`
	Commit        string             `json:"commit,omitempty"`
	Parent        string             `json:"parent,omitempty"`
	HeadConflicts []string           `json:"head_conflicts,omitempty" doc:"Paths that conflict with HEAD. The parent is then the commit at which the edict started"`
}

// GetDiff returns an edict's current changes. It reads only the store, so the repository need not be on this machine.
func (s *RepositoryService) GetDiff(ctx context.Context, id edict.ID) (Diff, error) {
	record, err := s.store.GetRecord(ctx, id)
	if err != nil {
		return Diff{}, err
	}
	source, err := s.loadSource(ctx, record)
	if err != nil {
		return Diff{}, err
	}
	files, err := s.reader.Loader.Open(ctx, record.GetMergedLayers(), "")
	if err != nil {
		return Diff{}, err
	}
	var patch strings.Builder
	if err := source.WritePatch(ctx, files, &patch); err != nil {
		return Diff{}, err
	}
	changes := files.ChangesFromBase()
	maps.DeleteFunc(changes, func(path string, _ workspace.Change) bool { return edict.IsWithin(path, edict.InputsDir) })
	diff := Diff{ID: id, Repository: source.Dir, Files: repo.ListChangedFiles(changes), Patch: patch.String()}
	if !utf8.ValidString(diff.Patch) {
		diff.PatchBase64 = base64.StdEncoding.EncodeToString([]byte(diff.Patch))
	}
	return diff, nil
}

func (s *RepositoryService) loadSource(ctx context.Context, record edict.Record) (source repo.Source, err error) {
	if record.Request.Repo == "" {
		return source, i18n.EdictHasNoRepo.Err(record.ID)
	}
	err = s.store.GetJSON(ctx, record.Request.Repo, &source)
	return source, err
}

// ValidateApply returns the error that [RepositoryService.Apply] gives before it reads the repository.
func (s *RepositoryService) ValidateApply(ctx context.Context, record edict.Record, options ApplyOptions) error {
	source, err := s.loadSource(ctx, record)
	if err != nil {
		return err
	}
	_, statErr := os.Stat(source.Dir)
	switch {
	case record.Request.HomeID != s.homeID:
		return i18n.ApplyOtherMachine.Err(record.ID, source.Dir)
	case statErr != nil:
		return i18n.ApplyRepoMissing.Err(source.Dir)
	case options.IsRemote && !s.isShared(source.Dir):
		return i18n.ApplyRepoNotShared.Invalid(record.ID, s.uploads.SharedDirectoryRoot(), source.Dir)
	case record.State.IsWorking():
		return i18n.ApplyStillWorking.Err(record.ID, record.State.Name())
	case record.State != edict.Done && !options.Force:
		return i18n.ApplyNeedsForce.Err(record.ID, record.State.Name())
	}
	return nil
}

func (s *RepositoryService) isShared(directory string) bool {
	return slices.ContainsFunc(s.uploads.ListSharedDirectories(), func(name string) bool {
		resolved, err := s.uploads.resolveSharedDirectory(name)
		return err == nil && resolved == directory
	})
}

// Apply writes the changes of an edict, and of those that it follows, to the working tree or to a new branch.
func (s *RepositoryService) Apply(ctx context.Context, id edict.ID, options ApplyOptions) (ApplyResult, error) {
	// Concurrent applies would each see the other's writes as a concurrent edit.
	lock := flock.New(s.settings.Home.DataPath("apply.lock"))
	if _, err := lock.TryLockContext(ctx, applyLockRetryInterval); err != nil {
		return ApplyResult{}, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	view, err := s.records.Get(ctx, id)
	if err != nil {
		return ApplyResult{}, err
	}
	if err := s.ValidateApply(ctx, view.Record, options); err != nil {
		return ApplyResult{}, err
	}
	source, err := s.loadSource(ctx, view.Record)
	if err != nil {
		return ApplyResult{}, err
	}
	earlier, err := s.listEarlierEdicts(ctx, view.Record, source.Dir)
	if err != nil {
		return ApplyResult{}, err
	}
	chain, err := s.loadChain(ctx, append(slices.Clip(earlier), view.Record))
	if err != nil {
		return ApplyResult{}, err
	}
	applier, err := source.NewApplier(ctx, chain)
	if err != nil {
		return ApplyResult{}, err
	}
	defer applier.Close()

	result := ApplyResult{ID: id, Repository: source.Dir, Files: []repo.ChangedFile{}}
	switch {
	case applier.IsEmpty():
		result.Outcome, result.Message = NoChanges, i18n.NoRepoChanges.Format(options.Lang, id)
		return result, nil
	case options.Branch == nil:
		files, err := applier.ApplyToWorkTree(ctx)
		return result.withWorkTreeFiles(files, options.Lang), err
	}
	branch, err := applier.CreateBranch(ctx, newBranchRequest(*options.Branch, view, earlier))
	return result.withBranch(*options.Branch, branch, options.Lang), err
}

func (r ApplyResult) withWorkTreeFiles(files []repo.ChangedFile, lang i18n.Lang) ApplyResult {
	r.Files, r.Outcome, r.Message = files, Applied, i18n.AppliedToWorkTree.Format(lang, r.ID, r.Repository)
	if len(files) == 0 {
		r.Outcome, r.Message = AlreadyApplied, i18n.AlreadyInWorkTree.Format(lang, r.ID, r.Repository)
	}
	return r
}

func (r ApplyResult) withBranch(name string, branch repo.Branch, lang i18n.Lang) ApplyResult {
	if branch.Commit == "" {
		r.Outcome, r.Message = AlreadyApplied, i18n.AlreadyInHead.Format(lang, r.ID)
		return r
	}
	r.Files, r.Branch, r.Commit, r.Parent, r.HeadConflicts = branch.Files, name, branch.Commit, branch.Parent, branch.HeadConflicts
	r.Outcome, r.Message = Applied, i18n.AppliedToBranch.Format(lang, r.ID, name, r.Repository, r.Commit)
	if branch.Existed {
		r.Outcome, r.Message = AlreadyApplied, i18n.AlreadyOnBranch.Format(lang, r.ID, name, r.Commit)
	}
	if len(r.HeadConflicts) > 0 {
		r.Message += "\n" + i18n.BranchBehindHead.Format(lang, i18n.JoinList(lang, r.HeadConflicts), r.Parent)
	}
	return r
}

// listEarlierEdicts returns the edicts on the repository in directory that record follows, oldest first.
func (s *RepositoryService) listEarlierEdicts(ctx context.Context, record edict.Record, directory string) (earlier []edict.Record, err error) {
	for record.Request.After != "" && len(earlier) < maxChainLength {
		parent, err := s.store.GetRecord(ctx, record.Request.After)
		if err != nil && !i18n.UnknownEdict.Is(err) {
			return nil, err
		}
		// A parent that was retried later, or whose id was reused, does not have the files that record inherited.
		if err != nil || parent.Request.Repo == "" || parent.StateChangedAt.After(record.IssuedAt) {
			break
		}
		source, err := s.loadSource(ctx, parent)
		if err != nil {
			return nil, err
		}
		if source.Dir != directory {
			break
		}
		earlier, record = append(earlier, parent), parent
	}
	slices.Reverse(earlier)
	return earlier, nil
}

// loadChain returns the work of records, which are in order of issue.
func (s *RepositoryService) loadChain(ctx context.Context, records []edict.Record) (chain repo.Chain, err error) {
	for i, record := range records {
		chain.Files, err = s.reader.Loader.Open(ctx, record.GetMergedLayers(), "")
		if err != nil {
			return chain, fmt.Errorf("open the files of edict %s: %w", record.ID, err)
		}
		originalLayers := record.GetOriginalLayers()
		if i == 0 {
			originalLayers.Changes = nil // what the first edict inherited belongs to no other increment
		}
		original, err := s.reader.Loader.Open(ctx, originalLayers, "")
		if err != nil {
			return chain, fmt.Errorf("open the original files of edict %s: %w", record.ID, err)
		}
		chain.Increments = append(chain.Increments, workspace.CompareTrees(original.Tree(), chain.Files.Tree()))
	}
	return chain, nil
}
