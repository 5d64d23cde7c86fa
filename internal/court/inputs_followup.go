package court

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach"
)

// maxChainLength bounds how many earlier edicts of a chain of follow-ups are consulted.
const maxChainLength = 100

// earlierWork is what a follow-up inherits from the edict that it follows.
type earlierWork struct {
	record edict.Record
	// base is the repository's tree before the edict, or nil if it had no repository. files is the tree after the edict.
	base, files workspace.Tree
	// ancestors holds the final trees of the chain's older edicts, whose patches the user may already have applied.
	ancestors []workspace.Tree
	notes     []attach.Note
	// repoDirectory is empty unless the repository is still on this machine.
	repoDirectory string
	// protectedGlobs are inherited, unlike checks, so that a protection never lapses silently.
	protectedGlobs []string
}

// loadEarlierWork loads the work of the edict request.After, and sets request.Repo from that edict.
func (s *inputService) loadEarlierWork(ctx context.Context, request *edict.Request) (*earlierWork, error) {
	earlier, err := s.store.GetRecord(ctx, request.After)
	if err != nil {
		return nil, err
	}
	if !earlier.State.IsEnded() {
		return nil, i18n.FollowUpNotTerminal.Invalid(earlier.ID, earlier.State.Name())
	}
	snap := s.reader.Open(ctx, earlier)
	request.Repo = earlier.Request.Repo
	files, err := snap.OpenWorkspace()
	if err != nil {
		return nil, err
	}
	work := &earlierWork{record: earlier, files: maps.Clone(files.Tree()), notes: snap.LoadAttachments(), protectedGlobs: earlier.Request.ProtectedGlobs}
	if source := snap.LoadRepo(); source != nil {
		if _, err := os.Stat(source.ObjectsDir); err == nil && earlier.Request.HomeID == s.homeID {
			work.repoDirectory = source.Dir
		}
		snap.RecordError(s.loadChain(ctx, earlier, work))
	}
	return work, snap.Err()
}

// storeHistory stores the history of the chain that ends with last.
func (s *inputService) storeHistory(ctx context.Context, last edict.Record) (edict.Hash, error) {
	// A follow-up that v0.1.0 stored has no History, so the records before it are read.
	chain := []edict.Record{last}
	for chain[0].Request.History == "" && chain[0].Request.After != "" && len(chain) < maxChainLength {
		parent, err := s.store.GetRecord(ctx, chain[0].Request.After)
		if i18n.UnknownEdict.Is(err) {
			break
		}
		if err != nil {
			return "", err
		}
		if parent.IssuedAt.After(chain[0].IssuedAt) { // the parent was deleted, and its ID reused
			break
		}
		chain = slices.Insert(chain, 0, parent)
	}
	var history snapshot.History
	for i, record := range chain {
		snap := s.reader.Open(ctx, record)
		if i == 0 {
			history = snap.LoadHistory()
		}
		history.Append(snap.DescribeForFollowUp())
		if len(record.Steps.FilterByState(edict.StepDone)) > 0 { // otherwise its packages may be the reason why it failed
			history.Packages = edict.MergePackages(history.Packages, snap.LoadPackages(record.Steps))
		}
		if err := snap.Err(); err != nil {
			return "", fmt.Errorf("describe edict %s: %w", record.ID, err)
		}
	}
	return s.store.PutJSON(ctx, history)
}

// storeMemorial stores the memorial of the edict id as a file.
func (s *inputService) storeMemorial(ctx context.Context, id edict.ID) (workspace.File, error) {
	record, err := s.store.GetRecord(ctx, id)
	if err != nil {
		return workspace.File{}, err
	}
	bundle, err := delivery.NewBundle(ctx, s.reader.Open(ctx, record), nil)
	if err != nil {
		return workspace.File{}, err
	}
	texts, err := bundle.RenderDocuments(ctx, true)
	if err != nil {
		return workspace.File{}, err
	}
	memorial := []byte(texts[delivery.Memorial])
	return workspace.File{Hash: edict.HashOf(memorial), Size: int64(len(memorial))}, s.store.PutBlobs(ctx, memorial)
}

// loadChain sets work.base and work.ancestors from the edicts that precede record in its chain of follow-ups.
func (s *inputService) loadChain(ctx context.Context, record edict.Record, work *earlierWork) error {
	baseRequest := record.Request
	for range maxChainLength {
		parent, err := s.store.GetRecord(ctx, record.Request.After)
		if i18n.UnknownEdict.Is(err) { // record has no parent, or the parent has been deleted
			break
		}
		if err != nil {
			return err
		}
		files, err := s.reader.Loader.Open(ctx, parent.GetMergedLayers(), "")
		if err != nil {
			return fmt.Errorf("open the files of edict %s: %w", parent.ID, err)
		}
		work.ancestors = append(work.ancestors, files.Tree())
		if baseRequest.After == parent.ID && !baseRequest.Cumulative && baseRequest.Repo == parent.Request.Repo {
			baseRequest = parent.Request
		}
		record = parent
	}
	return s.store.GetJSON(ctx, baseRequest.Base, &work.base)
}

// applyEarlierWork makes work the first layer on record's repository, so that one patch covers the whole chain. It returns a
// warning that names any conflicts.
func (s *inputService) applyEarlierWork(ctx context.Context, record *edict.Record, base workspace.Tree, work *earlierWork) (warnings []string, err error) {
	changes := workspace.CompareTrees(work.base, work.files)
	maps.DeleteFunc(changes, func(path string, _ workspace.Change) bool { return edict.IsWithin(path, edict.InputsDir) })
	for path, change := range changes {
		if base[path].Exists() && slices.ContainsFunc(work.ancestors, func(ancestor workspace.Tree) bool { return ancestor[path] == base[path] }) {
			changes[path] = workspace.Change{From: base[path], To: change.To}
		}
	}
	unmerged, err := s.store.PutJSON(ctx, changes)
	if err != nil {
		return nil, err
	}
	files, err := s.reader.Loader.Open(ctx, edict.Layers{Base: record.Request.Base}, unmerged)
	if err != nil {
		return nil, fmt.Errorf("merge the work of edict %s: %w", work.record.ID, err)
	}
	// The conflicts are stored as a second layer that never merges, so that agents see them as unresolved.
	for _, layer := range []workspace.Changes{files.OwnChanges(), files.Conflicts()} {
		if len(layer) == 0 {
			continue
		}
		hash, err := s.store.PutJSON(ctx, layer)
		if err != nil {
			return nil, err
		}
		record.RetainedChanges = append(record.RetainedChanges, hash)
	}
	record.Request.Cumulative = true
	record.Request.InheritedLayerCount = len(record.RetainedChanges)
	if paths := files.Conflicts().Paths(); len(paths) > 0 {
		warnings = []string{i18n.FollowUpConflict.Format(record.Lang, work.record.ID, i18n.JoinList(record.Lang, paths))}
	}
	return warnings, nil
}
