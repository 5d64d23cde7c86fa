package repo

import (
	"context"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

const (
	branchPrefix        = "refs/heads/"
	maxBranchNameLength = 200
)

// BranchRequest describes the commit that [Applier.CreateBranch] makes.
type BranchRequest struct {
	Name, Message string
	// Trailer is the line of Message that identifies the edict.
	Trailer string
}

// Branch is the result of [Applier.CreateBranch].
type Branch struct {
	// Commit is empty if HEAD already contains the chain. Parent is empty in a repository without commits.
	Commit, Parent string
	// Existed is set if an earlier call created the branch.
	Existed bool
	// HeadConflicts has the paths at which the chain conflicts with HEAD. If there are any, Parent is the snapshot's commit.
	HeadConflicts []string
	Files         []ChangedFile
}

// CreateBranch commits the chain on top of HEAD, as a new branch. It writes only objects and that ref.
func (a *Applier) CreateBranch(ctx context.Context, request BranchRequest) (Branch, error) {
	w := newObjectWriter(ctx, a.source.Dir, a.merger.tempDir)
	existingCommit, err := w.findBranch(ctx, request.Name)
	if err != nil {
		return Branch{}, err
	}
	if existingCommit != "" {
		return a.matchExistingBranch(ctx, w, request, existingCommit)
	}
	branch, updates, err := a.chooseParent(ctx, w)
	if err != nil || len(updates) == 0 {
		return Branch{Files: []ChangedFile{}}, err
	}
	branch.Files = listUpdatedFiles(updates)
	branch.Commit, err = w.writeCommit(ctx, branch.Parent, updates, request.Message)
	if err != nil {
		return Branch{}, err
	}
	// The empty old value makes git fail if the ref exists by now.
	_, err = w.run(ctx, "update-ref", "--no-deref", "-m", "starter apply", branchPrefix+request.Name, branch.Commit, "")
	return branch, err
}

// findBranch returns the commit of the branch called name, or "" if that branch can be created.
func (g gitRunner) findBranch(ctx context.Context, name string) (string, error) {
	ref := branchPrefix + name
	_, err := g.run(ctx, "check-ref-format", ref)
	if err != nil || len(name) > maxBranchNameLength || strings.HasPrefix(name, "-") || name == "HEAD" || name == "@" || textutil.StripControl(name) != name {
		return "", i18n.ApplyInvalidBranch.Invalid(textutil.Truncate(name, maxBranchNameLength))
	}
	listing, err := g.run(ctx, "for-each-ref", "--format=%(refname)", branchPrefix)
	if err != nil {
		return "", err
	}
	refs := strings.Split(listing, "\n")
	if slices.Contains(refs, ref) {
		return g.run(ctx, "rev-parse", "--verify", ref)
	}
	// The listing omits an unborn current branch and a dangling symbolic ref.
	refs = append(refs, g.runOptional(ctx, "symbolic-ref", "--quiet", "HEAD"))
	if g.runOptional(ctx, "symbolic-ref", "--quiet", ref) != "" {
		refs = append(refs, ref)
	}
	// On a case-insensitive file system, a new ref would shadow a packed one that differs only by case.
	if i := slices.IndexFunc(refs, func(other string) bool { return other != "" && edict.PathsOverlap(other, ref) }); i >= 0 {
		return "", i18n.ApplyBranchExists.Err(strings.TrimPrefix(refs[i], branchPrefix))
	}
	return "", nil
}

// matchExistingBranch succeeds if commit is the edict's, and has the tree that the chain gives on the commit's parent.
func (a *Applier) matchExistingBranch(ctx context.Context, w objectWriter, request BranchRequest, commit string) (Branch, error) {
	object, err := w.run(ctx, "cat-file", "commit", commit)
	if err != nil {
		return Branch{}, err
	}
	if !slices.Contains(strings.Split(object, "\n"), request.Trailer) {
		return Branch{}, i18n.ApplyBranchExists.Err(request.Name)
	}
	parent := w.resolveCommit(ctx, commit+"^")
	updates, conflicts, err := a.planCommit(ctx, parent)
	if err != nil {
		return Branch{}, err
	}
	tree, err := w.writeTree(ctx, parent, updates)
	if err != nil {
		return Branch{}, err
	}
	if len(conflicts) > 0 || !strings.HasPrefix(object, "tree "+tree+"\n") {
		return Branch{}, i18n.ApplyBranchExists.Err(request.Name)
	}
	return Branch{Commit: commit, Parent: parent, Existed: true, Files: listUpdatedFiles(updates)}, nil
}

// chooseParent prefers HEAD. After a conflict it uses the snapshot's commit, so that git merge can resolve the conflict.
func (a *Applier) chooseParent(ctx context.Context, w objectWriter) (Branch, []fileUpdate, error) {
	head := w.resolveCommit(ctx, "HEAD")
	updates, headConflicts, err := a.planCommit(ctx, head)
	if err != nil || len(headConflicts) == 0 {
		return Branch{Parent: head}, updates, err
	}
	if head != a.source.Head && w.resolveCommit(ctx, a.source.Head) == "" {
		return Branch{}, nil, i18n.ApplyHeadConflict.Err(formatPaths(headConflicts))
	}
	updates, conflicts, err := a.planCommit(ctx, a.source.Head)
	switch {
	case err != nil:
		return Branch{}, nil, err
	case len(conflicts) > 0: // only uncommitted work distinguishes the snapshot from its commit
		return Branch{}, nil, i18n.ApplyInseparable.Err(formatPaths(conflicts))
	case len(updates) == 0:
		return Branch{}, nil, i18n.ApplyHeadConflict.Err(formatPaths(headConflicts))
	}
	slices.Sort(headConflicts)
	return Branch{Parent: a.source.Head, HeadConflicts: headConflicts}, updates, nil
}

// planCommit merges the chain into the files of parent, which is empty in a repository without commits.
func (a *Applier) planCommit(ctx context.Context, parent string) (updates []fileUpdate, conflicts []string, err error) {
	tree, err := a.source.readCommitTree(ctx, parent)
	if err != nil {
		return nil, nil, err
	}
	snapshotTree := tree
	if parent != a.source.Head {
		snapshotTree, _ = a.source.readCommitTree(ctx, a.source.Head) // if git has pruned the commit, every file counts as uncommitted
	}
	hasSnapshotCommit := a.containsSnapshotCommit(ctx, parent)
	baseTrees := []commitTree{tree}
	if hasSnapshotCommit {
		baseTrees = append(baseTrees, snapshotTree)
	}
	histories, err := a.selectCommittable(ctx, baseTrees)
	if err != nil {
		return nil, nil, err
	}
	for _, history := range histories {
		name := history.path
		current, isSupported, err := tree.readVersion(ctx, history)
		if err != nil {
			return nil, nil, err
		}
		history = history.convert(func(v fileVersion) fileVersion { return a.conversions[name].convertForCommit(v, current) })
		merged, isClean, err := a.merger.mergeHistory(ctx, history, current)
		if err == nil && (!isClean || history.hasMixedEdits) {
			merged, isClean, err = a.merger.mergeVersions(ctx, history.snapshot, current, history.getFinalVersion())
			if isClean && !tree.hasContent(name, history.snapshot) {
				// With the snapshot as the base, the commit would lack any earlier edict's work that was not committed.
				isClean, err = a.isEarlierWorkCommitted(ctx, history, snapshotTree)
				isClean = isClean && hasSnapshotCommit
			}
		}
		switch {
		case err != nil:
			return nil, nil, err
		case isSupported && isClean && merged == current:
		case !isSupported || !isClean || !current.exists && tree.isObstructed(name):
			conflicts = append(conflicts, name)
		default:
			updates = append(updates, fileUpdate{name, current, merged})
			if !merged.exists {
				tree.markDeleted(name)
			}
		}
	}
	return updates, conflicts, nil
}

// isEarlierWorkCommitted reports whether the snapshot differs from snapshotTree only in lines that no edict changed, or that
// snapshotTree has as the edict left them.
func (a *Applier) isEarlierWorkCommitted(ctx context.Context, history fileHistory, snapshotTree commitTree) (bool, error) {
	if snapshotTree.hasContent(history.path, history.snapshot) {
		return true, nil
	}
	committed, isSupported, err := snapshotTree.readVersion(ctx, history)
	if err != nil || !isSupported {
		return false, err
	}
	reverter := merger{tempDir: a.merger.tempDir, prefersTarget: true}
	for _, increment := range history.increments {
		// The increment must survive the removal of the uncommitted work.
		reverted, isClean, err := reverter.mergeVersions(ctx, history.snapshot, increment.after, committed)
		if isClean && !reverted.hasSameContent(increment.after) {
			isClean, err = a.merger.containsChange(ctx, increment.before, reverted, increment.after)
		}
		if !isClean {
			return false, err
		}
	}
	return true, nil
}
