package court

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"sansheng/internal/tools"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach"
	"sansheng/internal/workspace/credentials"
	"sansheng/internal/workspace/repo"
)

// inputService stores the initial files of an edict or an audience.
type inputService struct {
	store  *store.Store
	reader *snapshot.Reader
	homeID string
}

// prepareInputs stores an edict's initial files: the repository's, the earlier edict's and the attachments. If isNew is
// false it computes only the fields that identify the request.
func (s *inputService) prepareInputs(ctx context.Context, record *edict.Record, request Request, isNew bool) (warnings []string, err error) {
	attached, notes := workspace.Tree{}, []attach.Note(nil)
	if len(request.Files) > 0 {
		attached, notes, err = attach.Import(ctx, request.Files, s.store.PutStream)
	}
	if err == nil && request.Repo != "" {
		request.Repo, err = filepath.Abs(request.Repo)
	}
	if err != nil {
		return nil, err
	}
	stored := &record.Request
	stored.After = request.After
	if len(attached) > 0 || request.Repo != "" {
		stored.InputDigest = edict.HashOf(fmt.Appendf(nil, "%q %v", request.Repo, attached))
	}
	if len(request.Checks) > 0 || len(request.ProtectedGlobs) > 0 {
		stored.InputDigest = edict.HashOf(fmt.Appendf(nil, "%q %q %q", stored.InputDigest, sortUnique(request.Checks), sortUnique(request.ProtectedGlobs)))
	}
	if !isNew {
		return nil, nil
	}

	tree := workspace.Tree{}
	var earlier *earlierWork
	if request.After != "" {
		earlier, err = s.loadEarlierWork(ctx, stored)
		if err != nil {
			return nil, err
		}
		stored.History, err = s.storeHistory(ctx, earlier.record)
		if err != nil {
			return nil, err
		}
		tree = maps.Clone(earlier.files)
		notes = append(slices.DeleteFunc(earlier.notes, func(note attach.Note) bool { return attached[note.Path].Exists() }), notes...)
		request.Repo = cmp.Or(request.Repo, earlier.repoDirectory) // the patch must apply to the current repository
		request.ProtectedGlobs = slices.Concat(earlier.protectedGlobs, request.ProtectedGlobs)
	}
	if stored.ProtectedGlobs, err = resolveGlobs(request.ProtectedGlobs, request.Repo); err != nil {
		return nil, err
	}
	switch {
	case request.Repo != "":
		repoFiles, source, err := repo.CreateSnapshot(ctx, request.Repo, s.store)
		if err != nil {
			return nil, err
		}
		stored.Repo, err = s.store.PutJSON(ctx, source)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(tree, func(path string, _ workspace.File) bool {
			return !edict.IsWithin(path, edict.InputsDir) || edict.IsWithin(path, repo.HistoryDir)
		})
		maps.Copy(tree, repoFiles)
		if i := slices.IndexFunc(notes, func(note attach.Note) bool { return repoFiles[note.Path].Exists() }); i >= 0 {
			return nil, i18n.AttachmentClash.Invalid(notes[i].Path)
		}
	case stored.Repo != "":
		maps.DeleteFunc(tree, func(path string, _ workspace.File) bool { return !edict.IsWithin(path, edict.InputsDir) })
		for path, file := range earlier.base {
			if !edict.IsWithin(path, edict.InputsDir) {
				tree[path] = file
			}
		}
	}
	for path := range attached {
		delete(tree, attach.GetTextPath(path)) // the extracted text of an earlier file with the same name
	}
	maps.Copy(tree, attached)
	if len(tree) > 0 {
		stored.Base, err = s.store.PutJSON(ctx, tree)
	}
	if len(notes) > 0 && err == nil {
		stored.Notes, err = s.store.PutJSON(ctx, notes)
	}
	if err != nil || earlier == nil || stored.Repo == "" {
		return nil, err
	}
	return s.applyEarlierWork(ctx, record, tree, earlier)
}

// releaseStaged lets the next sweep remove the blobs in staging that no record refers to.
func (s *inputService) releaseStaged(ctx context.Context, staging *store.Staging) {
	_ = s.store.Release(ctx, staging.ListHashes()...) // a failure only wastes disk space, so the error is ignored
}

// recordCredentials scans a new edict's files into record.Request.Credentials, unless the user attached each file by name.
func (s *inputService) recordCredentials(ctx context.Context, record *edict.Record) error {
	snap := s.reader.Open(ctx, *record)
	var tree workspace.Tree
	snap.RecordError(s.store.GetJSON(ctx, record.Request.Base, &tree))
	files, source := s.listInputFiles(ctx, tree, snap.LoadAttachments()), snap.LoadRepo()
	if source == nil && !slices.ContainsFunc(files, func(file credentials.File) bool { return !file.IsNamed }) {
		return snap.Err()
	}

	var inherited []credentials.Secret
	if earlierID := cmp.Or(record.Request.After, record.Request.Occurrence.PreviousRun); earlierID != "" {
		earlier, err := s.store.GetRecord(ctx, earlierID)
		if err != nil {
			return err
		}
		var inventory credentials.Inventory
		snap.RecordError(s.store.GetJSON(ctx, earlier.Request.Credentials, &inventory))
		inherited = inventory.Secrets
	}
	if source != nil {
		historical, err := source.FindHistoricalSecrets(ctx)
		snap.RecordError(err)
		inherited = append(inherited, historical...)
	}
	if err := snap.Err(); err != nil {
		return err
	}
	inventory, err := credentials.BuildInventory(ctx, files, inherited)
	if err != nil {
		return err
	}
	record.Request.Credentials, err = s.store.PutJSON(ctx, inventory)
	return err
}

func (s *inputService) listInputFiles(ctx context.Context, tree workspace.Tree, notes []attach.Note) (files []credentials.File) {
	namedPaths := map[string]bool{}
	for _, note := range notes {
		for _, name := range append([]string{note.Path, note.TextPath}, note.SheetPaths...) {
			namedPaths[name] = note.IsNamed
		}
	}
	for name, file := range tree {
		if file.Mode == workspace.Symlink {
			continue
		}
		read := func() ([]byte, error) {
			content, err := s.store.OpenBlob(ctx, file.Hash)
			if err != nil {
				return nil, err
			}
			defer content.Close()
			prefix, err := io.ReadAll(io.LimitReader(content, credentials.MaxScannedSize))
			return tools.DecodeText(prefix), err // a secret is masked in the form that a model would see
		}
		files = append(files, credentials.File{Path: name, Size: file.Size, IsNamed: namedPaths[name], Read: read})
	}
	return files
}
