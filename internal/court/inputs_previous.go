package court

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach"
)

// maxConvertedPreviousFiles is how many files of a previous run are converted to text. The others are only copied.
const maxConvertedPreviousFiles = 200

// addPreviousFiles adds the files of the run previous to record's inputs, unless the user's own inputs use that directory.
func (s *inputService) addPreviousFiles(ctx context.Context, record *edict.Record, previous edict.Record) error {
	base := workspace.Tree{}
	if err := s.store.GetJSON(ctx, record.Request.Base, &base); err != nil {
		return fmt.Errorf("load the inputs: %w", err)
	}
	if slices.ContainsFunc(base.Paths(), func(name string) bool { return edict.PathsOverlap(name, edict.PreviousDir) }) {
		return nil
	}
	files, err := s.reader.Open(ctx, previous).OpenWorkspace()
	if err != nil {
		return fmt.Errorf("open the files of run %s: %w", previous.ID, err)
	}
	// A run on a repository delivers only its changes.
	delivered, changes := files.Deliverables(), files.ChangesFromBase()
	maps.DeleteFunc(delivered, func(name string, _ workspace.File) bool { return !changes[name].To.Exists() })
	tree, notes, err := s.importPreviousFiles(ctx, delivered)
	if err != nil || len(tree) == 0 {
		return err
	}
	for i := range notes { // the files need credential masking only if the previous run had it
		notes[i].IsNamed = previous.Request.Credentials == "" && previous.Request.Repo == ""
	}
	maps.Copy(base, tree)
	snap := s.reader.Open(ctx, *record)
	record.Request.Base, err = s.store.PutJSON(ctx, base)
	snap.RecordError(err)
	record.Request.Notes, err = s.store.PutJSON(ctx, append(snap.LoadAttachments(), notes...))
	return cmp.Or(snap.Err(), err)
}

// importPreviousFiles returns the regular files of delivered under [edict.PreviousDir], with their extracted text.
func (s *inputService) importPreviousFiles(ctx context.Context, delivered workspace.Tree) (tree workspace.Tree, notes []attach.Note, err error) {
	tree = workspace.Tree{}
	for _, name := range delivered.Paths() {
		file := delivered[name]
		inputPath, err := edict.CleanPath(path.Join(edict.PreviousDir, name))
		if err != nil || file.Mode == workspace.Symlink {
			continue
		}
		if len(notes) < maxConvertedPreviousFiles {
			converted, fileNotes, err := s.convertStoredFile(ctx, inputPath, file)
			if i18n.IsInvalid(err) { // a file that cannot be attached must not fail every later run
				fileNotes = []attach.Note{{Path: inputPath}}
			} else if err != nil {
				return nil, nil, fmt.Errorf("convert %s: %w", inputPath, err)
			}
			maps.Copy(tree, converted)
			notes = append(notes, fileNotes...)
		}
		tree[inputPath] = file
	}
	return tree, notes, nil
}

// convertStoredFile imports file as an attachment at inputPath, which is within [edict.PreviousDir].
func (s *inputService) convertStoredFile(ctx context.Context, inputPath string, file workspace.File) (workspace.Tree, []attach.Note, error) {
	localPath, err := filepath.Localize(strings.TrimPrefix(inputPath, edict.InputsDir+"/"))
	if err != nil {
		return nil, nil, i18n.AttachBadName.Invalid(inputPath)
	}
	directory, err := os.MkdirTemp("", "sansheng-previous-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(directory)
	if err := s.copyBlobToFile(ctx, file.Hash, filepath.Join(directory, localPath)); err != nil {
		return nil, nil, err
	}
	return attach.Import(ctx, []string{filepath.Join(directory, path.Base(edict.PreviousDir))}, s.store.PutStream)
}

func (s *inputService) copyBlobToFile(ctx context.Context, hash edict.Hash, filePath string) error {
	if err := os.MkdirAll(filepath.Dir(filePath), 0o700); err != nil {
		return err
	}
	content, err := s.store.OpenBlob(ctx, hash)
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := os.Create(filePath)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close())
}
